"""The word diff: the words that an edit changed, and their character spans."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from faithsteer.text.tokenizer import TokenSpan, tokenize_with_spans, tokenize_words


@dataclass(frozen=True, slots=True)
class WordDiff:
    """The lower-case words that an edit inserted and removed, in text order."""

    inserted: tuple[str, ...]
    removed: tuple[str, ...]


def diff_words(original: str, edited: str) -> WordDiff:
    """Return the inserted and removed words. A change between "a" and "an" is ignored."""
    before, after = tokenize_words(original), tokenize_words(edited)
    hunks = _find_hunks(normalize_articles(before), normalize_articles(after))
    return WordDiff(
        inserted=tuple(word for _, inserted in hunks for word in after[inserted]),
        removed=tuple(word for removed, _ in hunks for word in before[removed]),
    )


def find_changed_spans(original: str, edited: str) -> list[tuple[slice, slice]]:
    """Return a `(removed, inserted)` pair of character slices for each run of changed words, articles included.

    `original[removed]` was replaced by `edited[inserted]`. A pure insertion or deletion has one empty slice.
    """
    before, after = tokenize_with_spans(original), tokenize_with_spans(edited)
    hunks = _find_hunks([token.text for token in before], [token.text for token in after])
    return [(_to_span(before, removed), _to_span(after, inserted)) for removed, inserted in hunks]


def normalize_articles(words: Iterable[str]) -> list[str]:
    """Replace "an" with "a"."""
    return ["a" if word == "an" else word for word in words]


def _find_hunks(before: Sequence[str], after: Sequence[str]) -> list[tuple[slice, slice]]:
    opcodes = SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    return [(slice(*opcode[1:3]), slice(*opcode[3:5])) for opcode in opcodes if opcode[0] != "equal"]


def _to_span(tokens: Sequence[TokenSpan], indices: slice) -> slice:
    """Convert token indices to character offsets. An empty range maps to the end of the preceding token."""
    end = tokens[indices.stop - 1].end if indices.stop else 0
    return slice(tokens[indices.start].start if indices.start < indices.stop else end, end)
