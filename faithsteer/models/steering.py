"""Activation steering: addition of directions to the outputs of a model's decoder layers."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from faithsteer.errors import FaithsteerError
from faithsteer.models.residual_stream import ResidualStream, create_unsupported_error
from faithsteer.models.vector_source import check_source_model
from faithsteer.utils.hashing import hash_json

if TYPE_CHECKING:
    from faithsteer.models.vectors import Vector, VectorInfo

POSITIONS = ("response", "all")


@dataclass(frozen=True, eq=False)
class Steering:
    """Scaled directions by layer index, and the token positions that they are added at.

    Args:
        directions: A `[width]` tensor for each steered decoder layer, indexed from 0.
        positions: `response` steers the last prompt token and all later ones, and `all` steers the prompt too.
            In an encoder-decoder, both steer every decoder token.
        layer_count: The number of layers of the model that the directions were extracted from, if known.
        vector_info: The provenance of the vector that the directions come from, if any.
        allow_other_model: Whether they may steer a model other than the one that `vector_info` names.
    """

    directions: dict[int, Tensor]
    positions: str = "response"
    layer_count: int | None = None
    vector_info: VectorInfo | None = None
    allow_other_model: bool = False

    def __post_init__(self) -> None:
        if self.positions not in POSITIONS:
            raise FaithsteerError(f"Invalid positions={self.positions}: expected {' or '.join(POSITIONS)}.")
        for layer, direction in self.directions.items():
            if not direction.isfinite().all():
                raise FaithsteerError(f"The direction for layer {layer} is not finite. Check the vector and `coef`.")

    @classmethod
    def of(
        cls,
        vector: Vector,
        layers: Sequence[int],
        coef: float = 1.0,
        positions: str = "response",
        allow_other_model: bool = False,
    ) -> Steering:
        """Create the steering that adds `coef` times a vector's direction at each of `layers`.

        Args:
            vector: The source of the directions.
            layers: The indices of the steered decoder layers.
            coef: The steering coefficient.
            positions: `response` or `all`.
            allow_other_model: Whether it may steer a model other than the one that the vector was extracted from.
        """
        layers, coef = vector.resolve_setting(layers, coef)
        directions = {layer: coef * vector.directions[layer] for layer in layers}
        return cls(directions, positions, vector.info.blocks, vector.info, allow_other_model)

    @property
    def digest(self) -> str:
        hashes = {
            int(layer): hashlib.sha256(direction.detach().float().cpu().numpy().tobytes()).hexdigest()
            for layer, direction in self.directions.items()
        }
        return hash_json(hashes, self.positions)

    def check_model(self, model: Any) -> None:
        """Raise an error unless the directions come from the transformers model, and match its shape and dtype."""
        if self.vector_info and not self.allow_other_model:
            check_source_model(self.vector_info, model)
        stream = ResidualStream(model)
        layer_count = len(stream.layers)
        if self.layer_count not in (None, layer_count):
            raise FaithsteerError(
                f"The vector is for a model of {self.layer_count} blocks, and this one has {layer_count}. Use a "
                "vector from this model. A .pt matrix is read as [blocks + 1, width], with the embeddings in row 0."
            )
        for layer, direction in self.directions.items():
            if not 0 <= layer < layer_count:
                raise FaithsteerError(f"Layer {layer} is out of range: this model has layers 0 to {layer_count - 1}.")
            if direction.shape != (stream.width,):
                streams = f" in each of {stream.stream_count} residual streams, so its width is {stream.width}"
                raise FaithsteerError(
                    f"The direction for layer {layer} has shape {list(direction.shape)}, but the model's "
                    f"hidden_size is {stream.hidden_size}{streams if stream.stream_count > 1 else ''}. "
                    "Use a vector that was extracted from this model."
                )
            if not direction.to(model.dtype).isfinite().all():
                raise FaithsteerError(f"The direction for layer {layer} overflows {model.dtype}. Lower `coef`.")


def check_response_mask(model: Any, mask: Tensor, hidden: Tensor) -> None:
    """Raise an error if a layer's output has added, dropped or transposed the tokens that `mask` describes."""
    if mask.shape != hidden.shape[:2]:
        raise create_unsupported_error(
            model,
            f"its layers output the shape {list(hidden.shape)} for [batch, tokens] = {list(mask.shape)}, "
            "so the response tokens cannot be located",
        )


@contextmanager
def steering_hooks(
    model: Any, steering: Steering | None, response: Tensor | Callable[[Tensor], Tensor] | None = None
) -> Iterator[None]:
    """Steer a transformers model inside the `with` block. Gradients reach the directions.

    It is an error if the block ends before every steered layer has run.

    Args:
        model: A transformers model.
        steering: None leaves the model unsteered.
        response: The response tokens, as a mask `[batch, tokens]` for one forward pass (`Batch.response`), or as a
            function from the hidden states to such a mask (`track_response`). None means every token.
    """
    if steering is None:
        yield
        return

    def add_direction(direction: Tensor, hidden: Tensor) -> Tensor:
        steered = hidden + direction.to(hidden)
        if steering.positions == "all" or response is None:
            return steered
        mask = response if isinstance(response, Tensor) else response(hidden)
        check_response_mask(model, mask, hidden)
        return torch.where(mask.to(hidden.device)[..., None], steered, hidden)

    steering.check_model(model)
    transforms = {layer: partial(add_direction, direction) for layer, direction in steering.directions.items()}
    with ResidualStream(model).register_hooks(transforms):
        yield
