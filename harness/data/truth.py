"""Binarises ground-truth masks, once: the result is cached by the file's content."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from pydantic import TypeAdapter

from harness.core.cache import cached
from harness.core.errors import HarnessError, listed
from harness.core.log import progress
from harness.data.index import Index, StoredMask
from harness.files.encoding import Encoding
from harness.files.levels import Raster, Survey
from harness.files.masks import MaskReader, Rule, until_settled
from harness.files.sources import File
from harness.metrics.mask import Mask

_RULES, _SURVEYS = TypeAdapter(Rule), TypeAdapter(Survey)
_SURVEY_VERSION = 2  # a cached survey must have every field of today's


def store_masks(
    index: Index,
    files: Mapping[str, File],
    stated: Encoding,
    source: object,
    as_given: bool = False,
) -> dict[str, StoredMask]:
    """Copies mask files into the workspace, and describes the truth that each holds."""
    surrounding: dict[str, bool] = {}
    dim: dict[str, str] = {}

    def read(item: _Item, rule: Rule) -> tuple[Survey, tuple[str, StoredMask] | None]:
        data, written = item.file.read(), _RULES.dump_json(rule, exclude_defaults=True).decode()
        name, digest = index.store("masks", item.id, item.file.suffix, data)
        survey, packed = _prepared(data, digest, written, item.file)
        seen = _SURVEYS.validate_json(survey)
        if not packed:
            return seen, None
        mask = Mask.from_bytes(packed)
        surrounding[item.id] = _surrounds_its_ground(mask)
        dim[item.id] = "" if mask.area or stated.names_values else seen.colour.dim and str(item)
        record = StoredMask(
            name=name,
            hash=digest,
            shape=mask.shape,
            rule=written,
            truth=mask.digest(),
            area=mask.area,
        )
        return seen, (item.id, record)

    reader = MaskReader([_Item(*item) for item in files.items()], read, stated, source)
    stored = until_settled(lambda: dict(progress(reader.results(), len(files), "Reading masks")))
    if lost := sorted(filter(None, dim.values())):
        raise HarnessError(
            f"{source} mixes two encodings: {listed(lost, 3)} have a lesion so dim that they would "
            "be read as empty. Save every mask in the same way, as 0 and 255."
        )
    if not as_given:
        _refuse_inverted([case_id for case_id in files if surrounding[case_id]], len(files), source)
    return stored


def _surrounds_its_ground(mask: Mask) -> bool:
    """A lesion may fill the picture, but does not run all round an island of healthy tissue."""
    small = mask.sampled(64, 64)
    edge = np.concatenate([small[0], small[-1], small[:, 0], small[:, -1]])
    island = ~small[8:-8, 8:-8]
    return bool(edge.mean() > 0.9 and island.sum() > 4 * (~edge).sum())


def _refuse_inverted(suspects: list[str], total: int, source: object) -> None:
    if suspects:
        most = 2 * len(suspects) > total
        raise HarnessError(
            f"{source} looks inverted in {len(suspects):,} of {total:,} masks "
            f"({listed(suspects, 3)}): what is read as lesion runs all round the edge. "
            + ("If the lesion is the dark part, give --invert" if most else "Save all masks alike")
            + ". If they are right as they are, insist with --as-given."
        )


def load_truth(index: Index, stored: StoredMask) -> Mask:
    # The file is read and hashed even when cached, so that a changed one is never missed.
    _, packed = _prepared(index.read(stored), stored.hash, stored.rule, stored.name)
    mask = Mask.from_bytes(packed)
    if mask.area != stored.area:
        raise HarnessError(
            f"{stored.name} no longer decodes as it did. Import '{index.name}' again."
        )
    return mask


@dataclass(frozen=True)
class _Item:
    id: str
    file: File

    def __str__(self) -> str:
        return str(self.file)


def _prepared(data: bytes, digest: str, rule: str, name: object) -> tuple[bytes, bytes]:
    def prepare() -> bytes:
        parsed = _RULES.validate_json(rule)
        raster = Raster(data, name, parsed.stated)
        prediction = parsed.apply(raster, raster.shape)
        mask = prediction.mask.to_bytes() if prediction else b""
        return _SURVEYS.dump_json(raster.survey) + b"\n" + mask

    survey, _, packed = cached("truth", (digest, rule, _SURVEY_VERSION), prepare).partition(b"\n")
    return survey, packed
