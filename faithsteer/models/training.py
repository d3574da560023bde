"""Training of steering directions on contrasting outputs, with the model's weights frozen."""

import math
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import batched, islice
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import kl_div, softplus

from faithsteer.models.base import Model
from faithsteer.models.engine.onednn_linear import use_onednn_linear
from faithsteer.models.forcing import Batch, create_forced_sequence
from faithsteer.models.residual_stream import ResidualStream
from faithsteer.models.sequence import TokenSequence
from faithsteer.models.steering import Steering, steering_hooks
from faithsteer.schemas.samples import PromptOutput
from faithsteer.utils.progress import create_progress_bar
from faithsteer.utils.sequences import count_common_prefix

# Gradients accumulate over micro-batches, so this limit on decoder tokens bounds memory without changing a step.
_MAX_MICRO_BATCH_TOKENS = 1024


@dataclass(frozen=True)
class TrainingConfig:
    """The hyperparameters of `train_directions`.

    Attributes:
        epochs: The number of passes over the contrasts.
        batch_size: Contrasts per optimizer step.
        anchor_batch_size: Anchors per optimizer step.
        learning_rate: Adam's initial learning rate, relative to each layer's typical activation.
        margin: The target log-odds of the preferred token.
        kl_weight: The weight of the KL penalty on the anchors.
    """

    epochs: int = 1
    batch_size: int = 16
    anchor_batch_size: int = 8
    learning_rate: float = 0.01
    margin: float = 2.0
    kl_weight: float = 10.0


def train_directions(
    model: Model,
    contrasts: Sequence[tuple[PromptOutput, PromptOutput]],
    anchors: Sequence[PromptOutput],
    scales: Tensor,
    config: TrainingConfig,
    seed: int,
) -> Tensor:
    """Train one direction per decoder layer. `scales` holds each layer's typical activation magnitude.

    The loss is softplus(margin - log-odds) of the preferred output's token at the first position where a (preferred,
    rejected) contrast diverges, plus kl_weight * KL(unsteered || steered) per token on `anchors`. A loss over whole
    outputs would be dominated by the other tokens.
    """
    rng, network = random.Random(seed), model.lm.model.requires_grad_(False)
    contrast_sequences = [
        _truncate_at_divergence(create_forced_sequence(model, *preferred), create_forced_sequence(model, *rejected))
        for preferred, rejected in contrasts
    ]
    anchor_sequences = [create_forced_sequence(model, *anchor) for anchor in anchors]
    unscaled_directions = torch.zeros(len(scales), ResidualStream(network).width, requires_grad=True)
    step_count = config.epochs * math.ceil(len(contrast_sequences) / config.batch_size)
    optimizer = torch.optim.Adam([unscaled_directions], lr=config.learning_rate)
    lr_scheduler = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, step_count)
    batches = zip(
        _cycle_batches(contrast_sequences, config.batch_size, rng),
        _cycle_batches(anchor_sequences, config.anchor_batch_size, rng),
        strict=True,
    )

    def create_steering() -> Steering:
        return Steering(dict(enumerate(unscaled_directions * scales[:, None])))

    progress_bar = create_progress_bar("Training", step_count, "step")
    with progress_bar, torch.enable_grad(), use_onednn_linear(network):
        for contrast_batch, anchor_batch in islice(batches, step_count):
            for sequences in _split_micro_batches(contrast_batch):
                logit_margins = _compute_logit_margins(model, sequences, create_steering())
                (softplus(config.margin - logit_margins).sum() / len(contrast_batch)).backward()
            anchor_token_count = sum(len(sequence.output_token_ids) + 1 for sequence in anchor_batch)
            for sequences in _split_micro_batches(anchor_batch):
                kl_divergence = _compute_kl_divergence(model, sequences, create_steering())
                (config.kl_weight * kl_divergence / anchor_token_count).backward()
            optimizer.step()
            optimizer.zero_grad()
            lr_scheduler.step()
            progress_bar.update()
    return (unscaled_directions * scales[:, None]).detach()


def _truncate_at_divergence(preferred: TokenSequence, rejected: TokenSequence) -> TokenSequence:
    """Truncate `preferred` after its first token that differs from `rejected`."""
    prefix_length = count_common_prefix(preferred.token_ids, rejected.token_ids)
    return replace(preferred, token_ids=preferred.token_ids[: prefix_length + 1])


def _cycle_batches(
    sequences: Sequence[TokenSequence], batch_size: int, rng: random.Random
) -> Iterator[tuple[TokenSequence, ...]]:
    """Yield shuffled batches indefinitely. Sequences are bucketed by length, to minimize padding."""
    while True:
        by_length = sorted(rng.sample(sequences, len(sequences)), key=lambda sequence: len(sequence.token_ids))
        batches = list(batched(by_length, batch_size, strict=False))
        yield from rng.sample(batches, len(batches))


def _split_micro_batches(sequences: Sequence[TokenSequence]) -> Iterator[tuple[TokenSequence, ...]]:
    max_length = max(len(sequence.token_ids) for sequence in sequences)
    return batched(sequences, max(_MAX_MICRO_BATCH_TOKENS // max_length, 1), strict=False)


def _compute_logit_margins(model: Model, sequences: Sequence[TokenSequence], steering: Steering | None) -> Tensor:
    """Compute the log-odds of each sequence's last token."""
    prefixes = [replace(sequence, token_ids=sequence.token_ids[:-1]) for sequence in sequences]
    last_indices = torch.tensor([len(prefix.output_token_ids) + 1 for prefix in prefixes]).cumsum(0) - 1
    logits = _create_logits_function(model, prefixes)(steering)[last_indices]
    target_ids = torch.tensor([sequence.token_ids[-1:] for sequence in sequences], device=logits.device)
    return logits.gather(1, target_ids)[:, 0] - logits.scatter(1, target_ids, -torch.inf).logsumexp(1)


def _compute_kl_divergence(model: Model, sequences: Sequence[TokenSequence], steering: Steering) -> Tensor:
    """Compute KL(unsteered || steered), summed over the response positions of `sequences`."""
    compute_logits = _create_logits_function(model, sequences)
    unsteered, steered = compute_logits(None).log_softmax(1), compute_logits(steering).log_softmax(1)
    return kl_div(steered, unsteered, reduction="sum", log_target=True)


def _create_logits_function(model: Model, sequences: Sequence[TokenSequence]) -> Callable[[Steering | None], Tensor]:
    """Return a function from a steering to the response logits. The encoder is never steered, so it runs once."""
    batch, network = Batch.from_sequences(model.lm, sequences), model.lm.model
    inputs: dict[str, Any] = batch.inputs
    if model.kind == "seq2seq":
        encoder_outputs = network.get_encoder()(input_ids=inputs["input_ids"], attention_mask=inputs["attention_mask"])
        inputs = inputs | {"input_ids": None, "encoder_outputs": encoder_outputs}

    def compute_logits(steering: Steering | None) -> Tensor:
        with steering_hooks(network, steering, batch.response):
            logits = network(**inputs).logits
        return logits[batch.response.to(logits.device)].float()

    return compute_logits
