"""`faithsteer run`."""

import argparse
import shlex

from faithsteer.cli import CommandOutput
from faithsteer.cli.options import add_overwrite, add_task, add_workers, parse_path
from faithsteer.errors import FaithsteerError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("study", metavar="STUDY", help="a YAML file, or the preset demo or paper")
    parser.add_argument(
        "--out", type=parse_path, metavar="DIR", help="the directory for the data, vectors, results and report"
    )
    parser.add_argument(
        "--set",
        action="extend",
        nargs="+",
        default=[],
        metavar="FIELD=VALUE",
        help="override fields, as in --set limit=500 layers=2,5,8 controls.random=5",
    )
    parser.add_argument("--dry-run", action="store_true", help="count the generations and judge calls, and stop")
    add_task(parser, "the study's")
    add_overwrite(parser)
    add_workers(parser)


def run(args: argparse.Namespace) -> CommandOutput:
    if args.out is None and not args.dry_run:
        raise FaithsteerError("Give --out DIR for the study's results, or --dry-run.")

    from faithsteer.reports.builders.dry_run import build_work_table
    from faithsteer.reports.render import PAGE, to_text
    from faithsteer.workflows.study.config import load_study, parse_override
    from faithsteer.workflows.study.dry_run import STAGE_FRACTIONS, estimate_work, sum_estimates
    from faithsteer.workflows.study.runner import run_study

    overrides = [*args.set, *([f"task={args.task}"] if args.task else [])]
    study = load_study(args.study, dict(map(parse_override, overrides)))
    if args.dry_run:
        steps = estimate_work(study)
        total = sum_estimates(steps)
        data: dict[str, object] = {
            "generations": total.generations,
            "judge_calls": total.judge_calls,
            "steps": [step._asdict() for step in steps],
        }
        return CommandOutput(data, to_text(build_work_table(steps, total, STAGE_FRACTIONS)))
    command = ["faithsteer", "run", args.study, "--out", str(args.out), *(["--set", *overrides] if overrides else [])]
    result = run_study(study, args.out, shlex.join(command), overwrite=args.overwrite)
    summary = result.model_dump(mode="json", exclude={"format", "protocol", "results"})
    return CommandOutput({"out": args.out, **summary}, f"{result.report_text}\n\nReport: {args.out / PAGE}")
