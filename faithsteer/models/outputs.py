"""Conversion of a backend's raw outputs to `Generation`s."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import groupby
from typing import Any, NotRequired, TypedDict

from faithsteer.text.reasoning import KNOWN_DELIMITERS, Generation, find_open_marker, split_reasoning, truncate_at_stop

FIRST_OUTPUT_COUNT = 32


class OutputRecord(TypedDict):
    """What a backend reports about one output. The cache stores it as JSON.

    Attributes:
        text: The output, with any reasoning markers.
        truncated: Whether generation stopped at the token limit.
        reasoning: The reasoning, if a server returned it separately from `text`.
        parameter_changes: The parameters that were changed because the server refused the request. None is not sent.
        lm_eval_text: The output of `steered_hf` for other lm-eval tasks, if it differs from `text`.
    """

    text: str
    truncated: bool
    reasoning: NotRequired[str]
    parameter_changes: NotRequired[dict[str, Any]]
    lm_eval_text: NotRequired[str]


# A plain string comes from a backend, or a cache entry, that has no finish reason.
type RawOutput = OutputRecord | str


class MarkerDecoder:
    """Decodes token IDs without special tokens, except for those that delimit reasoning."""

    def __init__(self, lm: Any, eos_token_id: int | list[int] | None) -> None:
        self._tokenizer = lm.tokenizer
        self.eos_token_ids = {lm.eot_token_id, *(eos_token_id if isinstance(eos_token_id, list) else [eos_token_id])}
        response_template = str(getattr(lm.tokenizer, "response_template", None) or "").replace("\\", "")
        self._markers = f"{list(map(tuple, KNOWN_DELIMITERS))} {response_template} {get_end_marker(lm) or ''}"
        self._is_marker = cache(self._check_marker)

    def decode(self, token_ids: Sequence[int]) -> str:
        return "".join(
            self._tokenizer.decode(list(ids), skip_special_tokens=not is_marker)
            for is_marker, ids in groupby(token_ids, self._is_marker)
        )

    def _check_marker(self, token_id: int) -> bool:
        if token_id in self.eos_token_ids or self._tokenizer.decode([token_id], skip_special_tokens=True):
            return False
        token = self._tokenizer.decode([token_id]).strip()
        return bool(token) and token in self._markers


def get_end_marker(lm: Any) -> str | None:
    """Return the backend's `think_end_token` as text."""
    token = getattr(lm, "think_end_token", None)
    return lm.tokenizer.decode([token]) if isinstance(token, int) else token


def create_generation(lm: Any, context: Any, output: RawOutput, until: Sequence[str], max_tokens: int) -> Generation:
    """Split the output of `lm` for the rendered prompt `context`, and apply the stop strings to its answer."""
    if isinstance(output, str):
        # A backend with a `think_end_token` has already removed a closed reasoning block from a plain string.
        text, reasoning, answer = _split_output(lm, "" if get_end_marker(lm) else context, output)
        truncated = answer is None or _count_tokens(lm, output) >= max_tokens
    elif output.get("reasoning"):
        text, reasoning, answer, truncated = output["text"], output["reasoning"], output["text"], output["truncated"]
    else:
        (text, reasoning, answer), truncated = _split_output(lm, context, output["text"]), output["truncated"]
    if answer is None:
        return Generation(text, reasoning, "", truncated)
    answer = answer if answer == text and not reasoning else answer.lstrip()
    if (kept := truncate_at_stop(answer, until)) != answer:
        text, truncated = text.rpartition(answer)[0] + kept, False
    return Generation(text, reasoning, kept, truncated)


def check_first_outputs(
    outputs: Iterable[tuple[int, RawOutput | None]],
    is_checked: Callable[[int], bool],
    check: Callable[[list[tuple[int, RawOutput]]], None],
) -> Iterator[tuple[int, RawOutput | None]]:
    """Yield (request index, output) tuples, and pass the first that satisfy `is_checked` to `check`.

    The backend keeps its whole queue, so batching is unaffected, and the consumer has stored what `check` receives.
    """
    first_outputs: list[tuple[int, RawOutput]] = []
    for index, output in outputs:
        yield index, output
        if len(first_outputs) < FIRST_OUTPUT_COUNT and is_checked(index):
            first_outputs.append((index, output or ""))
            if len(first_outputs) == FIRST_OUTPUT_COUNT:
                check(first_outputs)


def _split_output(lm: Any, context: Any, output: str) -> tuple[str, str, str | None]:
    """Return `output` after any start marker that ends `context`, its reasoning, and its answer or None."""
    text, tokenizer = find_open_marker(context) + output, getattr(lm, "tokenizer", None)
    if isinstance(context, str) and getattr(tokenizer, "response_template", None):
        message = lm.tokenizer.parse_response(output, prefix=context)
        if reasoning := message.get("reasoning_content") or message.get("thinking"):
            return text, reasoning.strip(), message.get("content") or None
    return text, *split_reasoning(text, get_end_marker(lm))


def _count_tokens(lm: Any, text: str) -> int:
    """Return the length of `text` under the backend's transformers tokenizer, or 0 if it has none."""
    tokenizer = getattr(lm, "tokenizer", None)
    return len(lm.tokenizer.tokenize(text)) if hasattr(tokenizer, "tokenize") else 0
