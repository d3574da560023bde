"""The model that a vector was extracted from, and the check that a loaded model is that one."""

import hashlib
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from torch import Tensor

from faithsteer import DEFAULT_MODEL
from faithsteer.errors import FaithsteerError
from faithsteer.models.residual_stream import get_decoder_layers
from faithsteer.utils.hashing import hash_json

if TYPE_CHECKING:
    from faithsteer.models.base import Model
    from faithsteer.models.vectors import VectorInfo

_SAMPLED_WEIGHTS_PER_MATRIX = 4096
_HUB_SNAPSHOT_PATH = re.compile(r"models--(?:[^/]*--)?([^/]+)/snapshots/")


def check_source_model(info: VectorInfo, model: Any) -> None:
    """Raise an error unless the transformers model has the weights in `info` or, if a hash is unknown, the name."""
    if info.model is None:
        return
    name = model.name_or_path or type(model).__name__
    has_same_name = _normalize_model_name(name) == _normalize_model_name(info.model)
    weights_hash = info.weights_hash and hash_weight_signs(model)
    is_same_model = weights_hash == info.weights_hash if weights_hash else has_same_name
    if not is_same_model:
        detail = " with other weights (another revision, a fine-tune or an adapter)" if has_same_name else ""
        raise FaithsteerError(
            f"The vector was extracted from {info.model}, and the loaded model is {name}{detail}. Load the vector's "
            "model, or extract a vector from this one. To apply it regardless, set allow_other_model=True "
            "(--allow-other-model for `faithsteer sweep`)."
        )


def resolve_pretrained(info: VectorInfo | None) -> str:
    """Return the model to load when the user names none: the one that a vector's `info` names, or the default."""
    if info is None or info.model is None:
        return DEFAULT_MODEL
    if info.model.startswith((".", "/")) and not Path(info.model).is_dir():
        raise FaithsteerError(
            f"The vector was extracted from the directory {info.model}, which does not exist here. "
            "Give that model's location as pretrained=NAME."
        )
    return info.model


def hash_weight_signs(model: Any) -> str | None:
    """Hash the signs of the leading weights of every matrix in a transformers model's decoder layers.

    Fine-tuning flips some signs, whereas the checkpoint's name, file format, dtype and device change none.

    Returns:
        None if the weights cannot be compared, because they are quantized, sharded or offloaded.
    """
    matrices = [parameter.data for parameter in get_decoder_layers(model).parameters() if parameter.ndim == 2]
    if not matrices or getattr(model, "is_quantized", False) or not all(map(_is_plain_float_tensor, matrices)):
        return None
    signs = (matrix.flatten()[:_SAMPLED_WEIGHTS_PER_MATRIX].signbit().cpu().numpy() for matrix in matrices)
    return hash_json(sorted(hashlib.sha256(array.tobytes()).hexdigest() for array in signs))[:16]


def compute_weights_hash(model: Model) -> str | None:
    """Return `VectorInfo.weights_hash` for a `steered_hf` model. Run it where the weights are, with `model.call`."""
    return hash_weight_signs(model.lm.model)


def _is_plain_float_tensor(tensor: Tensor) -> bool:
    return type(tensor) is Tensor and tensor.is_floating_point() and not tensor.is_meta


def _normalize_model_name(name: str) -> str:
    """Reduce a hub name, a directory or a snapshot in the hub's cache to the model's own name."""
    path = Path(name).absolute()
    snapshot = _HUB_SNAPSHOT_PATH.search(path.as_posix())
    return (snapshot[1] if snapshot else path.name).casefold()
