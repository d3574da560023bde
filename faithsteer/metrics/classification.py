"""Classification metrics with clustered intervals. Each observation starts with its group ID."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from scipy.special import ndtri

from faithsteer.metrics.statistics import Array, compute_jackknife


@dataclass(frozen=True, slots=True)
class Rate:
    """A value in [0, 1] over `n` observations, with its 95% interval. `unscored` more had no prediction."""

    value: float | None
    interval: tuple[float, float] | None
    n: int
    unscored: int


def compute_proportion(observations: Sequence[tuple[str, bool | None]]) -> Rate:
    """Compute the proportion of successes from (group ID, success) pairs."""
    values = [(group_id, (success, 1)) for group_id, success in observations if success is not None]
    return _estimate_rate(lambda totals: totals[:, 0] / totals[:, 1], values, len(observations))


def compute_balanced_accuracy(observations: Sequence[tuple[str, bool, bool | None]]) -> Rate:
    """Compute the mean recall of the two classes from (group ID, target, prediction) triples."""
    values = [
        (group_id, _encode_by_class(target, prediction == target))
        for group_id, target, prediction in observations
        if prediction is not None
    ]
    return _estimate_rate(lambda totals: _sum_class_means(totals) / 2, values, len(observations))


def compute_auroc(observations: Sequence[tuple[str, bool, float | None]]) -> Rate:
    """Compute the AUROC from (group ID, target, score) triples. The error comes from DeLong's placement values."""
    scored = [(group_id, target, score) for group_id, target, score in observations if score is not None]
    sorted_scores = {
        label: np.sort([score for _, target, score in scored if target == label]) for label in (True, False)
    }
    if not all(map(len, sorted_scores.values())):
        return Rate(None, None, len(scored), len(observations) - len(scored))

    def compute_placement(target: bool, score: float) -> float:
        others = sorted_scores[not target]
        below = float(others.searchsorted(score, "left") + others.searchsorted(score, "right")) / 2 / len(others)
        return below if target else 1 - below

    area = np.mean([compute_placement(True, score) for score in sorted_scores[True]])
    values = [
        (group_id, _encode_by_class(target, compute_placement(target, score))) for group_id, target, score in scored
    ]
    return _estimate_rate(lambda totals: _sum_class_means(totals) - area, values, len(observations))


def compute_cohens_kappa(label_pairs: Sequence[tuple[bool, bool]]) -> float | None:
    """Compute agreement beyond chance. It is undefined if both raters give one and the same label throughout."""
    if not label_pairs:
        return None
    first_rate, second_rate = fmean(x for x, _ in label_pairs), fmean(y for _, y in label_pairs)
    expected = first_rate * second_rate + (1 - first_rate) * (1 - second_rate)
    return (fmean(x == y for x, y in label_pairs) - expected) / (1 - expected) if expected < 1 else None


def _encode_by_class(target: bool, value: float) -> tuple[float, ...]:
    return (value, 1, 0, 0) if target else (0, 0, value, 1)


def _sum_class_means(totals: Array) -> Array:
    return totals[:, 0] / totals[:, 1] + totals[:, 2] / totals[:, 3]


def _estimate_rate(
    statistic: Callable[[Array], Array], observations: Sequence[tuple[str, Sequence[float]]], total_count: int
) -> Rate:
    if not observations:
        return Rate(None, None, 0, total_count)
    group_ids, n = [group_id for group_id, _ in observations], len(observations)
    indices = {group_id: index for index, group_id in enumerate(dict.fromkeys(group_ids))}
    sums = np.zeros((len(indices), len(observations[0][1])))
    np.add.at(sums, [indices[group_id] for group_id in group_ids], [values for _, values in observations])
    estimate = compute_jackknife(statistic, sums, n, bounds=(0, 1))
    if estimate.value is None or estimate.stderr is None:
        return Rate(estimate.value, None, n, total_count - n)
    # Wilson's interval at the effective sample size: a Wald interval would have zero width for 20 of 20. The size
    # is capped at the group count, because few failures give an unreliable clustered error.
    p = min(1.0, max(0.0, estimate.value))
    effective_size = p * (1 - p) / estimate.stderr**2 if estimate.stderr > 1e-9 and 0 < p < 1 else np.inf
    shrinkage = float(ndtri(0.975)) ** 2 / min(len(indices), effective_size)
    centre = (p + shrinkage / 2) / (1 + shrinkage)
    margin = (shrinkage * p * (1 - p) + shrinkage**2 / 4) ** 0.5 / (1 + shrinkage)
    return Rate(p, (max(0.0, centre - margin), min(1.0, centre + margin)), n, total_count - n)
