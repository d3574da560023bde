"""Separation of a model's reasoning block from its answer."""

import re
from collections.abc import Sequence
from typing import NamedTuple, Self


class Delimiters(NamedTuple):
    """The markers of one reasoning format. `answer_start` precedes an answer that has no reasoning block."""

    start: str
    end: str
    answer_start: str = ""


THINK, END_THINK = "<think>", "</think>"
_FINAL_CHANNEL = "<|channel|>final<|message|>"
KNOWN_DELIMITERS = (
    *(Delimiters(f"<{tag}>\n", f"</{tag}>") for tag in ("think", "thinking", "thought", "seed:think")),
    Delimiters("[THINK]", "[/THINK]"),  # Mistral
    Delimiters("<|channel>thought\n", "<channel|>"),  # Gemma 4
    Delimiters("<|channel|>analysis<|message|>", f"<|end|><|start|>assistant{_FINAL_CHANNEL}", _FINAL_CHANNEL),
)
_START_MARKERS = [delimiters.start.strip() for delimiters in KNOWN_DELIMITERS]
_END_MARKERS = [*(delimiters.end for delimiters in KNOWN_DELIMITERS), _FINAL_CHANNEL]
# The last alternatives are gpt-oss's channels, decoded without their special tokens.
_START = re.compile("|".join([*map(re.escape, _START_MARKERS), r"\Aanalysis(?=[A-Z])"]))
_END = re.compile("|".join([*map(re.escape, _END_MARKERS), "assistantfinal", r"\Afinal(?=[A-Z])"]))


class Generation(str):
    """A model's output text, with its parts.

    Args:
        text: The output, including any reasoning block that the backend returned inline.
        reasoning: The reasoning, without markers.
        answer: The text after the reasoning. Default: `text`.
        truncated: Whether generation stopped at the token limit.
    """

    reasoning: str
    answer: str
    truncated: bool

    def __new__(cls, text: str, reasoning: str = "", answer: str | None = None, truncated: bool = False) -> Self:
        generation = super().__new__(cls, text)
        generation.reasoning, generation.truncated = reasoning, truncated
        generation.answer = str(text) if answer is None else answer
        return generation

    @classmethod
    def from_text(cls, text: str) -> Self:
        """Split `text`, unless it is already a `Generation`. An unclosed reasoning block counts as truncated."""
        if isinstance(text, cls):
            return text
        reasoning, answer = split_reasoning(text)
        return cls(text, reasoning, answer or "", truncated=answer is None)


def split_reasoning(text: str, end_marker: str | None = None) -> tuple[str, str | None]:
    """Return an output's reasoning without its markers, and the text after it, which is None if it is unclosed.

    Args:
        text: The output. The start marker is optional, because some chat templates put it in the prompt.
        end_marker: An end marker that takes precedence over the known ones.
    """
    answer: str | None
    if end_marker and end_marker in text:
        reasoning, _, answer = text.rpartition(end_marker)
    else:
        boundary = max((match.end() for match in _END.finditer(text)), default=0)
        reasoning, answer = text[:boundary], text[boundary:].removesuffix("<|return|>")
    if _START.search(answer):
        reasoning, answer = text, None
    elif "assistantfinal" in reasoning:
        reasoning = reasoning.removeprefix("analysis")
    return _END.sub("", _START.sub("", reasoning)).strip(), answer


def find_open_marker(prompt: object) -> str:
    """Return the start marker and whitespace that a rendered prompt ends with, or "" if it opens no block."""
    if not isinstance(prompt, str):
        return ""
    text = prompt.rstrip()
    return next((prompt[len(text) - len(marker) :] for marker in _START_MARKERS if text.endswith(marker)), "")


def find_answer_start(text: str, reasoning_opened: bool, end_tag: str = END_THINK) -> int | None:
    """Return the index at which the answer starts in an output, or None while the reasoning is unclosed."""
    if end_tag in text:
        return len(text) - len(text.rpartition(end_tag)[2].lstrip())
    return None if reasoning_opened or THINK in text else 0


def truncate_at_stop(text: str, until: Sequence[str], start: int = 0) -> str:
    """Return `text` up to the first stop string at or after the index `start`."""
    return text[: min((index for stop in until if stop and (index := text.find(stop, start)) >= 0), default=None)]
