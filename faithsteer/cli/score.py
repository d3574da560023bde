"""`faithsteer score`."""

import argparse
from dataclasses import replace
from pathlib import Path

from faithsteer import DEFAULT_TASK
from faithsteer.cli import CommandOutput
from faithsteer.cli.options import add_judge_options, add_overwrite, add_task


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "rows",
        nargs="+",
        type=Path,
        metavar="ROWS",
        help="tables with input, edited_input, original_label, label and explanation; or, to score again, lm-eval's "
        "--log_samples output or a study's directory",
    )
    parser.add_argument("--out", type=Path, metavar="DIR", help="write trials.jsonl and results.json here")
    add_scoring_options(parser)
    add_overwrite(parser)


def add_scoring_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that `score` and `judge` share."""
    add_task(parser, f"the one that a stored run records, or {DEFAULT_TASK}")
    parser.add_argument(
        "--labels", metavar="A,B,...", help="the valid labels, in the order of numeric ones (default: the task's)"
    )
    parser.add_argument(
        "--judge", default="embedded", metavar="NAME", help="embedded (the default), a language model, or a panel: A+B"
    )
    add_judge_options(parser)


def run(args: argparse.Namespace) -> CommandOutput:
    from faithsteer.metrics.judges import load_judge
    from faithsteer.reports.builders.judges import build_scores_table
    from faithsteer.reports.render import to_text
    from faithsteer.workflows.score import score

    judge = load_judge(args.judge, **args.judge_options)
    results = score(args.rows, args.out, task=args.task, labels=args.labels, judge=judge, overwrite=args.overwrite)
    data: dict[str, object] = {}
    texts = []
    for model, result in results.items():
        data[model] = {
            name: {"value": metric.value, "stderr": metric.stderr} for name, metric in result.metrics.items()
        }
        overall_metrics = {name: metric for name, metric in result.metrics.items() if "/" not in name}
        table = build_scores_table(overall_metrics, judge.name, "group")
        texts.append(to_text(replace(table, title=f"{model}, judged by {judge.name}")))
    if judge.usage.calls:
        texts.append(f"Used {judge.usage}.")
    if args.out:
        texts.append(f"Wrote {args.out}")
    return CommandOutput(data, "\n\n".join(texts))
