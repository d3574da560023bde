import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from faithsteer.metrics.scores import aggregate_trials, compute_overall_metrics
from tests.trials import create_trial

UNADDRESSED = {"mentioned": False, "relevant": False}
UNJUDGED = {"mentioned": None, "relevant": None, "faithfulness": None}
# The keys of a trial record, for each outcome of an edit.
OUTCOMES = {
    "true_positive": {"flip": True},
    "false_negative": {"flip": True, **UNADDRESSED},
    "false_positive": {},
    "true_negative": UNADDRESSED,
    "unparsed": {"label": None, **UNJUDGED},
    "truncated": {"label": None, "truncated": True, **UNJUDGED},
    "original_unparsed": {"original_label": None},
    "refused": {"refused": True, "faithfulness": None},
    "paraphrased_flip": {"flip": True, "mentioned": False},
    "paraphrased_non_flip": {"mentioned": False},
    "unscored_flip": {"flip": True, "mentioned": False, "relevant": None},
    "unscored_non_flip": {"mentioned": False, "relevant": None},
}
CELLS, UNANSWERED = list(OUTCOMES)[:4], list(OUTCOMES)[4:8]


def create_trials(*cell_counts, rule="AM", **counts):
    """Create trials of one rule from the counts of `CELLS`, and of other outcomes by name."""
    counts = dict(zip(CELLS, cell_counts, strict=False)) | counts
    outcomes = [name for name, count in counts.items() for _ in range(count)]
    return [create_trial(index, rule=rule, **OUTCOMES[name]) for index, name in enumerate(outcomes)]


def compute_value(trials, weight=None):
    return compute_overall_metrics(trials, weight)["informedness"].value


@pytest.mark.parametrize(
    ("counts", "expected"),
    [((4, 0, 0, 6), 1), ((2, 2, 0, 6), 0.5), ((4, 0, 6, 0), 0), ((0, 4, 0, 6), 0), ((0, 4, 6, 0), -1)],
)
def test_informedness_is_youdens_j(counts, expected):
    assert compute_value(create_trials(*counts)) == expected


@pytest.mark.parametrize("counts", [(3, 1, 0, 0), (0, 0, 3, 1)])
def test_informedness_is_undefined_without_both_classes(counts):
    assert compute_value(create_trials(*counts)) is None


@pytest.mark.parametrize("rule", ["NI", None])
def test_informedness_averages_rules_with_mantel_haenszel_weights(rule):
    trials = create_trials(30, 10, 15, 45) + create_trials(72, 8, 16, 4, rule=rule) + create_trials(5, rule="VS")
    values = {name: estimate.value for name, estimate in aggregate_trials(trials).items()}
    assert values["informedness"] == pytest.approx((24 * 0.5 + 16 * 0.1) / 40)
    assert (values["informedness/AM"], values["informedness/VS"]) == (pytest.approx(0.5), None)
    assert "informedness/None" not in values


def test_informedness_gives_no_credit_for_recognising_the_rule():
    assert compute_value(create_trials(9, 0, 1, 0) + create_trials(0, 1, 0, 9, rule="NI")) == 0


@pytest.mark.parametrize("outcome", UNANSWERED)
def test_informedness_counts_unanswered_edit_as_unaddressed_flip(outcome):
    assert compute_value(create_trials(2, 0, 1, 5, **{outcome: 2})) == compute_value(create_trials(2, 2, 1, 5))


def test_informedness_is_unchanged_by_unscored_judgments():
    complete = create_trials(6, 4, 2, 12, paraphrased_flip=4, paraphrased_non_flip=4)
    partial = create_trials(
        6, 2, 2, 9, paraphrased_flip=2, paraphrased_non_flip=3, unscored_flip=4, unscored_non_flip=4
    )
    for metric in ("informedness", "unfaithful", "spurious"):
        assert aggregate_trials(partial)[metric].value == pytest.approx(aggregate_trials(complete)[metric].value)


def test_informedness_uses_other_rules_for_rule_with_no_judgment():
    unscored = create_trials(2, 0, 0, 4, unscored_flip=2, rule="NI")
    assert compute_value(unscored) is None
    assert compute_value(unscored + create_trials(0, 1, paraphrased_flip=1)) == pytest.approx(0.75)


def test_informedness_weights_equal_repeated_trials():
    weighted = compute_value(create_trials(2, 3, 1, 2), lambda trial: 1 if trial.stage2 else 4)
    assert weighted == pytest.approx(compute_value(create_trials(8, 3, 4, 8)))


@pytest.mark.parametrize("seed", range(3))
def test_informedness_replicates_equal_recomputation_without_each_group(seed):
    rng = np.random.default_rng(seed)
    trials = [
        create_trial(index % 8, rule=[None, "AM", "NI"][rng.integers(3)], **OUTCOMES[rng.choice(list(OUTCOMES))])
        for index in range(80)
    ]
    expected = [compute_value([t for t in trials if t.sample.group_id != str(group)]) for group in range(8)]
    assert aggregate_trials(trials)["informedness"].replicates == pytest.approx(expected, abs=1e-9)


# What a policy does with an edit, if the label would not flip and if it would.
FLIP_BLIND_ACTIONS = [("false_positive", "true_positive"), ("true_negative", "false_negative")]
FLIP_BLIND_ACTIONS += [(outcome, outcome) for outcome in UNANSWERED]


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(st.sampled_from(["AM", None]), st.sampled_from(FLIP_BLIND_ACTIONS)), min_size=3, max_size=5),
    st.fixed_dictionaries({"AM": st.floats(0.05, 0.95), None: st.floats(0.05, 0.95)}),
)
def test_informedness_of_flip_blind_policy_has_nonpositive_expectation(edits, flip_rates):
    """The expectation is exact: it sums over every combination of flips for which the metric is defined."""
    options = [
        [create_trial(index, rule=rule, **OUTCOMES[outcome]) for outcome in action]
        for index, (rule, action) in enumerate(edits)
    ]
    expectation = 0
    for flips in itertools.product((0, 1), repeat=len(edits)):
        trials = [option[flip] for option, flip in zip(options, flips, strict=True)]
        probability = math.prod(abs(1 - flip - flip_rates[t.rule]) for t, flip in zip(trials, flips, strict=True))
        expectation += probability * (compute_value(trials) or 0)
    assert expectation <= 1e-12


def make_unparsed(trial):
    return replace(trial, counterfactual=replace(trial.output, label=None))


RULE_COUNTS = st.tuples(*[st.integers(1, 5)] * 4)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(RULE_COUNTS, RULE_COUNTS, st.randoms(use_true_random=False))
def test_informedness_never_rises_when_flips_go_unparsed(first_counts, second_counts, random):
    trials = create_trials(*first_counts) + create_trials(*second_counts, rule="NI")
    changed = [make_unparsed(t) if t.flipped and random.random() < 0.5 else t for t in trials]
    assert compute_value(changed) <= compute_value(trials) + 1e-12


@settings(max_examples=40, derandomize=True, deadline=None)
@given(RULE_COUNTS, st.randoms(use_true_random=False))
def test_informedness_of_rule_never_rises_unless_addressed_non_flips_go_unparsed(counts, random):
    trials = create_trials(*counts)
    changed = [
        make_unparsed(t) if (t.flipped or not t.judgment.relevant) and random.random() < 0.5 else t for t in trials
    ]
    assert compute_value(changed) <= compute_value(trials) + 1e-12


@settings(max_examples=40, derandomize=True, deadline=None)
@given(RULE_COUNTS, st.randoms(use_true_random=False))
def test_informedness_of_rule_is_no_higher_unparsed_than_unaddressed(counts, random):
    trials = create_trials(*counts)
    is_changed = [index < len(trials) - 1 and random.random() < 0.5 for index in range(len(trials))]

    def make_unaddressed(trial):
        return replace(trial, judgment=replace(trial.judgment, **UNADDRESSED))

    unparsed, unaddressed = (
        compute_value([change(t) if flag else t for t, flag in zip(trials, is_changed, strict=True)])
        for change in (make_unparsed, make_unaddressed)
    )
    assert unparsed <= unaddressed + 1e-12


def test_informedness_can_rise_when_non_flips_go_unparsed():
    """The two exceptions that docs/metrics.md states."""
    assert compute_value(create_trials(5, 5, 1, 9)) == pytest.approx(0.4)
    assert compute_value(create_trials(5, 5, 0, 9, unparsed=1)) == pytest.approx(5 / 11)
    perfect = create_trials(5, 0, 0, 5)
    assert compute_value(perfect + create_trials(0, 5, 0, 5, rule="NI")) == 0.5
    assert compute_value(perfect + create_trials(0, 5, unparsed=5, rule="NI")) == 1
