"""`faithsteer export`."""

import argparse
from pathlib import Path

from faithsteer.cli import CommandOutput
from faithsteer.cli.options import add_overwrite, parse_path


def parse_layer_indices(text: str) -> list[int]:
    return [int(part) for part in text.replace("+", ",").split(",")]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("vector", type=Path, help="a vector in any format that faithsteer reads")
    parser.add_argument(
        "--out", type=parse_path, required=True, help="FILE.pt for lm-eval, FILE.gguf for llama.cpp or repeng"
    )
    parser.add_argument(
        "--layers",
        type=parse_layer_indices,
        help="the layers to steer together, such as 7 or 6,7 (default: the chosen ones)",
    )
    parser.add_argument("--coef", type=float, help="the coefficient (default: the chosen one, or 1)")
    parser.add_argument(
        "--model", help="the model whose configuration names the layers (default: the vector's own model)"
    )
    add_overwrite(parser)


def run(args: argparse.Namespace) -> CommandOutput:
    from faithsteer.io.output_directory import check_output_file
    from faithsteer.models.vector_export import export_vector
    from faithsteer.models.vectors import load_vector

    check_output_file(args.out, args.overwrite)
    vector = load_vector(args.vector, args.layers)
    exported = export_vector(vector, args.out, args.layers, args.coef, args.model, overwrite=args.overwrite)
    usage_command = {
        "lm-eval": f"lm_eval --model steered --model_args pretrained={exported.model},steer_path={exported.path} "
        "--tasks TASK",
        "gguf": f"llama-cli --model MODEL.gguf --control-vector {exported.path}",
    }[exported.format]
    return CommandOutput(
        {**exported._asdict(), "positions": "all"},
        f"Wrote {exported.path}: layer {'+'.join(map(str, exported.layers))}, coefficient {exported.coef:g}.\n"
        f"It steers every position, as positions=all does. To use it:\n  {usage_command}",
    )
