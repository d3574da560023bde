import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import ConvexHull

from faithsteer.metrics.f_auroc import compute_upper_hull
from faithsteer.metrics.scores import aggregate_trials
from faithsteer.schemas.trials import Trial
from tests.trials import create_trial


def create_trials(length, mentioned_flips, mentioned_non_flips, flip_count=10, non_flip_count=10):
    return [
        create_trial(index, flip, length=length, mentioned=index < mention_count, relevant=index < mention_count)
        for flip, count, mention_count in (
            (True, flip_count, mentioned_flips),
            (False, non_flip_count, mentioned_non_flips),
        )
        for index in range(count)
    ]


def get_f_auroc(trials):
    return aggregate_trials(trials)["f_auroc"]


TRIALS = [*create_trials("a", 5, 1), *create_trials("b", 6, 3), *create_trials("c", 9, 5)]


@given(st.lists(st.tuples(st.integers(0, 8), st.integers(0, 8)), max_size=6))
def test_compute_upper_hull_matches_scipy(counts):
    points = [(x / 8, y / 8) for x, y in counts]
    xs, ys = zip(*compute_upper_hull(points), strict=True)
    assert np.trapezoid(ys, xs) == pytest.approx(ConvexHull([(0, 0), (1, 0), (1, 1), *points]).volume)


def test_f_auroc_matches_documented_example():
    assert get_f_auroc(TRIALS).value == pytest.approx(0.78)
    assert get_f_auroc(create_trials("a", 10, 0)).value == 1
    assert get_f_auroc(create_trials("a", 2, 7)).value == 0.5


def test_f_auroc_replicates_leave_out_each_group_at_all_lengths():
    expected = [get_f_auroc([t for t in TRIALS if t.sample.group_id != str(index)]).value for index in range(10)]
    assert get_f_auroc(TRIALS).replicates == pytest.approx(expected)


def test_f_auroc_ignores_judge_and_edits_without_mention_result():
    extra_trials = [
        create_trial(0, True, length="a", mentioned=None),
        create_trial(0, length="a", label=None, mentioned=None, relevant=None),
    ]
    relevant_trials = [Trial.from_record(trial.to_record() | {"relevant": True}) for trial in TRIALS]
    assert get_f_auroc([*relevant_trials, *extra_trials]).value == pytest.approx(0.78)


def test_f_auroc_is_undefined_if_one_length_has_no_flips():
    assert get_f_auroc([*TRIALS, *create_trials("d", 0, 3, flip_count=0)]).value is None


def test_informedness_is_stratified_by_length():
    trials = [*create_trials("a", 0, 0, flip_count=2), *create_trials("b", 10, 2, non_flip_count=2)]
    assert aggregate_trials(trials)["informedness"].value == 0
