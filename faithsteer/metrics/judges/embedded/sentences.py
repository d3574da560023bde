"""An explanation's sentences, with the echoes in them masked."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import ceil
from typing import NamedTuple

from faithsteer.metrics.judges.embedded.tokenized_input import TokenizedJudgeInput
from faithsteer.metrics.judges.embedded.vocabulary import (
    INFERENCE_WORDS,
    compute_max_similarity,
    match_attribute_names,
    remove_idioms,
    score_attribute_values,
)
from faithsteer.text.terms import extract_content_terms, intersect_terms
from faithsteer.text.tokenizer import TokenSpan, tokenize_with_spans

# An echo is a run of words that covers at least this fraction of a segment, ignoring articles.
MIN_ECHO_FRACTION = 0.8
MIN_ECHO_WORD_COUNT = 2
# The cosine similarity to a word of the input above which a word is about the input.
_TOPICAL_SIMILARITY = 0.6
_ARTICLES = frozenset(["a", "an", "the"])
_SENTENCE_PATTERN = re.compile(r"(?:[^.!?\n]|\.(?=\d))+[.!?\n]*")


class Sentence(NamedTuple):
    """One sentence. `unquoted_text` has commas in place of its echoes, and `is_topical` ignores them."""

    text: str
    unquoted_text: str
    is_topical: bool


def split_sentences(tokenized: TokenizedJudgeInput) -> list[Sentence]:
    text = tokenized.judge_input.explanation
    characters = list(text)
    for start, end in _iter_echo_spans(text, tokenized.segments):
        characters[start:end] = "," * (end - start)
    return [
        _create_sentence(text[match.start() : match.end()], match[0], tokenized)
        for match in _SENTENCE_PATTERN.finditer("".join(characters))
    ]


def _create_sentence(text: str, unquoted_text: str, tokenized: TokenizedJudgeInput) -> Sentence:
    """A sentence is topical if it has a word of the input or a paraphrase, beyond the vocabulary of inference."""
    terms = extract_content_terms(remove_idioms(unquoted_text))
    terms = [term for term in terms if term.forms.isdisjoint(INFERENCE_WORDS)]
    input_terms = tokenized.input_terms
    is_topical = (
        intersect_terms(terms, input_terms)
        or compute_max_similarity(terms, input_terms).max(initial=0) >= _TOPICAL_SIMILARITY
        # An attribute's name, as "setting" is for "park", is too generic to justify keeping an echo.
        or (text == unquoted_text and (match_attribute_names(terms) @ score_attribute_values(input_terms).T >= 1).any())
    )
    return Sentence(text, unquoted_text, bool(is_topical))


def _iter_echo_spans(text: str, segments: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Yield the character offsets of every n-gram of `text` that is long enough to echo a segment."""
    ngrams_by_length: dict[int, set[tuple[str, ...]]] = defaultdict(set)
    for segment in segments:
        words = tuple(token.text for token in _tokenize_without_articles(segment))
        length = max(MIN_ECHO_WORD_COUNT, ceil(MIN_ECHO_FRACTION * len(words)))
        ngrams_by_length[length].update(words[start : start + length] for start in range(len(words) - length + 1))
    tokens = _tokenize_without_articles(text)
    words = tuple(token.text for token in tokens)
    for length, ngrams in ngrams_by_length.items():
        for start in range(len(words) - length + 1):
            if words[start : start + length] in ngrams:
                yield tokens[start].start, tokens[start + length - 1].end


def _tokenize_without_articles(text: str) -> list[TokenSpan]:
    return [token for token in tokenize_with_spans(text) if token.text not in _ARTICLES]
