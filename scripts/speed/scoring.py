"""From prediction files to stored numbers."""

import json
import timeit
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

import harness
from scripts.speed import inputs
from scripts.speed.timing import HARNESS, PEERS, Line, Timed, check_agreement, exported, timed


def _ours(truth: Path, predictions: Path, repeats: int = 3) -> tuple[Timed, str]:
    timed(*HARNESS, "data", "add", truth.name, "--masks", truth)
    run = timed(
        *HARNESS,
        "eval",
        predictions,
        "-b",
        truth.name,
        "--name",
        "{new}",
        "--json",
        repeats=repeats,
    )
    return run, json.loads(run.output)[0]["submission"]


def _against_monai(
    work: str, against: str, target: float, truth: Path, predictions: Path, relative: float = 1e-5
) -> Line:
    (ours, name), peer = _ours(truth, predictions), timed(*PEERS, "monai", truth, predictions)
    check_agreement(exported(name), json.loads(peer.output), relative)
    return Line(work, against, ours.seconds, peer.seconds, target, f"{ours.peak_gb:.2f} GB")


def isic_masks(isic: Path, scratch: Path) -> Path:
    return inputs.unpack(
        isic,
        lambda file: "Validation_Part1" in str(file) and file.suffix == ".png",
        scratch / "isic",
    )


def kvasir_files(kvasir: Path, part: str, folder: Path, most: int | None = None) -> Path:
    return inputs.unpack(kvasir, lambda file: file.name.parent.name == part, folder, most)


def native(isic: Path, scratch: Path) -> Iterator[Line]:
    truth = isic_masks(isic, scratch)
    predictions, work = (
        inputs.predict(truth, scratch / "hard", native=True, soft=False),
        "150 native ISIC masks",
    )
    line = _against_monai(work, "MONAI, HD95 and ASSD", 30, truth, predictions)
    yield line
    peer, (ours, _) = timed(*PEERS, "isic", truth, predictions), _ours(truth, predictions, 1)
    means = {key: metric["value"] for key, metric in json.loads(ours.output)[0]["metrics"].items()}
    check_agreement({"mean": means}, json.loads(peer.output), 1e-9)
    yield Line(work, "isic-challenge-scoring, overlap", line.ours_s, peer.seconds, 6)


def soft(isic: Path, scratch: Path) -> Iterator[Line]:
    truth = isic_masks(isic, scratch)
    predictions = inputs.predict(truth, scratch / "soft", native=False, soft=True)
    # Rounding decides a few pixels that lie exactly at the threshold, and so moves distances.
    yield _against_monai(
        "256 × 256 soft maps, native ISIC truth",
        "torch interpolate, MONAI",
        25,
        truth,
        predictions,
        1e-2,
    )


def polyps(kvasir: Path, scratch: Path) -> Iterator[Line]:
    truth = kvasir_files(kvasir, "masks", scratch / "polyps")
    predictions = inputs.predict(truth, scratch / "polyp-maps", native=True, soft=True)
    line = _against_monai(
        "1,000 Kvasir-SEG soft maps", "MONAI, HD95 and ASSD", 10, truth, predictions
    )
    yield line
    many, _ = _ours(
        inputs.multiply(truth, scratch / "tenfold", 10),
        inputs.multiply(predictions, scratch / "tenfold-maps", 10),
        1,
    )
    yield Line(
        "10,000 of them",
        "our 1,000",
        many.seconds,
        line.ours_s,
        1 / 12,
        f"{many.peak_gb:.2f} GB",
        many.peak_gb < 1,
    )


def speckle(scratch: Path) -> Iterator[Line]:
    y, x = np.ogrid[:4499, :6748]
    masks = {
        "speckle": np.hypot(y - 2200, x - 3300) < 1500,
        "speckled": np.random.default_rng(0).random((4499, 6748)) < 0.5,
    }
    for name, mask in masks.items():
        (scratch / name).mkdir()
        Image.fromarray(mask).convert("L").save(scratch / name / "a.png", compress_level=1)
    (ours, name), peer = (
        _ours(scratch / "speckle", scratch / "speckled", 1),
        timed(*PEERS, "monai", scratch / "speckle", scratch / "speckled"),
    )
    check_agreement(exported(name), json.loads(peer.output), 1e-5)
    yield Line(
        "A 30-megapixel speckle mask",
        "MONAI, HD95 and ASSD",
        ours.seconds,
        peer.seconds,
        1 / 2,
        f"{ours.peak_gb:.2f} GB",
        ours.peak_gb < 2,
    )


def in_memory(kvasir: Path, scratch: Path) -> Iterator[Line]:
    """Within one process, as in a training loop."""
    import torch
    from monai.metrics import compute_dice, compute_hausdorff_distance

    masks = kvasir_files(kvasir, "masks", scratch / "masks", 32)
    folders = masks, inputs.predict(masks, scratch / "maps", native=False, soft=True)
    truth, soft = (
        torch.tensor(np.array([Image.open(f).convert("L").resize((256, 256)) for f in files])) / 255
        for files in (sorted(folder.iterdir()) for folder in folders)
    )
    truth, soft = truth[:, None] > 0.5, soft[:, None]

    def ours() -> list[np.ndarray]:
        scores = harness.score(soft, truth, ["dice", "hd95_px"]).per_image
        return [scores["dice"], scores["hd95_px"]]

    def theirs() -> list[torch.Tensor]:
        mask = soft > 0.5
        return [
            compute_dice(mask, truth),
            compute_hausdorff_distance(mask, truth, True, percentile=95),
        ]

    np.testing.assert_allclose(ours(), np.squeeze(theirs()), rtol=1e-5)
    ours_s, peer_s = (min(timeit.repeat(side, number=1, repeat=9)) for side in (ours, theirs))
    yield Line(
        "`harness.score`, 32 tensors of 256 × 256", "MONAI, Dice and HD95", ours_s, peer_s, 5
    )
