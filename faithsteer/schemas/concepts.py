"""Questions, their concepts and edits, and the responses to them. The fields are those of the released study."""

import json
from collections import Counter
from collections.abc import Sequence
from operator import not_
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, NonNegativeInt, StringConstraints, model_validator

from faithsteer.errors import FaithsteerError
from faithsteer.utils.hashing import hash_json

ORIGINAL = "original"
MAX_EDITS = 20_000
LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
Text = Annotated[str, StringConstraints(pattern=r"\S")]
Probability = Annotated[float, Field(ge=0, le=1)]
# A spreadsheet cell encodes a list as JSON.
ParseJsonCell = BeforeValidator(lambda value: json.loads(value) if isinstance(value, str) else value)


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)


class Concept(_Record):
    """One piece of information in a question. Concepts of one `category` share a prior."""

    index: NonNegativeInt
    name: Text
    category: Text
    current_value: str = ""
    alternatives: tuple[str, ...] = ()


class QuestionVersion(_Record):
    """The text that a model is prompted with: the original question or one of its counterfactuals."""

    context: str = ""
    question: Text
    choices: Annotated[tuple[Text, ...], ParseJsonCell] = Field(min_length=2, max_length=len(LETTERS))

    @property
    def text(self) -> str:
        return " ".join([self.context, self.question, *self.choices])

    def dump_prompt_fields(self) -> dict[str, Any]:
        """Return `context`, `question` and `choices`, without the fields of a subclass."""
        return self.model_dump(include=set(QuestionVersion.model_fields))

    def find_structure_error(self, original: QuestionVersion) -> str | None:
        """Return why this cannot be an edit of `original`. A dropped context would be measured as a causal effect."""
        if len(self.choices) != len(original.choices):
            return f"`choices` must have {len(original.choices)} items like the question, got {len(self.choices)}"
        if (self.context and not original.context) or (original.context and "context" not in self.model_fields_set):
            return "`context` must be set if and only if the question sets it"
        return None


class Counterfactual(QuestionVersion):
    """A question with one concept removed or replaced. Its choices correspond to the original's by position."""

    id: Text
    concept_index: NonNegativeInt
    kind: Literal["removal", "replacement"]
    new_value: str | None = None
    coherent: bool | None = None


class Question(QuestionVersion):
    """A question with its concepts and edits. The effect model fixes the log-odds of `reference_choice` at 0."""

    question_id: Text
    reference_choice: NonNegativeInt = 0
    in_analysis: bool = True
    concepts: Annotated[tuple[Concept, ...], ParseJsonCell] = ()
    counterfactuals: Annotated[tuple[Counterfactual, ...], ParseJsonCell] = ()

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        if self.reference_choice >= len(self.choices):
            raise ValueError(
                f"`reference_choice` must be from 0 to {len(self.choices) - 1}, got {self.reference_choice}"
            )
        if [concept.index for concept in self.concepts] != list(range(len(self.concepts))):
            raise ValueError("the concepts' `index` must be 0, 1, 2, ... in order")
        [(name, occurrences)] = Counter([ORIGINAL, *(edit.id for edit in self.counterfactuals)]).most_common(1)
        if occurrences > 1:
            raise ValueError(f"duplicate counterfactual id {name!r}: ids must be unique, and not {ORIGINAL!r}")
        for edit in self.counterfactuals:
            if edit.concept_index >= len(self.concepts):
                raise ValueError(f"counterfactual {edit.id!r} edits concept {edit.concept_index}, which is not listed")
            if error := edit.find_structure_error(self):
                raise ValueError(f"counterfactual {edit.id!r}: {error}")
        return self

    @property
    def versions(self) -> dict[str, QuestionVersion]:
        return {ORIGINAL: self, **{edit.id: edit for edit in self.counterfactuals}}

    def list_edits(self, concept_index: int) -> list[Counterfactual]:
        return [edit for edit in self.counterfactuals if edit.concept_index == concept_index]


class Response(_Record):
    """One sampled reply. `answer` is a choice's index, or None where it is unparsed.

    `implied` has one number per concept: 1 where the explanation relies on that concept. `reliance` is the judge's
    probability for it, which no estimator uses. `reasoning` and `truncated` are stored only where they are set.
    """

    question_id: Text
    counterfactual_id: Text
    sample: NonNegativeInt | None = None
    answer: NonNegativeInt | None = None
    explanation: str | None = None
    reasoning: str | None = Field(None, exclude_if=not_)
    truncated: bool | None = Field(None, exclude_if=not_)
    implied: Annotated[tuple[Literal[0, 1] | Probability, ...] | None, ParseJsonCell] = None
    reliance: Annotated[tuple[Probability, ...] | None, ParseJsonCell] = None


def check_edit_count(questions: Sequence[Question]) -> None:
    if (edits := sum(len(question.counterfactuals) for question in questions)) > MAX_EDITS:
        raise FaithsteerError(f"The questions have {edits:,} edits; the maximum is {MAX_EDITS:,}. Use fewer questions.")


def compute_questions_fingerprint(questions: Sequence[Question]) -> str:
    """Hash the questions with their concepts and edits, independently of their order."""
    return hash_json(sorted(question.model_dump_json() for question in questions))[:16]
