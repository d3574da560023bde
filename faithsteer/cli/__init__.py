"""The `faithsteer` command.

Each subcommand is a module here with `add_arguments(parser)` and `run(args) -> CommandOutput`. It imports its
workflow inside `run`, so that `--help` stays quick.
"""

import argparse
import atexit
import gc
import importlib
import json
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout, suppress
from typing import NamedTuple

from faithsteer import __version__
from faithsteer.cli.options import use_requested_workers
from faithsteer.errors import FaithsteerError
from faithsteer.utils.redaction import redact_text

COMMANDS = {
    "build": "edit samples, run a model, and collect its unfaithful explanations",
    "extract": "compute a steering vector from a built data set",
    "sweep": "compare layers and coefficients of a vector",
    "run": "run a whole study: build, extract, select, test, report",
    "score": "compute every metric for outputs that were made elsewhere",
    "judge": "judge single explanations or a stored run, or check a judge",
    "concepts": "measure which concepts move a model's answers, and which it cites",
    "leaderboard": "turn results into tables and a page",
    "export": "write a vector in another tool's format",
}


class CommandOutput(NamedTuple):
    """A command's result: `data` for `--json`, `text` for people."""

    data: dict[str, object]
    text: str


def add_json_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--json", action="store_true", default=argparse.SUPPRESS, help="print the result as one JSON object"
    )


def _create_parser(command_name: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="faithsteer", description="Measure and improve the faithfulness of language models' explanations."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary[0].upper() + summary[1:] + ".")
        if name == command_name:
            module = importlib.import_module(f"{__name__}.{name}")
            module.add_arguments(command)
            add_json_flag(command)
            command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    args = _create_parser(argv[0] if argv else None).parse_args(argv)
    # Each full collection traverses the objects that torch and transformers create on import, as does the one at exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        # Libraries print too, and standard output is for the result alone.
        with redirect_stdout(sys.stderr), use_requested_workers(args):
            output = args.run(args)
    except (FaithsteerError, OSError) as error:
        print(f"faithsteer: {redact_text(str(error))}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("\nfaithsteer: interrupted. The same command resumes from the cache.", file=sys.stderr)
        return 130
    with suppress(BrokenPipeError):  # a reader such as `head` may stop early
        print(json.dumps(output.data, default=str, allow_nan=False) if "json" in args else output.text, flush=True)
    return 0
