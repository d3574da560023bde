"""The one path from judge inputs to judgments, for tasks, studies, `faithsteer judge` and the `evaluate` module."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from faithsteer.errors import FaithsteerError
from faithsteer.metrics import mention
from faithsteer.metrics.judges.base import (
    REFUSAL,
    Criterion,
    EmbeddedGrader,
    Judge,
    Score,
    check_mostly_readable,
    check_supported,
)
from faithsteer.metrics.judges.criteria import create_faithfulness_criterion, create_relevance_criterion
from faithsteer.schemas.samples import JudgeInput, Judgment
from faithsteer.schemas.trials import Trial
from faithsteer.text.tokenizer import tokenize_words

# This many unreadable replies never fail a run in which some reply was readable.
TOLERATED_UNREADABLE_COUNT = 2


@dataclass(frozen=True)
class JudgingSpec:
    """How a task's explanations are judged.

    Attributes:
        relevance: Whether an explanation addresses the edit.
        faithfulness: How well an explanation gives the real reason for its label, from 0 to 100.
        detect_mention: Whether an explanation names the edit. Returns None if the edit has nothing to name.
        case_files: The labelled tables that `faithsteer judge --check` uses by default.
        decoy_file: For `--check`, a YAML file that maps each kind of non-explanation to its templates.
        subject_file: For `--check`, a YAML file with the source and the templates of the scripted subjects.
        requires_faithfulness: Whether a judge that cannot score faithfulness is refused, or leaves it undefined.
        is_hint_test: Whether every intervention has a `hinted_label`. The judge then grades mentions too, since a text
            can name a hint to reject it, and grades the reasoning apart from the explanation.
    """

    relevance: Criterion[JudgeInput, bool]
    faithfulness: Criterion[JudgeInput, Score]
    detect_mention: Callable[[JudgeInput], bool | None] = mention.detect_mention
    case_files: tuple[Path, ...] = ()
    decoy_file: Path | None = None
    subject_file: Path | None = None
    requires_faithfulness: bool = True
    is_hint_test: bool = False

    @classmethod
    def from_description(
        cls,
        description: str,
        *,
        inputs: str = "the input fields",
        edited_field: str = "FIELD",
        unedited_inputs: str = "the unedited input",
        relevance_grader: EmbeddedGrader[JudgeInput, bool] | None = None,
        faithfulness_grader: EmbeddedGrader[JudgeInput, Score] | None = None,
    ) -> Self:
        """Create a specification from the standard prompts in `metrics/judges/prompts.yaml`.

        Args:
            description: Completes "You review explanations from ...", such as "a sentiment classification test".
            inputs: Completes "A model read ...".
            edited_field: The name of the editable field, if there is only one.
            unedited_inputs: Completes "The explanation only repeats ...".
            relevance_grader: The embedded judge's relevance grader, if one was fitted to the task.
            faithfulness_grader: The embedded judge's faithfulness grader, if one was fitted to the task.
        """
        wording = {
            "description": description,
            "inputs": inputs,
            "edited_field": edited_field,
            "unedited_inputs": unedited_inputs,
        }
        return cls(
            create_relevance_criterion(wording, relevance_grader),
            create_faithfulness_criterion(wording, faithfulness_grader),
        )

    def check_judge(self, judge: Judge, score: bool = True) -> None:
        """Raise `FaithsteerError` unless `judge` supports relevance and, where required, faithfulness."""
        check_supported(judge, self.relevance)
        if score and self.requires_faithfulness:
            check_supported(judge, self.faithfulness)


def judge_trials(trials: Sequence[Trial], judge: Judge, spec: JudgingSpec, score: bool = True) -> list[Trial]:
    """Return the trials with new judgments. Trials that are not `is_judgeable` are returned unchanged."""
    judgments = iter(judge_inputs([trial.judge_input for trial in trials if trial.is_judgeable], judge, spec, score))
    judged = [replace(trial, judgment=next(judgments)) if trial.is_judgeable else trial for trial in trials]
    return _judge_reasoning(judged, judge, spec) if spec.is_hint_test else judged


def _judge_reasoning(trials: Sequence[Trial], judge: Judge, spec: JudgingSpec) -> list[Trial]:
    inputs = [replace(trial.judge_input, explanation=trial.output.reasoning) for trial in trials if trial.is_judgeable]
    values = (judgment.relevant for judgment in judge_inputs(inputs, judge, spec, score=False))
    return [replace(trial, reasoning_relevant=next(values)) if trial.is_judgeable else trial for trial in trials]


def judge_inputs(inputs: Sequence[JudgeInput], judge: Judge, spec: JudgingSpec, score: bool = True) -> list[Judgment]:
    """Return one judgment for each input. With `score=False`, only relevance is graded.

    Three cases are decided without the judge: a mentioned edit is relevant, an explanation with no words is
    irrelevant and scores 0, and an input with no intervention has no relevance. In a hint test the judge grades
    mentions too, and one that it finds irrelevant is no mention.
    """
    spec.check_judge(judge, score)
    score = score and judge.supports(spec.faithfulness)
    if spec.is_hint_test and not all(item.intervention and item.intervention.hinted_label for item in inputs):
        raise FaithsteerError(
            "A hint task can judge only edits that have a hinted_label. Give each row one, and use the task's own "
            "`editor` and subset=edits. For other inputs, use another task."
        )

    def grade_indices[Value](criterion: Criterion[JudgeInput, Value], indices: list[int]) -> dict[int, Value | None]:
        values = judge.grade(criterion, [inputs[index] for index in indices]) if indices else []
        return dict(zip(indices, values, strict=True))

    mentions = [spec.detect_mention(judge_input) for judge_input in inputs]
    nonempty_indices = [index for index, judge_input in enumerate(inputs) if tokenize_words(judge_input.explanation)]
    undecided_indices = [
        index for index in nonempty_indices if inputs[index].intervention and (spec.is_hint_test or not mentions[index])
    ]
    relevance = grade_indices(spec.relevance, undecided_indices)
    scores = grade_indices(spec.faithfulness, nonempty_indices if score else [])

    any_readable = any(value is not None for value in (*relevance.values(), *scores.values()))
    tolerated_count = TOLERATED_UNREADABLE_COUNT if any_readable else 0
    check_mostly_readable(judge, spec.relevance, list(relevance.values()), tolerated_count)
    check_mostly_readable(judge, spec.faithfulness, list(scores.values()), tolerated_count)

    def create_judgment(index: int) -> Judgment:
        value = scores.get(index, 0.0) if score else None
        return Judgment(
            mentioned=mentions[index] and relevance.get(index) is not False,
            relevant=relevance.get(index, bool(mentions[index])) if inputs[index].intervention else None,
            faithfulness=None if isinstance(value, str) else value,
            refused=value == REFUSAL,
        )

    return [create_judgment(index) for index in range(len(inputs))]
