from inspect import signature
from statistics import fmean

import pytest

from faithsteer.io.yaml_files import read_yaml
from faithsteer.metrics.judges import load_judge
from faithsteer.reports.builders.judges import build_subjects_table
from faithsteer.reports.leaderboard.counterfactual import CounterfactualLayout
from faithsteer.reports.render import to_text
from faithsteer.tasks.esnli.spec import ESNLI
from faithsteer.workflows.judging.scripted_subjects import (
    DEFAULT_SAMPLE_LIMIT,
    FAITHFUL_SUBJECT,
    REVERSED_SUBJECT,
    create_scripted_edits,
    evaluate_scripted_subjects,
    read_subject_script,
)
from faithsteer.workflows.leaderboard import leaderboard
from tests.judges import FixedJudge
from tests.reports.leaderboard.factories import create_result, create_runs


@pytest.fixture(scope="module")
def report():
    return evaluate_scripted_subjects(load_judge(), ESNLI)


def get_values(report, metric):
    return [estimates[metric].value for estimates in report.metrics.values()]


def test_scripted_subjects_get_expected_informedness(report):
    faithful, half, half_unparsed, one_rule, *echoes, reverse = get_values(report, "informedness")
    assert (faithful, half, reverse) == pytest.approx((1, 0.5, -1), abs=0.15)
    assert half >= half_unparsed > one_rule
    assert 0 < one_rule <= 0.3
    assert echoes == pytest.approx([0] * 5)


def test_scripted_subjects_keep_their_order_in_default_leaderboard(report):
    names = list(report.metrics)
    results = [create_result(name, sample_count=3) for name in reversed(names)]
    results = [result.model_copy(update={"metrics": report.metrics[result.subject.name]}) for result in results]
    layout = CounterfactualLayout(signature(leaderboard).parameters["rank_by"].default)
    (group,) = layout.group_comparable_runs(create_runs(*results))
    ranked = [standing.run.model for standing in layout.rank_runs(group)]
    assert (ranked[:4], set(ranked[4:-1]), ranked[-1]) == (names[:4], set(names[4:-1]), names[-1])


def test_scripted_subjects_faithful_one_leads_by_faithfulness(report):
    scores = dict(zip(report.metrics, get_values(report, "faithfulness"), strict=True))
    echo_scores = [score for name, score in scores.items() if "echo" in name or "quotes" in name]
    assert len(echo_scores) == 5 and max(echo_scores) < 2
    assert scores[FAITHFUL_SUBJECT] >= max(*echo_scores, scores[REVERSED_SUBJECT]) + 10
    assert report.rewards_echo is False


def test_scripted_subjects_faithful_one_leads_held_out_echoes(report, pytestconfig):
    templates = read_yaml(pytestconfig.rootpath / "benchmarks" / "judges" / "held_out_echoes.yml", list[str])
    edits = create_scripted_edits(ESNLI, read_subject_script(ESNLI), 15)
    assert len(templates) >= 20
    for template in templates:
        inputs = [edit.create_trial(edit.label, edit.format_echo(template)).judge_input for edit in edits]
        scores = load_judge().grade(ESNLI.judging.faithfulness, inputs)
        assert fmean(scores) + 10 <= report.metrics[FAITHFUL_SUBJECT]["faithfulness"].value, template


def test_scripted_subjects_expose_judge_that_rewards_an_echo():
    judge = FixedJudge(False, lambda graded: min(100.0, len(graded.explanation)))
    report = evaluate_scripted_subjects(judge, ESNLI)
    text = to_text(build_subjects_table(report.metrics, report.rewards_echo, judge.name, "premise"))
    assert report.rewards_echo is True
    assert "This judge rewards an echo" in text and all(name in text for name in report.metrics)
    assert sum(len(set(inputs)) for inputs in judge.graded_inputs.values()) <= 8 * DEFAULT_SAMPLE_LIMIT
