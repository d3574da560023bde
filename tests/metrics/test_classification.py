import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, mannwhitneyu
from statsmodels.stats import inter_rater

from faithsteer.metrics.classification import (
    compute_auroc,
    compute_balanced_accuracy,
    compute_cohens_kappa,
    compute_proportion,
)

SCORES = st.lists(st.integers(0, 5), min_size=1, max_size=20)


@given(SCORES, SCORES)
def test_compute_auroc_equals_mann_whitney_statistic(good, bad):
    observations = [(str(i), True, score) for i, score in enumerate(good)] + [
        (str(i), False, s) for i, s in enumerate(bad)
    ]
    assert compute_auroc(observations).value == pytest.approx(mannwhitneyu(good, bad).statistic / len(good) / len(bad))


def test_compute_auroc_interval_covers_true_value():
    random, truth, covered = np.random.default_rng(0), 0.7602, 0  # two unit normals, one apart
    for _ in range(200):
        observations = [(str(i), good, random.normal(good)) for i in range(40) for good in (True, False)]
        low, high = compute_auroc(observations).interval
        covered += low < truth < high
    assert covered >= 184


def test_compute_proportion_interval_is_wilson_at_one():
    rate = compute_proportion([(str(i), True) for i in range(20)])
    assert rate.interval == pytest.approx(binomtest(20, 20).proportion_ci(method="wilson"))


def test_compute_proportion_interval_ignores_repeats_within_groups():
    observations = [(str(i), i % 4 > 0) for i in range(40)]
    assert compute_proportion(observations * 10).interval == pytest.approx(compute_proportion(observations).interval)


def test_compute_balanced_accuracy_is_half_for_constant_prediction():
    rate = compute_balanced_accuracy([(str(i), i < 2, False) for i in range(20)] + [("x", True, None)])
    assert (rate.value, rate.n, rate.unscored) == (0.5, 20, 1)


def test_rates_are_undefined_with_one_class():
    assert compute_balanced_accuracy([("a", True, True)]).value is None
    assert compute_auroc([("a", True, 1.0), ("a", False, None)]).value is None
    assert compute_proportion([]).value is None


def test_compute_proportion_lower_bound_decreases_with_failures():
    lows = [compute_proportion([(str(i % 20), i >= failures) for i in range(203)]).interval[0] for failures in range(5)]
    assert lows == sorted(lows, reverse=True)


@given(st.lists(st.tuples(st.booleans(), st.booleans()), min_size=1))
def test_compute_cohens_kappa_equals_statsmodels(label_pairs):
    if len({label for pair in label_pairs for label in pair}) == 1:
        assert compute_cohens_kappa(label_pairs) is None
    else:
        table = [[label_pairs.count((a, b)) for b in (False, True)] for a in (False, True)]
        assert compute_cohens_kappa(label_pairs) == pytest.approx(inter_rater.cohens_kappa(table, return_results=False))
