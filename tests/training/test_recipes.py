"""Recipes, and the pure pieces that carry them out."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from monai.losses import DiceLoss
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.utils.class_weight import compute_sample_weight

from harness.core.errors import HarnessError
from harness.submission.loading import load_submission
from harness.submission.manifest import Model
from harness.training.augment import augment
from harness.training.examples import Examples
from harness.training.objective import Classification, Segmentation
from harness.training.optimiser import build_optimiser, learning_rate, restore_optimiser
from harness.training.recipe import load_recipe

STANDARD = load_recipe(load_submission("unet"), "standard")
PLAIN = STANDARD.model_copy(update={"flips": False, "quarter_turns": False})


def model(**keys):
    return Model(entry="model.py:build", size=(8, 8), **keys)


def test_one_cycle_follows_torchs():
    optimiser = torch.optim.SGD([torch.zeros(1)], 1)
    theirs = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1e-3, total_steps=5000, pct_start=0.1)
    for step in range(5000):
        assert learning_rate(STANDARD, step, 50) == pytest.approx(theirs.get_last_lr()[0], abs=4e-6)
        optimiser.step()
        theirs.step()


@pytest.mark.parametrize(
    ("name", "rates"),
    [
        ("pran", {1: 1e-3, 30: 1e-3, 31: 1e-4, 270: 1e-4, 271: 1e-6}),
        ("csag-dccnet", {50: 0.1, 51: 0.01, 200: 1e-4}),
        ("ardt-densenet", {30: 1e-4, 31: 5e-5, 100: 1.25e-5}),
        ("fac-net", {1: 1e-4, 200: 1e-4}),
    ],
)
def test_the_papers_schedules(name, rates):
    recipe = load_recipe(load_submission(name), "paper")
    found = {epoch: learning_rate(recipe, (epoch - 1) * 7, 7) for epoch in rates}
    assert found == pytest.approx(rates)


def test_moments_saved_in_one_layout_serve_another():
    def stepped(layout, moments=None):
        torch.manual_seed(0)
        layer = torch.nn.Conv2d(3, 4, 3).to(memory_format=layout)
        optimiser = build_optimiser(layer, STANDARD, fused=True)
        if moments:
            restore_optimiser(
                optimiser, {i: {k: v.clone() for k, v in m.items()} for i, m in moments.items()}
            )
        layer(torch.randn(2, 3, 5, 5)).square().sum().backward()
        optimiser.step()
        return layer.weight, optimiser.state_dict()["state"]

    _, moments = stepped(torch.channels_last)
    same, other = (
        stepped(each, moments)[0] for each in (torch.channels_last, torch.contiguous_format)
    )
    torch.testing.assert_close(same, other)


@pytest.mark.parametrize(("loss", "batch"), [("dice", False), ("batch-dice", True)])
def test_dice_losses_equal_monais(loss, batch):
    torch.manual_seed(0)
    logits, masks = torch.randn(3, 1, 8, 8), (torch.rand(3, 8, 8) > 0.7).float()
    ours = Segmentation(model(), STANDARD.model_copy(update={"losses": [loss]})).loss(logits, masks)
    theirs = DiceLoss(sigmoid=True, smooth_nr=1, smooth_dr=1, batch=batch)(logits, masks[:, None])
    assert ours.item() == pytest.approx(theirs.item())


def test_two_channels_give_the_softmax_cross_entropy():
    torch.manual_seed(0)
    logits, masks = torch.randn(3, 2, 8, 8), torch.randint(2, (3, 8, 8))
    objective = Segmentation(model(), STANDARD.model_copy(update={"losses": ["cross-entropy"]}))
    expected = torch.nn.functional.cross_entropy(logits, masks)
    assert objective.loss(logits, masks.float()).item() == pytest.approx(expected.item())


@pytest.mark.parametrize("activation", ["softmax", "sigmoid"])
def test_class_balance_and_auc_equal_scikit_learns(activation):
    torch.manual_seed(0)
    labels = torch.eye(3)[[0] * 14 + [1] * 4 + [2] * 2]
    logits = torch.randn(20, 3)
    cases = [SimpleNamespace(labels=dict(zip("abc", row, strict=True))) for row in labels.tolist()]
    objective = Classification(model(classes=list("abc"), activation=activation), STANDARD, cases)
    p = logits.softmax(1) if activation == "softmax" else logits.sigmoid()
    tasks = [(labels.argmax(1), p)] if activation == "softmax" else zip(labels.T, p.T, strict=True)
    losses = [log_loss(y, q, sample_weight=compute_sample_weight("balanced", y)) for y, q in tasks]
    assert objective.loss(logits, labels).item() == pytest.approx(np.mean(losses), rel=1e-5)
    assert objective.score(objective.measure(logits, labels)) == pytest.approx(
        roc_auc_score(labels, p)
    )


@pytest.mark.parametrize(("shape", "forms"), [((6, 6), 8), ((6, 8), 4)])
def test_flips_and_turns_move_pixels_without_blurring(shape, forms):
    random = np.random.default_rng(0)
    image = random.integers(256, size=(*shape, 3), dtype=np.uint8)
    exact = [np.rot90(side, turns) for side in (image, image[::-1]) for turns in range(4)]
    drawn = [augment(image, image[..., 0].copy(), STANDARD, random) for _ in range(100)]
    assert all(np.array_equal(picture[..., 0], mask) for picture, mask in drawn)
    assert len(found := {picture.tobytes() for picture, _ in drawn}) == forms
    assert found == {each.tobytes() for each in exact if each.shape == image.shape}


def test_the_mask_follows_the_image_through_every_warp():
    recipe = STANDARD.model_copy(update={"rotation_degrees": 90, "shift": 0.1, "crop": (0.7, 1)})
    mask = np.zeros((96, 128), np.uint8)
    mask[20:60, 30:90] = 1
    random = np.random.default_rng(0)
    for _ in range(20):
        image, moved = augment(np.dstack([mask * 255] * 3), mask, recipe, random)
        assert ((image[..., 0] > 127) != moved).mean() < 0.003 < (moved != mask).mean()


def test_a_patch_is_cut_from_the_centre():
    ramp = np.dstack([np.tile(np.arange(200, dtype=np.uint8), (200, 1))] * 3)
    recipe = PLAIN.model_copy(update={"patch_scales": [0.2]})
    patch, _ = augment(ramp, None, recipe, np.random.default_rng(0))
    assert (patch.min(), patch.max()) == (80, 119)


def test_each_pass_holds_every_case_once(make_plan):
    plan = make_plan()
    examples = Examples(plan.cases[0], plan.model)
    recipe = PLAIN.model_copy(update={"batch_size": 16})
    drawn = [image.tobytes() for step in range(3) for image in examples.drawn(recipe, 0, step)[0]]
    assert len(set(drawn[:24])) == len(set(drawn[24:])) == len(examples) == 24
    assert drawn[:24] != drawn[24:]


def test_set_wins_over_the_recipe_and_training_arguments_stay_out_of_eval(make_plan):
    table = """
    args = { pretrained = true }
    model = { size = [32, 32], resize = "letterbox" }
    recipes.own = { base = "short", model = { size = [48, 48], args = { width = 2, depth = 3 } } }
    """
    plan = make_plan(recipe="own", train=table)
    assert plan.replaced == {
        "size": [48, 48],
        "resize": "letterbox",
        "args": {"width": 2, "depth": 3},
    }
    assert plan.constructor_args == {"width": 2, "depth": 3, "pretrained": True}
    assert plan.training_data.items == ["external:pretrained encoder", "squares/train"]

    plan = make_plan(
        "size=64", "width=9", "pretrained=false", "epochs=2", recipe="own", train=table
    )
    assert (plan.model.size, plan.model.args) == ((64, 64), {"width": 9, "depth": 3})
    assert plan.constructor_args["pretrained"] is False
    assert (plan.recipe.epochs, plan.training_data.items) == (2, ["squares/train"])


@pytest.mark.parametrize(
    ("recipe", "table", "message"),
    [
        ("shrot", "", "Did you mean 'short'"),
        ("own", 'recipes.own = { base = "short", epoch = 2 }', "did you mean 'epochs'"),
        ("own", "recipes.own = { epochs = 2 }", "'batch_size' is missing"),
        ("own", 'recipes.own = "absent.toml"', "absent.toml"),
        ("own", 'recipes.own = "../loop.toml"', "back to itself"),
        ("short", 'recipes.short = { base = "standard" }', "redefines"),
        ("short", "epochs = 3", "unknown key 'epochs'"),
    ],
)
def test_a_faulty_recipe_is_explained(write_model, tmp_path, recipe, table, message):
    (tmp_path / "loop.toml").write_text('base = "loop.toml"')
    with pytest.raises(HarnessError, match=message):
        load_recipe(load_submission(write_model(train=table)), recipe)
