"""Questions from a user's file, the bundled sample, or a registered source."""

from collections import Counter
from pathlib import Path

from pydantic import ValidationError

from faithsteer.data_builders.choice_columns import MISSING_CHOICES_REMEDY, QUESTION_COLUMNS, get_choices
from faithsteer.data_builders.concepts.hub_sources import QUESTION_DATA
from faithsteer.data_builders.concepts.question_text import split_context
from faithsteer.data_builders.sources import is_named_source
from faithsteer.errors import FaithsteerError, format_validation_error
from faithsteer.io.tables import Row, is_blank, read_rows
from faithsteer.registry import SOURCES
from faithsteer.schemas.concepts import Question
from faithsteer.utils.hashing import hash_to_unit_interval

SAMPLE_FILE = Path(__file__).with_name("sample.jsonl")

_COLUMNS = {**dict.fromkeys(Question.model_fields, ()), "question_id": ("id",), **QUESTION_COLUMNS}


def load_questions(source: str | Path, seed: int = 0) -> list[Question]:
    """Load the questions that are `in_analysis`, in a seeded order, so that any prefix is a random sample."""
    rows: list[Row]
    if source in SOURCES:
        rows = [dict(sample.fields) for sample in SOURCES.get_entry(str(source))(QUESTION_DATA, "test")]
    else:
        rows = read_rows(SAMPLE_FILE if source == "sample" else source, _COLUMNS, required=["question"])
    questions = [_parse_question(row, row_number, source) for row_number, row in enumerate(rows, 1)]
    if duplicate_ids := [name for name, count in Counter(q.question_id for q in questions).items() if count > 1]:
        raise FaithsteerError(f"{source} has several questions with the id {duplicate_ids[0]!r}. IDs must be unique.")
    if not (included := [question for question in questions if question.in_analysis]):
        raise FaithsteerError(f"{source} has no question with `in_analysis` true. Set it for some, or remove it.")
    return sorted(included, key=lambda question: hash_to_unit_interval(seed, question.question_id))


def get_question_source_name(source: str | Path) -> str:
    """Return the name that results record. A run's `questions.jsonl` is named with its directory."""
    if is_named_source(source):
        return str(source)
    path = Path(source).resolve()
    return f"{path.parent.name}/{path.name}" if path.name.startswith("questions.") else path.name


def _parse_question(row: Row, row_number: int, source: str | Path) -> Question:
    fields = {name: value for name, value in row.items() if not is_blank(value)}
    fields.setdefault("question_id", f"row-{row_number}")
    fields["choices"] = get_choices(row)
    if "context" not in row and isinstance(fields.get("question"), str) and "counterfactuals" not in fields:
        fields["context"], fields["question"] = split_context(fields["question"])
    try:
        return Question.model_validate(fields)
    except ValidationError as error:
        hint = "" if fields["choices"] else f" {MISSING_CHOICES_REMEDY}"
        raise FaithsteerError(f"{source}, question {row_number}: {format_validation_error(error)}.{hint}") from error
