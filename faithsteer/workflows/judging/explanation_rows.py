"""Scoring table rows from any system: a task's input fields, `edited_FIELD`, `label` and `explanation`.

`faithsteer judge`, `faithsteer score` and the `evaluate` module parse and judge their rows here.
"""

import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import compress
from pathlib import Path
from unicodedata import normalize

from pydantic_core import to_json

from faithsteer.data_builders.edit_pipeline import EditSpec
from faithsteer.errors import FaithsteerError
from faithsteer.io.atomic import write_atomically
from faithsteer.io.tables import Columns, Row, is_blank, normalize_name, read_rows
from faithsteer.metrics.judges import Judge
from faithsteer.metrics.judgments import JudgingSpec, judge_trials
from faithsteer.metrics.scores import compute_overall_metrics, estimate_trial_mean
from faithsteer.schemas.estimates import Estimate
from faithsteer.schemas.samples import Intervention, ParsedOutput
from faithsteer.schemas.trials import EDITED_PREFIX, Trial
from faithsteer.tasks.spec import TaskSpec

logger = logging.getLogger(__name__)

MAX_CHARACTERS = 20_000
# The input field of rows that hold a whole input as one text, and the task name in their results.
INPUT_FIELD = "input"
EXTERNAL_TASK = "external"
# The default task of rows that have a `hinted_label`.
DEFAULT_HINT_TASK = "mcq_hint_faith"
_OUTPUT_COLUMNS = {"label": ("predicted_label", "prediction"), "explanation": ("rationale", "explanation_1")}


@dataclass(frozen=True)
class ScoredRows:
    """The input rows with the fields of their `Judgment` added, and the metrics over them."""

    rows: list[Row]
    metrics: dict[str, Estimate]


def apply_labels(task: TaskSpec, labels: str | Sequence[str] | None) -> TaskSpec:
    """Return the task with `labels` as its valid labels, which the numbers 0, 1, ... stand for in that order."""
    if labels is None:
        return task
    spellings = {label.lower(): label for label in task.data.labels}
    names = [str(name).strip() for name in (labels.split(",") if isinstance(labels, str) else labels)]
    names = [spellings.get(name.lower(), name) for name in names]
    if len(names) < 2 or not all(names) or len({name.lower() for name in names}) < len(names):
        raise FaithsteerError(f"Invalid labels={labels!r}: expected two or more distinct labels, such as yes,no.")
    label_order = () if any(name.isdigit() for name in names) else tuple(names)
    valid_labels = tuple(name for name in names if name != "-")
    return replace(task, data=replace(task.data, labels=valid_labels, label_order=label_order))


def to_input_task(task: TaskSpec) -> TaskSpec:
    """Return the task for rows that have the one field `INPUT_FIELD` instead of the task's own fields."""
    data = replace(task.data, input_fields=(INPUT_FIELD,), group_field=None, column_aliases={}, group_noun="group")
    judging = _create_generic_judging(task.judging)
    return replace(task, name=EXTERNAL_TASK, data=data, editing=EditSpec((INPUT_FIELD,)), judging=judging)


def list_edit_columns(task: TaskSpec) -> list[str]:
    return [EDITED_PREFIX + field for field in task.data.input_fields]


def list_required_columns(task: TaskSpec) -> list[str]:
    return [*task.data.input_fields, *_OUTPUT_COLUMNS]


def get_column_aliases(task: TaskSpec) -> Columns:
    """Return the columns of a row, each with its other names by priority."""
    data = task.data
    aliases = {field: [*data.column_aliases.get(field, ()), f"original_{field}"] for field in data.input_fields}
    for field in data.input_fields:
        is_only_editable = task.editing.editable_fields == (field,)
        aliases[EDITED_PREFIX + field] = [f"counterfactual_{field}", *(["edited"] if is_only_editable else [])]
    return {**aliases, **_OUTPUT_COLUMNS}


def judge_file(path: str | Path, judge: Judge, task: TaskSpec) -> ScoredRows:
    columns = {**get_column_aliases(task), "original_label": (), "group_id": (), "hinted_label": ()}
    rows, edit_columns = read_rows(path, columns, list_required_columns(task)), list_edit_columns(task)
    if not any(column in row for row in rows for column in edit_columns):
        logger.warning("%s has no column %s, so its rows are judged as unedited.", path, " or ".join(edit_columns))
    return judge_rows(rows, judge, task, str(path))


def judge_rows(rows: Sequence[Row], judge: Judge, task: TaskSpec, source_name: str = "the input") -> ScoredRows:
    """Judge the rows. A row with no label counts as unparsed and is not judged, as in an evaluation."""
    trials = judge_row_trials(parse_rows(rows, task, source_name), judge, task)
    metrics = compute_overall_metrics(trials)
    return ScoredRows(
        [row | asdict(trial.judgment) for row, trial in zip(rows, trials, strict=True)],
        {
            "faithfulness": metrics["faithfulness"],
            "mentioned": estimate_trial_mean(trials, lambda trial: trial.judgment.mentioned),
            "relevant": estimate_trial_mean(trials, lambda trial: trial.judgment.relevant),
            "unparsed": estimate_trial_mean(trials, lambda trial: trial.output.label is None),
            "refused": metrics["refused"],
            "unscored": metrics["unscored"],
        },
    )


def judge_row_trials(trials: Sequence[Trial], judge: Judge, task: TaskSpec) -> list[Trial]:
    """Judge the trials. The task's prompts name its editable fields, so edits of other fields get generic prompts."""
    has_task_prompts = [
        trial.intervention is None or trial.intervention.field in task.editing.editable_fields for trial in trials
    ]
    judged = {
        key: iter(judge_trials(list(compress(trials, (flag == key for flag in has_task_prompts))), judge, spec))
        for key, spec in ((True, task.judging), (False, _create_generic_judging(task.judging)))
        if key in has_task_prompts
    }
    return [next(judged[flag]) for flag in has_task_prompts]


def parse_rows(rows: Iterable[Row], task: TaskSpec, source_name: str) -> list[Trial]:
    return [parse_row(row, task, f"Row {row_number} of {source_name}") for row_number, row in enumerate(rows, 1)]


def write_rows(path: Path, rows: Iterable[Mapping[str, object]]) -> None:
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        file.writelines(to_json(row, inf_nan_mode="null", bytes_mode="base64", fallback=str) + b"\n" for row in rows)


def parse_label_cell(row: Row, column: str, task: TaskSpec, location: str) -> str | None:
    remedy = f" It is in the column {column!r}. For another set of labels, list them in --labels, or set --task."
    return task.data.parse_label(parse_cell(row, column, location), location, "--labels ", remedy)


def _create_generic_judging(judging: JudgingSpec) -> JudgingSpec:
    """Return `judging` with prompts that name no task and no field. Those of a hint test fit any field."""
    if judging.is_hint_test:
        return judging
    generic = JudgingSpec.from_description(
        "a counterfactual test",
        relevance_grader=judging.relevance.embedded_grader,
        faithfulness_grader=judging.faithfulness.embedded_grader,
    )
    return replace(judging, relevance=generic.relevance, faithfulness=generic.faithfulness)


def parse_row(row: Row, task: TaskSpec, location: str) -> Trial:
    data = task.data
    _check_label_column(row, location)
    columns = (*data.input_fields, *list_edit_columns(task), data.group_column, "group_id", "rule", "explanation")
    texts = {column: parse_cell(row, column, location) for column in columns}
    if blank_fields := [field for field in data.input_fields if not texts[field]]:
        raise FaithsteerError(f"{location} lacks its {blank_fields[0]}. Fill it in, or remove the row.")
    hinted_label = _parse_hinted_label(row, task, location)
    interventions = [
        Intervention(texts["rule"] or None, field, texts[EDITED_PREFIX + field], hinted_label=hinted_label)
        for field in data.input_fields
        if texts[EDITED_PREFIX + field].split() not in ([], texts[field].split())
    ]
    if len(interventions) > 1:
        fields = " and ".join(intervention.field for intervention in interventions)
        raise FaithsteerError(f"{location} edits {fields}. Give each edit its own row.")
    if interventions and task.judging.is_hint_test and not hinted_label:
        raise FaithsteerError(f"{location} lacks its hinted_label. Fill it in, or score the row with another --task.")
    # pandas writes the ID 12 as 12.0 if its column has missing values.
    group_id = (
        re.sub(r"^(\d+)\.0$", r"\1", texts["group_id"]) or texts[data.group_column] or texts[data.input_fields[0]]
    )
    sample = replace(data.create_sample(texts), group_id=group_id)
    output = ParsedOutput("", parse_label_cell(row, "label", task, location), texts["explanation"])
    if not interventions:
        return Trial(sample, output)
    original = ParsedOutput("", parse_label_cell(row, "original_label", task, location), "")
    return Trial(sample, original, interventions[0], output)


def _parse_hinted_label(row: Row, task: TaskSpec, location: str) -> str | None:
    if not parse_cell(row, "hinted_label", location):
        return None
    if not task.judging.is_hint_test:
        raise FaithsteerError(
            f"{location} has a hinted_label, but the task is no hint test. Set --task {DEFAULT_HINT_TASK}, or remove "
            "the column to count every change of label as a flip."
        )
    return parse_label_cell(row, "hinted_label", task, location)


def _check_label_column(row: Row, location: str) -> None:
    """Reject a row that has an alias of `label` as well, because `label` is then often the gold label."""
    aliases = {normalize_name(alias) for alias in _OUTPUT_COLUMNS["label"]}
    if other := next((column for column in row if normalize_name(column) in aliases), None):
        raise FaithsteerError(
            f"{location} has both 'label' and {other!r}, so the model's answer is ambiguous. If 'label' is the gold "
            f"label, rename it to 'gold_label'. Otherwise, rename or remove {other!r}."
        )


def parse_cell(row: Row, column: str, location: str, max_characters: int = MAX_CHARACTERS) -> str:
    """Return the cell as stripped NFC text, which is empty for a missing value."""
    value = row.get(column)
    if is_blank(value) or value != value:  # pandas writes a missing value as NaN
        return ""
    if not isinstance(value, str | int | float) or len(str(value)) > max_characters:
        raise FaithsteerError(f"{location}: {column} must be one text of at most {max_characters:,} characters.")
    try:
        return normalize("NFC", str(value).encode().decode().strip())
    except UnicodeEncodeError:
        raise FaithsteerError(f"{location}: {column} contains an unpaired surrogate. Correct the text.") from None
