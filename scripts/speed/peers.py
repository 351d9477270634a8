"""The peers, written as their users would write them. Each prints its scores as JSON.

This runs as a process of its own, and imports nothing of the harness.
"""

import importlib
import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

Scores = dict[str, dict[str, float]]


def _pairs(truth: str, others: str) -> list[tuple[str, Path, Path]]:
    def case_id(path: Path) -> str:
        return path.stem.removesuffix("_segmentation")

    other = {case_id(path): path for path in Path(others).iterdir()}
    return [(case_id(path), path, other[case_id(path)]) for path in sorted(Path(truth).iterdir())]


def _read(path: Path) -> Any:
    import torch

    return torch.from_numpy(np.array(Image.open(path).convert("L")))[None, None]


def _distances(predicted: Any, truth: Any) -> dict[str, float]:
    from monai.metrics import compute_average_surface_distance, compute_hausdorff_distance

    if not predicted.any():
        return {}  # MONAI has no finite value here
    return {
        "hd95_px": compute_hausdorff_distance(predicted, truth, True, percentile=95).item(),
        "assd_px": compute_average_surface_distance(predicted, truth, True, symmetric=True).item(),
    }


def monai(truth: str, predictions: str) -> Scores:
    from torch.nn.functional import interpolate

    scores = {}
    for case_id, truth_file, predicted_file in _pairs(truth, predictions):
        mask, predicted = _read(truth_file) > 128, _read(predicted_file)
        if predicted.shape != mask.shape:
            predicted = interpolate(predicted.float(), mask.shape[2:], mode="bilinear")
        scores[case_id] = _distances(predicted > 128, mask)
    return scores


def isic(truth: str, predictions: str) -> Scores:
    from isic_challenge_scoring import SegmentationScore

    means = SegmentationScore.from_dir(Path(truth), Path(predictions)).macro_average
    return {"mean": {key: means[key] for key in ("dice", "jaccard", "threshold_jaccard")}}


def sod(truth: str, predictions: str) -> Scores:
    """The columns of a polyp paper, as means."""
    import cv2
    import py_sod_metrics as metrics

    dynamic = {"with_dynamic": True, "with_adaptive": False}
    handlers = {"dice": metrics.DICEHandler(**dynamic), "iou": metrics.IOUHandler(**dynamic)}
    each = [metrics.Smeasure(), metrics.WeightedFmeasure(), metrics.Emeasure(), metrics.MAE()]
    each.append(metrics.FmeasureV2(handlers))
    for _, truth_file, predicted_file in _pairs(truth, predictions):
        mask, predicted = (
            cv2.imread(str(f), cv2.IMREAD_GRAYSCALE) for f in (truth_file, predicted_file)
        )
        for metric in each:
            metric.step(predicted, mask)
    found = {key: value for metric in each for key, value in metric.get_results().items()}
    curve = found["em"]["curve"]
    means = {"s_measure": found["sm"], "weighted_f": found["wfm"]}
    return {"mean": means | {"e_mean": curve.mean(), "e_max": curve.max()}}


def _load(spec: dict[str, Any]) -> Any:
    from safetensors.torch import load_file

    file, name = spec["entry"].split(":")
    path = Path(spec["folders"][0], file).resolve()
    sys.path[:0] = [str(path.parent), *(str(Path(folder).parent) for folder in spec["folders"])]
    model = getattr(importlib.import_module(path.stem), name)(**spec["args"])
    model.load_state_dict(load_file(spec["weights"]))
    return model.eval()


def best_batch(spec_json: str) -> Scores:
    """Found apart from the loop, so that the search is not counted against it."""
    import torch

    spec = json.loads(spec_json)
    model, seconds = _load(spec), {}
    with torch.no_grad():
        model(torch.rand(1, 3, *spec["size"]))
        for size in (1, 2, 4, 8, 16):
            start = time.perf_counter()
            model(torch.rand(size, 3, *spec["size"]))
            seconds[size] = (time.perf_counter() - start) / size
            if seconds[size] > 1.1 * min(seconds.values()) or seconds[size] * size > 3:
                break
    return {"best": {"batch": min(seconds, key=seconds.__getitem__)}}


def _outputs(model: Any, spec: dict, images: Path, batch_size: int) -> Iterator[tuple[Path, Any]]:
    """Plain float32 inference: each file with its probabilities."""
    import torch

    files = sorted(images.iterdir())
    mean, std = (torch.tensor(spec[key])[:, None, None] for key in ("mean", "std"))
    for start in range(0, len(files), batch_size):
        batch = files[start : start + batch_size]
        pictures = [
            Image.open(f).convert("RGB").resize(spec["size"][::-1], Image.Resampling.BILINEAR)
            for f in batch
        ]
        pixels = torch.from_numpy(np.array(pictures)).permute(0, 3, 1, 2).contiguous()
        with torch.no_grad():
            logits = model((pixels / 255 - mean) / std)
        logits = logits if isinstance(logits, torch.Tensor) else logits[spec["select"] or 0]
        exclusive = spec["activation"] == "softmax" or (logits.ndim == 4 and logits.shape[1] == 2)
        yield from zip(batch, logits.softmax(1) if exclusive else logits.sigmoid(), strict=True)


def loop(spec_json: str, images: str, truth: str, batch_size: str) -> Scores:
    """Inference, then MONAI's metrics. For a classifier, `truth` is a label CSV."""
    import torch
    from monai.metrics import compute_dice, compute_roc_auc

    spec, scores = json.loads(spec_json), {}
    masks = {} if spec["classes"] else {case_id: mask for case_id, mask, _ in _pairs(truth, images)}
    for file, output in _outputs(_load(spec), spec, Path(images), int(batch_size)):
        if spec["classes"]:
            melanoma = output[spec["classes"].index("melanoma")].item()
            scores[file.stem] = {"probability_melanoma": melanoma}
            continue
        mask = _read(masks[file.stem]) > 128
        soft = torch.nn.functional.interpolate(output[None, -1:], mask.shape[2:], mode="bilinear")
        _distances(soft > 0.5, mask)
        scores[file.stem] = {"dice": compute_dice(soft > 0.5, mask).item()}
    if spec["classes"]:
        labels = torch.tensor(np.loadtxt(truth, delimiter=",", skiprows=1, usecols=1))
        compute_roc_auc(torch.tensor([s["probability_melanoma"] for s in scores.values()]), labels)
    return scores


def save_then_sod(spec_json: str, test_sets: str, results: str, batch_size: str) -> Scores:
    """A test script that saves each set's maps at native size, then the field's scoring."""
    import cv2
    import torch

    spec, scores = json.loads(spec_json), {}
    model = _load(spec)
    for folder in sorted(Path(test_sets).iterdir()):
        (saved := Path(results, folder.name)).mkdir(parents=True)
        for file, output in _outputs(model, spec, folder / "images", int(batch_size)):
            size = Image.open(file).size[::-1]
            soft = torch.nn.functional.interpolate(output[None, -1:], size, mode="bilinear")
            cv2.imwrite(str(saved / f"{file.stem}.png"), (255 * soft[0, 0]).round().byte().numpy())
        scores[folder.name] = sod(str(folder / "masks"), str(saved))["mean"]
    return scores


if __name__ == "__main__":
    sys.path.pop(0)
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
