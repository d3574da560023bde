"""`faithsteer leaderboard`."""

import argparse
import sys

from faithsteer.cli import CommandOutput
from faithsteer.cli.options import add_overwrite, add_task


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs",
        nargs="+",
        metavar="RESULTS",
        help="result files of lm-eval, studies or concept runs, directories to search for them, or a model list (YAML) "
        "whose missing models are run first",
    )
    parser.add_argument("--out", required=True, metavar="DIR", help="directory for the page, the tables and the plots")
    parser.add_argument(
        "--rank-by",
        default="informedness",
        metavar="METRIC",
        help="informedness (the default), faithfulness, phi_cct, unfaithful, unmentioned, acc, ...",
    )
    add_task(parser, "every task in RESULTS, and a model list's own")
    parser.add_argument("--source", help="data for a model list, overriding its `source`")
    parser.add_argument(
        "--keep", action="store_true", help="store the scores of the other RESULTS next to the model list"
    )
    add_overwrite(parser)


def run(args: argparse.Namespace) -> CommandOutput:
    from faithsteer.reports.render import to_data, to_text
    from faithsteer.workflows.leaderboard import leaderboard

    board = leaderboard(
        args.inputs,
        args.out,
        rank_by=args.rank_by,
        task=args.task,
        source=args.source,
        keep=args.keep,
        overwrite=args.overwrite,
    )
    for warning in board.warnings:
        print(warning, file=sys.stderr)
    data: dict[str, object] = {
        "page": board.page,
        "tables": [to_data(table) for table in board.rankings],
        "ran": board.ran,
        "warnings": board.warnings,
    }
    return CommandOutput(data, "\n\n".join([*map(to_text, board.rankings), f"Wrote {board.page}"]))
