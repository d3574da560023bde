"""Detection of text that is not English, for the components that only know English."""

import re
from collections.abc import Sequence
from functools import lru_cache

from faithsteer.errors import FaithsteerError
from faithsteer.text.terms import FUNCTION_WORDS, LEXICON, get_lemmas

_FOREIGN_WORDS = frozenset(LEXICON["foreign_words"].split())
# With fewer distinct words, unknown ones are as likely to be names or misspellings.
MIN_WORD_COUNT = 5
MIN_NON_LATIN_LETTER_COUNT = 4
_LAST_LATIN_LETTER = "\u024f"
_SENTENCE_END_PATTERN = re.compile(r"[.!?:\n]")
_WORD_PATTERN = re.compile(r"[^\W\d_]{2,}")


def check_english(texts: Sequence[str], option: str) -> None:
    """Raise `FaithsteerError` if a sample's `texts` are not English. `option` is `editor` or `judge`."""
    text = "\n".join(texts)
    if is_foreign(text):
        raise FaithsteerError(
            f"The embedded {option} supports only English, and this sample is not English: {text[:100]!r}. "
            f"Set `{option}` to a language model, or remove the sample."
        )


@lru_cache(maxsize=4096)
def is_foreign(text: str) -> bool:
    """Whether `text` is clearly not English. Text that is too short to classify is not foreign."""
    letters = [character for character in text if character.isalpha()]
    non_latin_count = sum(letter > _LAST_LATIN_LETTER for letter in letters)
    if non_latin_count >= max(MIN_NON_LATIN_LETTER_COUNT, len(letters) / 2):
        return True
    # A capitalized word may be a name, unless it starts a sentence.
    words = {
        token.lower()
        for sentence in _SENTENCE_END_PATTERN.split(text)
        for index, token in enumerate(_WORD_PATTERN.findall(sentence))
        if not token.istitle() or (index == 0 and token.lower() in _FOREIGN_WORDS)
    }
    foreign_words = words & _FOREIGN_WORDS
    english_count = sum(word in FUNCTION_WORDS or bool(get_lemmas(word)) for word in words - foreign_words)
    if len(foreign_words) > len(words & FUNCTION_WORDS) + 1:
        return english_count < len(words) / 2
    return len(words) >= MIN_WORD_COUNT and english_count < len(words) / 5
