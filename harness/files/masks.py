"""Decides what the pixels of mask files mean.

The rule is chosen for a whole set of files, never for one: a soft map may be faint on one image.
"""

from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from typing import Generic, TypeVar

import numpy as np

from harness.core.errors import HarnessError, listed
from harness.core.parallel import ordered_map
from harness.files.encoding import Encoding, letterbox_area
from harness.files.levels import Levels, Raster, Survey
from harness.metrics.prediction import Prediction

A = TypeVar("A")
B = TypeVar("B")

_THRESHOLD = 128 / 255  # the ISIC scorer's
_NOISE = 16 / 255  # what JPEG adds to black and takes from white
_FEW = 8
_MOST_LABELS = 32
_SETTLE = (
    "Save masks as 0 and 255, or say what is meant: `lesion_values = [...]` lists the values that "
    "are lesion, and `scale = N` gives the value that means certainty (in submission.toml, or as "
    "--lesion-value and --scale)."
)


@dataclass(frozen=True)
class Reading:
    """How one channel becomes a prediction."""

    soft: bool = False
    above: float | None = None
    """Lesion is above this share of full scale. None is the usual threshold of the file's type."""
    stated: Encoding = Encoding()

    def apply(self, plane: np.ndarray, full: float, shape: tuple[int, int]) -> Prediction:
        if self.stated.letterbox:
            plane = plane[letterbox_area(plane.shape, shape, self.stated.letterbox)]
        if self.stated.lesion_values:
            return Prediction.from_mask(np.isin(plane, self.stated.lesion_values), shape)
        full = self.stated.scale or full
        if self.above is not None:
            threshold = _like(plane, self.above * full)
            if self.stated.invert:
                return Prediction.from_mask(plane <= threshold, shape)
            return Prediction.from_hard(plane, threshold, shape)
        if self.stated.invert:
            plane = _like(plane, full) - plane
        threshold = _like(plane, full * (_THRESHOLD if full in (255, 65535) else 0.5))
        if self.soft:
            return Prediction.from_map(plane, full, threshold, shape)
        return Prediction.from_hard(plane, threshold, shape)


@dataclass(frozen=True)
class Rule:
    """The reading of the colour, of the opacity, or of both, which must then agree."""

    colour: Reading | None = Reading()
    alpha: Reading | None = None

    @property
    def stated(self) -> Encoding:
        return (self.colour or self.alpha or Reading()).stated

    def apply(self, raster: Raster, shape: tuple[int, int]) -> Prediction | None:
        """None where colour and opacity disagree."""
        first, *others = (
            reading.apply(channel.values(), channel.full, shape)
            for reading, channel in ((self.colour, raster.colour), (self.alpha, raster.alpha))
            if reading
        )
        return first if all(other.mask == first.mask for other in others) else None


def decide(survey: Survey, stated: Encoding, source: object) -> Rule:
    """The rule for files with these values, or an error if they could mean several things."""
    if len(survey.alpha.values) < 2:
        return Rule(_reading(survey.colour, stated, source))
    unnamed = replace(stated, lesion_values=(), scale=None)
    alpha = _reading(survey.alpha, unnamed, f"the opacity of {source}")
    if len(survey.colour.values) < 2:
        return Rule(None, alpha)
    return Rule(_reading(survey.colour, stated, source), alpha)


class ReadAgain(Exception):
    """The rule that was guessed from the first file does not fit them all."""


class MaskReader(Generic[A, B]):
    """Reads items by the one rule that fits them all.

    Decoding is most of the cost, so the rule is guessed from the first item and checked against
    all as they pass. Only after a wrong guess must they be read a second time.
    """

    def __init__(
        self,
        items: Sequence[A],
        read: Callable[[A, Rule], tuple[Survey, B | None]],
        stated: Encoding,
        source: object,
    ) -> None:
        self.items, self.read, self.stated, self.source = items, read, stated, source
        self.rule: Rule | None = None

    def results(self) -> Generator[B, None, None]:
        guess, survey, disputed = self.rule or self._guess(), Survey(), []
        outcomes = ordered_map(lambda item: self.read(item, guess), self.items)
        for item, (seen, result) in zip(self.items, outcomes, strict=True):
            survey |= seen
            _refuse_outright(survey.colour, self.stated, self.source)
            if result is None:
                disputed.append(item)
            else:
                yield result
        self.rule = decide(survey, self.stated, self.source)
        if self.rule != guess:
            raise ReadAgain
        if disputed:
            raise HarnessError(
                f"Colour and opacity (alpha) show different masks in {listed(disputed)}. "
                "Save them without an alpha channel."
            )

    def _guess(self) -> Rule:
        plain = Rule(Reading(stated=self.stated))
        with suppress(HarnessError):
            return decide(self.read(self.items[0], plain)[0], self.stated, self.source)
        return plain


def until_settled(work: Callable[[], B]) -> B:
    """Repeats work that consumes a `MaskReader` if its first guess was wrong."""
    while True:
        with suppress(ReadAgain):  # each reader raises it once at most
            return work()


def _like(plane: np.ndarray, threshold: float) -> float:
    # Comparing bytes with a float would first convert the whole image to floats.
    return threshold if plane.dtype.kind == "f" else int(threshold + 1e-6)


def _refuse_outright(levels: Levels, stated: Encoding, source: object) -> None:
    """The faults that no further file could excuse."""
    if levels.coloured and len(levels.values) > 2:
        raise HarnessError(
            f"{source} has more than two colours (see {levels.coloured}), like an overlay or a "
            "coloured JPEG. If every colour on black is lesion, give --any-colour. Otherwise save "
            "the masks themselves, as greyscale PNG."
        )
    if levels.coloured and stated.names_values:
        raise HarnessError(
            f"{source} is coloured: drop `lesion_values` and `scale`, which are for greys."
        )
    if levels.floating and levels.ones and not stated.names_values:
        raise HarnessError(
            f"{source} mixes floats with integers, in which 1 may mean lesion or 1 in 255 (see "
            f"{levels.ones}). Save every mask in the same way."
        )
    if stated.scale or (levels.floating and not stated.lesion_values):
        _check_range(levels, stated.scale, source)


def _reading(levels: Levels, stated: Encoding, source: object) -> Reading:
    _refuse_outright(levels, stated, source)
    shares = sorted(levels.values)
    if stated.lesion_values:
        if len(shares) <= _FEW and not {*stated.lesion_values} & {*levels.values.values()}:
            raise HarnessError(f"{source} has none of its `lesion_values`, only {_shown(levels)}.")
        if len(shares) > _MOST_LABELS or (len(shares) > _FEW and _noise(shares)):
            raise HarnessError(
                f"{source} has the values {_shown(levels)}, as soft maps and JPEGs do, and "
                "`lesion_values` would pick out a stray few. Leave it out."
            )
        return Reading(stated=stated)
    if stated.scale:
        return Reading(soft=len(shares) > 2, stated=stated)
    if levels.floating:
        return Reading(soft=not {*shares} <= {0, 1}, stated=stated)
    if len(shares) == 2:
        return Reading(above=None if shares == [0, 1] else sum(shares) / 2, stated=stated)
    faint = 0 < shares[-1] <= _THRESHOLD
    if faint or shares[0] < 0 or shares[-1] > 1 or (2 < len(shares) <= _FEW and not _noise(shares)):
        why = "none of which passes the threshold of 128 in 255" if faint else "which is ambiguous"
        raise HarnessError(f"{source} has the values {_shown(levels)}, {why}. {_SETTLE}")
    # Among soft maps that were saved alike, a few may be that faint by chance.
    if levels.dim and (levels.lossy or 10 * levels.dim_files > levels.files):
        raise HarnessError(
            f"{source} mixes two encodings: some masks reach {levels.values[shares[-1]]:g}, and "
            f"{levels.dim_files:,} of them, such as {levels.dim}, have a lesion so dim that they "
            "would be read as empty. Save every mask in the same way, as 0 and 255."
        )
    return Reading(soft=len(shares) > 2, stated=stated)


def _noise(shares: Iterable[float]) -> bool:
    # Compression blurs both ends. Small values beside a clean 255 are labels: 0/1/255.
    high = [share for share in shares if share > _NOISE]
    return len(high) > 1 and min(high) >= 1 - _NOISE


def _check_range(levels: Levels, scale: float | None, source: object) -> None:
    values = levels.values.values() if scale else levels.values
    # Resampling and averaging overshoot by a rounding error.
    if min(values) < -1e-6 or max(values) > (scale or 1) * (1 + 1e-6):
        advice = (
            "these look like logits. If they are, give --logits"
            if min(values) < 0
            else "give --logits if they are logits, or else --scale with the value of certainty"
        )
        raise HarnessError(
            f"{source} has values from {min(values):g} to {max(values):g} (see {levels.extreme}), "
            f"outside [0, {scale or 1:g}]: {advice}."
        )


def _shown(levels: Levels) -> str:
    values = [f"{value:g}" for value in sorted(levels.values.values())]
    return ", ".join(values if len(values) <= _FEW else chain(values[:4], "…", values[-2:]))
