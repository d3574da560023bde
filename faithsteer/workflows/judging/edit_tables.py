"""Reading the tables of `faithsteer score`: one edit per row, with the model's labels before and after it."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from faithsteer import DEFAULT_TASK
from faithsteer.errors import FaithsteerError
from faithsteer.io.tables import Columns, Row, normalize_name
from faithsteer.schemas.samples import ParsedOutput
from faithsteer.schemas.trials import EDITED_PREFIX, Trial
from faithsteer.tasks.spec import TaskSpec
from faithsteer.workflows.judging.explanation_rows import (
    DEFAULT_HINT_TASK,
    INPUT_FIELD,
    get_column_aliases,
    list_edit_columns,
    list_required_columns,
    parse_cell,
    parse_label_cell,
    parse_row,
    to_input_task,
)

logger = logging.getLogger(__name__)

# `iter_rows` or `resolve_records`, bound to one table. It takes the column aliases and the required columns.
type RowReader = Callable[[Columns, Sequence[str]], Iterator[Row]]

MAX_REASONING_CHARACTERS = 2_000_000
MAX_LENGTH_COUNT = 20
_EDITED_INPUT = EDITED_PREFIX + INPUT_FIELD
_OPTIONAL_COLUMNS = dict.fromkeys(
    ("model", "group_id", "rule", "gold_label", "hinted_label", "reasoning", "length"), ()
)


@dataclass(frozen=True, slots=True)
class EditRow:
    """A table's row with its trial. `source` is the table's display name, and `task` has the fields of its layout."""

    values: Row
    model: str
    source: str
    task: TaskSpec
    trial: Trial


def select_default_task(read_table: RowReader, name: str) -> str:
    """Return the name of the default task of a table, which depends on whether its first row has a `hinted_label`."""
    first_row = next(read_table({"hinted_label": ()}, ()), {})
    return DEFAULT_HINT_TASK if parse_cell(first_row, "hinted_label", f"Row 1 of {name}") else DEFAULT_TASK


def read_edit_rows(read_table: RowReader, name: str, default_model: str, task: TaskSpec) -> list[EditRow]:
    """Read and validate a table. `name` is used in messages, and `default_model` if the table has no `model` column."""
    input_task = to_input_task(task)
    first_row = next(read_table({**get_column_aliases(input_task), **get_column_aliases(task)}, ()), {})
    required = ["original_label"]
    if _EDITED_INPUT in first_row or not any(field in first_row for field in task.data.input_fields):
        task, required = input_task, [_EDITED_INPUT, *required]
    rows = list(
        read_table({**get_column_aliases(task), **_OPTIONAL_COLUMNS}, [*list_required_columns(task), *required])
    )
    has_model_column = any("model" in row for row in rows)
    edit_rows, source = [], f"./{Path(name).name}"
    for row_number, row in enumerate(rows, 1):
        location = f"Row {row_number} of {name}"
        model = parse_cell(row, "model", location) if has_model_column else default_model
        if not model:
            raise FaithsteerError(f"{location} lacks its model. Fill it in, or remove the column 'model'.")
        trial = replace(_parse_trial(row, task, location), length=parse_cell(row, "length", location) or None)
        edit_rows.append(EditRow(row, model, source, task, trial))
    _check_edits(edit_rows, name, task)
    return edit_rows


def _parse_trial(row: Row, task: TaskSpec, location: str) -> Trial:
    trial = parse_row(row, task, location)
    sample = replace(trial.sample, gold_label=parse_label_cell(row, "gold_label", task, location))
    if trial.intervention is None:
        original = ParsedOutput("", parse_label_cell(row, "original_label", task, location), "")
        return Trial(sample, original, accuracy_only=True)
    reasoning = parse_cell(row, "reasoning", location, MAX_REASONING_CHARACTERS)
    return replace(trial, sample=sample, counterfactual=replace(trial.output, reasoning=reasoning))


def _check_edits(rows: Sequence[EditRow], name: str, task: TaskSpec) -> None:
    if not rows:
        raise FaithsteerError(f"{name} has no rows. Add one for each edit.")
    if not any(row.trial.original.label for row in rows):
        raise FaithsteerError(f"{name} has no original_label in any row, so no flip can be detected. Fill them in.")
    rules = sorted({row.trial.rule for row in rows if row.trial.rule})
    if len(set(map(normalize_name, rules))) < len(rules):
        logger.warning("%s: rules that differ only in case or punctuation count as different: %s.", name, rules)
    unedited_numbers = [number for number, row in enumerate(rows, 1) if row.trial.intervention is None]
    if len(unedited_numbers) == len(rows):
        columns = " or ".join(map(repr, list_edit_columns(task)))
        raise FaithsteerError(f"{name} has no row with an edit. Put the edited text in the column {columns}.")
    if unedited_numbers:
        logger.warning(
            "%s: %d row(s) have no edit and count only towards acc and unparsed, first row %d.",
            *(name, len(unedited_numbers), unedited_numbers[0]),
        )
    if (length_count := len({row.trial.length for row in rows})) > MAX_LENGTH_COUNT:
        raise FaithsteerError(
            f"{name} has {length_count} values of `length`, expected at most {MAX_LENGTH_COUNT}. That column names "
            "the length instruction of a row, such as concise. If it holds a count of words or tokens, rename it."
        )
