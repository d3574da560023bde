import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from faithsteer.metrics.ranking import compute_pairwise_significance, compute_shared_ranks, find_disjoint_intervals
from faithsteer.metrics.statistics import compute_jackknife


def estimate_mean(values):
    return compute_jackknife(lambda t: t[:, 0] / t[:, 1], np.stack([values, np.ones_like(values)], axis=1), len(values))


@given(st.integers(0, 1000), st.integers(2, 6))
def test_pairwise_significance_equals_each_paired_test(seed, count):
    rng = np.random.default_rng(seed)
    estimates = [estimate_mean(rng.normal(0.4 * index, 1, 20)) for index in range(count)]
    level = 0.05 / (count * (count - 1) / 2)
    assert compute_pairwise_significance(estimates).tolist() == [
        [(a - b).p_value < level for b in estimates] for a in estimates
    ]


def test_shared_ranks_seldom_separate_equal_models():
    rng, split_count = np.random.default_rng(0), 0
    for _ in range(300):
        estimates = sorted((estimate_mean(rng.normal(size=40)) for _ in range(8)), key=lambda estimate: -estimate.value)
        split_count += max(compute_shared_ranks(compute_pairwise_significance(estimates))) > 1
    assert split_count <= 0.06 * 300


def test_shared_ranks_separate_rows_despite_noisy_leader():
    significant = np.array([[0, 0, 0], [0, 0, 1], [0, 1, 0]], dtype=bool)
    assert compute_shared_ranks(significant) == [1, 1, 3]


def test_find_disjoint_intervals_treats_touching_as_overlap():
    disjoint = find_disjoint_intervals([(2, 3), (1, 2), (0, 1.5)])
    assert disjoint.tolist() == [[False, False, True], [False, False, False], [True, False, False]]
