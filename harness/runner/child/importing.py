"""Imports a model's code as its own repository would, and builds the network."""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
from contextlib import ExitStack
from functools import reduce
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, Callable

from .messages import ModelError, Spec

if TYPE_CHECKING:
    from torch import nn


def import_target(target: str, spec: Spec) -> Callable[..., Any]:
    """The function or class that "model.py:build" or "package.module:Name" names."""
    place, _, name = target.rpartition(":")
    module = import_code(place, spec)
    found = reduce(lambda owner, part: getattr(owner, part, None), name.split("."), module)  # type: ignore[arg-type, return-value]
    if not callable(found):
        raise ModelError(f"{place} has no function or class '{name}'. Correct the manifest.")
    return found


def import_code(place: str, spec: Spec) -> ModuleType:
    folders = add_to_path(spec)
    if not place.endswith(".py"):
        return importlib.import_module(place)
    path = Path(os.path.normpath(folders[0] / place))
    root = path.parent
    while (root / "__init__.py").is_file() and root != root.parent:
        root = root.parent
    # A repository imports from its top, which may be any folder between the file and the manifest.
    above = [each for each in root.parents if {*folders} & {each, *each.parents}]
    sys.path[:0] = [str(each) for each in (root, *above) if str(each) not in sys.path]
    name = ".".join(path.relative_to(root).with_suffix("").parts)
    known = sys.modules.get(name)
    if known and known.__file__ == str(path) and spec.get("import_once"):
        return known
    found = importlib.util.spec_from_file_location(name, path)
    assert found and found.loader
    module = importlib.util.module_from_spec(found)
    sys.modules.setdefault(name, module)
    if root == path.parent and above:
        module.__package__, module.__spec__ = _package_for(root, above[-1]), None
    found.loader.exec_module(module)
    return module


def add_to_path(spec: Spec) -> list[Path]:
    """Makes the submission's folders importable, and returns them."""
    folders = list(map(Path, spec["folders"]))
    wanted = [*folders, *(folder.parent for folder in folders[1:])]
    sys.path[:0] = [str(folder) for folder in wanted if str(folder) not in sys.path]
    return folders


def _package_for(folder: Path, top: Path) -> str:
    """Lets relative imports work in a folder without `__init__.py`.

    The name is made up, since the folder's own, such as `lib`, may be an installed package's too.
    """
    name, place = "", top.parent
    for part in (top.name, *folder.relative_to(top).parts):
        place /= part
        name = f"{name}.{part.replace('.', '_')}" if name else f"_code_{hash(top) % 2**32:x}"
        package = importlib.util.module_from_spec(ModuleSpec(name, None, is_package=True))
        package.__path__ = [str(place)]
        sys.modules.setdefault(name, package)
    return name


def build_model(spec: Spec, absent: list[str] | None = None) -> nn.Module:
    """Given `absent`, files of weights that the constructor lacks are listed there and skipped."""
    from torch import nn

    from .leniency import cuda_optional, files_optional

    with ExitStack() as stack:
        stack.enter_context(cuda_optional())
        if absent is not None:
            stack.enter_context(files_optional(absent))
        model = import_target(spec["entry"], spec)(**spec["args"])
    if not isinstance(model, nn.Module):
        raise ModelError(f"{spec['entry']} must return an nn.Module, not {type(model).__name__}.")
    return model
