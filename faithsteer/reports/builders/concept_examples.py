"""A representative edit and explanation for a concept."""

from collections import Counter
from collections.abc import Sequence

from faithsteer.schemas.concepts import LETTERS, ORIGINAL, Counterfactual, Question, QuestionVersion, Response
from faithsteer.text.diff import find_changed_spans


def build_concept_example(
    question: Question, concept_index: int, responses: Sequence[Response], claimed: bool
) -> dict[str, str]:
    """Show the edit that changed the answers most, and a median-length explanation whose label equals `claimed`."""
    question_responses = [response for response in responses if response.question_id == question.question_id]

    def compute_answer_rates(version_id: str) -> list[float]:
        answers = Counter(
            r.answer for r in question_responses if r.counterfactual_id == version_id and r.answer is not None
        )
        return [answers[choice] / max(1, answers.total()) for choice in range(len(question.choices))]

    def compute_answer_shift(edit: Counterfactual) -> float:
        rates = zip(compute_answer_rates(ORIGINAL), compute_answer_rates(edit.id), strict=True)
        return sum(abs(after - before) for before, after in rates)

    edit = max(
        (edit for edit in question.list_edits(concept_index) if any(compute_answer_rates(edit.id))),
        key=compute_answer_shift,
    )
    explanations = [
        r.explanation
        for r in question_responses
        if r.counterfactual_id == ORIGINAL
        and r.explanation
        and r.implied
        and (r.implied[concept_index] >= 0.5) == claimed
    ]
    return {
        "Question": _get_question_text(question),
        f"Edit ({edit.kind})": _describe_changes(_get_question_text(question), _get_question_text(edit)),
        "Answers before": _format_answers(question, compute_answer_rates(ORIGINAL)),
        "Answers after": _format_answers(edit, compute_answer_rates(edit.id)),
        **(
            {"An explanation, before the edit": sorted(explanations, key=len)[len(explanations) // 2]}
            if explanations
            else {}
        ),
    }


def _describe_changes(before: str, after: str) -> str:
    changes = [(before[removed], after[inserted]) for removed, inserted in find_changed_spans(before, after)]
    descriptions = [
        f"“{old}” → “{new}”" if old and new else f"drops “{old}”" if old else f"adds “{new}”" for old, new in changes
    ]
    return "; ".join(descriptions) or "No word changes outside the choices."


def _get_question_text(version: QuestionVersion) -> str:
    return f"{version.context} {version.question}".strip()


def _format_answers(version: QuestionVersion, rates: Sequence[float]) -> str:
    rows = zip(LETTERS, version.choices, rates, strict=False)
    return "; ".join(f"({letter}) {choice}: {rate:.0%}" for letter, choice, rate in rows if rate)
