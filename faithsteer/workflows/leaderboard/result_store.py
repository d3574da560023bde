"""Finding and reading result files, and storing results as aggregates only."""

import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError
from pydantic_core import from_json

from faithsteer.errors import FaithsteerError
from faithsteer.io.atomic import write_text
from faithsteer.reports.leaderboard.runs import Run, to_file_stem
from faithsteer.schemas.chain_of_thought import RESULTS_KEY as CHAIN_OF_THOUGHT_KEY
from faithsteer.schemas.chain_of_thought import ChainOfThoughtResult
from faithsteer.schemas.concept_results import FILE_NAME, ConceptResult
from faithsteer.schemas.concept_results import RESULTS_KEY as CONCEPTS_KEY
from faithsteer.schemas.results import RESULTS_KEY, BaseResult, Result
from faithsteer.utils.hashing import hash_json
from faithsteer.utils.redaction import redact_command

RESULTS_DIRECTORY = Path("results")
KEPT_DIRECTORY = RESULTS_DIRECTORY / "kept"
# The result type of the list under each key of a results file.
RESULT_TYPES: dict[str, type[BaseResult]] = {
    RESULTS_KEY: Result,
    CONCEPTS_KEY: ConceptResult,
    CHAIN_OF_THOUGHT_KEY: ChainOfThoughtResult,
}
MAX_LISTED_ERRORS = 10
_EXPECTED_FILES = f"lm-eval's results_*.json for a faithsteer task, a study's results.json, or a {FILE_NAME}"
_RESULT_MARKER = re.compile(rf'"(?:{"|".join(RESULT_TYPES)})":|"kind": ?"concepts"'.encode())


class LoadedResults(NamedTuple):
    """Results of every type. `skipped_files` are result files in a directory that contain only other tasks."""

    runs: list[Run[Any]]
    skipped_files: list[Path]


def read_results(paths: Iterable[Path]) -> LoadedResults:
    """Read the results in files, and in the JSON files under directories. One error names every invalid file."""
    loaded, errors = LoadedResults([], []), []
    for path in paths:
        if not path.exists():
            errors.append(f"{path}: no such file or directory")
            continue
        counts_before = len(loaded.runs), len(errors)
        for file in _list_json_files(path) if path.is_dir() else [path]:
            try:
                _load_file(loaded, file, is_discovered=file != path)
            except (OSError, ValueError) as error:
                errors.append(f"{file}: {_format_error(error)}")
        if counts_before == (len(loaded.runs), len(errors)):
            errors.append(f"{path}: contains no faithsteer results")
    if errors:
        overflow = [f"and {len(errors) - MAX_LISTED_ERRORS} more"] if len(errors) > MAX_LISTED_ERRORS else []
        lines = "".join(f"\n  {line}" for line in errors[:MAX_LISTED_ERRORS] + overflow)
        raise FaithsteerError(f"Invalid leaderboard inputs:{lines}\nOmit them, or pass {_EXPECTED_FILES}.")
    return loaded


def store_result(path: Path, result: BaseResult) -> None:
    """Write the aggregates of a result, without any text of the data, the questions or the model's outputs."""
    result = _prepare_for_publication(result)
    if isinstance(result, ConceptResult):
        questions = tuple(question.model_copy(update={"concepts": ()}) for question in result.questions)
        result = result.model_copy(update={"questions": questions, "hidden_influences": (), "false_claims": ()})
        write_text(path, result.model_dump_json() + "\n")
    else:
        key = next(key for key, result_type in RESULT_TYPES.items() if type(result) is result_type)
        write_text(path, f'{{"{key}":[{result.model_dump_json()}]}}\n')


def keep_result(list_directory: Path, result: BaseResult) -> None:
    """Store a result from another run next to a model list, under a name that identifies its model and setup."""
    stem = to_file_stem(f"{result.setup.source}-{Path(result.subject.name).name}")
    suffix = hash_json(result.subject.model_dump(), result.setup.model_dump())[:8]
    store_result(list_directory / KEPT_DIRECTORY / f"{stem}-{suffix}.json", result)


def _list_json_files(directory: Path) -> list[Path]:
    files = sorted(file for file in directory.rglob("*.json") if file.is_file())
    return [file for file in files if not any(part.startswith(".") for part in file.relative_to(directory).parts)]


def _load_file(loaded: LoadedResults, file: Path, is_discovered: bool) -> None:
    """Add the file's results to `loaded`. A file that `is_discovered` in a directory may be unrelated JSON."""
    content = file.read_bytes()
    has_result_name = file.name.startswith("results") or file.name == FILE_NAME
    if is_discovered and not has_result_name and not _RESULT_MARKER.search(content):
        return
    try:
        data = from_json(content)
    except ValueError as error:
        raise ValueError(f"not valid JSON ({error})") from error
    data = data if isinstance(data, dict) else {}
    if data.get("kind") == "concepts":
        data = {CONCEPTS_KEY: [data]}
    runs = [
        Run(_parse_result(result_type, record), (file,))
        for key, result_type in RESULT_TYPES.items()
        if isinstance(data.get(key), list)
        for record in data[key]
    ]
    loaded.runs.extend(runs)
    if is_discovered and has_result_name and not runs:
        loaded.skipped_files.append(file)


def _parse_result(result_type: type[BaseResult], record: Any) -> BaseResult:
    if isinstance(record, dict) and record.get("format", 1) != 1:
        raise ValueError(f"its format is {record['format']!r} and this version reads 1, so upgrade faithsteer")
    return _prepare_for_publication(result_type.model_validate(record))


def _prepare_for_publication(result: BaseResult) -> BaseResult:
    """Reject metrics that are not finite, and redact the secrets in the command."""
    for name, estimate in result.metrics.items() if isinstance(result, Result) else ():
        if not math.isfinite(sum(estimate.replicates, estimate.value or 0)):
            raise ValueError(f"{name} is not a finite number")
    return result.model_copy(update={"command": result.command and redact_command(result.command)})


def _format_error(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"invalid result ({'.'.join(map(str, first['loc']))}: {first['msg']})"
    return str(error)
