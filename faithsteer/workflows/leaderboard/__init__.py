"""Leaderboards from result files and from a model list."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from faithsteer.errors import FaithsteerError
from faithsteer.io.atomic import write_files
from faithsteer.io.output_directory import OutputSpec, check_output_directory, open_output_directory
from faithsteer.io.yaml_files import read_yaml
from faithsteer.metrics.scores import HIGHER_IS_BETTER
from faithsteer.reports.document import Block, Report, Section, Table
from faithsteer.reports.leaderboard.chain_of_thought import ChainOfThoughtLayout
from faithsteer.reports.leaderboard.concepts import ConceptLayout
from faithsteer.reports.leaderboard.counterfactual import CounterfactualLayout
from faithsteer.reports.leaderboard.layout import Layout
from faithsteer.reports.leaderboard.runs import Run, to_file_stem
from faithsteer.reports.render import PAGE, REPORT_PATTERNS, list_report_files, render_report_files
from faithsteer.schemas.results import Result
from faithsteer.workflows.leaderboard.model_list import ModelList
from faithsteer.workflows.leaderboard.result_store import KEPT_DIRECTORY, keep_result, read_results

DEFAULT_TITLE = "Faithfulness leaderboard"
RANKABLE_METRICS = tuple(metric for metric, direction in HIGHER_IS_BETTER.items() if direction is not None)


@dataclass(frozen=True)
class Leaderboard:
    """A written leaderboard. `rankings` has a table per setup, and `ran` the result files of the newly run models."""

    page: Path
    rankings: list[Table]
    ran: list[Path]
    warnings: list[str]


def leaderboard(
    inputs: Sequence[str | Path],
    out: str | Path,
    *,
    rank_by: str = "informedness",
    task: str | None = None,
    source: str | None = None,
    keep: bool = False,
    overwrite: bool = False,
) -> Leaderboard:
    """Rank results and write the report.

    Args:
        inputs: Result files, directories to search for them, and at most one model list (a YAML file). The list's
            models that have no stored result are run first.
        out: The output directory.
        rank_by: The metric that counterfactual tests are ranked by.
        task: The only counterfactual task to show. It overrides the model list's `task`. None shows every task.
        source: Overrides the model list's `source`.
        keep: Store the scores of the other inputs next to the model list, which includes them from then on.
        overwrite: Whether to replace files in `out` that no leaderboard wrote. Each is kept as a backup.
    """
    if rank_by not in RANKABLE_METRICS:
        raise FaithsteerError(f"Invalid rank_by={rank_by!r}: expected one of {', '.join(RANKABLE_METRICS)}.")
    paths = [Path(path).expanduser() for path in inputs]
    list_paths = [path for path in paths if path.suffix.lower() in (".yaml", ".yml")]
    if not paths or len(list_paths) > 1:
        raise FaithsteerError("`inputs` must be result files or directories, one model list, or both.")
    if not list_paths and (source or keep):
        raise FaithsteerError("--source and --keep apply to a model list (a YAML file), and none was given.")
    if keep and paths == list_paths:
        raise FaithsteerError("--keep stores the results that are given besides the model list, and there are none.")
    model_list = read_yaml(list_paths[0], ModelList) if list_paths else None
    if model_list and task:
        model_list = model_list.model_copy(update={"task": task})
    title, output_directory = (model_list.title if model_list else None) or DEFAULT_TITLE, Path(out).expanduser()
    outputs = OutputSpec("leaderboard", REPORT_PATTERNS, lambda directory: list_report_files(directory, title))
    runs, skipped_files = read_results(path for path in paths if path not in list_paths)
    warnings = [f"Skipped {file}, which contains no faithsteer task." for file in skipped_files]
    new_files: list[Path] = []
    if model_list:
        from faithsteer.workflows.leaderboard.runner import run_missing_entries

        check_output_directory(output_directory, outputs, overwrite)
        list_directory = list_paths[0].parent
        stored = run_missing_entries(model_list, list_directory, source)
        new_files, warnings = stored.new_files, warnings + stored.warnings
        if keep:
            for run in runs:
                keep_result(list_directory, run.result)
        runs += read_results([*stored.files, *sorted((list_directory / KEPT_DIRECTORY).glob("*.json"))]).runs
    blocks, rankings = _build_blocks(_filter_by_task(runs, task) if task else runs, model_list, rank_by)
    files = render_report_files(Report(title, {}, blocks))
    with open_output_directory(output_directory, outputs, overwrite, names=files):
        write_files(output_directory, files)
    return Leaderboard(output_directory / PAGE, rankings, new_files, warnings)


def _filter_by_task(runs: Sequence[Run[Any]], task: str) -> list[Run[Any]]:
    runs = [run for run in runs if isinstance(run.result, Result)]
    if selected := [run for run in runs if run.result.setup.task == task]:
        return selected
    found = ", ".join(sorted({run.result.setup.task for run in runs})) or "none"
    raise FaithsteerError(
        f"No result has task={task}. The counterfactual tasks found: {found}. Change or remove --task."
    )


def _build_blocks(
    runs: Sequence[Run[Any]], model_list: ModelList | None, rank_by: str
) -> tuple[list[Block], list[Table]]:
    name_counts: Counter[str] = Counter()

    def reserve_name(text: str) -> str:
        name_counts[stem := to_file_stem(text)] += 1
        return stem if name_counts[stem] == 1 else f"{stem}.{name_counts[stem]}"

    layouts: list[Layout[Any]] = [CounterfactualLayout(rank_by), ChainOfThoughtLayout(), ConceptLayout()]
    sections = [
        layout.build_section(reserve_name(layout.get_table_name(group[0].result)), group)
        for layout in layouts
        for group in layout.group_comparable_runs(runs)
    ]
    blocks: list[Block] = list(model_list.notes) if model_list else []
    if len(sections) > 1:
        blocks.append("The sections differ in data, prompt, judge or task version. Compare rows within one table only.")
    blocks += [block for _, section_blocks in sections for block in section_blocks]
    if model_list and model_list.reported:
        blocks.append(Section("Reported elsewhere"))
        blocks += [reported.build_table(reserve_name("reported")) for reported in model_list.reported]
    return blocks, [ranking for ranking, _ in sections]
