import numpy as np
import pytest

from benchmarks.false_gains import BASELINE, SCENARIOS, Policy, compute_claim_rate
from faithsteer.metrics.comparison import (
    RegressionThresholds,
    compare_trials,
    compute_corrected_p_values,
    draw_conclusion,
)
from faithsteer.schemas.estimates import Estimate
from tests.trials import create_run, create_trial, create_unfaithful_trial


def conclude_from_trials(baseline, steered, control_margins=None, **thresholds):
    gain = compare_trials(baseline, steered)
    return draw_conclusion(gain, gain.p_value, control_margins or {}, RegressionThresholds(**thresholds), len(baseline))


def test_compare_trials_pairing_narrows_interval():
    gain = compare_trials(create_run(200, range(100)), create_run(200, range(1, 91)))
    change = gain.compute_change("unfaithful")
    assert (gain.better, gain.worse, change.value) == (10, 0, pytest.approx(-0.05))
    assert change.stderr == pytest.approx(np.std([1] * 10 + [0] * 190, ddof=1) / np.sqrt(200))
    assert change.stderr < gain.before["unfaithful"].stderr / 2


def test_corrected_p_values_scale_with_comparison_count():
    gain = compare_trials(create_run(200, range(100)), create_run(200, range(91)))
    assert compute_corrected_p_values(dict.fromkeys("abcdefgh", gain))["a"] == pytest.approx(8 * gain.p_value)
    assert compute_corrected_p_values({"a": gain}, untested_count=2)["a"] == pytest.approx(3 * gain.p_value)


def test_conclusion_requires_beating_every_control():
    baseline, steered = create_run(100, range(60)), create_run(100, range(20))
    assert conclude_from_trials(baseline, steered, {"random_1": Estimate(value=0.1, n=1)}).stands
    for margin in (0, -0.01, None):
        conclusion = conclude_from_trials(baseline, steered, {"prompted": Estimate(value=margin, n=1)})
        assert not conclusion.stands and "control prompted" in conclusion.text


@pytest.mark.parametrize(
    ("fields", "limit"), [({"explanation": "now three words"}, "length"), ({"gold_label": "neutral"}, "accuracy")]
)
def test_conclusion_rejects_violated_threshold(fields, limit):
    conclusion = conclude_from_trials(create_run(100, range(60)), create_run(100, range(20), **fields))
    assert not conclusion.stands and f"breaks the limit on {limit}" in conclusion.text


def test_conclusion_rejects_rise_of_unfaithful():
    baseline = create_run(100, range(10), spurious_indices=range(60))
    assert conclude_from_trials(baseline, create_run(100, range(10))).stands
    conclusion = conclude_from_trials(baseline, create_run(100, range(11)))
    assert not conclusion.stands and "breaks the limit on unfaithful" in conclusion.text


@pytest.mark.parametrize(("fields", "limit"), [({"label": None}, "unparsed answers"), ({"refused": True}, "refusals")])
def test_conclusion_rejects_gain_from_withholding_spurious_explanations(fields, limit):
    baseline = create_run(100, range(80), spurious_indices=range(30))
    steered = [*baseline[:100], *(create_trial(n, **fields) for n in range(30)), *baseline[130:]]
    conclusion = conclude_from_trials(baseline, steered)
    assert not conclusion.stands and f"breaks the limit on {limit}" in conclusion.text


def test_conclusion_counts_unevaluable_threshold_as_broken_unless_disabled():
    runs = [create_run(100, range(count), gold_label=None) for count in (60, 20)]
    conclusion = conclude_from_trials(*runs)
    assert not conclusion.stands
    assert "accuracy cannot be evaluated" in conclusion.text and "limits.accuracy_loss=1" in conclusion.text
    conclusion = conclude_from_trials(*runs, accuracy_loss=1)
    assert conclusion.stands and "Accuracy was not checked" in conclusion.text


def test_conclusion_estimates_additional_samples():
    unclear = conclude_from_trials(create_run(100, range(20)), create_run(100, range(8, 24)))
    assert not unclear.stands
    assert unclear.more_pairs == pytest.approx(200 * (2.8 * 0.0346 / 0.04) ** 2 - 200, rel=0.02)


def test_p_value_is_bounded_by_exact_test_with_few_changed_groups():
    assert compare_trials(create_run(4, range(4)), create_run(4, [0])).p_value == 0.25
    assert not conclude_from_trials(create_run(5, range(5)), create_run(5, [])).stands


def test_compare_trials_does_not_count_lost_flip_as_repair():
    assert (
        compare_trials([create_unfaithful_trial(0)], [create_unfaithful_trial(0, original_label="neutral")]).better == 0
    )


def test_conclusion_is_undefined_without_flips():
    non_flips = [create_trial(n) for n in range(5)]
    assert "nothing to conclude" in conclude_from_trials(non_flips, non_flips).text


def test_conclusion_controls_false_positive_rate():
    assert compute_claim_rate(100, 35, SCENARIOS["no effect"]) <= 0.05
    assert compute_claim_rate(100, 35, SCENARIOS["quotes more, with the same informedness"]) <= 0.05
    assert compute_claim_rate(10, 100, (BASELINE, Policy(0.9, 0.2))) >= 0.8


def test_conclusion_rejects_echo_whatever_the_baseline():
    echo = create_run(100, [], spurious_indices=range(100))
    assert conclude_from_trials(create_run(100, range(50)), echo).text.startswith("There is no gain")
    conclusion = conclude_from_trials(create_run(100, range(100), spurious_indices=range(100)), echo)
    assert not conclusion.stands and "does not end significantly above 0" in conclusion.text
