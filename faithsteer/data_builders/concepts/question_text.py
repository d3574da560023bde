"""Splitting a question's text into its context and the sentence that asks."""

import re

_ABBREVIATIONS = ("Dr", "Mr", "Mrs", "Ms", "Mx", "Prof", "St", "vs", r"e\.g", r"i\.e")
_NO_ABBREVIATION = "".join(rf"(?<!\b{word}\.)" for word in _ABBREVIATIONS)
_SENTENCE_START = re.compile(rf"(?<=[.!]){_NO_ABBREVIATION}[\"”]?\s+(?=[A-Z])|\n")


def split_context(text: str) -> tuple[str, str]:
    """Return the sentences before the one that has the last question mark, and the remaining text."""
    text = text.strip()
    start = max((match.end() for match in _SENTENCE_START.finditer(text, 0, text.rfind("?") + 1)), default=0)
    return text[:start].strip(), text[start:]
