"""Turns a path and command-line options into a submission."""

import os
import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.core.errors import HarnessError
from harness.core.hashing import hash_json
from harness.core.resources import SHIPPED_MODELS, SUBMISSIONS
from harness.files.sources import TAR_SUFFIX, single_file
from harness.files.text import read_toml, validate
from harness.submission.manifest import MANIFEST, Manifest, Model

RECIPE_KEYS = {"epochs", "batch_size", "learning_rate"}
"""The recipe's keys that `--set` takes bare. Any other is written `recipe.KEY`."""


@dataclass(frozen=True)
class Submission:
    folder: Path
    """What the manifest's paths are relative to."""
    manifest: Manifest
    """With `--set` applied."""
    settings: dict[str, Any] = field(default_factory=dict)
    """What `--set` changed."""
    bare: bool = False
    """Predictions that were named directly, without a manifest."""

    @property
    def model(self) -> Model:
        if self.manifest.model is None:
            raise HarnessError(f"{self.manifest.name} holds predictions, and this needs a model.")
        return self.manifest.model

    @property
    def is_shipped(self) -> bool:
        """In a checkout, anyone's submission may have been put beside those that ship."""
        listed = self.folder.name in SHIPPED_MODELS.read_text("ascii").split()
        return listed and self.folder.resolve().parent == SUBMISSIONS.resolve()

    @property
    def recipe_settings(self) -> dict[str, Any]:
        return {k.removeprefix("recipe."): v for k, v in self.settings.items() if _for_recipe(k)}

    @property
    def code_folders(self) -> list[Path]:
        return [self.folder, *(self.path(name).resolve() for name in self.model.include)]

    @property
    def listed_weights(self) -> list[Path]:
        """Every file of weights that the manifest names. Each is another run's."""
        sets = [self.model.weight_files, *(each.weights for each in self.manifest.trained.values())]
        return [self.path(name) for names in sets for name in names]

    def path(self, relative: str) -> Path:
        return Path(os.path.normpath(self.folder / os.path.expanduser(relative)))  # noqa: PTH111

    def entry_name(self, recipe: str | None = None, source: str | None = None) -> str:
        """The name on the board, which tells variants apart: `fac-net+short+ffb=false`."""
        parts = [recipe] if recipe not in (None, "standard") else []
        parts += [f"{key}={_spelled(value)}" for key, value in sorted(self.settings.items())]
        parts += [f"from={source}"] if source else []
        return "+".join([self.manifest.name, *map(str, parts)])


def load_submission(path: Path | str, settings: Sequence[str] = (), **overrides: Any) -> Submission:
    """The submission at a path, or the shipped one of that name.

    `settings` are `KEY=VALUE` words; `overrides` replace top-level keys of the manifest.
    """
    path = _locate(Path(path))
    manifest = next((p for p in _children(path) if p.name.lower() == MANIFEST), None)
    if manifest:
        values = read_toml(single_file(manifest))
    else:
        _refuse_code(path)
        values = {
            "name": slug(path.name if path.is_dir() else _stem(path)),
            "predictions": path.name,
        }
    values |= {key: value for key, value in overrides.items() if value is not None}
    changes = dict(map(_parse_setting, settings))
    if changes and not isinstance(values.get("model"), dict):
        raise HarnessError(f"--set changes a model's settings, and {path} has no [model].")
    if changes:
        values["model"] = with_settings(values["model"], changes)
    changed = " with the options given" if changes or any(overrides.values()) else ""
    checked = validate(Manifest, values, f"{manifest or path}{changed}")
    return Submission(path if manifest else path.parent, checked, changes, bare=not manifest)


def with_settings(model: dict[str, Any], settings: dict[str, Any]) -> dict[str, Any]:
    """A [model] table as `--set` changes it."""
    model = dict(model)
    for key, value in settings.items():
        if key in Model.model_fields:
            model[key] = value
        elif not _for_recipe(key):
            model["args"] = {**model.get("args", {}), key: value}
    return model


def slug(text: str) -> str:
    name = re.sub(r"[^A-Za-z0-9._-]+", "-", text).strip("._-")[:100]
    if name and text.isascii():
        return name
    # Other alphabets must not all become one name.
    return f"{name or 'entry'}-{hash_json(text)[:6]}"


def _stem(path: Path) -> str:
    return TAR_SUFFIX.sub("", path.name) if TAR_SUFFIX.search(path.name) else path.stem


def _locate(path: Path) -> Path:
    if not path.exists():
        # Lets an installed copy, which has no checkout, say `submissions/otsu` or `otsu`.
        shipped = SUBMISSIONS / path.name
        if path.parent in (Path(), Path("submissions")) and (shipped / MANIFEST).is_file():
            return shipped
        raise HarnessError(f"{path} does not exist. Give a submission folder, a zip or a CSV.")
    path = Path(os.path.normpath(path.absolute()))
    path = path.parent if path.name.lower() == MANIFEST else path
    return path.resolve() if path.is_dir() and (path / MANIFEST).exists() else path


def _children(path: Path) -> list[Path]:
    return sorted(path.iterdir()) if path.is_dir() else []


def _refuse_code(path: Path) -> None:
    children = _children(path)
    for child in children:
        if re.fullmatch(r"submissions?\.toml.*", child.name, re.IGNORECASE):
            raise HarnessError(f"Rename {child} to {MANIFEST}.")
    code = {".py", ".pt", ".pth", ".ckpt", ".safetensors", ".onnx", ".pt2"}
    files = [p for p in children or [path] if not p.name.startswith((".", "__"))]
    if files and all(p.suffix in code or p.suffix == ".md" for p in files):
        raise HarnessError(
            f"{path} has no {MANIFEST}, which a model needs. `harness new DIR` writes an example, "
            "and `harness new DIR --from CHECKPOINT` one for a saved model."
        )


def _for_recipe(key: str) -> bool:
    return key in RECIPE_KEYS or key.startswith("recipe.")


def _parse_setting(setting: str) -> tuple[str, Any]:
    key, equals, text = setting.partition("=")
    if not equals or not re.fullmatch(r"[A-Za-z_][\w.]*", key, re.ASCII):
        raise HarnessError(f"--set takes KEY=VALUE, such as --set epochs=20, not '{setting}'.")
    # As text, "False" would be true.
    text = text.lower() if text.lower() in ("true", "false") else text
    try:
        return key, tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return key, text


def _spelled(value: object) -> str:
    if isinstance(value, list):
        return "x".join(map(_spelled, value))
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return re.sub(r"[^A-Za-z0-9._-]+", "_", text)
