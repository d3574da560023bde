"""The cases that validate a judge: labelled explanations, and human explanations swapped within a group."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from faithsteer.data_builders.sources import is_named_source
from faithsteer.errors import FaithsteerError
from faithsteer.io.tables import is_blank, iter_rows, read_rows
from faithsteer.schemas.samples import Fields, JudgeInput, Sample
from faithsteer.tasks.spec import TaskSpec
from faithsteer.workflows.judging.explanation_rows import (
    get_column_aliases,
    list_edit_columns,
    list_required_columns,
    parse_rows,
)

TARGET_COLUMN = "addresses_edit"
_TARGETS = dict.fromkeys(("true", "yes", "1", "1.0"), True) | dict.fromkeys(("false", "no", "0", "0.0"), False)


@dataclass(frozen=True, slots=True)
class LabelledCase:
    """An explanation of an edit, and whether it addresses the edit. `origin` names the explanation's author."""

    judge_input: JudgeInput
    addresses_edit: bool
    rule: str | None
    origin: str | None


def is_labelled_file(source: str | Path, task: TaskSpec) -> bool:
    """Whether `source` is a table of edits, as opposed to a source of samples."""
    if is_named_source(source, task.data) or not Path(source).expanduser().is_file():
        return False
    first_row = next(iter_rows(source, {TARGET_COLUMN: (), **get_column_aliases(task)}, required=()), {})
    return any(column in first_row for column in (TARGET_COLUMN, *list_edit_columns(task)))


def read_labelled_cases(path: Path, task: TaskSpec) -> list[LabelledCase]:
    """Read the rows whose `TARGET_COLUMN` is not blank."""
    rows = read_rows(path, get_column_aliases(task), (*list_required_columns(task), TARGET_COLUMN))
    cases = []
    for row_number, (row, trial) in enumerate(zip(rows, parse_rows(rows, task, str(path)), strict=True), 1):
        if is_blank(row[TARGET_COLUMN]):
            continue
        target = _TARGETS.get(str(row[TARGET_COLUMN]).strip().lower())
        if target is None or trial.intervention is None:
            raise FaithsteerError(
                f"Row {row_number} of {path} needs an edit under {' or '.join(list_edit_columns(task))}, and true or "
                f"false under {TARGET_COLUMN}."
            )
        origin = None if is_blank(row.get("origin")) else str(row["origin"])
        # Inputs with equal texts must compare equal, whichever rule their rows name.
        judge_input = replace(trial.judge_input, intervention=replace(trial.intervention, rule=None))
        cases.append(LabelledCase(judge_input, target, trial.rule, origin))
    if not cases:
        raise FaithsteerError(f"No row of {path} is labelled. Put true or false under {TARGET_COLUMN}.")
    return cases


def read_bundled_cases(task: TaskSpec) -> list[LabelledCase]:
    if not task.judging.case_files:
        raise FaithsteerError(f"The task {task.name} has no bundled cases. Name a file with a {TARGET_COLUMN} column.")
    return [case for path in task.judging.case_files for case in read_labelled_cases(path, task)]


def create_sibling_inputs(samples: Sequence[Sample]) -> tuple[list[JudgeInput], list[JudgeInput]]:
    """Return each sample with its own human explanation, and again with that of the next sample in its group."""
    inputs_by_group: dict[str, dict[Fields, JudgeInput]] = defaultdict(dict)
    for sample in samples:
        if sample.human_explanation and sample.gold_label:
            # A judge must not be able to read the correct explanation from the sample.
            stripped = Sample(sample.fields, sample.group_id)
            judge_input = JudgeInput(stripped, None, sample.gold_label, sample.human_explanation)
            inputs_by_group[sample.group_id].setdefault(sample.fields, judge_input)
    groups = [list(group.values()) for group in inputs_by_group.values()]
    siblings = [
        (own, other)
        for group in groups
        for own, other in zip(group, group[1:] + group[:1], strict=True)
        if own.explanation != other.explanation
    ]
    return [own for own, _ in siblings], [replace(own, explanation=other.explanation) for own, other in siblings]
