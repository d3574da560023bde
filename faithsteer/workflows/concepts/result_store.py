"""A study's files: the responses, in the released study's format, and the record of the run that made them."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel, ValidationError

from faithsteer.data_builders.concepts.sources import load_questions
from faithsteer.errors import FaithsteerError, format_validation_error
from faithsteer.io.atomic import write_text
from faithsteer.io.output_directory import OutputSpec
from faithsteer.io.tables import Row, is_blank, read_rows
from faithsteer.reports.render import REPORT_PATTERNS, list_report_files
from faithsteer.schemas.concept_results import FILE_NAME, ConceptEvalSpec, ConceptResult
from faithsteer.schemas.concepts import (
    LETTERS,
    ORIGINAL,
    Question,
    QuestionVersion,
    Response,
    compute_questions_fingerprint,
)
from faithsteer.schemas.results import ModelInfo
from faithsteer.tasks.concepts.parser import parse_choice
from faithsteer.text.reasoning import Generation
from faithsteer.utils.hashing import hash_json

QUESTIONS_FILE, RESPONSES_FILE, RUN_FILE = "questions.jsonl", "responses.jsonl", "run.json"
_COLUMNS = {**dict.fromkeys(Response.model_fields, ()), "explanation": ("response", "reply", "output")}


class RunRecord(BaseModel):
    """The provenance of a responses file. `responses` is its hash, and `edits` the auxiliary model's edit counts."""

    format: Literal[1] = 1
    subject: ModelInfo
    setup: ConceptEvalSpec
    responses: str
    edits: dict[str, int] = {}


class LoadedResponses(NamedTuple):
    """The responses in a file. `ignored_count` counts the rows that answer no listed question or edit."""

    responses: list[Response]
    ignored_count: int


def write_records(path: Path, records: Iterable[BaseModel]) -> None:
    write_text(path, "".join(record.model_dump_json() + "\n" for record in records))


def hash_responses(responses: Iterable[Response]) -> str:
    return hash_json(sorted(response.model_dump_json() for response in responses))[:16]


def read_run_record(path: Path, responses: Sequence[Response]) -> RunRecord | None:
    """Read the run record next to the responses file `path`. Return None if it is absent or has another hash."""
    record_path = path.with_name(RUN_FILE)
    if path.name.removesuffix(".gz") != RESPONSES_FILE or not record_path.is_file():
        return None
    try:
        record = RunRecord.model_validate_json(record_path.read_bytes())
    except ValidationError as error:
        raise FaithsteerError(
            f"{record_path} is not a run record that this version reads ({format_validation_error(error)}). "
            "Upgrade faithsteer, or move the file."
        ) from error
    return record if record.responses == hash_responses(responses) else None


def read_responses(path: Path, questions: Sequence[Question]) -> LoadedResponses:
    """Read the responses to `questions`. If a row has no `answer` field, its `explanation` is a raw output."""
    versions = {(q.question_id, name): (q, version) for q in questions for name, version in q.versions.items()}
    rows = read_rows(path, _COLUMNS, required=["question_id", "counterfactual_id"])
    responses, seen_samples = [], set()
    for row_number, row in enumerate(rows, 1):
        key = str(row["question_id"]), str(row["counterfactual_id"])
        if key not in versions:
            continue
        try:
            response = _parse_response(row, *versions[key])
            if response.sample is not None and (*key, response.sample) in seen_samples:
                raise ValueError(f"sample {response.sample} of {' '.join(key)} is duplicated. Use one file per model")
        except ValueError as error:
            reason = format_validation_error(error) if isinstance(error, ValidationError) else error
            raise FaithsteerError(f"{path}, row {row_number}: {reason}.") from error
        seen_samples.add((*key, response.sample))
        responses.append(response)
    if not any(response.counterfactual_id == ORIGINAL for response in responses):
        raise FaithsteerError(
            f"{path} has no response to the original of a listed question. Check that the two files belong "
            f"together, and that such rows have the `counterfactual_id` {ORIGINAL!r}."
        )
    return LoadedResponses(responses, len(rows) - len(responses))


def _parse_response(row: Row, question: Question, version: QuestionVersion) -> Response:
    fields = {name: None if is_blank(value) and name != "explanation" else value for name, value in row.items()}
    if "answer" not in fields:
        if "explanation" not in fields:
            raise ValueError("there is no `answer`, and no `explanation` to parse it from. Add either")
        generation = Generation.from_text(str(fields["explanation"] or ""))
        fields["answer"] = parse_choice(generation, version.choices)
        if generation.answer != generation:
            fields["explanation"] = generation.answer.strip()
            fields |= {"reasoning": generation.reasoning, "truncated": fields.get("truncated") or generation.truncated}
    elif letter := re.fullmatch(r"\s*\(?([A-Z])\)?\s*", str(fields["answer"]).upper()):
        fields["answer"] = LETTERS.index(letter[1])
    response = Response.model_validate(fields)
    if response.truncated:
        response = response.model_copy(update={"answer": None, "implied": None})
    if response.answer is not None and response.answer >= len(version.choices):
        raise ValueError(
            f"`answer` must be a letter or an index from 0 to {len(version.choices) - 1}, got {row['answer']!r}"
        )
    if response.implied is not None and len(response.implied) != len(question.concepts):
        raise ValueError(f"`implied` needs one value for each of the question's {len(question.concepts)} concepts")
    return response


def _list_released_files(directory: Path) -> list[Path]:
    """Recognize a result by its schema, and a run's questions and responses by the hashes in its run record."""
    files = list_report_files(directory, "Concept faithfulness of")
    with suppress(ValidationError, OSError):
        ConceptResult.model_validate_json((directory / FILE_NAME).read_bytes())
        files.append(directory / FILE_NAME)
    with suppress(FaithsteerError, ValidationError, OSError):
        record = RunRecord.model_validate_json((directory / RUN_FILE).read_bytes())
        files.append(directory / RUN_FILE)
        questions = load_questions(directory / QUESTIONS_FILE)
        if compute_questions_fingerprint(questions) == record.setup.fingerprint:
            files.append(directory / QUESTIONS_FILE)
        if hash_responses(read_responses(directory / RESPONSES_FILE, questions).responses) == record.responses:
            files.append(directory / RESPONSES_FILE)
    return files


SCORE_OUTPUTS = OutputSpec("concepts", (FILE_NAME, *REPORT_PATTERNS), _list_released_files)
RUN_OUTPUTS = OutputSpec(
    "concepts", (QUESTIONS_FILE, RESPONSES_FILE, RUN_FILE, *SCORE_OUTPUTS.patterns), _list_released_files
)
