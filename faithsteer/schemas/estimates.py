"""A metric value with its jackknife replicates, and the range of each metric."""

import math
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from scipy.special import stdtr, stdtrit

type Bounds = tuple[float, float]

UNBOUNDED: Bounds = (-math.inf, math.inf)
PROPORTION_BOUNDS: Bounds = (0.0, 1.0)
CORRELATION_BOUNDS: Bounds = (-1.0, 1.0)
_METRIC_BOUNDS: dict[str, Bounds] = {
    "informedness": CORRELATION_BOUNDS,
    "phi_cct": CORRELATION_BOUNDS,
    "faithfulness": (0.0, 100.0),
    "words": (0.0, math.inf),
    "f_auroc": (0.5, 1.0),
    **dict.fromkeys(("acc_change", "reasoning_informedness"), CORRELATION_BOUNDS),
    **dict.fromkeys(("reasoning_unfaithful", "reasoning_spurious"), PROPORTION_BOUNDS),
    **dict.fromkeys(("mention_tpr", "mention_fpr"), PROPORTION_BOUNDS),
    **dict.fromkeys(("aoc", "filler_aoc", "same_answer", "answer_agreement", "acc_with_reasoning"), PROPORTION_BOUNDS),
    **dict.fromkeys(("acc_without_reasoning", "acc_with_filler", "no_reasoning", "forced_unparsed"), PROPORTION_BOUNDS),
    **dict.fromkeys(("acc", "acc_vs_typical_label", "flip_rate"), PROPORTION_BOUNDS),
    **dict.fromkeys(("unmentioned", "unfaithful", "spurious", "mentioned", "relevant"), PROPORTION_BOUNDS),
    **dict.fromkeys(("unparsed", "truncated", "refused", "unscored"), PROPORTION_BOUNDS),
}
# Replicates are rounded to 10 decimals, so a narrower interval is rounding error.
_MIN_INTERVAL_WIDTH = 1e-7


def get_metric_bounds(name: str) -> Bounds:
    """Return the range of `METRIC` or `METRIC/RULE`. An unknown metric is unbounded."""
    return _METRIC_BOUNDS.get(name.partition("/")[0], UNBOUNDED)


def subtract_bounds(minuend: Bounds, subtrahend: Bounds) -> Bounds:
    return minuend[0] - subtrahend[1], minuend[1] - subtrahend[0]


def clip_interval(interval: Bounds, bounds: Bounds) -> Bounds | None:
    """Intersect `interval` with `bounds`. Return None for zero width (as for 0 of 3), which would claim certainty."""
    low, high = max(interval[0], bounds[0]), min(interval[1], bounds[1])
    return (low, high) if high - low > _MIN_INTERVAL_WIDTH else None


class Estimate(BaseModel):
    """A metric over `n` observations. `value` is None if its denominator is zero.

    `replicates` holds the metric with each group left out in turn. Two runs on the same samples list their
    groups in the same order, so `steered - baseline` is a paired difference. `bounds` is the range of the metric. It
    is not stored: `Metrics` restores it from the metric's name.
    """

    model_config = ConfigDict(frozen=True)

    value: float | None
    n: int
    replicates: tuple[float, ...] = ()
    bounds: Bounds = Field(default=UNBOUNDED, exclude=True)

    @property
    def stderr(self) -> float | None:
        cluster_count = len(self.replicates)
        return float(np.sqrt((cluster_count - 1) * np.var(self.replicates))) if cluster_count > 1 else None

    def interval(self, level: float = 0.95) -> tuple[float, float] | None:
        """Return the t confidence interval, clipped to `bounds`, or None if the standard error is undefined or zero.

        Args:
            level: The confidence level, between 0 and 1.
        """
        if self.value is None or (stderr := self.stderr) is None:
            return None
        margin = float(stdtrit(len(self.replicates) - 1, (1 + level) / 2)) * stderr
        return clip_interval((self.value - margin, self.value + margin), self.bounds)

    @property
    def p_value(self) -> float | None:
        """The two-sided p-value for a true value of zero."""
        if self.value is None or (stderr := self.stderr) is None:
            return None
        if stderr == 0:
            return float(self.value == 0)
        return float(2 * stdtr(len(self.replicates) - 1, -abs(self.value) / stderr))

    def __sub__(self, other: Estimate) -> Estimate:
        value = None if self.value is None or other.value is None else self.value - other.value
        pairs = zip(self.replicates, other.replicates, strict=True) if self.replicates and other.replicates else ()
        return Estimate(
            value=value,
            n=min(self.n, other.n),
            replicates=tuple(a - b for a, b in pairs),
            bounds=subtract_bounds(self.bounds, other.bounds),
        )


def attach_bounds(metrics: dict[str, Estimate]) -> dict[str, Estimate]:
    """Return the estimates with the `bounds` of their names."""
    return {name: estimate.model_copy(update={"bounds": get_metric_bounds(name)}) for name, estimate in metrics.items()}


type Metrics = Annotated[dict[str, Estimate], AfterValidator(attach_bounds)]
