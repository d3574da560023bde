"""Pairwise significance tests, and ranks that are shared where a difference is not significant."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from faithsteer.schemas.estimates import Estimate

ALPHA = 0.05
# Entry [i, j] is whether items i and j differ significantly.
type SignificanceMatrix = NDArray[np.bool_]


def compute_pairwise_significance(estimates: Sequence[Estimate]) -> SignificanceMatrix:
    """Test the paired difference of every two estimates, with Bonferroni's correction.

    This is a vectorised form of the test behind `(a - b).p_value`.
    """
    count = len(estimates)
    if count < 2:
        return np.zeros((count, count), dtype=bool)
    values = np.array([estimate.value for estimate in estimates])
    replicates = np.array([estimate.replicates for estimate in estimates])
    cluster_count = replicates.shape[1]
    covariance = (cluster_count - 1) * np.cov(replicates, bias=True)
    variances = np.diag(covariance)
    stderr = np.sqrt(np.maximum(variances[:, None] + variances - 2 * covariance, 0))
    critical_value = stdtrit(cluster_count - 1, 1 - ALPHA / (count * (count - 1)))
    return np.abs(values[:, None] - values) > critical_value * stderr + 1e-9


def find_disjoint_intervals(intervals: Sequence[tuple[float, float]]) -> SignificanceMatrix:
    """Test every two intervals for having no overlap, for estimators that have no paired test."""
    low, high = np.array(intervals).reshape(-1, 2).T
    is_below = high[:, None] < low
    return is_below | is_below.T


def compute_shared_ranks(significant: SignificanceMatrix) -> list[int]:
    """Rank items that are sorted best first. An item shares the previous rank unless it differs from an item in it."""
    ranks, rank_start = [], 0
    for index in range(len(significant)):
        if significant[index, rank_start:index].any():
            rank_start = index
        ranks.append(rank_start + 1)
    return ranks
