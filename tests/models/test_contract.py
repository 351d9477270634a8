"""One contract for every reference model and every published variant of one."""

import pytest
import torch

from harness.core.resources import SUBMISSIONS
from harness.runner.child.importing import build_model
from harness.runner.child.processing import select_output
from harness.submission.loading import load_submission
from harness.training.recipe import load_recipe, recipe_names
from harness.training.reference import reference_models
from tests.support import need_hub_files

# A submission with its `--set` words: trainable parameters, and logits. Classifiers are built for
# one class, which is one of the paper's networks.
VARIANTS = {
    "csag-dccnet": (22_888_884, 2),
    "csag-dccnet pyramid=false dense_blocks=1": (7_941_422, 2),
    "csag-dccnet skip=none": (23_581_416, 2),
    "csag-dccnet dense_blocks=1": (8_729_012, 2),
    "csag-dccnet dense_blocks=2": (14_629_300, 2),
    "csag-dccnet dense_blocks=4": (33_507_764, 2),
    "csag-dccnet skip=se": (23_592_806, 2),
    "csag-dccnet skip=cbam": (23_593_198, 2),
    "csag-dccnet skip=fpa": (25_483_336, 2),
    "unet-small": (8_633_954, 2),
    "m-net": (9_421_544, 2),
    "segnet": (29_436_226, 2),
    "segnet csfag=true": (29_594_387, 2),
    "fac-net": (30_306_248, 1),
    "fac-net amb=false": (30_294_579, 1),
    "fac-net ffb=false": (29_013_768, 1),
    "fac-net spatial_stats=['mode']": (30_306_248 - 2 * 147, 1),
    "fac-net spatial_stats=['max','avg'] spatial_norm=softmax kaiming=true": (30_306_248 - 147, 1),
    "ce-net": (29_002_099, 1),
    "inception-unet": (1_858_475, 1),
    "inception-unet in_channels=1": (1_858_423, 1),
    "inception-unet in_channels=1 aux_head=[80,112] select=0": (1_858_972, 1),
    "pran": (22_108_688, 2),
    "pran depth=shallow": (1_325_168, 2),
    "pran depth=single": (123_200, 2),
    "pran depth=single pyramid=false": (122_048, 2),
    "pran depth=single attention=false": (103_504, 2),
    "pran depth=single residual=false": (86_144, 2),
    "prau": (34_501_378, 2),
    "unet": (31_037_633, 1),
    "attention-unet": (34_870_826, 2),
    "r2u-net": (39_084_545, 1),
    "unet3plus": (26_983_109, 1),
    "sa-unet": (536_595, 1),
    "ca-net": (2_784_074, 2),
    "denseaspp": (35_365_762, 2),
    "fpn-convnext": (29_812_193, 1),
    "dino-seg": (595_473, 1),
    "dino-classifier": (332_545, 1),
    "ardt-densenet": (557_909, 1),
    "ardt-densenet transition_kernel=4": (972_629, 1),
    "ardt-densenet growth=72": (19_521_509, 1),
    "densenet100": (735_314, 1),
    "vgg16": (134_268_738, 1),
    "googlenet": (5_601_954, 1),
    "resnet50": (23_512_130, 1),
    "resnet101": (42_504_258, 1),
}
# The least that each takes. Oblong, so that height and width cannot be confused.
SIZES = {
    "fac-net": (64, 96),
    "ce-net": (64, 96),
    "inception-unet": (80, 112),
    "sa-unet": (64, 96),
    "dino-seg": (28, 56),
    "dino-classifier": (28, 56),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_contract(variant):
    name, *settings = variant.split()
    parameters, logits = VARIANTS[variant]
    submission = load_submission(SUBMISSIONS / name, settings)
    model, size = submission.model, SIZES.get(name, (32, 64))
    args = model.args | ({"classes": 1} if model.classes else {})
    need_hub_files(model)
    torch.manual_seed(0)
    network = build_model({"entry": model.entry, "args": args, "folders": submission.code_folders})
    assert sum(p.numel() for p in network.parameters() if p.requires_grad) == parameters

    for layer in network.modules():
        if isinstance(layer, torch.nn.Linear) and not layer.weight.any():
            layer.reset_parameters()  # at zero it would hide the input
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1  # with the initial statistics, a deep network's signal dies out
    first, second, third = torch.randn(3, 1, 3, *size)
    output = network(torch.cat([first, second]))
    sum(
        each.square().mean() for each in (output if isinstance(output, tuple) else [output])
    ).backward()
    for key, parameter in network.named_parameters():
        if parameter.requires_grad:
            assert parameter.grad is not None and parameter.grad.isfinite().all(), key
    if isinstance(output, tuple) and model.select is None:
        assert submission.manifest.train["deep_supervision"]

    with torch.no_grad():
        one, other = (
            select_output(network.eval()(torch.cat([first, neighbour])), model.select)
            for neighbour in (second, 5 * third + 1)
        )
    assert one.shape == ((2, logits) if model.classes else (2, logits, *size))
    assert torch.equal(one[0], other[0])
    assert not torch.equal(one[1], other[1])


def test_the_contract_covers_every_reference_model():
    assert set(reference_models()) == {variant.split()[0] for variant in VARIANTS}


@pytest.mark.parametrize("name", reference_models())
def test_every_recipe_is_valid(name):
    submission = load_submission(SUBMISSIONS / name)
    recipes = {recipe: load_recipe(submission, recipe) for recipe in recipe_names(submission)}
    assert (recipes["standard"].epochs, recipes["short"].epochs) == (100, 12)
    assert "paper" in recipes or name.startswith(("fpn-", "dino-"))


@pytest.mark.parametrize(
    "name", ["csag-dccnet", "fac-net", "ardt-densenet", "inception-unet", "pran", "prau"]
)
def test_a_reconstruction_says_so_and_cites_its_paper(name):
    manifest = load_submission(SUBMISSIONS / name).manifest
    assert manifest.description.startswith("Reconstruction")
    assert f"doi = {{{manifest.url.removeprefix('https://doi.org/')}}}" in manifest.citation


def test_the_list_of_shipped_models_is_complete():
    folders = [path.parent for path in SUBMISSIONS.glob("*/submission.toml")]
    assert all(load_submission(folder).is_shipped for folder in folders)
