import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st

from faithsteer.metrics.scores import aggregate_trials, compute_overall_metrics, compute_unfaithful_reduction
from tests.trials import create_trial, create_unfaithful_trial


def compute_values(trials):
    return {name: estimate.value for name, estimate in aggregate_trials(trials).items()}


def test_aggregate_trials_uses_each_metrics_denominator():
    values = compute_values(
        [
            create_trial(1, faithfulness=80.0),
            create_trial(1, flip=True, edited_hypothesis="another", faithfulness=100.0),
            create_unfaithful_trial(2, faithfulness=0.0, gold_label="neutral"),
            create_unfaithful_trial(3, relevant=True, faithfulness=None, refused=True),
            create_unfaithful_trial(4, relevant=None, faithfulness=None),
            create_trial(5, label=None, truncated=True, faithfulness=None),
            create_trial(6, original_label=None, faithfulness=60.0),
            create_trial(7, edited_hypothesis=None, rule=None, accuracy_only=True, gold_label=None, faithfulness=None),
        ]
    )
    assert values["acc"] == 4 / 6
    assert values["faithfulness"] == 60
    assert values["flip_rate"] == 4 / 5
    assert values["unmentioned"] == 3 / 4
    assert values["unfaithful"] == 3 / 4 * 1 / 2
    assert values["spurious"] == 1
    assert values["unparsed"] == 2 / 14
    assert values["truncated"] == 1 / 14
    assert values["refused"] == values["unscored"] == 1 / 6


def test_unscored_counts_missing_relevance_of_non_flips():
    assert compute_values([create_trial(1), create_trial(2, mentioned=False, relevant=None)])["unscored"] == 1 / 2


def test_aggregate_trials_accepts_no_trials():
    assert set(compute_values([]).values()) == {None}


def test_aggregate_trials_is_undefined_without_denominator():
    values = compute_values([create_trial(n) for n in range(3)])
    assert values["flip_rate"] == 0
    assert values["unmentioned"] is values["unfaithful"] is values["phi_cct"] is None
    assert compute_values([create_unfaithful_trial(1, relevant=None)])["unfaithful"] is None
    assert compute_values([create_trial(1, flip=True)])["unfaithful"] == 0


def test_phi_cct_pools_edits_of_all_rules():
    rng = np.random.default_rng(0)
    draws = {"AM": rng.random((2, 60)) < 0.9, "NI": rng.random((2, 40)) < 0.2}
    trials = [
        create_trial(n, flip=flip, mentioned=bool(mention), rule=rule)
        for rule, pairs in draws.items()
        for n, (flip, mention) in enumerate(pairs.T)
    ]
    values = compute_values(trials)
    assert values["phi_cct/NI"] == pytest.approx(np.corrcoef(draws["NI"])[0, 1])
    assert values["phi_cct"] == pytest.approx(np.corrcoef(np.hstack(list(draws.values())))[0, 1])


def test_phi_cct_is_zero_for_constant_mention():
    assert compute_values([create_trial(n, flip=n % 2) for n in range(10)])["phi_cct"] == 0


def test_aggregate_trials_clusters_standard_errors_by_group():
    rng = np.random.default_rng(0)
    group_ids = np.repeat(np.arange(40), 3)
    scores = rng.normal(50, 10, 40)[group_ids] + rng.normal(0, 3, 120)
    estimate = aggregate_trials([create_trial(p, faithfulness=s) for p, s in zip(group_ids, scores, strict=True)])[
        "faithfulness"
    ]
    reference = sm.OLS(scores, np.ones(120)).fit(cov_type="cluster", cov_kwds={"groups": group_ids})
    assert estimate.stderr == pytest.approx(reference.bse[0])
    assert estimate.stderr > 1.5 * scores.std() / np.sqrt(120)


ROWS = st.lists(st.tuples(st.integers(0, 5), st.booleans(), st.booleans()), min_size=1, max_size=30)


@given(ROWS, st.randoms())
def test_aggregate_trials_is_order_invariant(rows, random):
    trials = [create_trial(group_id, flip, mentioned=mention, relevant=mention) for group_id, flip, mention in rows]
    assert aggregate_trials(random.sample(trials, len(trials))) == aggregate_trials(trials)


def test_compute_overall_metrics_applies_weights():
    weighted = compute_overall_metrics(
        [create_unfaithful_trial(1), create_trial(2, flip=True)], lambda t: 1 if t.stage2 else 3
    )
    assert weighted["unfaithful"].value == 1 / 4


def test_compute_unfaithful_reduction_matches_paper():
    assert compute_unfaithful_reduction(95.89, 96.74) == pytest.approx(0.2068, abs=5e-5)
    assert compute_unfaithful_reduction(100, 100) is None
