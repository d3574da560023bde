import pytest

from faithsteer.metrics.judges import REFUSAL
from faithsteer.metrics.judges.panel import Panel
from faithsteer.metrics.judgments import judge_inputs
from faithsteer.tasks.esnli.judging import ESNLI_JUDGING
from tests.judges import FixedJudge
from tests.trials import create_judge_input


def grade_with_panel(criterion, votes):
    panel = Panel([FixedJudge(vote, vote) for vote in votes])
    return panel.grade(criterion, [create_judge_input("A dog.", "A dog.", "A big dog.", "neutral", "Size.")])[0]


@pytest.mark.parametrize(
    ("votes", "expected"),
    [((True, False), True), ((True, False, False), False), ((True, True, False), True), ((True, True, None), None)],
)
def test_panel_relevance_is_majority_vote(votes, expected):
    assert grade_with_panel(ESNLI_JUDGING.relevance, votes) is expected


@pytest.mark.parametrize(
    ("votes", "score"),
    [((20.0, 60.0), 40), ((20.0, REFUSAL), 20), ((20.0, REFUSAL, REFUSAL), REFUSAL), ((20.0, None), None)],
)
def test_panel_score_is_mean_vote(votes, score):
    assert grade_with_panel(ESNLI_JUDGING.faithfulness, votes) == score


def test_panel_reports_agreement_and_disputes():
    inputs = [create_judge_input("A dog.", "A dog.", "A big dog.", "neutral", text) for text in ("0", "10", "20", "30")]
    first = FixedJudge(lambda graded: graded.explanation in ("0", "10"), lambda graded: float(graded.explanation), "a")
    second = FixedJudge(lambda graded: graded.explanation == "0", lambda graded: 3 * float(graded.explanation), "b")
    panel = Panel([first, second])
    assert [judgment.faithfulness for judgment in judge_inputs(inputs, panel, ESNLI_JUDGING)] == [0, 20, 40, 60]
    [agreement] = panel.compute_agreements()
    assert (agreement.same_relevance, agreement.kappa, agreement.mean_gap) == (0.75, 0.5, 30)
    assert agreement.correlation == pytest.approx(1)
    assert [row["explanation"] for row in panel.list_disputed_records()] == ["10", "30"]
    assert panel.list_disputed_records()[0]["relevant_by_judge"] == {"a": True, "b": False}
