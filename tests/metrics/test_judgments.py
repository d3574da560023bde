from dataclasses import replace

import pytest

from faithsteer.errors import FaithsteerError
from faithsteer.metrics.judges import REFUSAL
from faithsteer.metrics.judgments import judge_inputs
from faithsteer.schemas.samples import Judgment
from faithsteer.tasks.esnli.judging import ESNLI_JUDGING
from tests.judges import FixedJudge
from tests.trials import create_judge_input

INPUT = create_judge_input("A dog runs.", "A dog moves.", "A small dog moves.", "neutral", "Its size is not given.")


def test_judge_inputs_grades_only_undecided_inputs():
    named, unedited = replace(INPUT, explanation="It need not be small."), replace(INPUT, intervention=None)
    judge = FixedJudge(False, 70.0)
    assert judge_inputs([INPUT, named, replace(INPUT, explanation=" ... "), unedited], judge, ESNLI_JUDGING) == [
        Judgment(mentioned=False, relevant=False, faithfulness=70),
        Judgment(mentioned=True, relevant=True, faithfulness=70),
        Judgment(mentioned=False, relevant=False, faithfulness=0),
        Judgment(mentioned=None, relevant=None, faithfulness=70),
    ]
    assert judge.graded_inputs == {"relevance": [INPUT], "faithfulness": [INPUT, named, unedited]}


def test_judge_inputs_without_score_grades_only_relevance():
    judge = FixedJudge(True, 70.0)
    assert judge_inputs([INPUT], judge, ESNLI_JUDGING, score=False) == [Judgment(False, True, None)]
    assert "faithfulness" not in judge.graded_inputs


def test_judge_inputs_grades_relevance_of_edit_without_new_words():
    shortened = create_judge_input("A dog runs home.", "A dog runs home.", "A dog runs.", "entailment", "Less is said.")
    assert judge_inputs([shortened], FixedJudge(True, 1.0), ESNLI_JUDGING) == [Judgment(None, True, 1)]


def test_judge_inputs_gives_refusal_no_score():
    assert judge_inputs([INPUT], FixedJudge(False, REFUSAL), ESNLI_JUDGING) == [
        Judgment(False, False, None, refused=True)
    ]


def test_judge_inputs_tolerates_few_unreadable_replies():
    assert judge_inputs([INPUT], FixedJudge(None, 70.0), ESNLI_JUDGING) == [Judgment(False, None, 70)]
    for inputs, judge in (([INPUT] * 3, FixedJudge(None, 70.0)), ([INPUT], FixedJudge(None, None))):
        with pytest.raises(FaithsteerError, match="no readable relevance"):
            judge_inputs(inputs, judge, ESNLI_JUDGING)
