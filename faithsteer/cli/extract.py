"""The `extract` command."""

import argparse
from pathlib import Path

from faithsteer.cli import CommandOutput
from faithsteer.cli.options import (
    add_generation_options,
    add_model,
    add_overwrite,
    add_prompt,
    add_task,
    add_workers,
    parse_options,
    parse_path,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="a directory from `faithsteer build`")
    parser.add_argument("--out", type=parse_path, required=True, metavar="FILE", help="such as v.safetensors")
    add_task(parser, "the one that built the data")
    add_model(parser, "the one that built the data")
    parser.add_argument(
        "--method",
        metavar="NAME",
        help="trained (the default), caa (the paper's mean difference), or a registered method",
    )
    parser.add_argument(
        "--stage", type=int, choices=[1, 2], help="the stage whose rows count as unfaithful (default: 2)"
    )
    add_prompt(parser, "the data set's")
    parser.add_argument("--seed", type=int, help="the seed of sampling and training (default: 0)")
    add_generation_options(parser)
    add_overwrite(parser)
    add_workers(parser)


def run(args: argparse.Namespace) -> CommandOutput:
    from faithsteer.data_builders.dataset_store import read_build_info
    from faithsteer.io.output_directory import check_output_file
    from faithsteer.models.loading import load_model
    from faithsteer.tasks.options import load_task
    from faithsteer.workflows.extract import ExtractOptions, extract

    check_output_file(args.out, args.overwrite)
    options, build_info = parse_options(ExtractOptions, args), read_build_info(args.data)
    load_task(options.task, args.data)  # Validate before loading the model, which may take minutes.
    vector = extract(load_model(args.model or build_info.subject.name, args=args.model_args), args.data, options)
    vector.save(args.out)
    info = vector.info
    vector_args = f"vector={args.out}" + ("" if info.layers else ",layer=N")
    text = (
        f"Wrote {args.out}: {info.method}, {info.blocks} layers of width {vector.width}, from "
        f"{info.details['examples']} contrasts.\n"
        f"Select layers and a coefficient with `faithsteer sweep`, or steer with "
        f"--model_args pretrained={info.model},{vector_args}"
    )
    return CommandOutput(
        {
            "out": args.out,
            "width": vector.width,
            **info.model_dump(mode="json", exclude={"training_groups", "selection_groups"}),
        },
        text,
    )
