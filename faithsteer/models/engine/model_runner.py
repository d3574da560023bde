"""One forward pass of packed tokens through a model's own `forward`, with the engine's attention function."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import AttentionInterface, PreTrainedConfig

from faithsteer.models.engine.attention import AttentionMaskConfig, AttentionMetadata, QuerySpan
from faithsteer.models.engine.deduplication import DeduplicatedBatch, deduplicate_sequences
from faithsteer.models.engine.onednn_linear import use_onednn_linear
from faithsteer.models.engine.scheduler import ScheduledSequence
from faithsteer.models.residual_stream import ResidualStream
from faithsteer.models.steering import Steering

_ATTENTION_IMPLEMENTATION = "faithsteer_packed"


def _compute_packed_attention(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    _mask: None,
    *,
    forward_context: _ForwardContext,
    **kwargs: Any,
) -> tuple[Tensor, None]:
    scale, sliding_window = kwargs.get("scaling") or query.shape[3] ** -0.5, kwargs.get("sliding_window")
    return forward_context.compute_attention(module, query[0], key[0], value[0], scale, sliding_window)[None], None


AttentionInterface.register(_ATTENTION_IMPLEMENTATION, _compute_packed_attention)


class ModelRunner:
    """Owns a KV cache of `num_kv_slots` tokens, and runs forward passes over sequences shorter than `max_seq_len`."""

    def __init__(self, model: Any, num_kv_slots: int, max_seq_len: int) -> None:
        self.model, self.num_kv_slots = model, num_kv_slots
        self.kv_caches: dict[int, Tensor] = {}  # by layer, allocated on first use
        self.relative_biases: dict[str, Tensor] = {}  # T5 only, by attention type
        # Freeing a chunk of this size raises glibc's mmap threshold, which avoids page faults in every forward pass.
        torch.empty(2**25 - 2**16, dtype=torch.uint8, device="cpu")
        self._stream, self._onednn_context = ResidualStream(model), use_onednn_linear(model)
        configs = (getattr(module, "config", None) for module in model.modules())
        self._configs = {id(config): config for config in configs if isinstance(config, PreTrainedConfig)}.values()
        self._position_bias_modules = []
        if model.config.is_encoder_decoder:
            encoder, decoder = model.get_encoder().block[0].layer, model.get_decoder().block[0].layer
            self_attentions = {"encoder": encoder[0].SelfAttention, "decoder": decoder[0].SelfAttention}
            self._position_bias_modules = [*self_attentions.values(), decoder[1].EncDecAttention]
            for attention_type, module in self_attentions.items():
                device = model.device if module.relative_attention_bias.weight.is_meta else None  # if offloaded
                with torch.no_grad():
                    bias = module.compute_bias(1, 2 * max_seq_len + 1, device=device, past_seen_tokens=max_seq_len)
                self.relative_biases[attention_type] = bias[0, :, 0]

    @torch.inference_mode()
    def execute_model(self, batch: Sequence[ScheduledSequence], return_activations: bool) -> Tensor:
        """Return the logits, or the activations `[tokens, layers, hidden_size]`, at the batch's output positions."""
        # A token's index in the packed input is its position plus its sequence's offset.
        packed_ends = accumulate(scheduled.num_tokens for scheduled in batch)
        offsets = [packed_end - scheduled.end for packed_end, scheduled in zip(packed_ends, batch, strict=True)]
        output_indices = self._to_tensor(
            [position + offset for s, offset in zip(batch, offsets, strict=True) for position in s.output_positions]
        )
        layer_batches = deduplicate_sequences(batch, len(self._stream.layers), self.model.device)
        activations: list[Tensor] = []

        def record_activations(hidden_states: Tensor) -> None:
            activations.append(hidden_states[0, output_indices.to(hidden_states.device)].to(output_indices.device))

        def select_output_positions(_module: Any, inputs: tuple[Tensor]) -> Tensor:
            return inputs[0][:, output_indices[: 0 if return_activations else None].to(inputs[0].device)]

        # Hooks last for one pass, so that the model is unmodified while the caller runs. They run in this order.
        with (
            self._use_packed_attention(),
            self._onednn_context,
            self.model.get_output_embeddings().register_forward_pre_hook(select_output_positions),
            self._register_deduplication_hooks(layer_batches),
            self._stream.register_hooks(self._create_steering_hooks(batch, offsets)),
            self._stream.record_outputs(record_activations) if return_activations else nullcontext(),
        ):
            forward_context = _ForwardContext(self, batch, layer_batches)
            logits = self.model(**self._prepare_inputs(batch), use_cache=False, forward_context=forward_context).logits
        return torch.stack(activations, dim=1) if return_activations else logits[0]

    @contextmanager
    def _use_packed_attention(self) -> Iterator[None]:
        with ExitStack() as stack:
            for config in reversed(self._configs):
                stack.callback(setattr, config, "_attn_implementation", config._attn_implementation)
                config._attn_implementation = _ATTENTION_IMPLEMENTATION
            for module in self._position_bias_modules:
                stack.enter_context(module.register_forward_pre_hook(_skip_position_bias, with_kwargs=True))
            yield

    @contextmanager
    def _register_deduplication_hooks(self, layer_batches: Sequence[DeduplicatedBatch]) -> Iterator[None]:
        deduplicated = {layer: batch for layer, batch in enumerate(layer_batches) if batch.has_duplicates}
        output_hooks = {layer: batch.restore_duplicates for layer, batch in deduplicated.items()}
        with ExitStack() as stack, self._stream.register_hooks(output_hooks):
            for layer, batch in deduplicated.items():
                module = self._stream.layers[layer]
                stack.enter_context(module.register_forward_pre_hook(batch.select_unique_inputs, with_kwargs=True))
            yield

    def _to_tensor(self, integers: list[int]) -> Tensor:
        return torch.tensor(integers, dtype=torch.long, device=self.model.device)

    def _prepare_inputs(self, batch: Sequence[ScheduledSequence]) -> dict[str, Any]:
        token_ids = [token_id for state, start, end, _ in batch for token_id in state.sequence.token_ids[start:end]]
        input_ids = self._to_tensor(token_ids)[None]
        if not self.model.config.is_encoder_decoder:
            positions = [position for _, start, end, _ in batch for position in range(start, end)]
            return {"input_ids": input_ids, "position_ids": self._to_tensor(positions)[None]}
        if encoder_ids := [
            token_id for s in batch if s.runs_encoder for token_id in s.state.sequence.encoder_token_ids
        ]:
            return {"input_ids": self._to_tensor(encoder_ids)[None], "decoder_input_ids": input_ids}
        # The decoder requires `encoder_outputs` even when all cross-attention keys and values are cached.
        dummy = torch.zeros(1, 1, self.model.config.hidden_size, dtype=self.model.dtype, device=self.model.device)
        return {"encoder_outputs": (dummy,), "decoder_input_ids": input_ids}

    def _create_steering_hooks(
        self, batch: Sequence[ScheduledSequence], offsets: list[int]
    ) -> dict[int, Callable[[Tensor], Tensor]]:
        indices_by_steering: dict[Steering, list[int]] = defaultdict(list)
        for (state, start, end, _), offset in zip(batch, offsets, strict=True):
            if steering := state.sequence.steering:
                steering_start = start if steering.positions == "all" else max(start, state.sequence.response_start)
                indices_by_steering[steering] += range(steering_start + offset, end + offset)
        additions_by_layer = defaultdict(list)
        for steering, token_indices in indices_by_steering.items():
            for layer, direction in steering.directions.items():
                additions_by_layer[layer].append((self._to_tensor(token_indices), direction))
        return {layer: partial(_add_directions, additions) for layer, additions in additions_by_layer.items()}


def _add_directions(additions: list[tuple[Tensor, Tensor]], hidden_states: Tensor) -> Tensor:
    for token_indices, direction in additions:
        hidden_states[0, token_indices.to(hidden_states.device)] += direction.to(hidden_states)
    return hidden_states


def _skip_position_bias(_module: Any, args: Any, kwargs: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """Stop T5 from computing a bias for all pairs of packed tokens, which the engine's attention would ignore."""
    return args, {**kwargs, "position_bias": torch.zeros(())}


class _ForwardContext:
    """The attention state of one forward pass. The attention types are "encoder", "decoder" and "cross".

    Decoder and cross-attention keys and values share one KV cache per layer. Encoder self-attention is not cached.
    """

    def __init__(
        self, runner: ModelRunner, batch: Sequence[ScheduledSequence], layer_batches: list[DeduplicatedBatch]
    ) -> None:
        self._runner, self._layer_batches = runner, layer_batches
        self._encoder_slots = [scheduled.state.encoder_slots for scheduled in batch if scheduled.runs_encoder]
        new_slots = {
            "decoder": [state.slots[start:end] for state, start, end, _ in batch],
            "cross": self._encoder_slots,
        }
        self._slot_mappings = {
            attention_type: torch.from_numpy(np.concatenate(slots)).to(runner.model.device)
            for attention_type, slots in new_slots.items()
            if slots
        }
        self._metadata: dict[tuple[Any, ...], AttentionMetadata] = {}

    def compute_attention(
        self, module: Any, query: Tensor, keys: Tensor, values: Tensor, scale: float, sliding_window: int | None
    ) -> Tensor:
        attention_type = "decoder" if module.is_causal else "cross" if module.is_decoder else "encoder"
        layer_batch = None if attention_type == "encoder" else self._layer_batches[module.layer_idx]
        # Under autocast, rotary embeddings leave queries and keys in a wider dtype than the values.
        query, keys = query.to(values.dtype), keys.to(values.dtype)
        if layer_batch:
            keys, values = self._update_kv_cache(module.layer_idx, attention_type, keys, values)
        metadata_key = (attention_type, layer_batch, sliding_window, query.device)
        with torch.autocast(query.device.type, enabled=False):
            if metadata_key not in self._metadata:
                relative_bias = self._runner.relative_biases.get(attention_type)
                mask_config = AttentionMaskConfig(attention_type == "decoder", sliding_window, relative_bias)
                spans = self._create_query_spans(attention_type, layer_batch)
                self._metadata[metadata_key] = AttentionMetadata(spans, mask_config, query, keys)
            return self._metadata[metadata_key].compute_attention(query, keys, values, scale)

    def _update_kv_cache(self, layer: int, attention_type: str, keys: Tensor, values: Tensor) -> Tensor:
        """Write the new keys and values, and return the layer's cache `[2, num_kv_heads, num_kv_slots, head_size]`."""
        if layer not in self._runner.kv_caches:
            self._runner.kv_caches[layer] = keys.new_empty(2, len(keys), self._runner.num_kv_slots, keys.shape[2])
        kv_cache = self._runner.kv_caches[layer]
        if attention_type in self._slot_mappings:
            slot_mapping = self._slot_mappings[attention_type].to(kv_cache.device)
            restore_duplicates = self._layer_batches[layer].restore_duplicates
            for cache, new_entries in zip(kv_cache, (keys, values), strict=True):
                cache[:, slot_mapping] = restore_duplicates(new_entries) if attention_type == "decoder" else new_entries
        return kv_cache

    def _create_query_spans(self, attention_type: str, layer_batch: DeduplicatedBatch | None) -> list[QuerySpan]:
        if layer_batch is None:  # encoder keys are indexed by packed token, not by KV slot
            lengths = [len(slots) for slots in self._encoder_slots]
            ends = accumulate(lengths)
            return [
                QuerySpan(np.arange(end - length, end), 0, length) for length, end in zip(lengths, ends, strict=True)
            ]
        return [
            QuerySpan(state.slots[:end] if attention_type == "decoder" else state.encoder_slots, start, end - start)
            for state, start, end, _ in layer_batch.unique_sequences
        ]
