"""The display format of each metric, shared by all tables."""

from dataclasses import dataclass, replace

from faithsteer.reports.document import Number
from faithsteer.schemas.estimates import Estimate

# Every table of scores shows these, since an output with no label is missing from most other metrics.
UNANSWERED_METRICS = ("unparsed", "truncated")
# The header of each count column, and the metric whose `n` it shows.
COUNTED_METRICS = {"edits": "informedness", "flips": "unmentioned"}


@dataclass(frozen=True, slots=True)
class MetricFormat:
    """A metric's column header and number format. `shows_count` replaces a proportion's interval by its numerator."""

    header: str
    digits: int = 1
    scale: float = 1
    shows_count: bool = False

    def format_estimate(self, estimate: Estimate | None) -> Number | None:
        if estimate is None or estimate.value is None:
            return None
        number = Number.from_estimate(estimate, self.digits, self.scale)
        if number and self.shows_count:
            return replace(number, interval=None, count=round(estimate.value * estimate.n))
        return number

    def format_difference(self, estimate: Estimate | None) -> Number | None:
        return Number.from_estimate(estimate, self.digits, self.scale, signed=True) if estimate else None


def get_metric_format(metric: str) -> MetricFormat:
    """Return the metric's format. Proportions are shown as percentages."""
    if metric in ("faithfulness", "words"):
        return MetricFormat(metric)
    if metric in ("informedness", "reasoning_informedness", "phi_cct", "f_auroc", "aoc", "filler_aoc"):
        return MetricFormat(metric, digits=3)
    return MetricFormat(f"{metric} %", scale=100, shows_count=metric in UNANSWERED_METRICS)
