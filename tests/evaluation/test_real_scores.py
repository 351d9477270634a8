"""Other teams' predictions, against values computed independently."""

import zipfile

import numpy as np
import pytest
import segmentation_models_pytorch as smp
import torch
from isic_challenge_scoring import SegmentationScore
from PIL import Image

import harness
from tests.support import dice, rows, value


def assert_per_image(run, name, expected_file):
    ours = {row["id"]: row for row in rows(run("export", name).out)}
    expected = rows(expected_file.read_text())
    assert sorted(ours) == sorted(row["id"] for row in expected)
    for row in expected:
        got = ours[row.pop("id")]
        assert [got[key] for key in ("tp", "fp", "fn", "tn")] == [
            row[key] for key in ("tp", "fp", "fn", "tn")
        ]
        assert {key: float(got[key]) for key in row} == pytest.approx(
            {k: float(v) for k, v in row.items()}, rel=1e-5, abs=1e-6
        )


def assert_means(outcome, expected):
    metrics = outcome.json[0]["metrics"]
    shares = [
        metrics["dice"]["value"],
        metrics["dice"]["sd"],
        *(value(outcome, key) for key in ("jaccard", "threshold_jaccard", "nsd")),
    ]
    assert shares == pytest.approx(expected[:5], abs=6e-6)
    assert [value(outcome, "hd95_px"), value(outcome, "assd_px")] == pytest.approx(
        expected[5:], abs=6e-4
    )


@pytest.mark.parametrize(
    ("name", "means"),
    [
        ("kvasir-pranet", [0.89928, 0.15364, 0.84268, 0.78875, 0.82309, 57.255, 13.447]),
        ("kvasir-pranet-retrained", [0.86248, 0.22575, 0.80567, 0.75049, 0.77341, 67.027, 19.107]),
        ("isic2017-dsnet", [0.84951, 0.16149, 0.76482, 0.68158, 0.52699, 19.008, 7.854]),
        ("isic2017-unet", [0.82918, 0.18948, 0.74320, 0.65096, 0.52558, 20.526, 8.975]),
    ],
)
def test_published_predictions(name, means, run, real, shared):
    assert_means(run("eval", real / f"{name}.zip", "--json"), means)
    if name.startswith("kvasir"):
        assert_per_image(run, name, shared / f"expected/{name}.csv")


def test_native_masks_agree_with_the_isic_scorer(run, shared, tmp_path):
    sample = zipfile.ZipFile(shared / "data/isic2017-native-sample.zip")
    sample.extractall(tmp_path, [name for name in sample.namelist() if "Test" in name])
    truth, predictions = (
        tmp_path / "ISIC-2017_Test_v2_Part1_GroundTruth",
        shared / "data/predictions/isic2017-skinlinknet.zip",
    )
    run("data", "import", "isic2017", truth, "--as", "native")
    outcome = run("eval", predictions, "--json")
    assert_means(outcome, [0.81527, 0.21339, 0.72822, 0.62967, 0.52208, 341.633, 176.806])
    assert_per_image(
        run, "isic2017-skinlinknet", shared / "expected/isic2017-skinlinknet-native20.csv"
    )

    zipfile.ZipFile(predictions).extractall(tmp_path)
    official = SegmentationScore.from_dir(truth, tmp_path / "isic2017-skinlinknet").macro_average
    for key in ("dice", "jaccard", "threshold_jaccard", "accuracy", "sensitivity", "specificity"):
        assert value(outcome, key) == pytest.approx(official[key])


def test_a_library_network_with_a_lightning_checkpoint_equals_a_plain_loop(run, real, tmp_path):
    build = "smp.Unet('mobilenet_v2', 3, encoder_weights=None, decoder_channels=(16, 8, 8))"
    mean, std = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]

    def prepared(path):
        image = np.array(Image.open(path).convert("RGB").resize((96, 64), Image.BILINEAR))
        return (torch.from_numpy(image).permute(2, 0, 1).contiguous() / 255 - mean) / std

    torch.manual_seed(0)
    network, training = eval(build), harness.cases("kvasir")[:16]
    images = torch.stack([prepared(case.image_path) for case in training])
    masks = torch.stack([torch.from_numpy(case.read_truth().sampled(64, 96)) for case in training])[
        :, None
    ].float()
    optimiser = torch.optim.Adam(network.parameters(), 0.02)
    for _ in range(25):
        optimiser.zero_grad()
        smp.losses.DiceLoss("binary")(network(images), masks).backward()
        optimiser.step()
    state = {f"model.{key}": tensor for key, tensor in network.state_dict().items()}
    torch.save(
        {
            "epoch": 3,
            "state_dict": state | {"loss.weight": mean},
            "optimizer_states": [optimiser.state_dict()],
            "hyper_parameters": {"lr": 0.02},
        },
        tmp_path / "last.ckpt",
    )
    (tmp_path / "model.py").write_text(
        f"import segmentation_models_pytorch as smp\ndef build(): return {build}"
    )
    (tmp_path / "submission.toml").write_text(
        'name = "smp"\nbenchmarks = ["kvasir"]\n'
        '[model]\nentry = "model.py:build"\nweights = "last.ckpt"\n'
        "size = [64, 96]\nmean = [0.485, 0.456, 0.406]\nstd = [0.229, 0.224, 0.225]\n"
    )
    assert value(run("eval", tmp_path, "--json")) > 0.2

    expected = {}
    for case in harness.cases("kvasir", "test"):
        truth = np.array(Image.open(case.index.folder / case.record.mask.name).convert("L")) > 128
        with torch.no_grad():
            probabilities = network.eval()(prepared(case.image_path)[None]).sigmoid()
        resized = torch.nn.functional.interpolate(probabilities, truth.shape, mode="bilinear")
        expected[case.id] = dice(truth, resized[0, 0].numpy() > 0.5)
    assert {
        row["id"]: float(row["dice"]) for row in rows(run("export", "smp").out)
    } == pytest.approx(expected, abs=1e-4)
