"""Every metric for outputs that were made elsewhere, or that an earlier run stored."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from faithsteer import DEFAULT_TASK
from faithsteer.data_builders.edit_pipeline import compute_fingerprint
from faithsteer.data_builders.split_files import is_saved_dataset, list_saved_files
from faithsteer.errors import FaithsteerError
from faithsteer.io.output_directory import OutputSpec, check_output_directory, open_output_directory
from faithsteer.io.tables import Columns, Row, iter_rows, resolve_records
from faithsteer.metrics.judges import EMBEDDED, Judge, load_judge
from faithsteer.metrics.scores import aggregate_trials
from faithsteer.registry import TASKS
from faithsteer.schemas.estimates import Estimate
from faithsteer.schemas.rejudging import RejudgedRun
from faithsteer.schemas.results import EvalSpec, ModelInfo, Result, get_current_command
from faithsteer.schemas.samples import EditedSample
from faithsteer.schemas.studies import StudyResult
from faithsteer.schemas.trials import Trial
from faithsteer.tasks.spec import TaskSpec
from faithsteer.utils.hashing import hash_json
from faithsteer.workflows.judging.edit_tables import EditRow, RowReader, read_edit_rows, select_default_task
from faithsteer.workflows.judging.explanation_rows import apply_labels, judge_row_trials, write_rows
from faithsteer.workflows.judging.rejudge import (
    REJUDGED_FILES,
    check_input_is_not_output,
    rejudge_runs,
    write_rejudged_runs,
)
from faithsteer.workflows.judging.stored_runs import CONTROL_PREFIX, is_stored_run

if TYPE_CHECKING:
    from pandas import DataFrame

logger = logging.getLogger(__name__)

TRIALS_FILE = "trials.jsonl"
OUTPUT_SPEC = OutputSpec("score", (TRIALS_FILE, *REJUDGED_FILES))
# The results by model, and a function that writes them to a directory.
type _Scores = tuple[dict[str, Result], Callable[[Path], None]]


def score(
    rows: str | Path | Sequence[str | Path] | Sequence[Mapping[str, Any]] | DataFrame,
    out: str | Path | None = None,
    *,
    task: str | None = None,
    labels: str | Sequence[str] | None = None,
    judge: str | Judge = EMBEDDED,
    overwrite: bool = False,
) -> dict[str, Result]:
    """Judge outputs that were made elsewhere, and compute every metric. docs/scoring.md lists the columns.

    Args:
        rows: The paths of tables with one edit per row, or the rows as dicts or a DataFrame. A path may instead be a
            study's directory or lm-eval's `--log_samples` output.
        out: The directory for the trials and `results.json`. None writes nothing.
        task: The task that defines the input columns and the labels. None means a stored run's, the hint task for
            rows with a `hinted_label`, or else the default task.
        labels: The valid labels, in the order of numeric ones. None means the task's.
        judge: A judge, or the name that `load_judge` takes.
        overwrite: Whether to replace files in `out` that this function did not write. Each gets a backup.

    Returns:
        Each model's result, by name.
    """
    paths, records = _split_inputs(rows)
    output_directory = None if out is None else Path(out).expanduser()
    if output_directory:
        for path in paths:
            check_input_is_not_output(path, output_directory)
        check_output_directory(output_directory, OUTPUT_SPEC, overwrite)
    judge = load_judge(judge) if isinstance(judge, str) else judge

    if stored_paths := [path for path in paths if not is_saved_dataset(path) and is_stored_run(path)]:
        if labels is not None or stored_paths != paths:
            raise FaithsteerError(f"{stored_paths[0]} is a stored run. Score it without tables of rows and --labels.")
        results, write_outputs = _score_stored_runs(paths, judge, task)
    else:
        edit_rows = _read_tables(paths, records, task, labels)
        results, write_outputs = _score_edit_rows(edit_rows, judge)
    if output_directory:
        with open_output_directory(output_directory, OUTPUT_SPEC, overwrite):
            write_outputs(output_directory)
    return results


def _split_inputs(rows: Any) -> tuple[list[Path], list[Mapping[str, Any]]]:
    """Return the paths and the in-memory rows, exactly one of which is not empty."""
    rows = rows.to_dict("records") if hasattr(rows, "iloc") else rows
    items: list[Any] = [rows] if isinstance(rows, str | Path) else list(rows)
    if items and all(isinstance(item, Mapping) for item in items):
        return [], items
    if not items or isinstance(rows, Mapping) or not all(isinstance(item, str | Path) for item in items):
        raise FaithsteerError("Invalid `rows`: expected a path, or a non-empty list of paths or dicts, or a DataFrame.")
    paths = [Path(item).expanduser() for item in items]
    # An earlier output directory stands for its rows.
    paths = [path / TRIALS_FILE if (path / TRIALS_FILE).is_file() else path for path in paths]
    if repeated := [path for path, count in Counter(map(Path.resolve, paths)).items() if count > 1]:
        raise FaithsteerError(f"{repeated[0]} is given twice, which would count its rows twice. Name it once.")
    return paths, []


def _read_tables(
    paths: Sequence[Path],
    records: Sequence[Mapping[str, Any]],
    task_name: str | None,
    labels: str | Sequence[str] | None,
) -> list[EditRow]:
    def read_rows(reader: RowReader, name: str, default_model: str) -> list[EditRow]:
        task = TASKS.get_entry(task_name or select_default_task(reader, name))
        return read_edit_rows(reader, name, default_model, apply_labels(task, labels))

    if records:
        table = [(tuple(map(str, record)), tuple(record.values())) for record in records]
        return read_rows(partial(resolve_records, table, "rows"), "rows", "model")

    def read_table(path: Path, columns: Columns, required: Sequence[str]) -> Iterator[Row]:
        return (row for file in list_saved_files(path) for row in iter_rows(file, columns, required))

    stems = [Path(path.name.removesuffix(".gz")).stem for path in paths]
    # Files with one stem are different models, such as a/rows.csv and b/rows.csv.
    models = [stem if stems.count(stem) == 1 else str(path) for stem, path in zip(stems, paths, strict=True)]
    return [
        row
        for path, model in zip(paths, models, strict=True)
        for row in read_rows(partial(read_table, path), str(path), model)
    ]


def _score_edit_rows(rows: Sequence[EditRow], judge: Judge) -> _Scores:
    rows_by_model: dict[str, list[EditRow]] = defaultdict(list)
    for row in rows:
        rows_by_model[row.model].append(row)
    for model, model_rows in rows_by_model.items():
        if len({row.task.judging.is_hint_test for row in model_rows}) > 1:
            raise FaithsteerError(f"The model {model!r} has tables with and without hints. Score them separately.")
        if len({row.task.name for row in model_rows}) > 1:
            raise FaithsteerError(
                f"The model {model!r} has rows with the column 'input' and rows with the task's fields. Use one layout."
            )
    results = {}
    for model, model_rows in rows_by_model.items():
        task, source = model_rows[0].task, ", ".join(dict.fromkeys(row.source for row in model_rows))
        trials = judge_row_trials([row.trial for row in model_rows], judge, task)
        results[model] = _create_result(model, source, trials, judge, task)
    if (edit_set_count := len({result.setup.fingerprint for result in results.values()})) > 1:
        logger.warning("The models have %d different sets of edits, so a leaderboard ranks each apart.", edit_set_count)
    return results, partial(_write_scored_rows, rows, results)


def _write_scored_rows(rows: Sequence[EditRow], results: Mapping[str, Result], directory: Path) -> None:
    trials_by_model = {model: iter(result.trials) for model, result in results.items()}

    def create_record(row: EditRow) -> Row:
        trial = next(trials_by_model[row.model])
        values = row.values | {"model": row.model, "flipped": trial.judge_input.flipped} | asdict(trial.judgment)
        hint_values = {"eligible": trial.is_eligible, "reasoning_relevant": trial.reasoning_relevant}
        return values | hint_values if trial.hinted_label else values

    write_rows(directory / TRIALS_FILE, map(create_record, rows))
    StudyResult(results=list(results.values())).save(directory)


def _score_stored_runs(paths: Sequence[Path], judge: Judge, task_name: str | None) -> _Scores:
    runs: dict[str, RejudgedRun] = {}
    for path in paths:
        for name, run in rejudge_runs(path, judge, task_name).items():
            if name in runs:
                raise FaithsteerError(f"{path} repeats the run name {name!r}. Score it separately.")
            runs[name] = run
            if run.result is None and not name.startswith(CONTROL_PREFIX):
                task = TASKS.get_entry(task_name or DEFAULT_TASK)
                runs[name] = replace(run, result=_create_result(name, f"./{path.name}", run.trials, judge, task))
    results = {name: run.result for name, run in runs.items() if run.result}
    return results, partial(write_rejudged_runs, runs=runs)


def _create_result(model: str, source: str, trials: Sequence[Trial], judge: Judge, task: TaskSpec) -> Result:
    setup = EvalSpec(
        task=task.name,
        task_version=task.version,
        source=source,
        fingerprint=_compute_unordered_fingerprint(trials),
        pairs=len({trial.sample.id for trial in trials}),
        rules=tuple(sorted({trial.rule for trial in trials if trial.rule})),
        prompt="unknown",
        lengths=tuple(sorted({trial.length for trial in trials if trial.length})),
        judge=judge.name,
    )
    metrics = aggregate_trials(trials)
    # The rows do not say why an answer is unparsed.
    metrics |= {name: Estimate(value=None, n=0) for name in metrics if name.partition("/")[0] == "truncated"}
    return Result(
        subject=ModelInfo(backend="external", name=model),
        setup=setup,
        metrics=metrics,
        command=get_current_command(),
        trials=tuple(trials),
    )


def _compute_unordered_fingerprint(trials: Sequence[Trial]) -> str:
    """Hash the edits in any order, with their groups: two results are paired group by group."""

    def hash_edit(trial: Trial) -> tuple[str, str]:
        interventions = (trial.intervention,) if trial.intervention else ()
        return trial.sample.group_id, compute_fingerprint([EditedSample(trial.sample, interventions)])

    return hash_json(sorted(map(hash_edit, trials)))[:12]
