"""Estimates with standard errors clustered by group, from the delete-one-cluster jackknife."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from faithsteer.schemas.estimates import UNBOUNDED, Bounds, Estimate

Array = NDArray[np.float64]
Indices = NDArray[np.intp]
# Maps each row of totals to one value.
Statistic = Callable[[Array], Array]


def compute_jackknife(statistic: Statistic, sums: Array, n: int, bounds: Bounds = UNBOUNDED) -> Estimate:
    """Estimate a function of totals. `sums` has one row for each cluster, and `bounds` is the range of `statistic`."""
    return _create_estimate(statistic, sums.sum(axis=0, keepdims=True), sums, n, bounds)


def compute_stratified_jackknife(
    statistic: Statistic,
    compute_terms: Callable[[Array], Array],
    values: Array,
    strata: Indices,
    clusters: Indices,
    cluster_count: int,
) -> Estimate:
    """Estimate `statistic` of the sum over strata of `compute_terms(stratum totals)`.

    `values`, `strata` and `clusters` have one entry for each observation. Deleting a cluster changes only the terms of
    its own strata, so time and memory do not grow with clusters x strata.
    """
    stratum_count = int(strata.max()) + 1
    cells, cell_indices = np.unique(clusters * stratum_count + strata, return_inverse=True)
    cell_clusters, cell_strata = np.divmod(cells, stratum_count)
    stratum_totals = sum_by_index(values, strata, stratum_count)
    terms = compute_terms(stratum_totals)
    remainders = _subtract_totals(stratum_totals[cell_strata], sum_by_index(values, cell_indices, len(cells)))
    contributions = sum_by_index(terms[cell_strata] - compute_terms(remainders), cell_clusters, cluster_count)
    return _create_estimate(statistic, terms.sum(axis=0, keepdims=True), contributions, len(values), UNBOUNDED)


def sum_by_index(values: Array, indices: Indices, row_count: int) -> Array:
    """Return `row_count` rows, of which row i is the sum of the rows of `values` whose index is i."""
    return np.array([np.bincount(indices, column, row_count) for column in values.T], dtype=np.float64).T


def _subtract_totals(total: Array, part: Array) -> Array:
    """Subtract, and set rounding error to zero, so that an empty denominator stays exactly zero."""
    difference = np.subtract(total, part, dtype=np.float64)
    difference[np.abs(difference) < 1e-9] = 0
    return difference


def _create_estimate(statistic: Statistic, total: Array, contributions: Array, n: int, bounds: Bounds) -> Estimate:
    with np.errstate(divide="ignore", invalid="ignore"):
        value, replicates = statistic(total)[0], statistic(_subtract_totals(total, contributions))
    if not np.isfinite(value):
        return Estimate(value=None, n=n, bounds=bounds)
    # A value that depends on a single cluster has no standard error.
    stored_replicates = replicates.round(10).tolist() if np.isfinite(replicates).all() else ()
    return Estimate(value=float(value), n=n, replicates=tuple(stored_replicates), bounds=bounds)
