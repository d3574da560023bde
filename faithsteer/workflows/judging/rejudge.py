"""Re-judging a stored run, from lm-eval's sample logs or a study's directory, without generating anything."""

from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path

from faithsteer import DEFAULT_TASK
from faithsteer.errors import FaithsteerError
from faithsteer.metrics.judges import Judge
from faithsteer.metrics.judgments import judge_trials
from faithsteer.metrics.scores import aggregate_trials
from faithsteer.registry import TASKS
from faithsteer.schemas.estimates import Estimate, Metrics
from faithsteer.schemas.rejudging import JUDGED_METRICS, RejudgedRun
from faithsteer.schemas.results import Result
from faithsteer.schemas.studies import StudyResult
from faithsteer.schemas.trial_files import write_trials
from faithsteer.schemas.trials import Trial
from faithsteer.tasks.spec import TaskSpec
from faithsteer.workflows.judging.stored_runs import find_trial_files, match_stored_results, read_trial_file

REJUDGED_FILES = (StudyResult.FILE_NAME, "trials/*.jsonl")


def rejudge_runs(path: Path, judge: Judge, task_name: str | None = None) -> dict[str, RejudgedRun]:
    """Judge stored trials again, and return each task's or condition's run by name.

    Args:
        path: A study's directory, lm-eval's `--output_path`, or one of its `samples_*.jsonl` files.
        judge: The new judge.
        task_name: The task whose criteria apply. None selects the one that the stored results name, if it is
            registered, and otherwise the default task.
    """
    files = find_trial_files(path)
    old_trials = {name: read_trial_file(file) for name, file in files.items()}
    old_metrics = {name: aggregate_trials(trials) for name, trials in old_trials.items()}
    stored_results = match_stored_results(files, old_trials)
    tasks = {name: _select_task(task_name, name, stored_results) for name in files}
    for name, task in tasks.items():
        _check_trials_match_task(old_trials[name], task, files[name])
    new_trials = {name: judge_trials(trials, judge, tasks[name].judging) for name, trials in old_trials.items()}

    def create_run(name: str) -> RejudgedRun:
        trials, result = new_trials[name], stored_results.get(name)
        metrics = aggregate_trials(trials)
        if result:
            # Truncation does not depend on the judge, and is unknown for a run that did not record it.
            metrics["truncated"] = result.metrics.get("truncated", Estimate(value=None, n=0))
            setup = result.setup.model_copy(update={"judge": judge.name, "task_version": tasks[name].version})
            # The stored command would reproduce the old judge's metrics.
            result = result.model_copy(
                update={"setup": setup, "metrics": metrics, "command": None, "trials": tuple(trials)}
            )
        return RejudgedRun(trials, old_metrics[name], metrics, _subtract_baseline(name, new_trials, metrics), result)

    return {name: create_run(name) for name in new_trials}


def check_input_is_not_output(path: Path, output_directory: Path) -> None:
    """Raise `FaithsteerError` if writing trials to `output_directory` could replace the input `path`."""
    path, directory = path.resolve(), output_directory.resolve()
    if path in (directory, directory / "trials.jsonl") or path.is_relative_to(directory / "trials"):
        raise FaithsteerError(f"--out {output_directory} would replace the input {path}. Choose another directory.")


def write_rejudged_runs(output_directory: Path, runs: Mapping[str, RejudgedRun]) -> None:
    """Write the runs in a study's layout, which `faithsteer leaderboard` and `faithsteer judge` read."""
    for name, run in runs.items():
        write_trials(output_directory / "trials" / f"{name}.jsonl", run.trials)
    StudyResult(results=[run.result for run in runs.values() if run.result]).save(output_directory)


def _select_task(task_name: str | None, run_name: str, stored_results: Mapping[str, Result]) -> TaskSpec:
    # A study's controls have no result of their own, and share the task of its other conditions.
    results = [stored_results[run_name]] if run_name in stored_results else stored_results.values()
    recorded_names = (result.setup.task for result in results if result.setup.task in TASKS)
    return TASKS.get_entry(task_name or next(recorded_names, DEFAULT_TASK))


def _check_trials_match_task(trials: Sequence[Trial], task: TaskSpec, path: Path) -> None:
    for trial in trials:
        fields, labels = tuple(dict(trial.sample.fields)), (trial.original.label, trial.output.label)
        if fields != task.data.input_fields or not set(labels) <= {None, *task.data.labels}:
            raise FaithsteerError(
                f"{path} has a trial with the fields {fields} and the labels {labels}, which does not match the task "
                f"{task.name}. Set --task, or run its command again if the file is corrupt."
            )


def _subtract_baseline(name: str, runs: Mapping[str, Sequence[Trial]], metrics: Metrics) -> Metrics:
    """Return the paired differences from the run's baseline, or {} if no baseline covers its trials."""
    baseline_name = name.replace("_steered", "_baseline") if name.endswith("_steered") else "baseline"
    if baseline_name == name or baseline_name not in runs:
        return {}
    # A control may cover only a subset of the baseline's trials.
    keys = {_get_trial_key(trial) for trial in runs[name]}
    baseline_trials = [trial for trial in runs[baseline_name] if _get_trial_key(trial) in keys]
    if {_get_trial_key(trial) for trial in baseline_trials} != keys:
        return {}
    baseline_metrics = aggregate_trials(baseline_trials)
    return {metric: metrics[metric] - baseline_metrics[metric] for metric in JUDGED_METRICS if metric in metrics}


def _get_trial_key(trial: Trial) -> Hashable:
    return trial.sample.fields, trial.sample.apply_intervention(trial.intervention).fields
