"""Mean activations, from which steering vectors are computed."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import batched

import torch
from torch import Tensor

from faithsteer.errors import FaithsteerError
from faithsteer.models.base import Model
from faithsteer.models.forcing import create_forced_sequence
from faithsteer.schemas.samples import PromptOutput
from faithsteer.utils.progress import create_progress_bar

_EXAMPLES_PER_REPLICA = 1024


def mean_activations(model: Model, examples: Iterable[PromptOutput]) -> Tensor:
    """Average each decoder layer's unsteered output over an example's output tokens, then over examples.

    Args:
        model: A `steered_hf` model.
        examples: (prompt, output) tuples. Those with an empty output are skipped.

    Returns:
        A float32 tensor `[layers, width]`. `width` is `hidden_size` times the number of residual streams.
    """
    model.require_steered_hf("Extraction")
    total, example_count = torch.zeros((), dtype=torch.float64), 0
    for chunk in batched(examples, _EXAMPLES_PER_REPLICA * model.replica_count, strict=False):
        for batch_total, batch_count in model.map_batches(_sum_activations, chunk, lambda example: str(example[0])):
            total, example_count = total + batch_total, example_count + batch_count
    if not example_count:
        raise FaithsteerError(
            "`examples` contains no non-empty output; at least one is required to compute mean activations."
        )
    if not total.isfinite().all():
        raise FaithsteerError("The model's activations overflowed. Load it with dtype=bfloat16 or dtype=float32.")
    return (total / example_count).float()


def _sum_activations(model: Model, examples: Sequence[PromptOutput]) -> Iterator[tuple[Tensor, int]]:
    """Yield the sum of the examples' mean activations, and the number of examples in that sum."""
    sequences = [create_forced_sequence(model, prompt, output) for prompt, output in examples if output]
    sequences = [sequence for sequence in sequences if sequence.output_token_ids]
    total = torch.zeros((), dtype=torch.float64)
    with create_progress_bar("Reading activations", len(sequences), "example") as progress_bar:
        for sequence, position, activations in model.lm.forward_teacher_forced(sequences, return_activations=True):
            # Skip the position `response_start`, which holds the last prompt token.
            token_sum = activations[int(position == sequence.response_start) :].sum(dim=0, dtype=torch.float32)
            total = total + token_sum.cpu().double() / len(sequence.output_token_ids)
            progress_bar.update(position + len(activations) == len(sequence.token_ids))
    yield total, len(sequences)
