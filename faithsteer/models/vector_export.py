"""Export of a vector for lm-eval's `steered` backend or for llama.cpp."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch

from faithsteer.errors import FaithsteerError
from faithsteer.io.atomic import write_atomically
from faithsteer.io.output_directory import check_output_file
from faithsteer.models import vector_formats
from faithsteer.models.residual_stream import ResidualStream
from faithsteer.models.steering import Steering
from faithsteer.models.vectors import Vector

EXPORT_FORMATS = {".pt": "lm-eval", ".pth": "lm-eval", ".gguf": "gguf"}


class ExportResult(NamedTuple):
    """The file and the setting that `export_vector` wrote."""

    path: Path
    format: str
    model: str
    layers: tuple[int, ...]
    coef: float


def export_vector(
    vector: Vector,
    out: Path,
    layers: Sequence[int] | None = None,
    coef: float | None = None,
    model: str | None = None,
    overwrite: bool = False,
) -> ExportResult:
    """Write one setting of the vector in the format that `out`'s suffix names. Both formats steer every position.

    Args:
        vector: The vector to export.
        out: A `.pt` file for lm-eval's `steered` backend, or a `.gguf` file for llama.cpp and repeng.
        layers: The indices of the steered decoder layers. The default is the vector's.
        coef: The steering coefficient. The default is the vector's, or 1.
        model: The hub name or directory of the model whose configuration names the layers. The default is the vector's.
        overwrite: Whether to replace `out` if it exists.
    """
    check_output_file(out, overwrite)
    if out.suffix not in EXPORT_FORMATS:
        raise FaithsteerError(f"{out} names no format. End it in .pt for lm-eval, or .gguf for llama.cpp and repeng.")
    layers, coef = vector.resolve_setting(layers, coef)
    if not (model := model or vector.info.model):
        raise FaithsteerError("The vector does not name its model, which both formats depend on. Add --model NAME.")
    meta_model = _build_meta_model(model)
    stream = ResidualStream(meta_model)
    if stream.stream_count > 1:
        raise FaithsteerError(
            f"{model} has {stream.stream_count} residual streams, and both formats assume one. Use steered_hf."
        )
    # `model` only supplies a configuration: there are no weights to compare with the vector's.
    Steering.of(vector, layers, coef, allow_other_model=True).check_model(meta_model)
    directions = {layer: vector.directions[layer] for layer in layers}
    with write_atomically(out) as temporary_path:
        if EXPORT_FORMATS[out.suffix] == "lm-eval":
            name = next(name for name, module in meta_model.base_model.named_modules() if module is stream.layers)
            vector_formats.write_lm_eval(temporary_path, directions, coef, name)
        elif meta_model.config.is_encoder_decoder:
            raise FaithsteerError(f"GGUF cannot confine a vector to the decoder of {model}. Export to a .pt file.")
        else:
            vector_formats.write_gguf(temporary_path, directions, coef, meta_model.config.model_type)
    return ExportResult(out, EXPORT_FORMATS[out.suffix], model, layers, coef)


def _build_meta_model(name: str) -> Any:
    """Build the model from its configuration on the meta device, without weights."""
    from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM

    try:
        config = AutoConfig.from_pretrained(name, trust_remote_code=False)
        auto_class = AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM
        with torch.device("meta"):
            return auto_class.from_config(config, trust_remote_code=False, dtype=torch.float32)
    except (OSError, ValueError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise FaithsteerError(
            f"The configuration of {name} cannot be loaded ({reason}). Give its hub name or directory as --model."
        ) from error
