"""`faithsteer sweep`."""

import argparse
from pathlib import Path

from faithsteer.cli import CommandOutput
from faithsteer.cli.options import (
    add_generation_options,
    add_model,
    add_overwrite,
    add_prompt_and_judge,
    add_task,
    add_workers,
    create_list_parser,
    parse_options,
    parse_path,
)
from faithsteer.errors import FaithsteerError
from faithsteer.schemas.samples import SPLITS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="a data set from `faithsteer build`")
    parser.add_argument("--vector", type=Path, required=True, metavar="FILE", help="the vector to evaluate")
    parser.add_argument(
        "--out",
        type=parse_path,
        required=True,
        metavar="DIR",
        help="the directory for the report and the chosen vector",
    )
    add_task(parser, "the data set's")
    add_model(parser, "the vector's")
    parser.add_argument(
        "--layers", type=create_list_parser(int), help="such as 2,4,6 (default: chosen to suit the vector)"
    )
    parser.add_argument(
        "--coefs", type=create_list_parser(float), help="default: 0.5,1,2. For negative ones: --coefs=-1,1"
    )
    parser.add_argument("--allow-other-model", action="store_true", help="apply a vector that another model produced")
    parser.add_argument("--split", choices=SPLITS, help="default: validation")
    parser.add_argument("--limit", type=int, metavar="N", help="use the first N samples")
    parser.add_argument("--prune", action="store_true", help="drop the worst configurations on subsamples first")
    parser.add_argument(
        "--max-accuracy-loss",
        type=float,
        metavar="FRACTION",
        help="of the chosen configuration (default: 0.01). 1 disables the limit, for data without gold labels",
    )
    add_prompt_and_judge(parser, "the vector's")
    add_generation_options(parser)
    add_overwrite(parser)
    add_workers(parser)


def run(args: argparse.Namespace) -> CommandOutput:
    from faithsteer.data_builders.dataset_store import read_build_info
    from faithsteer.io.output_directory import check_output_directory, check_output_file
    from faithsteer.models.loading import load_model
    from faithsteer.models.vectors import load_vector
    from faithsteer.reports.render import PAGE
    from faithsteer.schemas.studies import SweepResult
    from faithsteer.workflows.sweep import SWEEP_OUTPUTS, VECTOR_FILE, SweepOptions, sweep

    if args.vector.resolve() == (args.out / VECTOR_FILE).resolve():
        raise FaithsteerError(f"The sweep would replace or delete its input {args.vector}. Pass another --out.")
    check_output_directory(args.out, SWEEP_OUTPUTS, args.overwrite)
    check_output_file(args.out / SweepResult.FILE_NAME, args.overwrite)
    options, build_info = parse_options(SweepOptions, args), read_build_info(args.data)
    vector = load_vector(args.vector, options.layers)
    model = load_model(args.model or vector.info.model or build_info.subject.name, args=args.model_args)
    result = sweep(model, args.data, vector, options, args.out, overwrite=args.overwrite)
    text = f"{result.report_text}\n\nReport: {args.out / PAGE}"
    if result.vector:
        text += f"\nVector with that setting: {args.out / result.vector}"
    return CommandOutput(result.model_dump(mode="json"), text)
