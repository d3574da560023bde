"""The `build` command."""

import argparse

from faithsteer import DEFAULT_MODEL, DEFAULT_TASK
from faithsteer.cli import CommandOutput
from faithsteer.cli.options import (
    add_generation_options,
    add_model,
    add_overwrite,
    add_prompt_and_judge,
    add_task,
    add_workers,
    parse_options,
    parse_path,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_task(parser, DEFAULT_TASK)
    parser.add_argument(
        "--source",
        help="esnli, sample, a file, or a directory of splits (default: the task's). "
        "PATH:labels=A,B,C gives the order of numeric labels",
    )
    parser.add_argument("--out", type=parse_path, required=True, metavar="DIR", help="the output directory")
    add_model(parser, DEFAULT_MODEL)
    parser.add_argument("--backend", default="steered_hf", help="any lm-eval backend (default: steered_hf)")
    parser.add_argument("--rules", help="such as AM,NI, or all, or a YAML file (default: the task's)")
    parser.add_argument("--limit", type=int, metavar="N", help="the number of samples over all splits")
    parser.add_argument("--edits-per-pair", type=int, metavar="N", help="edits for each sample (default: 1)")
    parser.add_argument(
        "--editor", metavar="NAME", help="a registered editor, such as embedded, or a model (default: the task's)"
    )
    parser.add_argument("--editor-backend", metavar="BACKEND", help="the editing model's backend")
    parser.add_argument("--editor-args", metavar="K=V,...", help="the editing model's arguments")
    add_prompt_and_judge(parser, "by model kind")
    parser.add_argument("--protocol", choices=["fair", "paper"], help="paper: split the source's train split 9:1")
    parser.add_argument("--seed", type=int, help="the seed of the sample order and the edits (default: 0)")
    add_generation_options(parser)
    add_overwrite(parser)
    add_workers(parser)


def run(args: argparse.Namespace) -> CommandOutput:
    from faithsteer.data_builders.dataset_store import INFO_FILE
    from faithsteer.data_builders.edit_pipeline import EditPipeline
    from faithsteer.io.output_directory import check_output_directory, check_output_file
    from faithsteer.models.loading import load_model
    from faithsteer.reports.builders.dataset import build_funnel_table, build_rules_table, build_splits_table
    from faithsteer.reports.render import to_text
    from faithsteer.workflows.build import BUILD_OUTPUTS, BuildOptions, build, select_samples

    options = parse_options(BuildOptions, args)
    # Validate before loading the model, which may take minutes.
    check_output_directory(args.out, BUILD_OUTPUTS, args.overwrite)
    check_output_file(args.out / INFO_FILE, args.overwrite)
    task = options.load_task()
    EditPipeline(task.editing, options).check_rules()
    task.judging.check_judge(options.load_judge(), score=False)
    samples = select_samples(options)
    model = load_model(args.model or DEFAULT_MODEL, args.backend, args.model_args)
    info = build(model, options, args.out, samples, overwrite=args.overwrite)
    tables = [to_text(build_table(info)) for build_table in (build_funnel_table, build_rules_table, build_splits_table)]
    data = {"out": args.out, "funnel": info.total.model_dump(), **info.model_dump(mode="json")}
    return CommandOutput(data, "\n\n".join([*tables, f"Wrote {args.out}"]))
