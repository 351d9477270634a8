"""Writes a manifest for a saved model, as far as the file tells. None of its code is run."""

import json
import os
import zipfile
from pathlib import Path
from typing import Any

from harness.core.errors import HarnessError
from harness.core.limits import MAX_TEXT_BYTES
from harness.submission.loading import slug
from harness.submission.manifest import MANIFEST
from harness.submission.scaffold import make_empty

Keys = dict[str, Any]

_OPEN = {
    "size": "[256, 256]  # the height and width of its input",
    "mean": "[0.485, 0.456, 0.406]  # as in training, for pixels in [0, 1]",
    "std": "[0.229, 0.224, 0.225]",
}
_PILLOW_FILTERS = {0: "nearest", 2: "bilinear", 3: "bicubic"}


def scaffold_for(folder: Path, checkpoint: Path) -> None:
    """What the file does not tell is left as a comment. A guess would give a wrong score."""
    if not checkpoint.exists():
        raise HarnessError(f"{checkpoint} does not exist.")
    place = Path(os.path.relpath(checkpoint.resolve(), folder.resolve())).as_posix()
    try:
        told = _told_by(checkpoint)
    except (ValueError, LookupError, TypeError, AttributeError, zipfile.BadZipFile) as error:
        raise HarnessError(
            f"{checkpoint} cannot be read as a saved model: {error!r:.200}"
        ) from None
    keys = {"weights": place} if told is None else {"file": place, **told}
    lines = [
        f'name = "{slug(folder.resolve().name)}"',
        '# trained_on = ["kvasir/train"]  # what it was trained on; [] says none of our data',
        "",
        "[model]",
        *(
            ['# entry = "model.py:Net"  # its class, or a function that builds it']
            if told is None
            else []
        ),
        *(f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in keys.items()),
        *(f"# {key} = {example}" for key, example in _OPEN.items() if key not in keys),
    ]
    if "classes" in keys:
        lines.append('# activation = "softmax"  # or "sigmoid", if the classes are independent')
    make_empty(folder)
    (folder / MANIFEST).write_text("\n".join([*lines, ""]), "utf-8")


def _told_by(path: Path) -> Keys | None:
    """None for a file of weights alone."""
    if path.is_dir():
        return _of_folder(path)
    if path.suffix.lower() == ".onnx":
        return _of_onnx(path)
    if not zipfile.is_zipfile(path):
        return None
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
        if path.suffix.lower() != ".pt2":
            return {} if any(name.endswith("/constants.pkl") for name in names) else None
        with archive.open(
            next(n for n in names if "/models/" in n and n.endswith(".json"))
        ) as file:
            program = json.loads(file.read(MAX_TEXT_BYTES))["graph_module"]
    inputs = (each.get("user_input") for each in program["signature"]["input_specs"])
    name = next(filter(None, inputs))["arg"]["as_tensor"]["name"]
    return _size([side.get("as_int") for side in program["graph"]["tensor_values"][name]["sizes"]])


def _of_onnx(path: Path) -> Keys:
    try:
        import onnxruntime
    except ImportError:
        raise HarnessError("To read an ONNX file, run: pip install onnxruntime") from None
    try:
        session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    except Exception as error:  # its errors share no class
        raise ValueError(str(error)) from None
    return _size(session.get_inputs()[0].shape)


def _size(shape: list[Any]) -> Keys:
    sides = shape[1:3] if shape[-1] == 3 != shape[1] else shape[2:]
    return {"size": sides} if len(sides) == 2 and all(isinstance(s, int) for s in sides) else {}


def _of_folder(folder: Path) -> Keys:
    if not (folder / "config.json").is_file():
        raise HarnessError(f"{folder} has no config.json, which `save_pretrained` writes.")
    config, keys = json.loads((folder / "config.json").read_bytes()), Keys()
    if (path := folder / "preprocessor_config.json").is_file():
        steps = json.loads(path.read_bytes())
        size = steps.get("size")
        is_stretched = steps.get("do_resize", True) and not steps.get("do_center_crop")
        if is_stretched and isinstance(size, dict) and "height" in size:
            keys["size"] = [size["height"], size["width"]]
        factor = steps.get("rescale_factor", 1 / 255) if steps.get("do_rescale", True) else 1
        if steps.get("do_flip_channel_order"):
            keys["channels"] = "bgr"
        if steps.get("do_normalize") and factor == 1 / 255:
            keys |= {"mean": steps["image_mean"], "std": steps["image_std"]}
        if steps.get("resample") in _PILLOW_FILTERS:
            keys["interpolation"] = _PILLOW_FILTERS[steps["resample"]]
    if config.get("activation") in ("sigmoid", "softmax", "softmax2d"):
        keys["output"] = "probabilities"
    if any(name.endswith("ImageClassification") for name in config.get("architectures") or ()):
        names = config.get("id2label", {})
        keys["classes"] = [names[number] for number in sorted(names, key=int)]
    return keys
