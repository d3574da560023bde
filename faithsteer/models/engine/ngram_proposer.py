"""N-gram speculative decoding. The next forward pass verifies the proposed tokens, so they never change an output.

Explanations quote their prompt and repeat earlier outputs, so the proposal is the continuation of the latest earlier
occurrence of the sequence's longest suffix. Token IDs are stored as characters, to search with `str.rfind`.
"""

from typing import NamedTuple

from faithsteer.models.sequence import TokenSequence

_MAX_NGRAM_SIZE = 12
_MAX_HISTORY_TOKENS = 4096


class _Prediction(NamedTuple):
    """The first token that an n-gram match predicts, recorded even if it is too unlikely to propose."""

    position: int
    ngram_size: int
    token_id: int


def _encode_as_string(token_ids: list[int]) -> str:
    return "".join(map(chr, token_ids))


class NgramProposer:
    """Proposes speculative tokens, and estimates their acceptance rate for each n-gram size."""

    def __init__(self) -> None:
        self._output_history = ""
        self._prompts: dict[TokenSequence, str] = {}
        self._predictions: dict[TokenSequence, _Prediction] = {}
        # Indexed by n-gram size. The prior is an acceptance rate of size / (size + 2), over 4 pseudo-observations.
        self._num_accepted = [size / (size + 2) * 4 for size in range(_MAX_NGRAM_SIZE + 1)]
        self._num_verified = [4] * (_MAX_NGRAM_SIZE + 1)

    def propose_tokens(self, sequence: TokenSequence, max_speculative_tokens: int, min_acceptance: float) -> list[int]:
        """Propose tokens while the estimated probability that all are accepted is at least `min_acceptance`."""
        start = sequence.response_start
        if sequence not in self._prompts:
            self._prompts[sequence] = _encode_as_string(sequence.encoder_token_ids + sequence.token_ids[:start])
        context = self._output_history + self._prompts[sequence] + _encode_as_string(sequence.token_ids[start:])
        ngram_size, match_end = 0, len(context)
        while (
            ngram_size < min(_MAX_NGRAM_SIZE, len(context))
            and (match_start := context.rfind(context[-ngram_size - 1 :], 0, -1)) >= 0
        ):
            ngram_size, match_end = ngram_size + 1, match_start + ngram_size + 1
        if not ngram_size:
            return []
        self._predictions[sequence] = _Prediction(len(sequence.token_ids), ngram_size, ord(context[match_end]))
        token_ids, acceptance = [], 1.0
        for offset in range(max_speculative_tokens):
            size = min(ngram_size + offset, _MAX_NGRAM_SIZE)
            acceptance *= self._num_accepted[size] / self._num_verified[size]
            if acceptance < min_acceptance:
                break
            token_ids.append(ord(context[match_end + offset % (len(context) - match_end)]))
        return token_ids

    def record_token(self, sequence: TokenSequence, position: int, token_id: int) -> None:
        """Update the acceptance rates with the token that was sampled at `position`."""
        if (prediction := self._predictions.get(sequence)) and prediction.position == position:
            self._num_verified[prediction.ngram_size] += 1
            self._num_accepted[prediction.ngram_size] += prediction.token_id == token_id

    def finish_sequence(self, sequence: TokenSequence, output_ids: list[int]) -> None:
        """Drop the state of `sequence`, and add its output to the history that later sequences search."""
        self._prompts.pop(sequence, None)
        self._predictions.pop(sequence, None)
        response = _encode_as_string([sequence.token_ids[sequence.response_start], *output_ids])
        self._output_history = (self._output_history.replace(response, "") + response)[-_MAX_HISTORY_TOKENS:]
