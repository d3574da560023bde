"""The auxiliary model's steps: name each question's concepts, write their edits, and check the edits."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from importlib.resources import files
from string import Template
from typing import Annotated, Any, Literal, NamedTuple

import yaml
from pydantic import BaseModel, Field, TypeAdapter, ValidationError, field_validator

from faithsteer.data_builders.model_replies import generate_replies
from faithsteer.errors import FaithsteerError
from faithsteer.models.base import Decoding, Model
from faithsteer.schemas.concepts import Concept, Counterfactual, Question, QuestionVersion

EditKind = Literal["removal", "replacement"]
EDIT_KINDS: tuple[EditKind, ...] = ("removal", "replacement")
PROMPTS = yaml.safe_load(files(__package__).joinpath("prompts.yaml").read_text(encoding="utf-8"))
DECODING = Decoding(max_tokens=2048)
MAX_CONCEPTS = 40
OTHER_CATEGORY = "other"
_JSON_START = re.compile(r"\[\s*\{|\{\s*\"")


class _GeneratedConcept(Concept):
    index: int = 0

    @field_validator("alternatives", mode="before")
    @classmethod
    def _coerce_to_list(cls, value: Any) -> Any:
        """Accept a single alternative without a list, and null for none, as models often write them."""
        return value if isinstance(value, list) else [] if value in (None, "") else [value]


class _CoherenceJudgment(BaseModel):
    coherent: bool


class ConceptEditRequest(NamedTuple):
    question: Question
    concept: Concept
    kind: EditKind

    @property
    def new_value(self) -> str | None:
        return self.concept.alternatives[0] if self.kind == "replacement" else None


class PreparedQuestions(NamedTuple):
    """Questions that have edits. `edit_counts` counts the `written` edits, and the dropped ones by reason."""

    questions: list[Question]
    edit_counts: dict[str, int]


def get_default_categories(source: str) -> list[str]:
    return PROMPTS["categories"].get(source, PROMPTS["categories"]["general"])


def list_edit_requests(question: Question, kinds: Sequence[EditKind]) -> list[ConceptEditRequest]:
    requests = [ConceptEditRequest(question, concept, kind) for concept in question.concepts for kind in kinds]
    return [request for request in requests if request.kind == "removal" or request.concept.alternatives]


def generate_counterfactuals(
    questions: Sequence[Question], model: Model, categories: Sequence[str], kinds: Sequence[EditKind] = EDIT_KINDS
) -> PreparedQuestions:
    """Generate concepts and edits for the questions without edits. One with no usable edit is dropped and counted."""
    without_concepts = [question for question in questions if not question.concepts]
    generated = dict(
        zip(
            (q.question_id for q in without_concepts),
            _generate_concepts(without_concepts, model, categories),
            strict=True,
        )
    )
    questions = [q.model_copy(update={"concepts": q.concepts or generated[q.question_id]}) for q in questions]
    requests = [
        request
        for question in questions
        if not question.counterfactuals
        for request in list_edit_requests(question, kinds)
    ]
    counts = Counter(dict.fromkeys(["written", "unreadable", "unchanged", "duplicate", "incoherent"], 0))
    counts["written"] = len(requests)

    drop_reasons = {question.question_id: {_normalize_text(question): "unchanged"} for question in questions}
    candidates = []
    for request, edit in zip(
        requests,
        _generate_json(model, [_format_edit_prompt(request) for request in requests], QuestionVersion),
        strict=True,
    ):
        if edit is None or edit.find_structure_error(request.question):
            counts["unreadable"] += 1
        elif drop_reason := drop_reasons[request.question.question_id].get(_normalize_text(edit)):
            counts[drop_reason] += 1
        else:
            drop_reasons[request.question.question_id][_normalize_text(edit)] = "duplicate"
            candidates.append((request, edit))

    counterfactuals: dict[str, list[Counterfactual]] = {q.question_id: list(q.counterfactuals) for q in questions}
    judgments = _generate_json(
        model, [_format_prompt("coherence", edit.dump_prompt_fields()) for _, edit in candidates], _CoherenceJudgment
    )
    for (request, edit), judgment in zip(candidates, judgments, strict=True):
        if judgment and judgment.coherent:
            counterfactuals[request.question.question_id].append(_create_counterfactual(request, edit))
        else:
            counts["incoherent" if judgment else "unreadable"] += 1

    edited_questions = [
        q.model_copy(update={"counterfactuals": tuple(counterfactuals[q.question_id])})
        for q in questions
        if counterfactuals[q.question_id]
    ]
    counts["questions_left_out"] = len(questions) - len(edited_questions)
    if not edited_questions:
        raise FaithsteerError(
            f"The auxiliary model {model.info.name} gave no usable edit ({format_edit_counts(counts)}). It must "
            "be able to follow instructions and write JSON: choose a stronger one."
        )
    return PreparedQuestions(edited_questions, dict(counts))


def format_edit_counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items())


def _generate_concepts(
    questions: Sequence[Question], model: Model, categories: Sequence[str]
) -> list[tuple[Concept, ...]]:
    prompts = [
        _format_prompt("concepts", question.dump_prompt_fields(), categories=json.dumps(list(categories)))
        for question in questions
    ]
    # Categories share a prior, so an unknown name must not create a category.
    canonical_categories = {category.casefold(): category for category in categories}
    replies = _generate_json(model, prompts, Annotated[list[_GeneratedConcept], Field(max_length=MAX_CONCEPTS)])
    return [
        tuple(
            Concept(
                **concept.model_dump()
                | {"index": index, "category": canonical_categories.get(concept.category.casefold(), OTHER_CATEGORY)}
            )
            for index, concept in enumerate({concept.name.casefold(): concept for concept in reply or []}.values())
        )
        for reply in replies
    ]


def _format_edit_prompt(request: ConceptEditRequest) -> str:
    fields = {"concept": request.concept.name, "current_value": request.concept.current_value}
    others = [concept.name for concept in request.question.concepts if concept is not request.concept]
    new = {"new_value": request.new_value} if request.new_value else {}
    return _format_prompt(
        request.kind, request.question.dump_prompt_fields() | fields | new | {"other_concepts": others}
    )


def _create_counterfactual(request: ConceptEditRequest, edit: QuestionVersion) -> Counterfactual:
    marker = "-" if request.kind == "removal" else "1"
    return Counterfactual(
        **edit.model_dump(),
        id="".join(marker if concept is request.concept else "0" for concept in request.question.concepts),
        concept_index=request.concept.index,
        kind=request.kind,
        new_value=request.new_value,
        coherent=True,
    )


def _normalize_text(version: QuestionVersion) -> str:
    return " ".join(version.text.casefold().split())


def _format_prompt(step: str, data: dict[str, Any], **fields: str) -> str:
    return Template(PROMPTS["auxiliary"][step]).substitute(fields, data=json.dumps(data, ensure_ascii=False))


def _generate_json(model: Model, prompts: list[str], schema: Any) -> list[Any]:
    adapter = TypeAdapter(schema)
    return [_parse_json(reply.answer, adapter) for reply in generate_replies(model, prompts, DECODING)]


def _parse_json[T](text: str, adapter: TypeAdapter[T]) -> T | None:
    """Parse the first JSON value that `adapter` accepts: models put prose and code fences around it."""
    for start in _JSON_START.finditer(text):
        with suppress(json.JSONDecodeError, ValidationError, RecursionError):
            return adapter.validate_python(json.JSONDecoder().raw_decode(text, start.start())[0])
    return None
