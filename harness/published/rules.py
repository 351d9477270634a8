"""What arithmetic demands of printed scores. A rule fails only if no rounding can explain it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction

from harness.published.printed import LABELS, Printed, PrintedRow

_ONE_CLASSIFIER = "these are one two-class classifier's scores, not means over images or classes"
_RATES = {"accuracy", "sensitivity", "specificity"}
_BETWEEN_SUBGROUPS = {
    "segmentation": {"dice", "jaccard", *_RATES},
    "binary": _RATES,
    "multiclass": {"accuracy"},
    "unknown": {"accuracy"},
}
"""Metrics whose overall value is a weighted mean of the subgroups', pooled or not."""


@dataclass(frozen=True)
class Breach:
    rule: str
    metric: str
    message: str
    assuming: str = ""
    """What must be true for the numbers to conflict; empty if they conflict regardless."""


def is_checked(row: PrintedRow) -> bool:
    """Whether the row has metrics that constrain each other."""
    keys = row.scores.keys()
    return keys >= _RATES or ("dice" in keys and not keys.isdisjoint({"jaccard", "miou"}))


def check_row(row: PrintedRow) -> Iterator[Breach]:
    yield from _overlap(row)
    if row.scores.keys() >= _RATES:
        yield from _accuracy(row)


def _ceiling(jaccard: Fraction) -> Fraction:
    return 2 * jaccard / (1 + jaccard)


def _percent(value: Fraction) -> str:
    return f"{float(100 * value):.2f}"


def _overlap(row: PrintedRow) -> Iterator[Breach]:
    """Each image's Dice is 2J / (1 + J), which is concave: a mean of it can only fall short."""
    key = "jaccard" if "jaccard" in row.scores else "miou"
    dice, jaccard, label = row.scores.get("dice"), row.scores.get(key), LABELS[key]
    if dice is None or jaccard is None:
        return
    if dice.low > _ceiling(jaccard.high):
        most = _percent(_ceiling(jaccard.value))
        message = f"Dice {dice} is above {most}, the most that {label} {jaccard} allows."
        yield Breach("dice-ceiling", "dice", message)
    elif dice.high < jaccard.low and key == "jaccard":  # an mIoU may count the background too
        yield Breach("dice-floor", "dice", f"Dice {dice} is below Jaccard {jaccard}.")
    elif jaccard.sd and (row.seeds or 1) == 1:
        least = _ceiling(jaccard.low) - 2 * (jaccard.sd.high / (1 + jaccard.low)) ** 2
        if dice.high < least:
            yield Breach(
                "dice-spread",
                "dice",
                f"Dice {dice} is below {_percent(least)}, the least that {label} {jaccard} ± "
                f"{jaccard.sd} allows.",
                "both are means of the lesion's score over images, and ± is the SD over images",
            )


def _accuracy(row: PrintedRow) -> Iterator[Breach]:
    accuracy, se, sp = (row.scores[key] for key in ("accuracy", "sensitivity", "specificity"))
    both = f"sensitivity {se} and specificity {sp}"
    outside = accuracy.low > max(se.high, sp.high) or accuracy.high < min(se.low, sp.low)
    if row.kind == "segmentation":
        # Means over images may leave the range, since each image has its own share of lesion.
        if accuracy.high < se.low + sp.low - 1:
            least = _percent(se.value + sp.value - 1)
            message = f"Accuracy {accuracy} is below {least}, the least that {both} allow."
            yield Breach("accuracy-floor", "accuracy", message)
    elif row.kind != "multiclass" and outside:
        message = f"Accuracy {accuracy} is not between {both}."
        assuming = "" if row.kind == "binary" else _ONE_CLASSIFIER
        yield Breach("accuracy-range", "accuracy", message, assuming)
    elif row.kind != "multiclass" and row.n and row.positives and row.positives < row.n:
        implied = _missed_mean(accuracy, [se, sp], [row.positives, row.n - row.positives])
        if implied is not None:
            yield Breach(
                "accuracy-prevalence",
                "accuracy",
                f"Accuracy {accuracy} is not the {_percent(implied)} that {both} give.",
                f"all three come from the same {row.n:,} cases, {row.positives:,} of them positive",
            )


def _missed_mean(whole: Printed, parts: Sequence[Printed], sizes: Sequence[int]) -> Fraction | None:
    """The weighted mean of the parts, if `whole` cannot be it."""
    weighted = [(Fraction(size, sum(sizes)), x) for size, x in zip(sizes, parts, strict=True)]
    mean = sum((weight * part.value for weight, part in weighted), Fraction())
    slack = whole.step + sum(weight * part.step for weight, part in weighted)
    return mean if abs(whole.value - mean) > slack / 2 else None


def check_subgroups(overall: PrintedRow, subgroups: Sequence[PrintedRow]) -> Iterator[Breach]:
    sizes = [row.n or 0 for row in subgroups]
    counted = all(sizes) and overall.n is not None
    if len(subgroups) < 2 or (counted and sum(sizes) != overall.n):
        return
    covering = "" if counted else "the subgroups make up the whole test set"
    for key, whole in overall.scores.items():
        if not all(key in row.scores for row in subgroups):
            continue
        parts, said = [row.scores[key] for row in subgroups], f"Overall {LABELS[key]} {whole}"
        if key in _BETWEEN_SUBGROUPS[overall.kind] and _outside(whole, parts):
            message = f"{said} is outside the range of its subgroups: {', '.join(map(str, parts))}."
            yield Breach("subgroup-range", key, message, covering)
        elif (
            counted
            and (key == "accuracy" or (overall.kind == "segmentation" and key != "auc"))
            and (mean := _missed_mean(whole, parts, sizes)) is not None
        ):
            message = f"{said} is not {_percent(mean)}, its subgroups' mean by size."
            yield Breach("subgroup-mean", key, message, "the scores are means over images")


def _outside(whole: Printed, parts: Sequence[Printed]) -> bool:
    # A mean reaches the largest of its parts only if all are equal, so touching is not enough.
    highs, lows = [part.high for part in parts], [part.low for part in parts]
    above = whole.low >= max(highs) and whole.low > min(highs)
    return above or (whole.high <= min(lows) and whole.high < max(lows))


def check_repeat(first: PrintedRow, again: PrintedRow) -> Iterator[Breach]:
    for key, score in again.scores.items():
        if key in first.scores and not score.agrees_with(first.scores[key]):
            message = (
                f"{LABELS[key]} is {score} here and {first.scores[key]} in Table {first.table}."
            )
            yield Breach("repeat", key, message, "both tables describe the same run")
