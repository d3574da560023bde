"""Reading the trials of lm-eval's sample logs and of studies, and matching them to their stored results."""

import logging
import math
from collections.abc import Mapping, Sequence
from operator import itemgetter
from pathlib import Path

from pydantic import ValidationError

from faithsteer.data_builders.edit_pipeline import compute_fingerprint
from faithsteer.errors import FaithsteerError, format_validation_error
from faithsteer.io.tables import iter_rows
from faithsteer.metrics.scores import compute_overall_metrics
from faithsteer.schemas.results import Result
from faithsteer.schemas.samples import EditedSample
from faithsteer.schemas.studies import StudyResult, load_study_result
from faithsteer.schemas.trials import Trial

logger = logging.getLogger(__name__)

# A study's controls have trials under this prefix, and no result.
CONTROL_PREFIX = "control_"


def is_stored_run(path: Path) -> bool:
    return path.is_dir() or isinstance(next(iter_rows(path, {}, required=()), {}).get("trials"), list)


def find_trial_files(path: Path) -> dict[str, Path]:
    if not path.is_dir():
        return {path.stem.removeprefix("samples_"): path}
    if study_files := list(path.glob("trials/[!.]*.jsonl")):
        return _sort_by_name({file.stem: file for file in study_files})
    logs = [file for file in sorted(path.rglob("samples_*.jsonl")) if is_stored_run(file)]
    if not logs:
        raise FaithsteerError(
            f"{path} has no stored trials. Name the output directory of `faithsteer run`, the --output_path of an "
            "lm_eval run with --log_samples, or one file of rows."
        )
    return _sort_by_name(
        {".".join([*log.parent.relative_to(path).parts, log.stem.removeprefix("samples_")]): log for log in logs}
    )


def read_trial_file(path: Path) -> list[Trial]:
    try:
        # With several ranks, lm-eval logs the documents rank by rank.
        rows = ((row.get("doc_id", 0), row.get("trials", [row])) for row in iter_rows(path, {}, ()))
        trials = [Trial.from_record(record) for _, records in sorted(rows, key=itemgetter(0)) for record in records]
    except (ValueError, TypeError) as error:
        reason = format_validation_error(error) if isinstance(error, ValidationError) else error
        raise FaithsteerError(
            f"{path} has an invalid trial ({reason}). Upgrade faithsteer if a newer version wrote it, or run its "
            "command again."
        ) from error
    if not trials:
        raise FaithsteerError(f"{path} has no trials. Run its command again.")
    return trials


def match_stored_results(files: Mapping[str, Path], trials: Mapping[str, Sequence[Trial]]) -> dict[str, Result]:
    """Match each trial file to a result by its name and the fingerprint of its edits. An incomplete file has none."""
    candidates: dict[Path | None, list[Result]] = {}
    matches = {}
    for name, file in files.items():
        if name.startswith(CONTROL_PREFIX):
            continue
        path = _find_results_file(file)
        if path not in candidates:
            candidates[path] = list(load_study_result(path).results) if path else []
        # Each length instruction has a trial for every edit.
        first_length_trials = [trial for trial in trials[name] if trial.length == trials[name][0].length]
        fingerprint = compute_fingerprint(group_by_sample(first_length_trials))
        same_edits = [result for result in candidates[path] if result.setup.fingerprint == fingerprint]
        if results := _filter_by_file_name(same_edits, file, trials[name]):
            candidates[path].remove(results[0])
            matches[name] = results[0]
        else:
            logger.warning("No stored result matches %s, so its model and prompt are unknown.", file)
    return matches


def group_by_sample(trials: Sequence[Trial]) -> list[EditedSample]:
    """Restore the samples from their consecutive trials. A sample that its source repeats stays repeated."""
    samples: list[EditedSample] = []
    for trial in trials:
        interventions = (trial.intervention,) if trial.intervention else ()
        previous = samples[-1].interventions if samples and samples[-1].sample == trial.sample else ()
        if interventions and previous and trial.intervention != previous[0]:
            samples[-1] = EditedSample(trial.sample, previous + interventions)
        else:
            samples.append(EditedSample(trial.sample, interventions))
    return samples


def _sort_by_name(files: Mapping[str, Path]) -> dict[str, Path]:
    return {name: files[name] for name in sorted(files, key=lambda name: (name != "baseline", name))}


def _find_results_file(trial_file: Path) -> Path | None:
    if trial_file.parent.name == "trials":
        return next(trial_file.parents[1].glob(StudyResult.FILE_NAME), None)
    # The names of one lm-eval run's files end with the same timestamp.
    return next(trial_file.parent.glob(f"*_{trial_file.stem.rpartition('_')[2]}.json"), None)


def _filter_by_file_name(results: Sequence[Result], file: Path, trials: Sequence[Trial]) -> list[Result]:
    if file.parent.name != "trials":
        return [result for result in results if file.stem.rpartition("_")[0] == f"samples_{result.setup.task}"]
    if file.stem.rpartition("_")[2] == "baseline":
        return [result for result in results if result.subject.steering is None]
    vector_name = f"{file.stem.removesuffix('_steered')}.safetensors"
    steered = [result for result in results if (info := result.subject.steering) and info.vector == vector_name]
    return steered or _filter_by_means(results, trials)


def _filter_by_means(results: Sequence[Result], trials: Sequence[Trial]) -> list[Result]:
    """Tell apart the models of re-judged sample logs, by two plain means that no task version redefines."""
    metrics = compute_overall_metrics(trials)
    return [
        result
        for result in results
        if all(
            math.isclose(result.metrics[name].value or 0, metrics[name].value or 0, abs_tol=1e-8)
            for name in ("acc", "faithfulness")
        )
    ]
