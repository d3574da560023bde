"""Arguments that several commands share."""

import argparse
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from faithsteer.errors import FaithsteerError, format_validation_error

if TYPE_CHECKING:
    from pydantic import BaseModel


def add_model(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument("--model", metavar="NAME", help=f"a hub name or a directory (default: {default})")
    parser.add_argument("--model-args", default="", metavar="K=V,...", help="as lm-eval's --model_args")


def add_task(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument("--task", metavar="NAME", help=f"a registered counterfactual task (default: {default})")


def add_prompt(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument(
        "--prompt", help=f"a prompt of the task, such as label_first, or a YAML file (default: {default})"
    )


def add_generation_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("generation", "Each default is the prompt's.")
    group.add_argument("--thinking", action=argparse.BooleanOptionalAction, help="turn the model's reasoning on or off")
    group.add_argument("--judged-text", choices=["answer", "reasoning", "both"], help="the text that the judge reads")
    group.add_argument("--max-tokens", type=int, metavar="N", help="the token limit of one output")
    group.add_argument(
        "--allow-unparsed", action="store_true", default=None, help="continue if most outputs are truncated or unparsed"
    )


def add_prompt_and_judge(parser: argparse.ArgumentParser, default_prompt: str) -> None:
    add_prompt(parser, default_prompt)
    parser.add_argument("--judge", metavar="NAME", help="embedded (the default), or an OpenAI-compatible model")
    add_judge_options(parser)


def add_judge_options(parser: argparse.ArgumentParser) -> None:
    def parse_key_values(text: str) -> dict[str, str]:
        parts = [part.strip().partition("=") for part in text.split(",") if part.strip()]
        values = {name: value for name, equals, value in parts if equals}
        if len(values) < len(parts):
            raise argparse.ArgumentTypeError("expected KEY=VALUE pairs with distinct keys, separated by commas")
        return values

    summary = "a remote judge's options, such as max_calls=2000,concurrency=4"
    parser.add_argument(
        "--judge-args", dest="judge_options", type=parse_key_values, default={}, metavar="K=V,...", help=summary
    )


def add_workers(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("several workers, on Ray")
    group.add_argument("--workers", type=int, metavar="N", help="run this many replicas of the model")
    group.add_argument("--ray-address", metavar="HOST:PORT", help="or auto (default: start Ray on this machine)")
    group.add_argument("--gpus-per-worker", type=float, metavar="N", help="default: 1, or 0 where there is no GPU")


def use_requested_workers(args: argparse.Namespace) -> AbstractContextManager[None]:
    worker_options = [getattr(args, name, None) for name in ("workers", "ray_address", "gpus_per_worker")]
    if worker_options == [None] * 3 or getattr(args, "dry_run", False):
        return nullcontext()
    if getattr(args, "backend", "steered_hf") != "steered_hf":
        raise FaithsteerError(
            f"--workers requires --backend steered_hf, got {args.backend}. Scale it with --model-args."
        )

    from faithsteer.models.workers import workers

    return workers(*worker_options)


def add_overwrite(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--overwrite", action="store_true", help="replace earlier results, and other files under the output's names"
    )


def parse_path(text: str) -> Path:
    """Expand `~`, which a shell leaves in `--out=~/results`."""
    return Path(text).expanduser()


def create_list_parser(parse_element: Callable[[str], Any]) -> Callable[[str], list[Any]]:
    def parse_list(text: str) -> list[Any]:
        return [parse_element(part) for part in text.split(",")]

    return parse_list


def parse_options[Options: BaseModel](options_class: type[Options], args: argparse.Namespace) -> Options:
    """Create the options from the arguments that are not None, with the class's defaults for the rest."""
    from pydantic import ValidationError

    try:
        return options_class(
            **{
                name: value
                for name, value in vars(args).items()
                if name in options_class.model_fields and value is not None
            }
        )
    except ValidationError as error:
        raise FaithsteerError(f"Invalid options: {format_validation_error(error)}.") from error
