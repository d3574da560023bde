"""Sequences with equal tokens have equal hidden states up to their first steered layer, so those are computed once."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import Tensor

from faithsteer.models.engine.scheduler import ScheduledSequence

# Each distinct `DeduplicatedBatch` needs its own attention metadata and kernels, which smaller savings do not repay.
_MIN_SAVED_TOKENS = 24


class DeduplicatedBatch:
    """The unique sequences that one layer computes. `batch[representatives[i]]` is computed in place of `batch[i]`."""

    def __init__(
        self, batch: Sequence[ScheduledSequence], representatives: Sequence[int], device: torch.device
    ) -> None:
        token_counts = [scheduled.num_tokens for scheduled in batch]
        self.unique_sequences = [batch[index] for index in sorted(set(representatives))]
        self.has_duplicates = len(self.unique_sequences) < len(batch)
        token_indices = torch.arange(sum(token_counts)).split(token_counts)
        unique, inverse = torch.cat([token_indices[index] for index in representatives]).unique(return_inverse=True)
        self._unique_indices, self._inverse_indices = unique.to(device), inverse.to(device)

    def select_unique_inputs(
        self, _layer: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[Any, dict[str, Any]]:
        """Restrict a layer's inputs to the unique tokens. This is a forward pre-hook."""

        def select_tokens(tensor: Tensor) -> Tensor:
            return tensor.index_select(1, self._unique_indices.to(tensor.device))

        if "position_embeddings" in kwargs:
            kwargs = {**kwargs, "position_embeddings": tuple(map(select_tokens, kwargs["position_embeddings"]))}
        return (select_tokens(args[0]), *args[1:]), kwargs

    def restore_duplicates(self, tensor: Tensor) -> Tensor:
        """Expand dimension 1 from the unique tokens to all tokens of the batch."""
        return tensor.index_select(1, self._inverse_indices.to(tensor.device)) if self.has_duplicates else tensor


def deduplicate_sequences(
    batch: Sequence[ScheduledSequence], num_layers: int, device: torch.device
) -> list[DeduplicatedBatch]:
    """Return one `DeduplicatedBatch` per layer. Layers that compute the same sequences get the same object."""
    sequences = [scheduled.state.sequence for scheduled in batch]
    first_steered = [min(s.steering.directions, default=num_layers) if s.steering else num_layers for s in sequences]
    duplicate_groups = defaultdict(list)
    for index, (sequence, scheduled) in enumerate(zip(sequences, batch, strict=True)):
        key = scheduled.start, tuple(sequence.encoder_token_ids), tuple(sequence.token_ids[: scheduled.end])
        duplicate_groups[key].append(index)
    # A group is represented by the member that stays unsteered for the most layers.
    group_representatives = list(range(len(batch)))
    for group in duplicate_groups.values():
        representative = max(group, key=first_steered.__getitem__)
        for index in group:
            group_representatives[index] = representative
    layer_batches, current = [], DeduplicatedBatch(batch, range(len(batch)), device)
    for layer in reversed(range(num_layers)):
        representatives = [group_representatives[i] if layer <= first else i for i, first in enumerate(first_steered)]
        num_unique_tokens = _count_tokens(batch[index] for index in set(representatives))
        if _count_tokens(current.unique_sequences) - num_unique_tokens >= _MIN_SAVED_TOKENS:
            current = DeduplicatedBatch(batch, representatives, device)
        layer_batches.append(current)
    return layer_batches[::-1]


def _count_tokens(batch: Iterable[ScheduledSequence]) -> int:
    return sum(scheduled.num_tokens for scheduled in batch)
