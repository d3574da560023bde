"""Access to the outputs of a transformers model's decoder layers, in one layout for every architecture."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from faithsteer.errors import FaithsteerError


def get_layer_count(config: Any) -> int:
    decoder = config.get_text_config(decoder=True)
    return getattr(decoder, "num_decoder_layers", None) or decoder.num_hidden_layers


def get_decoder_layers(model: Any) -> nn.ModuleList:
    """Return the layers of a transformers model's text decoder, below any wrapper."""
    layer_count = get_layer_count(model.config)
    for module in model.get_decoder().modules():
        if isinstance(module, nn.ModuleList) and len(module) == layer_count:
            return module
    raise create_unsupported_error(model, f"no list of {layer_count} decoder layers was found")


def create_unsupported_error(model: Any, reason: str) -> FaithsteerError:
    return FaithsteerError(f"The architecture {model.config.model_type} cannot be steered: {reason}.")


class ResidualStream:
    """The outputs of a model's decoder layers, as `[batch, tokens, width]`.

    Parallel residual streams are concatenated, so `width` is `stream_count * hidden_size`. Qwen4's hyper-connections
    have that layout already. Gemma 3n's AltUp stacks its streams as `[streams, batch, tokens, hidden_size]`.
    """

    def __init__(self, model: Any) -> None:
        config = model.config.get_text_config(decoder=True)
        self._model, self._is_stacked = model, hasattr(config, "altup_num_inputs")
        self.layers = get_decoder_layers(model)
        self.hidden_size: int = config.hidden_size
        self.stream_count: int = config.altup_num_inputs if self._is_stacked else getattr(config, "hc_count", 1)
        self.width = self.stream_count * self.hidden_size

    @contextmanager
    def register_hooks(self, transforms: Mapping[int, Callable[[Tensor], Tensor]]) -> Iterator[None]:
        """Apply `transforms[index]` to the output of `layers[index]` inside the `with` block.

        Raises:
            FaithsteerError: A layer's output has an unknown shape, or the block ends before a layer has run.
        """
        pending_layers = set(transforms)

        def transform_output(index: int, _module: nn.Module, _inputs: Any, output: Any) -> Any:
            pending_layers.discard(index)
            if isinstance(output, Tensor):
                return self._apply_transform(transforms[index], output)
            return self._apply_transform(transforms[index], output[0]), *output[1:]

        with ExitStack() as stack:
            if transforms:  # A graph that was compiled without the hooks would be reused, and skip them.
                stack.enter_context(torch.compiler.set_stance("force_eager"))
            for index in transforms:
                stack.enter_context(self.layers[index].register_forward_hook(partial(transform_output, index)))
            yield
        if pending_layers:
            raise FaithsteerError(
                f"The hooks on layers {sorted(pending_layers)} of this {self._model.config.model_type} model never "
                "ran. Either this model object was not called while it was steered, or it bypasses those layers."
            )

    def record_outputs(self, record: Callable[[Tensor], None]) -> AbstractContextManager[None]:
        """Pass the output of every layer to `record` inside the `with` block."""

        def record_output(hidden: Tensor) -> Tensor:
            record(hidden)
            return hidden

        return self.register_hooks(dict.fromkeys(range(len(self.layers)), record_output))

    def _apply_transform(self, transform: Callable[[Tensor], Tensor], hidden: Tensor) -> Tensor:
        expected = [self.stream_count, None, None, self.hidden_size] if self._is_stacked else [None, None, self.width]
        if hidden.ndim != len(expected) or any(e not in (None, s) for e, s in zip(expected, hidden.shape, strict=True)):
            expected_text = str(expected).replace("None, None", "batch, tokens")
            raise create_unsupported_error(
                self._model, f"its layers output the shape {list(hidden.shape)}, and {expected_text} was expected"
            )
        if not self._is_stacked:
            return transform(hidden)
        transformed = transform(hidden.movedim(0, 2).flatten(2))
        return transformed.unflatten(2, (self.stream_count, -1)).movedim(2, 0).contiguous()
