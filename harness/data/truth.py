"""Binarises ground-truth masks, once: the result is cached by the file's content."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from pydantic import TypeAdapter

from harness.cache import cached
from harness.console import progress
from harness.data.index import Index, StoredMask
from harness.errors import HarnessError
from harness.files.levels import Raster, Survey
from harness.files.masks import Encoding, Rule, read_together
from harness.files.sources import File
from harness.metrics.mask import Mask

_RULES, _SURVEYS = TypeAdapter(Rule), TypeAdapter(Survey)


def store_masks(
    index: Index, files: Mapping[str, File], stated: Encoding, source: object
) -> dict[str, StoredMask]:
    """Copies mask files into the workspace, and describes the truth that each holds."""
    stored: dict[str, StoredMask] = {}

    def read(item: _Item, rule: Rule) -> tuple[Survey, tuple[str, StoredMask] | None]:
        data, written = item.file.read(), _RULES.dump_json(rule, exclude_defaults=True).decode()
        name, digest = index.store("masks", item.id, item.file.suffix, data)
        survey, packed = _prepared(data, digest, written, item.file)
        if not packed:
            return _SURVEYS.validate_json(survey), None
        mask = Mask.from_bytes(packed)
        record = StoredMask(
            name=name,
            hash=digest,
            shape=mask.shape,
            rule=written,
            truth=mask.digest(),
            area=mask.area,
        )
        return _SURVEYS.validate_json(survey), (item.id, record)

    def collect(records: Iterator[tuple[str, StoredMask]]) -> None:
        stored.update(progress(records, len(files), "Reading masks"))

    read_together([_Item(*item) for item in files.items()], read, stated, source, collect)
    return stored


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
        raster = Raster(data, name)
        prediction = _RULES.validate_json(rule).apply(raster, raster.shape)
        return (
            _SURVEYS.dump_json(raster.survey)
            + b"\n"
            + (prediction.mask.to_bytes() if prediction else b"")
        )

    survey, _, packed = cached("truth", (digest, rule), prepare).partition(b"\n")
    return survey, packed
