"""Padded batches through transformers' `generate`: the fallback for what the engine does not support."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from typing import Any

import torch
from accelerate.utils.memory import clear_device_cache, should_reduce_batch_size
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from tqdm.auto import tqdm

from faithsteer.errors import FaithsteerError
from faithsteer.models.forcing import Batch
from faithsteer.models.residual_stream import ResidualStream
from faithsteer.models.response_tracking import apply_steering
from faithsteer.models.sequence import TokenSequence
from faithsteer.models.steering import Steering, check_response_mask, steering_hooks
from faithsteer.utils.progress import create_progress_bar


def create_generation_progress_bar(total: int | None, unit: str) -> tqdm[Any]:
    """Create a progress bar that any update can redraw, and that estimates from the mean rate since its creation."""
    return create_progress_bar("Generating", total, unit, miniters=0, smoothing=0)


def is_out_of_memory(error: Exception) -> bool:
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or should_reduce_batch_size(error)


def create_out_of_memory_error(sequence: TokenSequence) -> FaithsteerError:
    return FaithsteerError(
        f"Out of memory on a single sequence of {sequence.num_tokens} tokens. Use shorter prompts or outputs, a "
        "smaller model or `dtype`, or a device with more memory."
    )


def use_mixed_precision(lm: Any) -> torch.autocast:
    return torch.autocast(lm.device.type, lm.mixed_precision_dtype, enabled=lm.mixed_precision_dtype is not None)


def _run_batches[Output](
    sequences: Sequence[TokenSequence], batch_size: int, run_batch: Callable[[list[TokenSequence]], Output]
) -> Iterator[tuple[list[TokenSequence], Output]]:
    """Run batches of one steering and similar lengths. An out-of-memory error halves `batch_size`."""
    sequences_by_steering: dict[Steering | None, list[TokenSequence]] = defaultdict(list)
    for sequence in sorted(sequences, key=lambda sequence: -sequence.num_tokens):
        sequences_by_steering[sequence.steering].append(sequence)
    for waiting in sequences_by_steering.values():
        while batch := waiting[:batch_size]:
            try:
                output = run_batch(batch)
            except Exception as error:
                if not is_out_of_memory(error):
                    raise
                if len(batch) == 1:
                    raise create_out_of_memory_error(batch[0]) from error
            else:
                del waiting[:batch_size]
                yield batch, output
                continue
            batch_size = len(batch) // 2
            clear_device_cache(garbage_collection=True)


def generate_outputs(
    lm: Any,
    sequences: Sequence[TokenSequence],
    settings: dict[str, Any],
    should_stop: Callable[[TokenSequence, list[int]], bool],
    batch_size: int,
) -> Iterator[tuple[TokenSequence, list[int]]]:
    """Yield each sequence with its output token IDs. `settings` are passed to `model.generate`."""
    if settings["do_sample"] or (settings.get("num_beams") or lm.model.generation_config.num_beams or 1) > 1:
        # In a larger batch, sequences would share one random stream, or be interleaved with their beams.
        batch_size = 1

    def generate_batch(batch: list[TokenSequence]) -> list[list[int]]:
        is_encoder_decoder = bool(batch[0].encoder_token_ids)
        prompts = [torch.tensor(s.encoder_token_ids or s.token_ids, device=lm.device) for s in batch]
        # An encoder may use absolute positions, so only decoder prompts are padded on the left.
        padding_side = "right" if is_encoder_decoder else "left"
        input_ids = pad_sequence(prompts, True, lm.tokenizer.pad_token_id, padding_side)
        output_start = 1 if is_encoder_decoder else input_ids.shape[1]

        def check_stop(token_ids: Tensor, _scores: Any, **_: Any) -> Tensor:
            outputs = token_ids[:, output_start:].tolist()
            flags = [should_stop(batch[index * len(batch) // len(outputs)], ids) for index, ids in enumerate(outputs)]
            progress_bar.set_postfix_str(f"token {len(outputs[0])} of this batch", refresh=False)
            progress_bar.update(0)
            return torch.tensor(flags, device=token_ids.device)

        devices = [] if lm.device.type == "cpu" else [lm.device]
        with (
            apply_steering(lm.model, batch[0].steering),
            use_mixed_precision(lm),
            torch.random.fork_rng(devices, device_type=lm.device.type),
        ):
            torch.manual_seed(batch[0].seed)
            token_ids = lm.model.generate(
                input_ids=input_ids,
                attention_mask=pad_sequence([torch.ones_like(prompt) for prompt in prompts], True, 0, padding_side),
                stopping_criteria=[check_stop],
                pad_token_id=lm.tokenizer.pad_token_id,
                **{"use_cache": True, **settings},
            )
        return token_ids[: len(batch), output_start:].tolist()

    with create_generation_progress_bar(len(sequences), "output") as progress_bar:
        for batch, outputs in _run_batches(sequences, batch_size, generate_batch):
            progress_bar.update(len(batch))
            for sequence, output_ids in zip(batch, outputs, strict=True):
                end = next((end for end in range(1, len(output_ids)) if should_stop(sequence, output_ids[:end])), None)
                yield sequence, output_ids[:end]


def forward_teacher_forced(
    lm: Any, sequences: Sequence[TokenSequence], batch_size: int, return_activations: bool = False
) -> Iterator[tuple[TokenSequence, int, Tensor]]:
    """Yield (sequence, `response_start`, logits or activations `[tokens, layers, width]` of the response)."""

    @torch.no_grad()
    def forward_batch(batch: list[TokenSequence]) -> tuple[Tensor, ...]:
        padded, activations = Batch.from_sequences(lm, batch), []

        def record_activations(hidden_states: Tensor) -> None:
            check_response_mask(lm.model, padded.response, hidden_states)
            activations.append(hidden_states[padded.response.to(hidden_states.device)].to(lm.device))

        with (
            steering_hooks(lm.model, batch[0].steering, padded.response),
            ResidualStream(lm.model).record_outputs(record_activations) if return_activations else nullcontext(),
            use_mixed_precision(lm),
        ):
            logits = lm.model(**padded.inputs).logits
        outputs = torch.stack(activations, dim=1) if return_activations else logits[padded.response.to(logits.device)]
        return outputs.split([len(sequence.token_ids) - sequence.response_start for sequence in batch])

    for batch, outputs in _run_batches(sequences, batch_size, forward_batch):
        for sequence, output in zip(batch, outputs, strict=True):
            yield sequence, sequence.response_start, output
