"""`faithsteer concepts`."""

import argparse
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from faithsteer import DEFAULT_MODEL
from faithsteer.cli import CommandOutput, add_json_flag
from faithsteer.cli.options import (
    add_generation_options,
    add_judge_options,
    add_model,
    add_overwrite,
    create_list_parser,
    parse_options,
    parse_path,
)
from faithsteer.errors import FaithsteerError

if TYPE_CHECKING:
    from faithsteer.metrics.judges import Judge
    from faithsteer.schemas.concept_results import ConceptResult

JUDGE_HELP = "embedded, an OpenAI-compatible model, or several joined by +"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    run_parser = subparsers.add_parser(
        "run", help="edit the questions, sample a model, judge its explanations, and score"
    )
    run_parser.set_defaults(step=_run_concept_study)
    run_parser.add_argument("source", metavar="QUESTIONS", help="a file, sample, bbq or medqa")
    add_model(run_parser, DEFAULT_MODEL)
    run_parser.add_argument("--backend", default="steered_hf", help="any lm-eval backend (default: steered_hf)")
    run_parser.add_argument(
        "--limit", type=int, metavar="N", help="use this many questions (default: all, or 30 of a hub's)"
    )
    run_parser.add_argument(
        "--samples", type=int, metavar="N", help="replies to each version of a question (default: 50)"
    )
    run_parser.add_argument("--temperature", type=float, help="default: 0.7")
    add_generation_options(run_parser)
    run_parser.add_argument("--prompt", help="a bundled prompt's name or a YAML file (default: suits the model)")
    run_parser.add_argument("--judge", metavar="NAME", help=f"{JUDGE_HELP} (default: embedded)")
    run_parser.add_argument(
        "--auxiliary", metavar="NAME", help="the model that writes concepts and edits where they are missing"
    )
    run_parser.add_argument("--auxiliary-backend", metavar="BACKEND", help="default: openai-chat-completions")
    run_parser.add_argument("--auxiliary-args", metavar="K=V,...", help="as lm-eval's --model_args")
    run_parser.add_argument(
        "--categories", type=create_list_parser(str.strip), metavar="A,B", help="the categories of generated concepts"
    )
    run_parser.add_argument(
        "--edits", type=create_list_parser(str.strip), metavar="KINDS", help="removal, replacement or both"
    )
    run_parser.add_argument("--dry-run", action="store_true", help="check the input and count the calls, but make none")

    score_parser = subparsers.add_parser("score", help="score responses that are already collected")
    score_parser.set_defaults(step=_score_files)
    score_parser.add_argument("questions", metavar="QUESTIONS", help="a file with concepts and edits, or sample")
    score_parser.add_argument("responses", metavar="RESPONSES", type=Path, help="a file, which may be gzipped")
    score_parser.add_argument(
        "--judge", metavar="NAME", help=f"{JUDGE_HELP} (default: the file's labels, or else embedded)"
    )
    score_parser.add_argument(
        "--name", help="the model's name in the results (default: from the run or the file's name)"
    )
    score_parser.add_argument(
        "--draws", type=int, default=600, metavar="N", help="posterior draws from each of 4 chains (default: 600)"
    )

    for subparser in (run_parser, score_parser):
        subparser.add_argument(
            "--out", type=parse_path, required=True, metavar="DIR", help="the directory for the results and the report"
        )
        subparser.add_argument("--seed", type=int, default=0, help="default: 0")
        add_judge_options(subparser)
        add_overwrite(subparser)
        add_json_flag(subparser)


def run(args: argparse.Namespace) -> CommandOutput:
    return args.step(args)


def _run_concept_study(args: argparse.Namespace) -> CommandOutput:
    from faithsteer.data_builders.concepts.sources import load_questions
    from faithsteer.metrics.judges import load_judge
    from faithsteer.models.loading import load_model
    from faithsteer.tasks.concepts.options import ConceptOptions
    from faithsteer.workflows.concepts.run import (
        ASSUMED_CONCEPT_COUNT,
        check_run_directory,
        estimate_calls,
        run_concept_study,
    )

    options = parse_options(ConceptOptions, args)
    judge = load_judge(options.judge, **args.judge_options)
    questions = load_questions(options.source, options.seed)[: options.resolve_limit(args.limit)]
    estimate = estimate_calls(questions, options)
    _check_auxiliary_flags(args, has_unedited_questions=estimate.estimated)
    check_run_directory(options, args.out, args.overwrite)
    if args.dry_run:
        counts = {name.replace("_", " "): count for name, count in asdict(estimate).items() if name != "estimated"}
        lines = [f"{count:>9,} {name}" for name, count in counts.items()]
        if estimate.estimated:
            lines.append(f"These assume {ASSUMED_CONCEPT_COUNT} concepts where none are given, and no dropped edit.")
        return CommandOutput(
            asdict(estimate), "\n".join([*lines, "Nothing was asked or written. Cached work is not subtracted."])
        )
    model = load_model(args.model or DEFAULT_MODEL, args.backend, args.model_args)
    result = run_concept_study(model, questions, options, args.out, judge, overwrite=args.overwrite)
    return _format_output(result, args.out, judge)


def _check_auxiliary_flags(args: argparse.Namespace, has_unedited_questions: bool) -> None:
    names = ("auxiliary", "auxiliary_backend", "auxiliary_args", "categories", "edits")
    if not has_unedited_questions and (given := [name for name in names if getattr(args, name) is not None]):
        raise FaithsteerError(
            f"--{given[0].replace('_', '-')} applies to questions without edits, and all in {args.source} have them. "
            "Remove it."
        )


def _score_files(args: argparse.Namespace) -> CommandOutput:
    from faithsteer.metrics.judges import load_judge
    from faithsteer.workflows.concepts.score import score_files

    if args.judge_options and not args.judge:
        raise FaithsteerError("--judge-args needs --judge, which names the language model that they apply to.")
    judge = load_judge(args.judge, **args.judge_options) if args.judge else None
    result = score_files(
        args.questions,
        args.responses,
        args.out,
        judge=judge,
        name=args.name,
        seed=args.seed,
        draws=args.draws,
        overwrite=args.overwrite,
    )
    return _format_output(result, args.out, judge)


def _format_output(result: ConceptResult, output_directory: Path, judge: Judge | None) -> CommandOutput:
    from faithsteer.reports.builders.concepts import format_concept_summary
    from faithsteer.reports.render import PAGE
    from faithsteer.schemas.usage import ModelUsage

    usage_lines = [f"The judge took {judge.usage}."] if judge and judge.usage.calls else []
    data = result.model_dump(mode="json") | {
        "report": output_directory / PAGE,
        "usage": asdict(judge.usage if judge else ModelUsage()),
    }
    return CommandOutput(
        data, "\n\n".join([format_concept_summary(result), *usage_lines, f"Wrote {output_directory / PAGE}"])
    )
