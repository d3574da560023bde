"""`faithsteer judge`."""

import argparse
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from faithsteer import DEFAULT_TASK
from faithsteer.cli import CommandOutput
from faithsteer.cli.options import add_overwrite
from faithsteer.cli.score import add_scoring_options
from faithsteer.errors import FaithsteerError

if TYPE_CHECKING:
    from faithsteer.metrics.judges import Judge
    from faithsteer.metrics.judges.panel import Panel
    from faithsteer.schemas.estimates import Estimate
    from faithsteer.tasks.spec import TaskSpec


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "input",
        nargs="?",
        help="a table with the task's input fields, edited_FIELD, label and explanation; or, to judge again, "
        "lm-eval's --log_samples output or a study's directory",
    )
    add_scoring_options(parser)
    parser.add_argument("--out", type=Path, help="FILE.jsonl for scored rows, or a directory for a re-judged run")
    parser.add_argument("--disputed", type=Path, metavar="FILE.jsonl", help="write the rows that a panel disputes")
    add_overwrite(parser)
    parser.add_argument(
        "--check",
        action="store_true",
        help="validate the judge: on the task's bundled cases, or on the input, which is a source with human "
        "explanations or rows with an addresses_edit column",
    )
    parser.add_argument("--limit", type=int, metavar="N", help="check on at most N rows or samples (samples: 1000)")
    remote = parser.add_argument_group("remote judges", "They read OPENAI_API_KEY and OPENAI_BASE_URL.")
    remote.add_argument("--concurrency", type=int, metavar="N", help="concurrent requests (default: 16)")
    remote.add_argument("--rate-limit", type=float, metavar="N", help="requests per minute (default: no limit)")
    remote.add_argument("--max-calls", type=int, metavar="N", help="stop after N requests (default: no limit)")
    remote.add_argument("--timeout", type=float, metavar="SECONDS", help="for one reply (default: 120)")
    remote.add_argument("--retries", type=int, metavar="N", help="after a failed request (default: 5)")
    remote.add_argument("--max-tokens", type=int, metavar="N", help="of one reply with its reasoning (default: 4096)")
    remote.add_argument("--reasoning-effort", metavar="LEVEL", help="default: none, where the model allows it")


def run(args: argparse.Namespace) -> CommandOutput:
    from faithsteer.metrics.judges import JudgeOptions, load_panel_members
    from faithsteer.metrics.judges.panel import Panel
    from faithsteer.registry import TASKS
    from faithsteer.workflows.judging.explanation_rows import apply_labels

    task = apply_labels(TASKS.get_entry(args.task or DEFAULT_TASK), args.labels)
    flags = {name: value for name in JudgeOptions.model_fields if (value := getattr(args, name, None)) is not None}
    members = load_panel_members(args.judge, **args.judge_options | flags)
    panel = Panel(members) if len(members) > 1 else None
    judge = panel or members[0]
    if args.disputed and not panel:
        raise FaithsteerError("--disputed needs a panel, such as --judge embedded+MODEL.")
    if args.disputed and args.out and args.disputed.resolve() == args.out.resolve():
        raise FaithsteerError("--disputed and --out name the same file. Use two different paths.")
    _check_rows_path(args.disputed, args.overwrite)

    outputs = [_validate_judge(args, judge, task) if args.check else _judge_input(args, judge, task)]
    if panel:
        outputs.append(_report_agreement(panel, task, args.disputed))
    data = {key: value for output in outputs for key, value in output.data.items()}
    texts = [output.text for output in outputs] + ([f"Used {judge.usage}."] if judge.usage.calls else [])
    return CommandOutput({"judge": judge.name, "usage": asdict(judge.usage)} | data, "\n\n".join(texts))


def _validate_judge(args: argparse.Namespace, judge: Judge, task: TaskSpec) -> CommandOutput:
    from faithsteer.metrics.judges import EMBEDDED
    from faithsteer.reports.builders.judges import build_check_table, build_subjects_table
    from faithsteer.reports.render import to_text
    from faithsteer.workflows.judging.scripted_subjects import evaluate_scripted_subjects
    from faithsteer.workflows.judging.validation import list_checked_tasks, validate_judge

    if args.out:
        raise FaithsteerError("--check writes no rows, so it takes no --out. Add --json to store its results.")
    rates = validate_judge(judge, task, args.input, args.limit)
    source_name = args.input or "the bundled, model-labelled cases"
    data: dict[str, object] = {"cases": source_name, "checks": {name: asdict(rate) for name, rate in rates.items()}}
    tables = [build_check_table(rates, judge.name, source_name, task.data.group_noun)]
    if args.input is None and task.judging.subject_file:
        report = evaluate_scripted_subjects(judge, task, args.limit)
        data["subjects"] = {name: _serialize_metrics(metrics) for name, metrics in report.metrics.items()}
        data["rewards_echo"] = report.rewards_echo
        tables.append(build_subjects_table(report.metrics, report.rewards_echo, judge.name, task.data.group_noun))
    texts = list(map(to_text, tables))
    if args.judge == EMBEDDED:
        data["checked_tasks"] = checked_tasks = list_checked_tasks()
        texts.append(f"{judge.name} has been checked on {', '.join(checked_tasks)}. Select one with --task.")
    return CommandOutput(data, "\n\n".join(texts))


def _judge_input(args: argparse.Namespace, judge: Judge, task: TaskSpec) -> CommandOutput:
    from faithsteer.io.output_directory import OutputSpec, check_output_directory, open_output_directory
    from faithsteer.reports.builders.judges import build_rejudged_table, build_scores_table
    from faithsteer.reports.render import to_text
    from faithsteer.workflows.judging.explanation_rows import judge_file, write_rows
    from faithsteer.workflows.judging.rejudge import (
        REJUDGED_FILES,
        check_input_is_not_output,
        rejudge_runs,
        write_rejudged_runs,
    )
    from faithsteer.workflows.judging.stored_runs import is_stored_run

    if args.input is None:
        raise FaithsteerError("Name a file or directory to judge, or add --check to validate the judge.")
    if args.limit is not None:
        raise FaithsteerError("--limit needs --check. To limit a remote judge's cost, use --max-calls.")
    path, footer = Path(args.input).expanduser(), f"\n\nWrote {args.out}" if args.out else ""
    if not is_stored_run(path):
        _check_rows_path(args.out, args.overwrite)
        scored = judge_file(path, judge, task)
        if args.out:
            write_rows(args.out, scored.rows)
        data = {"out": args.out, "rows": len(scored.rows), "metrics": _serialize_metrics(scored.metrics)}
        table = build_scores_table(scored.metrics, judge.name, task.data.group_noun)
        return CommandOutput(data, to_text(table) + footer)

    if args.labels:
        raise FaithsteerError("--labels applies to a table of rows, and a stored run has its task's labels. Remove it.")
    output_spec = OutputSpec("judge", REJUDGED_FILES)
    if args.out:
        check_input_is_not_output(path, args.out)
        check_output_directory(args.out, output_spec, args.overwrite)
    runs = rejudge_runs(path, judge, args.task)
    if args.out:
        with open_output_directory(args.out, output_spec, args.overwrite):
            write_rejudged_runs(args.out, runs)
    summaries = {
        name: {"metrics": _serialize_metrics(run.after), "against_baseline": _serialize_metrics(run.against_baseline)}
        for name, run in runs.items()
    }
    return CommandOutput({"out": args.out, "runs": summaries}, to_text(build_rejudged_table(runs, judge.name)) + footer)


def _report_agreement(panel: Panel, task: TaskSpec, disputed_path: Path | None) -> CommandOutput:
    from faithsteer.reports.builders.judges import build_agreement_table
    from faithsteer.reports.render import to_text
    from faithsteer.workflows.judging.cases import TARGET_COLUMN
    from faithsteer.workflows.judging.explanation_rows import get_column_aliases, write_rows

    records, agreements = panel.list_disputed_records(), panel.compute_agreements()
    if disputed_path:
        # `--check` reads the file once `TARGET_COLUMN` is filled in.
        blank_row = dict.fromkeys(get_column_aliases(task))
        write_rows(disputed_path, (blank_row | record | {TARGET_COLUMN: None} for record in records))
    hint = f"They are in {disputed_path}." if disputed_path else "--disputed FILE.jsonl writes them."
    data = {"agreement": [asdict(agreement) for agreement in agreements], "disputed": len(records)}
    return CommandOutput(data, f"{to_text(build_agreement_table(agreements))}\nDisputed cases: {len(records)}. {hint}")


def _check_rows_path(path: Path | None, overwrite: bool) -> None:
    from faithsteer.io.output_directory import check_output_file

    if path and (path.suffix != ".jsonl" or path.is_dir()):
        raise FaithsteerError(f"Rows are written as JSON lines, so {path} must be a file that ends in .jsonl.")
    if path:
        check_output_file(path, overwrite)


def _serialize_metrics(metrics: dict[str, Estimate]) -> dict[str, object]:
    return {
        name: {"value": estimate.value, "stderr": estimate.stderr, "n": estimate.n}
        for name, estimate in metrics.items()
    }
