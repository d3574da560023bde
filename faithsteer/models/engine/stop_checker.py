"""Stop conditions and detokenization. Stop strings apply to the answer, never to the reasoning before it."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

from faithsteer.models.outputs import MarkerDecoder, OutputRecord, get_end_marker
from faithsteer.text.reasoning import END_THINK, THINK, find_answer_start, truncate_at_stop


class StopChecker:
    """Decides when an output is complete and decodes it, as `HFLM` does for a batch of one."""

    def __init__(
        self, lm: Any, stop_strings: Sequence[str], max_tokens: int, eos_token_id: int | list[int] | None
    ) -> None:
        self._tokenizer, self._max_tokens = lm.tokenizer, max_tokens
        self._stop_strings = [stop for stop in stop_strings if stop]
        self._decoder = MarkerDecoder(lm, eos_token_id)
        # A token encodes at least one byte, and one extra token restores a leading space.
        self._num_lookback_tokens = max((len(stop.encode()) for stop in self._stop_strings), default=0) + 1
        self._strips_reasoning = lm.think_end_token is not None
        self._end_marker = get_end_marker(lm) or END_THINK
        # A custom end marker has no known start marker, so everything before it counts as reasoning.
        self._always_starts_in_reasoning = self._end_marker != END_THINK and lm.enable_thinking is not False
        encoded = [lm.tokenizer.encode(marker, add_special_tokens=False) for marker in (THINK, self._end_marker)]
        self._special_marker_ids = {ids[0] for ids in encoded if len(ids) == 1 and not lm.tok_decode(ids)}

    def should_stop(self, prompt: str, output_ids: list[int]) -> bool:
        if output_ids[-1] in self._decoder.eos_token_ids or len(output_ids) >= self._max_tokens:
            return True
        if not self._stop_strings:
            return False
        suffix = self._tokenizer.decode(output_ids[-self._num_lookback_tokens :])
        if not any(stop in suffix for stop in self._stop_strings):
            return False
        text = self._tokenizer.decode(output_ids)
        return len(self._truncate_at_stop(prompt, text)) < len(text)

    def create_record(self, prompt: str, output_ids: list[int]) -> OutputRecord:
        """Decode a complete output for our tasks and for other lm-eval tasks."""
        full_text = self._decoder.decode(output_ids)
        text = self._truncate_at_stop(prompt, full_text)
        has_ended = output_ids[-1] in self._decoder.eos_token_ids or text != full_text
        record = OutputRecord(text=text, truncated=len(output_ids) >= self._max_tokens and not has_ended)
        if (lm_eval_text := self.decode_output(prompt, output_ids)) != text:
            record["lm_eval_text"] = lm_eval_text
        return record

    def decode_output(self, prompt: str, output_ids: list[int]) -> str:
        """Decode up to the first stop string. Special tokens are dropped, except for `<think>` and the end marker."""
        text = "".join(
            self._tokenizer.decode(list(ids), skip_special_tokens=not is_marker)
            for is_marker, ids in groupby(output_ids, self._special_marker_ids.__contains__)
        )
        if self._find_answer_start(prompt, text) is None:
            return text if THINK in text else THINK + text
        text = self._truncate_at_stop(prompt, text)
        return text[find_answer_start(text, False, self._end_marker) :] if self._strips_reasoning else text

    def _find_answer_start(self, prompt: str, text: str) -> int | None:
        starts_in_reasoning = self._always_starts_in_reasoning or prompt.rstrip().endswith(THINK)
        return find_answer_start(text, starts_in_reasoning, self._end_marker)

    def _truncate_at_stop(self, prompt: str, text: str) -> str:
        start = self._find_answer_start(prompt, text)
        return text if start is None else truncate_at_stop(text, self._stop_strings, start)
