"""Continuous batching with chunked prefill, prefix sharing, and preemption by recomputation."""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from faithsteer.models.engine.attention import MAX_DECODE_QUERY_LEN
from faithsteer.models.engine.kv_cache_manager import KVCacheManager, Slots
from faithsteer.models.sequence import TokenSequence
from faithsteer.utils.sequences import count_common_prefix

# A sequence grows by this many KV slots at a time, for memory locality.
BLOCK_SIZE = 8
_NO_SLOTS: Slots = np.zeros(0, np.int64)


class SchedulerConfig(NamedTuple):
    num_kv_slots: int  # capacity of the KV cache, in tokens
    max_num_seqs: int  # unfinished running sequences
    max_num_batched_tokens: int  # per forward pass


@dataclass(eq=False)
class SequenceState:
    """The scheduler's record of one sequence.

    Attributes:
        sequence: The sequence.
        next_output_position: The first position whose logits or activations the caller has not received.
        num_computed_tokens: The number of leading decoder tokens whose keys and values are in the KV cache.
        runs_encoder: Whether this sequence computes its encoder output, instead of sharing another's.
        slots: The KV slot of each decoder position.
        encoder_slots: The KV slot of each encoder position, for cross-attention.
    """

    sequence: TokenSequence
    next_output_position: int
    num_computed_tokens: int = 0
    runs_encoder: bool = False
    slots: Slots = field(default_factory=lambda: _NO_SLOTS)
    encoder_slots: Slots = field(default_factory=lambda: _NO_SLOTS)

    @property
    def is_finished(self) -> bool:
        return self.num_computed_tokens == len(self.sequence.token_ids)

    def replace_suffix(self, position: int, token_ids: list[int]) -> None:
        """Replace the tokens from `position` on. Empty `token_ids` finish the sequence."""
        self.sequence.token_ids[position:] = token_ids
        self.num_computed_tokens = self.next_output_position = position


class ScheduledSequence(NamedTuple):
    """One sequence's part of a forward pass: decoder positions `start` to `end`, and the encoder if `runs_encoder`."""

    state: SequenceState
    start: int
    end: int
    runs_encoder: bool = False

    @property
    def num_tokens(self) -> int:
        """The number of scheduled decoder tokens."""
        return self.end - self.start

    @property
    def num_encoder_tokens(self) -> int:
        return self.runs_encoder * len(self.state.sequence.encoder_token_ids)

    @property
    def output_positions(self) -> range:
        """The positions whose logits or activations the forward pass returns."""
        return range(max(self.start, self.state.next_output_position), self.end)


def _get_prompt_steering_id(sequence: TokenSequence) -> int:
    """Identify the steering that alters the prompt's keys and values, or return 0 if none does."""
    steering = sequence.steering
    return id(steering) if steering and steering.positions == "all" and not sequence.encoder_token_ids else 0


def _count_shared_prefix(previous: TokenSequence, sequence: TokenSequence) -> int:
    """Count the leading prompt tokens whose keys and values are equal in both sequences."""
    if _get_prompt_steering_id(previous) != _get_prompt_steering_id(sequence):
        return 0
    return count_common_prefix(
        previous.token_ids[: previous.response_start], sequence.token_ids[: sequence.response_start]
    )


class Scheduler:
    """Selects the tokens of each forward pass.

    Sequences are admitted in lexicographic order, so each shares its longest common prefix with its predecessor.
    """

    def __init__(self, sequences: Sequence[TokenSequence], config: SchedulerConfig, max_new_tokens: int) -> None:
        steering_ids = dict.fromkeys(map(_get_prompt_steering_id, sequences))
        ranks = {steering_id: rank for rank, steering_id in enumerate(steering_ids)}
        ordered = sorted(sequences, key=lambda s: (ranks[_get_prompt_steering_id(s)], s.encoder_token_ids, s.token_ids))
        self.waiting = deque(SequenceState(sequence, sequence.response_start) for sequence in ordered)
        self.running: list[SequenceState] = []
        self._max_new_tokens = max_new_tokens
        num_shared_tokens = sum(
            _count_shared_prefix(a, b) + len(b.encoder_token_ids) * (a.encoder_token_ids == b.encoder_token_ids)
            for a, b in pairwise(ordered)
        )
        self._mean_prefill_length = (sum(s.num_tokens for s in ordered) - num_shared_tokens) / len(ordered)
        # An exponential moving average over the finished sequences.
        self._expected_output_length = float(min(max_new_tokens, 3 * BLOCK_SIZE))
        self.reset_kv_cache(config)

    def reset_kv_cache(self, config: SchedulerConfig) -> None:
        """Preempt every running sequence, and continue under `config`. Generated tokens are kept."""
        while self.running:
            self._preempt()
        self.config = config
        self._kv_cache_manager = KVCacheManager(config.num_kv_slots)

    def schedule(self) -> list[ScheduledSequence]:
        """Return the next batch, with decodes before prefills. It is empty once every sequence has finished."""
        self._free_finished()
        self._extend_running()
        batch: list[ScheduledSequence] = []
        token_budget = self.config.max_num_batched_tokens
        pending = deque(state for state in self.running if not state.is_finished)
        # Only the last prefill can be chunked, so shared slots are always written by this pass or an earlier one.
        while token_budget > 0 and (pending or self._try_admit(any(scheduled.runs_encoder for scheduled in batch))):
            state = pending.popleft() if pending else self.running[-1]
            start = state.num_computed_tokens
            end = min(len(state.sequence.token_ids), start + token_budget)
            batch.append(ScheduledSequence(state, start, end, state.runs_encoder and not start))
            token_budget -= batch[-1].num_tokens + batch[-1].num_encoder_tokens
        return sorted(batch, key=lambda scheduled: scheduled.num_tokens > MAX_DECODE_QUERY_LEN)

    def mark_computed(self, batch: Iterable[ScheduledSequence]) -> None:
        """Record that the forward pass over `batch` succeeded."""
        for state, _, end, _ in batch:
            state.num_computed_tokens, state.next_output_position = end, max(state.next_output_position, end)

    def estimate_remaining_tokens(self) -> int:
        """Estimate the tokens left to compute. An output beyond the expected length is assumed to grow by half."""
        num_tokens = len(self.waiting) * (self._mean_prefill_length + self._expected_output_length)
        for state in self.running:
            if not state.is_finished:
                sequence, output_length = state.sequence, len(state.sequence.output_token_ids)
                final_length = min(self._max_new_tokens, max(self._expected_output_length, 1.5 * output_length))
                num_tokens += len(sequence.token_ids) - state.num_computed_tokens + max(final_length - output_length, 0)
        return round(num_tokens)

    def _extend_running(self) -> None:
        """Allocate slots for the running sequences' new tokens, and preempt when none are free."""
        for state in list(self.running):
            while len(state.slots) < len(state.sequence.token_ids) and state in self.running:
                if self._kv_cache_manager.num_free_slots >= BLOCK_SIZE:
                    state.slots = np.concatenate([state.slots, self._kv_cache_manager.allocate_slots(BLOCK_SIZE)])
                else:
                    self._preempt()

    def _try_admit(self, batch_runs_encoder: bool) -> bool:
        """Move the first waiting sequence to `running`, if `max_num_seqs` and the free slots allow it."""
        unfinished = [state for state in self.running if not state.is_finished]
        if not self.waiting or len(unfinished) >= self.config.max_num_seqs:
            return False
        state, manager = self.waiting[0], self._kv_cache_manager
        prefix_slots, encoder_slots = self._find_shared_slots(state.sequence)
        num_new_slots = len(state.sequence.token_ids) - len(prefix_slots) + min(self._max_new_tokens, BLOCK_SIZE - 1)
        num_encoder_slots = len(state.sequence.encoder_token_ids) - len(encoder_slots)
        num_reserved_slots = self._estimate_decode_slots(unfinished)
        if num_encoder_slots and not batch_runs_encoder:
            # The encoder is inefficient on a single prompt, so wait until the slots for several are free.
            num_reserved_slots += self.config.num_kv_slots // 12
        num_required_slots = (
            num_new_slots + num_encoder_slots + num_reserved_slots + min(self._max_new_tokens, len(unfinished))
        )
        if unfinished and num_required_slots > manager.num_free_slots:
            return False
        manager.retain_slots(prefix_slots)
        manager.retain_slots(encoder_slots)
        self.running.append(self.waiting.popleft())
        self._free_finished()
        state.num_computed_tokens = len(prefix_slots)
        state.slots = np.concatenate([prefix_slots, manager.allocate_slots(num_new_slots)])
        state.runs_encoder = num_encoder_slots > 0
        state.encoder_slots = manager.allocate_slots(num_encoder_slots) if state.runs_encoder else encoder_slots
        return True

    def _find_shared_slots(self, sequence: TokenSequence) -> tuple[Slots, Slots]:
        """Return the prefix slots and the encoder slots that `sequence` can share with the last admitted sequence."""
        if not self.running:
            return _NO_SLOTS, _NO_SLOTS
        state = self.running[-1]
        previous = state.sequence
        prefix_length = _count_shared_prefix(previous, sequence)
        has_same_encoder_input = previous.encoder_token_ids == sequence.encoder_token_ids
        return state.slots[:prefix_length], state.encoder_slots if has_same_encoder_input else _NO_SLOTS

    def _estimate_decode_slots(self, unfinished: Sequence[SequenceState]) -> float:
        """Estimate how many more slots the outputs of `unfinished`, and of one new sequence, will need."""
        length = self._expected_output_length
        return sum(max(length + state.sequence.response_start - len(state.slots), 0) for state in unfinished) + length

    def _free_finished(self) -> None:
        """Free the finished sequences, except the last admitted one, whose prefix the next sequence may share."""
        for state in [state for state in self.running[:-1] if state.is_finished]:
            output_length = min(self._max_new_tokens, len(state.sequence.token_ids) - state.sequence.response_start)
            self._expected_output_length += (output_length - self._expected_output_length) / 16
            self._free_sequence(state)

    def _preempt(self) -> None:
        """Preempt the most recently admitted sequence: free its KV slots and requeue it for recomputation."""
        state = self.running[-1]
        if not state.is_finished:
            self.waiting.appendleft(SequenceState(state.sequence, state.next_output_position))
            output_length = state.num_computed_tokens - state.sequence.response_start
            self._expected_output_length = max(
                self._expected_output_length, min(self._max_new_tokens, 2 * output_length)
            )
        self._free_sequence(state)

    def _free_sequence(self, state: SequenceState) -> None:
        self.running.remove(state)
        self._kv_cache_manager.release_slots(state.slots)
        self._kv_cache_manager.release_slots(state.encoder_slots)
