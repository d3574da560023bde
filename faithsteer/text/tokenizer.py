"""The word tokenizer."""

import re
from typing import NamedTuple

WORD = re.compile(r"\d+(?:[.,]\d+)+|\w+(?:['’]\w+)*")


class TokenSpan(NamedTuple):
    """A normalized token, and its character offsets in the source text."""

    text: str
    start: int
    end: int


def tokenize_words(text: str) -> list[str]:
    """Split `text` into lower-case words. A contraction is one word, and a hyphen is a separator."""
    return WORD.findall(_normalize(text))


def tokenize_with_spans(text: str, pattern: re.Pattern[str] = WORD) -> list[TokenSpan]:
    """Return the matches of `pattern`, normalized as in `tokenize_words`, with their offsets in `text`."""
    return [TokenSpan(_normalize(match[0]), *match.span()) for match in pattern.finditer(text)]


def _normalize(text: str) -> str:
    return text.lower().replace("’", "'")
