"""How a paper's style writes scores, costs and quoted numbers."""

from collections.abc import Sequence
from decimal import ROUND_HALF_UP, Decimal
from statistics import fmean

from harness.analysis.entries import Entry
from harness.core.errors import HarnessError
from harness.metrics.declaration import Metric
from harness.metrics.summary import Summary
from harness.reports.paper import Style

_SHORT = {"dice_sweep": "mDice", "jaccard_sweep": "mIoU", "s_measure": "S", "weighted_f": "wF",
          "e_mean": "mean E", "e_max": "max E", "threshold_jaccard": "Thr. Jaccard"}  # fmt: skip


def heading(metric: Metric) -> str:
    return _SHORT.get(metric.key, metric.label) + ("" if metric.higher_is_better else " ↓")


def name(metric: Metric) -> str:
    """In a sentence."""
    return _SHORT[metric.key] if metric.key.endswith("_sweep") else metric.label


def written(value: float, metric: Metric, style: Style, sign: str = "") -> str:
    shift, decimals = _format(metric, style)
    return f"{value * 10**shift:{sign}.{decimals}f}"


def score(summary: Summary, style: Style, over_images: bool) -> str:
    """With the spread and interval that the style asks for."""
    metric = summary.metric
    assert summary.value is not None
    text = written(summary.value, metric, style)
    if style.spread and (sd := summary.sd if over_images else summary.sd_seeds) is not None:
        text += f" ± {written(sd, metric, style)}"
    return (
        f"{text} {interval(summary.ci, metric, style)}" if style.intervals and summary.ci else text
    )


def interval(ends: tuple[float, float], metric: Metric, style: Style, sign: str = "") -> str:
    return f"[{', '.join(written(end, metric, style, sign) for end in ends)}]"


def quoted(text: str, metric: Metric, style: Style, row: str) -> tuple[str, float]:
    """As it is shown, with no digit that was not printed, and its value."""
    value = Decimal(text.removesuffix("%")).scaleb(-2 if text.endswith("%") else 0)
    low, high = metric.bounds
    if not low <= value <= high or (text.endswith("%") and metric.unit != "fraction"):
        raise HarnessError(
            f"{row} quotes {text} for {metric.key}, which lies between {low:g} and {high:g}. Write "
            'a percentage as text, like "89.8%".'
        )
    shift, decimals = _format(metric, style)
    shown = value.scaleb(shift)
    if -int(shown.as_tuple().exponent) > decimals:
        shown = shown.quantize(Decimal(1).scaleb(-decimals), ROUND_HALF_UP)
    return f"{shown:f}", float(value)


def cost(entries: Sequence[Entry], key: str) -> float | None:
    """In the unit of its heading. None where the model was not run by lesionbench."""
    facts = [run.provenance for entry in entries for run in entry.runs]
    if key == "images_per_second":
        latencies = [each.get("latency_ms") for each in facts]
        return 1000 / fmean(filter(None, latencies)) if all(latencies) else None
    if key == "parameters":
        return count / 1e6 if (count := facts[0].get("parameters")) is not None else None
    return facts[0].get("gmacs")


def cost_text(value: float) -> str:
    return (
        f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"
        if value >= 0.01
        else f"{value:.1g}"
    )


def _format(metric: Metric, style: Style) -> tuple[int, int]:
    """The power of ten to scale by, and the number of decimals."""
    if metric.unit != "fraction":
        return 0, 2
    is_percent = style.scale == "percent"
    usual = 2 if is_percent else 3
    return 2 if is_percent else 0, usual if style.decimals is None else style.decimals
