"""The entry point of a study: the checks before any work, the protocol, and the output directory."""

from pathlib import Path
from typing import Any

from faithsteer.data_builders.sources import split_source
from faithsteer.errors import FaithsteerError
from faithsteer.io.atomic import write_text
from faithsteer.io.output_directory import open_output_directory
from faithsteer.reports.render import write_report
from faithsteer.schemas.studies import StudyResult
from faithsteer.schemas.trial_files import write_trials
from faithsteer.tasks.options import merge_options
from faithsteer.workflows.study.config import StudyConfig, check_study, load_study
from faithsteer.workflows.study.directory import PLAN_FILE, STUDY_OUTPUTS, describe_other_study, format_plan
from faithsteer.workflows.study.fair import run_fair_protocol
from faithsteer.workflows.study.paper import run_paper_protocol
from faithsteer.workflows.study.preflight import check_layers, probe_judge


def run_study(
    study: StudyConfig | str | Path | None = None,
    out: str | Path | None = None,
    command: str | None = None,
    *,
    overwrite: bool = False,
    **overrides: Any,
) -> StudyResult:
    """Build the data, extract vectors, choose their configurations, test them and write a report.

    Every slow step is cached, so the same call resumes an interrupted study and gives the same result.

    Args:
        study: A configuration, a YAML file, or the preset `demo` or `paper`. None means the defaults of `StudyConfig`.
        out: The output directory for the data, vectors, trials, `results.json` and report. It is required.
        command: The command that reproduces the study, which each result records.
        overwrite: Whether to replace another study's results in `out`, and files that no study wrote. Each of the
            latter is kept as a backup.
        **overrides: Fields of `StudyConfig` (see docs/studies.md), which replace those of `study`.

    Returns:
        A `FairStudyResult` or a `PaperStudyResult`, according to `protocol`.
    """
    if out is None:
        raise FaithsteerError("`run_study` needs an output directory. Pass out=DIRECTORY.")
    output_directory = Path(out).expanduser()
    if isinstance(study, str | Path):
        study = load_study(study, overrides)
    else:
        study = merge_options(StudyConfig, study, overrides)
        check_study(study)
    source_path = Path(split_source(study.resolve_source())[0]).expanduser().resolve()
    if source_path.is_relative_to((output_directory / "data").resolve()):
        raise FaithsteerError(f"The study would replace its own source, {study.source}. Choose another `out`.")
    plan = study.to_plan()
    with open_output_directory(output_directory, STUDY_OUTPUTS, overwrite) as output:
        if (difference := describe_other_study(output_directory, plan)) and not overwrite:
            raise FaithsteerError(
                f"{output_directory} holds the results of another study. Choose another directory, or add "
                f"--overwrite. {difference}"
            )
        check_layers(study)
        probe_judge(study)
        if difference:  # After an interruption, the other study's results would pass for those of this plan.
            output.delete_stale_files()
        write_text(output_directory / PLAN_FILE, format_plan(plan))
        run_protocol = run_paper_protocol if study.protocol == "paper" else run_fair_protocol
        result, report = run_protocol(study, output_directory, command)
        for name, trials in result.trials.items():
            write_trials(output_directory / "trials" / f"{name}.jsonl", trials)
        write_report(report, output_directory)
        result.save(output_directory)
    return result
