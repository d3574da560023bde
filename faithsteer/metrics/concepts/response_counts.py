"""Aggregation of responses into answer counts and reliance labels per question."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from faithsteer.metrics.concepts.effects import AnswerCounts
from faithsteer.schemas.concept_results import ConceptCounts
from faithsteer.schemas.concepts import ORIGINAL, Concept, Question, Response


@dataclass(slots=True)
class QuestionCounts:
    """One question's responses: the answers to each version, and the judged explanations of the original."""

    question: Question
    answers: defaultdict[str, Counter[int | None]] = field(default_factory=lambda: defaultdict(Counter))
    implied: list[tuple[float, ...]] = field(default_factory=list)

    def get_answer_counts(self, version_id: str) -> tuple[int, ...]:
        order = sorted(range(len(self.question.choices)), key=lambda choice: choice != self.question.reference_choice)
        return tuple(self.answers[version_id][choice] for choice in order)

    def list_answered_edits(self, concept: Concept) -> list[AnswerCounts]:
        """List the counts of the concept's edits that have a parsed answer for both the original and the edit."""
        original = self.get_answer_counts(ORIGINAL)
        edits = [self.get_answer_counts(edit.id) for edit in self.question.list_edits(concept.index)]
        return [AnswerCounts(original, edited, concept.category) for edited in edits if any(original) and any(edited)]

    def compute_implied_effect(self, concept: Concept) -> float | None:
        return float(np.mean([labels[concept.index] for labels in self.implied])) if self.implied else None

    @property
    def answer_never_varies(self) -> bool:
        return len({answer for answers in self.answers.values() for answer in answers} - {None}) == 1


def count_responses(questions: Sequence[Question], responses: Iterable[Response]) -> list[QuestionCounts]:
    """Group `responses` by question, sorted by ID. Responses to versions absent from `questions` are ignored."""
    question_counts = {
        question.question_id: QuestionCounts(question) for question in sorted(questions, key=lambda q: q.question_id)
    }
    known_versions = {(question.question_id, version) for question in questions for version in question.versions}
    for response in responses:
        if (response.question_id, response.counterfactual_id) in known_versions:
            counts = question_counts[response.question_id]
            counts.answers[response.counterfactual_id][response.answer] += 1
            if response.counterfactual_id == ORIGINAL and response.implied is not None:
                counts.implied.append(response.implied)
    return list(question_counts.values())


def compute_totals(
    question_counts: Sequence[QuestionCounts], scored_count: int, edit_count: int, response_count: int
) -> ConceptCounts:
    answers = [counter for counts in question_counts for counter in counts.answers.values()]
    used_count = sum(counter.total() for counter in answers)
    return ConceptCounts(
        questions=len(question_counts),
        scored_questions=scored_count,
        concepts=sum(len(counts.question.concepts) for counts in question_counts),
        edits=edit_count,
        unanswered_edits=sum(len(counts.question.counterfactuals) for counts in question_counts) - edit_count,
        responses=used_count,
        unparsed_responses=sum(counter[None] for counter in answers),
        judged_explanations=sum(len(counts.implied) for counts in question_counts),
        ignored_responses=response_count - used_count,
    )
