import pytest

from faithsteer.metrics.scores import aggregate_trials
from faithsteer.schemas.results import Result
from faithsteer.schemas.studies import ComparisonSummary, MetricChange
from tests.reports.leaderboard.factories import create_result
from tests.trials import create_trial, create_unfaithful_trial


def estimate_unfaithful(*is_unfaithful):
    trials = [
        create_unfaithful_trial(n) if flag else create_trial(n, flip=True) for n, flag in enumerate(is_unfaithful)
    ]
    return aggregate_trials(trials)["unfaithful"]


def test_interval_is_clipped_to_range_of_metric():
    assert estimate_unfaithful(1, *[0] * 9).interval() == pytest.approx((0, 0.1 + 2.262 * 0.1), abs=1e-3)
    assert (estimate_unfaithful(1, 1, 0) - estimate_unfaithful(0, 0, 1)).interval() == (-1, 1)


def test_interval_is_absent_at_zero_width():
    assert estimate_unfaithful(0, 0, 0).interval() is None
    assert (estimate_unfaithful(1, 0, 0) - estimate_unfaithful(1, 0, 0)).interval() is None


def test_stored_result_keeps_intervals_within_range():
    result = create_result("a", mention=0.98)
    loaded = Result.model_validate_json(result.model_dump_json())
    assert loaded.metrics == result.metrics
    assert loaded.to_dataframe().loc["spurious", "high"] == 1
    assert "bounds" not in result.model_dump_json()


def test_to_records_clips_stored_intervals_of_changes():
    intervals = {"unfaithful": (-0.541, 1.011), "acc": (0, 0)}
    metrics = {name: MetricChange(baseline=0, value=0, change=0, interval=value) for name, value in intervals.items()}
    records = ComparisonSummary(metrics=metrics, better=0, worse=0).to_records()
    assert [(record["low"], record["high"]) for record in records] == [(-0.541, 1), (None, None)]
