"""Location of the response tokens in the forward passes of a transformers model whose caller gives no mask."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial, wraps
from typing import Any

import torch
from torch import Tensor, nn
from transformers import GenerationMixin, PreTrainedModel

from faithsteer.errors import FaithsteerError
from faithsteer.models.steering import Steering, steering_hooks


class _ResponseTracker:
    """The state of the current `generate` call and forward pass of a decoder-only model."""

    def __init__(self) -> None:
        self._prompt_length: int | None = None  # None outside `generate`
        self._response_length = 1
        self._attention_mask: Any = None
        self._batch_size: int | None = None

    def get_response_mask(self, hidden: Tensor) -> Tensor:
        """Return the mask `[batch, tokens]`. Counting from the end makes it independent of caching."""
        token_count, mask = hidden.shape[1], self._attention_mask
        positions = torch.arange(token_count, device=hidden.device).expand(self._batch_size or len(hidden), -1)
        if self._prompt_length is not None:
            return positions >= token_count - self._response_length
        if isinstance(mask, Tensor) and mask.ndim == 2:
            return positions == (positions * mask[:, -token_count:].to(hidden.device).bool()).amax(1, keepdim=True)
        return positions == token_count - 1

    def record_inputs(self, _module: nn.Module, args: Any, kwargs: dict[str, Any]) -> None:
        candidates = (*args[:1], kwargs.get("input_ids"), kwargs.get("inputs_embeds"))
        self._batch_size = next((len(inputs) for inputs in candidates if inputs is not None), None)
        self._attention_mask = kwargs.get("attention_mask")

    def generate(self, original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        candidates = (*args[:1], kwargs.get("inputs"), kwargs.get("input_ids"))
        # Without token IDs, `generate` starts its sequences empty after embeddings, and otherwise with BOS.
        default_length = int(kwargs.get("inputs_embeds") is None)
        outer_length = self._prompt_length
        self._prompt_length = next((ids.shape[1] for ids in candidates if ids is not None), default_length)
        try:
            return original(*args, **kwargs)
        finally:
            self._prompt_length = outer_length

    def prepare_inputs(self, original: Callable[..., Any], input_ids: Tensor, *args: Any, **kwargs: Any) -> Any:
        """`generate` passes the whole sequence before each forward pass, except for a chunk of the prompt."""
        if self._prompt_length is not None:
            self._response_length = input_ids.shape[1] - self._prompt_length + 1
            if self._response_length < 1:
                raise FaithsteerError("positions='response' does not support prefill_chunk_size. Leave it unset.")
        return original(input_ids, *args, **kwargs)


@contextmanager
def apply_steering(model: nn.Module, steering: Steering | None) -> Iterator[None]:
    """Steer the model's `generate` calls and forward passes inside the `with` block."""
    with (
        track_response(model) if steering and steering.positions == "response" else nullcontext() as response,
        steering_hooks(model, steering, response),
    ):
        yield


@contextmanager
def track_response(model: nn.Module) -> Iterator[Callable[[Tensor], Tensor]]:
    """Yield a function from the hidden states of the current forward pass to the mask of its response tokens."""
    # The outermost transformers model, below any PEFT or torch.compile wrapper.
    network = next(module for module in model.modules() if isinstance(module, PreTrainedModel))
    if network.config.is_encoder_decoder:
        yield lambda hidden: torch.ones(hidden.shape[:2], dtype=torch.bool)
        return
    tracker = _ResponseTracker()
    with ExitStack() as stack:
        # Wrappers call `network.forward` directly, which skips its hooks but not those of its base model.
        for module in {network, network.base_model}:
            stack.enter_context(module.register_forward_pre_hook(tracker.record_inputs, with_kwargs=True))
        if isinstance(network, GenerationMixin):
            stack.enter_context(_wrap_method(network, "generate", tracker.generate))
            # PEFT replaces this method of `network` with its own during `generate`.
            for module in model.modules():
                if module is network or "base_model_prepare_inputs_for_generation" in vars(module):
                    stack.enter_context(_wrap_method(module, "prepare_inputs_for_generation", tracker.prepare_inputs))
        yield tracker.get_response_mask


@contextmanager
def _wrap_method(instance: object, name: str, wrapper: Callable[..., Any]) -> Iterator[None]:
    """Make the method `name` of one instance call `wrapper(original, ...)` inside the `with` block."""
    original, was_overridden = getattr(instance, name), name in vars(instance)
    # `wraps` preserves the signature, which `generate` inspects.
    setattr(instance, name, wraps(original)(partial(wrapper, original)))
    try:
        yield
    finally:
        if was_overridden:
            setattr(instance, name, original)
        else:
            delattr(instance, name)
