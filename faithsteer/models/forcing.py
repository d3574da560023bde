"""Teacher forcing: prompts with given outputs, as padded batches that support backpropagation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from faithsteer.models.base import Model
from faithsteer.models.sequence import TokenSequence
from faithsteer.models.tokenization import encode_prompt, truncate_prompt
from faithsteer.schemas.samples import PromptOutput, Turns

IGNORE_INDEX = -100


@dataclass(frozen=True)
class Batch:
    """Right-padded sequences. `labels[i, t]` is the token that `logits[i, t]` should predict, or -100.

    To train a direction:

        batch = encode(model, examples)
        with steering_hooks(model.lm.model, Steering({layer: direction}), batch.response):
            logits = model.lm.model(**batch.inputs).logits
        loss = cross_entropy(logits.flatten(0, 1), batch.labels.flatten())
    """

    inputs: dict[str, Any]
    labels: Tensor

    @classmethod
    def from_sequences(cls, lm: Any, sequences: Sequence[TokenSequence]) -> Batch:
        """Pad `sequences`. The labels of each are its output tokens followed by the EOS token."""

        def pad_lists(lists: list[list[int]], padding_value: int) -> Tensor:
            return pad_sequence([torch.tensor(ids) for ids in lists], True, padding_value).to(lm.device)

        input_ids = [sequence.encoder_token_ids or sequence.token_ids for sequence in sequences]
        inputs: dict[str, Any] = {
            "input_ids": pad_lists(input_ids, lm.tokenizer.pad_token_id),
            "attention_mask": pad_lists([[1] * len(ids) for ids in input_ids], 0),
            "use_cache": False,
        }
        if lm.backend == "seq2seq":
            inputs["decoder_input_ids"] = pad_lists([s.token_ids for s in sequences], lm.tokenizer.pad_token_id)
        labels = [[IGNORE_INDEX] * s.response_start + [*s.output_token_ids, lm.eot_token_id] for s in sequences]
        return cls(inputs, pad_lists(labels, IGNORE_INDEX))

    @property
    def response(self) -> Tensor:
        """The mask of the last prompt token and the output tokens, which `positions=response` steers."""
        return self.labels != IGNORE_INDEX


def create_forced_sequence(model: Model, prompt: Turns, output: str) -> TokenSequence:
    """Tokenize `prompt` as generation does, chat template included, and append `output`."""
    lm = model.lm
    context, continuation = model.render_example(prompt, output)
    output_ids = lm.tokenizer.encode(continuation, add_special_tokens=False)
    prompt_ids = truncate_prompt(lm, encode_prompt(lm, context), len(output_ids))
    return TokenSequence.from_prompt(lm, prompt_ids, output_ids)


def encode(model: Model, examples: Sequence[PromptOutput]) -> Batch:
    """Tokenize and pad examples into one batch.

    Args:
        model: A `steered_hf` model in this process.
        examples: (prompt, output) tuples.
    """
    model.require_steered_hf("Teacher forcing")
    return Batch.from_sequences(model.lm, [create_forced_sequence(model, *example) for example in examples])
