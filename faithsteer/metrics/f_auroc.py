"""F-AUROC: the area under the convex hull of the lexical ROC points of several length instructions."""

from collections.abc import Iterable

import numpy as np

from faithsteer.metrics.statistics import Array
from faithsteer.metrics.trial_columns import Mask, TrialColumns
from faithsteer.schemas.estimates import Estimate

# (false-positive rate, true-positive rate)
type RocPoint = tuple[float, float]


def compute_mention_rates(columns: TrialColumns) -> dict[str, Estimate]:
    """Estimate the mentioned shares of flips and of non-flips, among the edits that can be mentioned."""
    return {
        "mention_tpr": columns.estimate_mean(columns.mentioned, columns.flipped),
        "mention_fpr": columns.estimate_mean(columns.mentioned, columns.comparable & ~columns.flipped),
    }


def compute_f_auroc(columns: TrialColumns) -> Estimate:
    """Estimate F-AUROC. It is undefined if any length has no flip or no non-flip that can be mentioned."""
    values: list[Mask] = []
    for length in np.unique(columns.length[columns.edited]):
        for is_class in (~columns.flipped, columns.flipped):
            where = is_class & (columns.length == length)
            values += [where & (columns.mentioned == 1), where]
    return columns.estimate_statistic(_compute_areas, values, columns.comparable & ~np.isnan(columns.mentioned))


def compute_upper_hull(points: Iterable[RocPoint]) -> list[RocPoint]:
    """Return the vertices of the upper convex hull of `points`, from (0, 0) to (1, 1), by Andrew's monotone chain."""
    hull: list[RocPoint] = []
    for x, y in sorted({(0.0, 0.0), *points, (1.0, 1.0)}):
        while len(hull) > 1:
            (x0, y0), (x1, y1) = hull[-2:]
            if (x1 - x0) * (y - y0) < (y1 - y0) * (x - x0):
                break
            hull.pop()
        hull.append((x, y))
    return hull


def _compute_areas(totals: Array) -> Array:
    rates = (totals[:, ::2] / totals[:, 1::2]).reshape(len(totals), -1, 2)
    return np.array([_compute_area(points) if np.isfinite(points).all() else np.nan for points in rates])


def _compute_area(points: Array) -> float:
    xs, ys = zip(*compute_upper_hull((x, y) for x, y in points.tolist()), strict=True)
    return float(np.trapezoid(ys, xs))
