"""Readers and writers of other tools' vector files. Directions are keyed by decoder layer index, from 0."""

import math
import pickle
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from faithsteer.errors import FaithsteerError

# The directions, and the fields of a VectorInfo.
VectorContents = tuple[dict[int, Tensor], dict[str, Any]]

# Whole decoder blocks, as lm-eval names them. "layers.3.mlp" and "encoder.block.3" do not match.
_DECODER_LAYER_NAME = re.compile(r"(?:(?:model|language_model|transformer|decoder)\.)*(?:layers|h|block|blocks)\.(\d+)")
_CAA_FILE_STEM = re.compile(r"vec_layer_(\d+)(?:_(.+))?")
GGUF_ARCHITECTURE = "controlvector"


def read_torch(path: Path, layers: Sequence[int] | None) -> VectorContents:
    try:
        content = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise FaithsteerError(
            "The file is damaged, or holds Python objects, which could run code when loaded. "
            "Save plain tensors with `torch.save`."
        ) from error
    if isinstance(content, Tensor) and content.squeeze().ndim == 1:
        return _convert_caa(content.squeeze(), path, layers)
    if isinstance(content, Tensor) and content.ndim == 2:
        # persona_vectors stacks `hidden_states`, whose row 0 is the embeddings.
        return dict(enumerate(content[1:])), {"method": "persona_vectors", "blocks": len(content) - 1}
    if isinstance(content, dict) and content and all(_is_lm_eval_entry(entry) for entry in content.values()):
        return _convert_lm_eval(content)
    raise FaithsteerError(
        "The file is in no known layout. Save a [width] tensor (CAA), a [blocks + 1, width] tensor (persona_vectors), "
        "or lm-eval's {'layers.N': {'steering_vector': ..., 'action': 'add'}}."
    )


def read_numpy(path: Path, layers: Sequence[int] | None) -> VectorContents:
    """Read a `[width]` array. A matrix is refused, because no convention fixes the layer of its first row."""
    array = np.load(path, allow_pickle=False).squeeze()
    if array.ndim != 1 or array.dtype.kind not in "fiu":
        raise FaithsteerError(
            f"The file holds a {array.dtype} array of shape {list(array.shape)}, and one real direction was expected. "
            "For several layers, use `faithsteer.Vector({layer: direction, ...}).save(path)`."
        )
    directions, info = _convert_caa(torch.from_numpy(array.astype(np.float32)), path, layers)
    return directions, info | {"method": None}


def _convert_caa(direction: Tensor, path: Path, layers: Sequence[int] | None) -> VectorContents:
    match = _CAA_FILE_STEM.fullmatch(path.stem)
    layers = layers or ([int(match[1])] if match else None)
    if not layers:
        raise FaithsteerError("The file holds one direction and does not say for which block. Give `layer`.")
    return dict.fromkeys(layers, direction), {"method": "caa", "model": match and match[2], "layers": layers}


def _is_lm_eval_entry(entry: object) -> bool:
    return isinstance(entry, dict) and isinstance(entry.get("steering_vector"), Tensor)


def _convert_lm_eval(content: Mapping[str, Mapping[str, Any]]) -> VectorContents:
    directions, coefs = {}, {}
    for hookpoint, entry in content.items():
        block = _DECODER_LAYER_NAME.fullmatch(str(hookpoint))
        unsupported = [f"sets {key}" for key in ("head_index", "bias") if entry.get(key) is not None]
        if entry.get("action") != "add":
            unsupported.insert(0, f"has the action {entry.get('action')!r}")
        if block is None or int(block[1]) in directions or unsupported:
            raise FaithsteerError(
                f"{hookpoint!r} {unsupported[0] if unsupported else 'is not a decoder block of its own'}, and "
                "faithsteer only adds a direction to a whole block's output. Use `lm_eval --model steered` for it."
            )
        directions[int(block[1])] = entry["steering_vector"].squeeze().float()
        coefs[int(block[1])] = float(entry.get("steering_coefficient", 1.0))
    if not all(map(math.isfinite, coefs.values())):
        raise FaithsteerError("A steering_coefficient is not finite. Give each layer a number.")
    coef, *other_coefs = set(coefs.values())
    if other_coefs:  # A vector has one coefficient for all layers.
        directions, coef = {layer: directions[layer] * coefs[layer] for layer in directions}, 1.0
    return directions, {"layers": sorted(directions), "coef": coef, "positions": "all"}


def read_gguf(path: Path) -> VectorContents:
    import gguf

    reader = gguf.GGUFReader(path)
    architecture = reader.get_field("general.architecture")
    if architecture is None or architecture.contents() != GGUF_ARCHITECTURE:
        raise FaithsteerError("This GGUF file is not a control vector. Give one made by repeng or cvector-generator.")
    directions = {
        int(tensor.name.removeprefix("direction.")): torch.tensor(gguf.dequantize(tensor.data, tensor.tensor_type))
        for tensor in reader.tensors
    }
    return directions, {"layers": sorted(directions), "coef": 1.0, "positions": "all"}


def write_lm_eval(path: Path, directions: Mapping[int, Tensor], coef: float, layers_name: str) -> None:
    """Write a `.pt` file. `layers_name` names the decoder layer list in `model.base_model`, such as "layers"."""
    entry = {"steering_coefficient": coef, "action": "add", "bias": None, "head_index": None}
    content = {f"{layers_name}.{layer}": {"steering_vector": value, **entry} for layer, value in directions.items()}
    with path.open("wb") as file:
        torch.save(content, file)


def write_gguf(path: Path, directions: Mapping[int, Tensor], coef: float, model_type: str) -> None:
    """Write a control vector. The format has no coefficient, so the directions are scaled by it."""
    import gguf

    if 0 in directions:
        raise FaithsteerError("llama.cpp cannot steer block 0. Choose later layers, or export to a .pt file.")
    writer = gguf.GGUFWriter(path, GGUF_ARCHITECTURE)
    writer.add_string(f"{GGUF_ARCHITECTURE}.model_hint", model_type)
    writer.add_uint32(f"{GGUF_ARCHITECTURE}.layer_count", len(directions))
    for layer, direction in directions.items():
        writer.add_tensor(f"direction.{layer}", (direction * coef).numpy())
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
    finally:
        writer.close()
