"""How numbers and names read, in sentences and in tables alike."""

from harness.core.errors import counted
from harness.core.records import Cohort
from harness.core.splits import folds_of
from harness.metrics.declaration import Metric


def scaled(value: float, metric: Metric) -> float:
    """Fractions are shown as percentages."""
    return 100 * value if metric.unit == "fraction" else value


def score(value: float, metric: Metric) -> str:
    return f"{scaled(value, metric):.2f}"


def signed(value: float, metric: Metric) -> str:
    """A difference, with more decimals where two would show a real one as zero."""
    shown = scaled(value, metric)
    if abs(shown) < 1e-9:
        return "0.00"
    return f"{shown:+.2f}" if abs(shown) >= 0.005 else f"{shown:+.4f}"


def signed_interval(interval: tuple[float, float], metric: Metric) -> str:
    return " to ".join(signed(end, metric) for end in interval)


def difference_unit(metric: Metric) -> str:
    return "points" if metric.unit == "fraction" else metric.unit


def amount(value: float, metric: Metric) -> str:
    """The size of a difference, as in "1.25 points"."""
    return f"{signed(abs(value), metric).lstrip('+')} {difference_unit(metric)}"


def score_unit(metric: Metric) -> str:
    return "%" if metric.unit == "fraction" else metric.unit


def stated(value: float, metric: Metric) -> str:
    """As in "Dice is 89.93 %"."""
    return f"{metric.label} is {score(value, metric)} {score_unit(metric)}"


def heading(metric: Metric) -> str:
    """The label and the unit, with an arrow where lower is better."""
    unit = f" ({score_unit(metric)})"
    return metric.label.removesuffix(unit) + unit + ("" if metric.higher_is_better else " ↓")


def p_value(p: float) -> str:
    return "< 0.0001" if p < 0.0001 else f"{p:.4f}" if p < 0.1 else f"{p:.2f}"


def p_equals(p: float) -> str:
    text = p_value(p)
    return f"p {text}" if text.startswith("<") else f"p = {text}"


def rank_range(best: int, worst: int) -> str:
    return str(best) if best == worst else f"{best}–{worst}"


def place(cohort: Cohort) -> str:
    """The benchmark's name, with what a reader must not miss about it."""
    tags = ["synthetic"] if cohort.synthetic else []
    if folds_of(cohort.split):
        tags.append(f"{cohort.split} cross-validation")
    elif cohort.split != "test":
        tags.append(f"{cohort.split} split")
    return f"{cohort.benchmark} ({', '.join(tags)})" if tags else cohort.benchmark


def cases(cohort: Cohort) -> str:
    """As in "380 images of 15 videos"."""
    images = counted(len(cohort.ids), "image")
    filmed = cohort.patients and cohort.cluster == "video"
    return f"{images} of {counted(len(set(cohort.patients or ())), 'video')}" if filmed else images
