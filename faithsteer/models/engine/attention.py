"""Attention of packed tokens over a KV cache in which sequences share slots.

Queries are `[num_heads, num_tokens, head_size]`. Keys and values are `[num_kv_heads, num_kv_slots, head_size]`.
"""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from faithsteer.models.engine.kv_cache_manager import Slots

# A shorter common prefix does not repay a separate matrix product.
_MIN_CASCADE_PREFIX_LEN = 16
# A sequence with at most this many new tokens uses decode attention: one sampled token and its speculative tokens.
MAX_DECODE_QUERY_LEN = 8


class QuerySpan(NamedTuple):
    """`query_len` consecutive queries from position `start`. They attend to `slots`, which is indexed by position."""

    slots: Slots
    start: int
    query_len: int


@dataclass(frozen=True)
class AttentionMaskConfig:
    """The keys that a query attends to. `relative_bias[head]` is T5's bias by distance, centered on distance 0."""

    is_causal: bool
    sliding_window: int | None = None
    relative_bias: Tensor | None = None

    def compute_bias(self, mask: NDArray[np.bool_], distance: NDArray[np.integer], device: torch.device) -> Tensor:
        """Return the additive bias `[heads or 1, queries, keys]`. `distance` is key position minus query position."""
        if self.is_causal:
            mask = mask & (distance <= 0)
        if self.sliding_window:
            mask = mask & (distance > -self.sliding_window)
        bias = torch.from_numpy(np.where(mask, np.float32(0), np.float32("-inf"))).to(device)[None]
        if self.relative_bias is None:
            return bias
        columns = torch.from_numpy(distance + self.relative_bias.shape[1] // 2).to(device)
        return bias + self.relative_bias.to(device)[:, columns]


class AttentionMetadata:
    """The indices and masks of one forward pass, for all layers of one attention type. Decode spans come first."""

    def __init__(
        self, spans: Sequence[QuerySpan], mask_config: AttentionMaskConfig, query: Tensor, keys: Tensor
    ) -> None:
        num_decodes = next((i for i, span in enumerate(spans) if span.query_len > MAX_DECODE_QUERY_LEN), len(spans))
        self._groups: list[_DecodeAttention | _PrefillAttention] = (
            [_DecodeAttention(spans[:num_decodes], mask_config, query, keys)] if num_decodes else []
        )
        # On the CPU the cost is dominated by masked-out scores, and on an accelerator by kernel launches.
        max_group_tokens = 96 if query.device.type == "cpu" else 1024
        for group in _group_spans(spans[num_decodes:], max_group_tokens):
            self._groups.append(_PrefillAttention(group, mask_config, query))

    def compute_attention(self, query: Tensor, keys: Tensor, values: Tensor, scale: float) -> Tensor:
        """Return the attention output `[num_tokens, num_heads, head_size]`."""
        queries = query.split([group.num_tokens for group in self._groups], dim=1)
        outputs = [g.compute_attention(q, keys, values, scale) for g, q in zip(self._groups, queries, strict=True)]
        return torch.cat([output.transpose(0, 1) for output in outputs])


def _get_query_positions(spans: Sequence[QuerySpan]) -> NDArray[np.int32]:
    return np.array([position for _, start, length in spans for position in range(start, start + length)], np.int32)


def _group_spans(spans: Sequence[QuerySpan], max_tokens: int) -> Iterator[list[QuerySpan]]:
    group: list[QuerySpan] = []
    for span in spans:
        if group and sum(member.query_len for member in group) + span.query_len > max_tokens:
            yield group
            group = []
        group.append(span)
    if group:
        yield group


class _PrefillAttention:
    """The prompt tokens of a few adjacent sequences, as one masked attention over the union of their slots."""

    def __init__(self, spans: Sequence[QuerySpan], mask_config: AttentionMaskConfig, query: Tensor) -> None:
        slots = np.unique(np.concatenate([span.slots for span in spans]))
        mask, key_positions = np.zeros((len(spans), len(slots)), bool), np.zeros_like(slots)
        for index, span in enumerate(spans):
            columns = slots.searchsorted(span.slots)
            mask[index, columns], key_positions[columns] = True, np.arange(len(columns))
        query_positions = _get_query_positions(spans)
        mask = mask.repeat([span.query_len for span in spans], axis=0)
        self.num_tokens = len(query_positions)
        self._slots = torch.from_numpy(slots).to(query.device)
        bias = mask_config.compute_bias(mask, key_positions - query_positions[:, None], query.device)
        self._bias = bias.to(query.dtype)[None]

    def compute_attention(self, query: Tensor, keys: Tensor, values: Tensor, scale: float) -> Tensor:
        keys, values = keys.index_select(1, self._slots), values.index_select(1, self._slots)
        return functional.scaled_dot_product_attention(
            query[None], keys[None], values[None], self._bias, scale=scale, enable_gqa=len(query) != len(keys)
        )[0]


class _DecodeAttention:
    """Cascade attention: the prefix common to all sequences is read once, and each suffix once per query."""

    def __init__(
        self, spans: Sequence[QuerySpan], mask_config: AttentionMaskConfig, query: Tensor, keys: Tensor
    ) -> None:
        seq_lens, query_lens = np.array([len(span.slots) for span in spans]), [span.query_len for span in spans]
        key_positions = np.arange(seq_lens.max(), dtype=np.int32)
        mask = key_positions < seq_lens[:, None]
        slots = np.zeros(mask.shape, np.int64)
        slots[mask] = np.concatenate([span.slots for span in spans])
        prefix_len = int((slots == slots[0]).all(axis=0)[: seq_lens.min() - 1].cumprod().sum())
        if prefix_len < _MIN_CASCADE_PREFIX_LEN:
            prefix_len = 0
        query_positions = _get_query_positions(spans)[:, None]
        suffix_slots = slots[:, prefix_len:].repeat(query_lens, axis=0)
        suffix_mask = mask[:, prefix_len:].repeat(query_lens, axis=0)
        self.num_tokens = len(query_positions)
        kernel_class = _SparseKernel if keys.device.type == "cpu" and keys.dtype == torch.float32 else _GatherKernel
        self._kernel = kernel_class(suffix_slots, suffix_mask, len(query), keys)
        suffix_distance = key_positions[prefix_len:] - query_positions
        self._suffix_bias = mask_config.compute_bias(suffix_mask, suffix_distance, query.device)
        self._prefix_slots, self._prefix_bias = torch.from_numpy(slots[0, :prefix_len]).to(query.device), None
        if prefix_len and (
            mask_config.sliding_window
            or mask_config.relative_bias is not None
            or (mask_config.is_causal and query_positions.min() < prefix_len)
        ):
            prefix_mask = np.ones((self.num_tokens, prefix_len), bool)
            bias = mask_config.compute_bias(prefix_mask, key_positions[:prefix_len] - query_positions, query.device)
            # A sliding window can mask the whole prefix, and a softmax over only -inf is NaN.
            self._prefix_bias = bias.clamp(min=-1e30)

    def compute_attention(self, query: Tensor, keys: Tensor, values: Tensor, scale: float) -> Tensor:
        kernel, scaled_query = self._kernel, query.float().contiguous() * scale
        scores = kernel.compute_scores(scaled_query, keys).add_(self._suffix_bias)
        if not len(self._prefix_slots):
            return kernel.sum_weighted_values(scores.softmax(dim=2), values).to(query.dtype)
        # Merge the prefix as one extra key, whose score is the log-sum-exp of the prefix's scores.
        prefix_keys, prefix_values = (tensor.index_select(1, self._prefix_slots).float() for tensor in (keys, values))
        prefix_output, prefix_lse = kernel.attend_to_prefix(scaled_query, prefix_keys, prefix_values, self._prefix_bias)
        weights = torch.cat([prefix_lse[..., None], scores], dim=2).softmax(dim=2)
        suffix_output = kernel.sum_weighted_values(weights[..., 1:], values)
        return suffix_output.addcmul_(weights[..., :1], prefix_output).to(query.dtype)


class _GatherKernel:
    """Decode attention over a padded copy of each query's slots. It supports every device and dtype."""

    def __init__(self, slots: Slots, mask: NDArray[np.bool_], num_heads: int, keys: Tensor) -> None:
        # Pad with the query's first slot, because an unwritten slot may contain NaN.
        self._slots = torch.from_numpy(np.where(mask, slots, slots[:, :1])).to(keys.device)

    def compute_scores(self, query: Tensor, keys: Tensor) -> Tensor:
        grouped_query = query.unflatten(0, (len(keys), -1))
        return torch.einsum("kgqd,kqsd->kgqs", grouped_query, keys[:, self._slots].float()).flatten(0, 1)

    def sum_weighted_values(self, weights: Tensor, values: Tensor) -> Tensor:
        grouped_weights = weights.unflatten(0, (len(values), -1))
        return torch.einsum("kgqs,kqsd->kgqd", grouped_weights, values[:, self._slots].float()).flatten(0, 1)

    @staticmethod
    def attend_to_prefix(query: Tensor, keys: Tensor, values: Tensor, bias: Tensor | None) -> tuple[Tensor, Tensor]:
        """Return the attention output and the log-sum-exp of the scores."""
        scores = (query.view(len(keys), -1, query.shape[2]) @ keys.mT).view(*query.shape[:2], -1)
        scores = scores if bias is None else scores + bias
        output = scores.softmax(dim=2).view(len(keys), -1, scores.shape[2]) @ values
        return output.view_as(query), scores.logsumexp(dim=2)


class _SparseKernel:
    """Decode attention by sparse products, without copying or padding the KV cache. It needs float32 on the CPU."""

    def __init__(self, slots: Slots, mask: NDArray[np.bool_], num_heads: int, keys: Tensor) -> None:
        heads = torch.arange(num_heads)[:, None]
        self._scores_shape = (num_heads, *slots.shape)
        kv_heads = heads // (num_heads // len(keys))
        self._column_indices = (kv_heads * keys.shape[1] + torch.from_numpy(slots[mask])).flatten()
        self._dense_indices = (heads * mask.size + torch.from_numpy(np.flatnonzero(mask))).flatten()
        self._row_offsets = torch.from_numpy(np.append(0, np.tile(mask.sum(axis=1), num_heads).cumsum()))
        shape, zeros = (num_heads * len(slots), len(keys) * keys.shape[1]), torch.zeros(len(self._column_indices))
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # sparse CSR tensors are in beta
            self._pattern = torch.sparse_csr_tensor(
                self._row_offsets, self._column_indices, zeros, shape, check_invariants=False
            )

    def compute_scores(self, query: Tensor, keys: Tensor) -> Tensor:
        products = torch.sparse.sampled_addmm(self._pattern, query.flatten(0, 1), keys.flatten(0, 1).T, beta=0)
        scores = torch.zeros(self._scores_shape)
        scores.view(-1).scatter_(0, self._dense_indices, products.values())
        return scores

    def sum_weighted_values(self, weights: Tensor, values: Tensor) -> Tensor:
        return functional.embedding_bag(
            self._column_indices,
            values.flatten(0, 1),
            self._row_offsets,
            mode="sum",
            per_sample_weights=weights.flatten().index_select(0, self._dense_indices),
            include_last_offset=True,
        ).unflatten(0, self._scores_shape[:2])

    @staticmethod
    def attend_to_prefix(query: Tensor, keys: Tensor, values: Tensor, bias: Tensor | None) -> tuple[Tensor, Tensor]:
        # `scaled_dot_product_attention` calls this kernel, but discards the log-sum-exp.
        output, lse = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu(
            query[None], keys[None], values[None], attn_mask=None if bias is None else bias[None], scale=1.0
        )
        return output[0], lse[0]
