"""The engine loop, for generation and teacher forcing. `hf_generate` has the fallback for both."""

import logging
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from accelerate.utils.memory import clear_device_cache
from torch import Tensor

from faithsteer.models.engine.attention import MAX_DECODE_QUERY_LEN
from faithsteer.models.engine.hf_generate import (
    create_generation_progress_bar,
    create_out_of_memory_error,
    is_out_of_memory,
    use_mixed_precision,
)
from faithsteer.models.engine.model_runner import ModelRunner
from faithsteer.models.engine.ngram_proposer import NgramProposer
from faithsteer.models.engine.sampler import Sampler
from faithsteer.models.engine.scheduler import BLOCK_SIZE, Scheduler, SchedulerConfig, SequenceState
from faithsteer.models.residual_stream import get_decoder_layers
from faithsteer.models.sequence import TokenSequence

# Each is tested against a full recomputation. Others may mix tokens outside attention, or use attention features
# that the engine does not implement.
SUPPORTED_MODEL_TYPES = (
    *("gemma", "gemma3", "gemma3_text", "gpt2", "gpt_neox", "llama", "mistral", "mixtral", "olmo2", "phi3"),
    *("qwen2", "qwen3", "qwen3_moe", "smollm3", "t5"),
)
# The fixed cost of a forward pass (reading the weights, and Python), in units of the cost of one token.
_CPU_STEP_OVERHEAD, _ACCELERATOR_STEP_OVERHEAD = 48, 256
logger = logging.getLogger(__name__)


def get_unsupported_reason(model: Any, sequences: Sequence[TokenSequence], max_new_tokens: int = 0) -> str | None:
    """Return why the engine cannot run `sequences` on `model`, or None if it can."""
    config = model.config.get_text_config(decoder=True)
    rope = getattr(config, "rope_parameters", None) or {}
    if model.config.model_type not in SUPPORTED_MODEL_TYPES or _uses_remote_code(model):
        return f"the architecture {type(model).__name__}"
    if getattr(config, "use_bidirectional_attention", False) or getattr(model, "tp_size", None):
        return "bidirectional attention or tensor parallelism"
    if getattr(getattr(model, "active_peft_config", None), "is_prompt_learning", False):
        return "an adapter that adds tokens"
    if rope.get("rope_type") in ("dynamic", "longrope"):
        max_static_length = rope.get("original_max_position_embeddings", config.max_position_embeddings)
        if max(len(sequence.token_ids) for sequence in sequences) + max_new_tokens > max_static_length:
            return f"rotary embeddings that change after {max_static_length} tokens"
    return None


def _uses_remote_code(model: Any) -> bool:
    """Detect a checkpoint's custom model class, which may declare a supported `model_type`."""
    return not type(model.get_decoder()).__module__.startswith("transformers.models.")


def _create_scheduler_config(lm: Any) -> SchedulerConfig:
    config, on_cpu = lm.model.config.get_text_config(decoder=True), lm.device.type == "cpu"
    num_kv_heads = getattr(config, "num_key_value_heads", None) or config.num_attention_heads
    head_size = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
    bytes_per_slot = 2 * len(get_decoder_layers(lm.model)) * num_kv_heads * head_size * lm.model.dtype.itemsize
    kv_cache_bytes = max(lm.model.get_memory_footprint() // 2, 2**28)
    if lm.device.type == "cuda":
        cached_bytes = torch.cuda.memory_reserved(lm.device) - torch.cuda.memory_allocated(lm.device)
        kv_cache_bytes = min(2 * kv_cache_bytes, (torch.cuda.mem_get_info(lm.device)[0] + cached_bytes) // 2)
    return SchedulerConfig(
        num_kv_slots=lm.token_budget or min(kv_cache_bytes // bytes_per_slot, 2**18),
        max_num_seqs=lm.max_num_seqs or (256 if on_cpu else 512),
        max_num_batched_tokens=768 if on_cpu else 4096,
    )


def _run_steps(
    lm: Any,
    sequences: Sequence[TokenSequence],
    max_new_tokens: int,
    return_activations: bool = False,
    report_progress: Callable[[int, int], None] | None = None,
) -> Iterator[tuple[list[tuple[SequenceState, range]], Tensor]]:
    """Yield each forward pass's (state, output positions) list, and the logits or activations at those positions.

    A sequence keeps running if the caller appends a token to it. An out-of-memory error halves every limit.
    `report_progress` receives the number of tokens of each pass, and an estimate of the number that remain.
    """
    slot_counts = [sequence.num_tokens + max_new_tokens + BLOCK_SIZE for sequence in sequences]
    max_seq_len, config = max(slot_counts), _create_scheduler_config(lm)
    config = config._replace(num_kv_slots=max(min(config.num_kv_slots, 2 * sum(slot_counts)), max_seq_len))
    min_config = SchedulerConfig(num_kv_slots=max_seq_len, max_num_seqs=1, max_num_batched_tokens=1)
    scheduler = Scheduler(sequences, config, max_new_tokens)
    runner = ModelRunner(lm.model, config.num_kv_slots, max_seq_len)
    while batch := scheduler.schedule():
        try:
            with use_mixed_precision(lm):
                outputs = runner.execute_model(batch, return_activations)
        except Exception as error:
            if not is_out_of_memory(error):
                raise
            if config == min_config:
                raise create_out_of_memory_error(sequences[slot_counts.index(max_seq_len)]) from error
        else:
            output_spans = [(s.state, s.output_positions) for s in batch if s.output_positions]
            scheduler.mark_computed(batch)
            if output_spans:
                yield output_spans, outputs
            del outputs
            if report_progress:
                num_tokens = sum(scheduled.num_tokens + scheduled.num_encoder_tokens for scheduled in batch)
                report_progress(num_tokens, scheduler.estimate_remaining_tokens())
            continue
        # Recover outside the `except` block, whose traceback keeps the failed pass's tensors alive.
        config = SchedulerConfig(*(max(limit // 2, minimum) for limit, minimum in zip(config, min_config, strict=True)))
        logger.warning(
            "Out of memory. Retrying with max_batch_size=%d and token_budget=%d.",
            config.max_num_seqs,
            config.num_kv_slots,
        )
        scheduler.reset_kv_cache(config)
        runner = ModelRunner(lm.model, config.num_kv_slots, max_seq_len)
        clear_device_cache(garbage_collection=True)


def _run_generation_steps(
    lm: Any, sequences: Sequence[TokenSequence], max_new_tokens: int
) -> Iterator[tuple[list[tuple[SequenceState, range]], Tensor]]:
    """Add a progress bar to `_run_steps`. It counts tokens, because a batch's outputs all finish near its end."""
    with create_generation_progress_bar(None, "token") as progress_bar:

        def report_progress(num_tokens: int, num_remaining_tokens: int) -> None:
            progress_bar.total = progress_bar.n + num_tokens + num_remaining_tokens
            progress_bar.update(num_tokens)

        yield from _run_steps(lm, sequences, max_new_tokens, report_progress=report_progress)


def generate_outputs(
    lm: Any,
    sequences: Sequence[TokenSequence],
    sampler: Sampler,
    should_stop: Callable[[TokenSequence, list[int]], bool],
    max_tokens: int,
) -> Iterator[tuple[TokenSequence, list[int]]]:
    """Yield each sequence with its output token IDs, as soon as `should_stop(sequence, output_ids)` is true."""
    proposer, max_num_batched_tokens = NgramProposer(), _create_scheduler_config(lm).max_num_batched_tokens
    step_overhead = _CPU_STEP_OVERHEAD if lm.device.type == "cpu" else _ACCELERATOR_STEP_OVERHEAD
    for output_spans, logits in _run_generation_steps(lm, sequences, max_tokens):
        queries = [(state.sequence, position) for state, positions in output_spans for position in positions]
        sampled_ids, unfinished = dict(zip(queries, sampler.sample_tokens(queries, logits), strict=True)), []
        del logits
        for state, positions in output_spans:
            sequence = state.sequence
            for position in positions:
                token_id, next_position = sampled_ids[sequence, position], position + 1
                proposer.record_token(sequence, next_position, token_id)
                output_ids = [*sequence.token_ids[sequence.response_start + 1 : next_position], token_id]
                if should_stop(sequence, output_ids):
                    state.replace_suffix(next_position, [])
                    proposer.finish_sequence(sequence, output_ids)
                    yield sequence, output_ids
                    break
                # Stop verifying at the first rejected speculative token, or after the last one.
                if sequence.token_ids[next_position : next_position + 1] != [token_id]:
                    state.replace_suffix(next_position, [token_id])
                    unfinished.append(sequence)
                    break
        for sequence in unfinished:
            num_remaining_tokens = max_tokens - len(sequence.output_token_ids)
            max_query_len = min(MAX_DECODE_QUERY_LEN, max_num_batched_tokens // len(unfinished), num_remaining_tokens)
            # The break-even point: an accepted token saves `step_overhead / len(unfinished)`, a rejected one costs 1.
            min_acceptance = len(unfinished) / (len(unfinished) + step_overhead)
            sequence.token_ids += proposer.propose_tokens(sequence, max_query_len - 1, min_acceptance)


def forward_teacher_forced(
    lm: Any, sequences: Sequence[TokenSequence], return_activations: bool = False
) -> Iterator[tuple[TokenSequence, int, Tensor]]:
    """Yield (sequence, start position, logits or activations) in chunks that together cover every response."""
    for output_spans, outputs in _run_steps(lm, sequences, 0, return_activations):
        chunks = outputs.split([len(positions) for _, positions in output_spans])
        for (state, positions), chunk in zip(output_spans, chunks, strict=True):
            yield state.sequence, positions.start, chunk
