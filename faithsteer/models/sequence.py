"""The token sequence that both execution paths of `steered_hf` take as input."""

from dataclasses import dataclass
from typing import Any

from faithsteer.models.steering import Steering


@dataclass(eq=False, slots=True)
class TokenSequence:
    """A prompt and its output so far. Sequences are compared and hashed by identity.

    Attributes:
        encoder_token_ids: The prompt of an encoder-decoder model. Empty for a decoder-only model.
        token_ids: The decoder's input.
        response_start: The index in `token_ids` whose logits predict the first output token: the last prompt token,
            or an encoder-decoder's start token.
        steering: The steering to apply to this sequence.
        seed: The seed for sampling.
    """

    encoder_token_ids: list[int]
    token_ids: list[int]
    response_start: int
    steering: Steering | None = None
    seed: int = 0

    @classmethod
    def from_prompt(
        cls, lm: Any, prompt_ids: list[int], output_ids: list[int], steering: Steering | None = None, seed: int = 0
    ) -> TokenSequence:
        """Assign `prompt_ids` to the encoder or the decoder, according to the architecture of `lm`."""
        if lm.backend == "seq2seq":
            return cls(prompt_ids, [lm.model.generation_config.decoder_start_token_id, *output_ids], 0, steering, seed)
        return cls([], prompt_ids + output_ids, len(prompt_ids) - 1, steering, seed)

    @property
    def output_token_ids(self) -> list[int]:
        return self.token_ids[self.response_start + 1 :]

    @property
    def num_tokens(self) -> int:
        """The number of encoder and decoder tokens."""
        return len(self.encoder_token_ids) + len(self.token_ids)
