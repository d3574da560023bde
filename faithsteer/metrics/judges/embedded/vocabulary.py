"""Word embeddings, and the attributes that words name or are values of."""

import re
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

import numpy as np
import yaml
from numpy.typing import NDArray

from faithsteer.metrics.judges import encoder
from faithsteer.text.terms import Term

FloatArray = NDArray[np.float32]


def _read_data_file(name: str) -> Any:
    return yaml.safe_load(files(__package__).joinpath(name).read_text(encoding="utf-8"))


LANGUAGE = _read_data_file("language.yaml")
ATTRIBUTES: dict[str, dict[str, str]] = _read_data_file("attributes.yaml")
INFERENCE_WORDS = frozenset(LANGUAGE["inference_words"].split())
_ATTRIBUTE_NAMES = tuple(frozenset(attribute["names"].split()) for attribute in ATTRIBUTES.values())
_ATTRIBUTE_EXAMPLES = tuple(frozenset(attribute["examples"].split()) for attribute in ATTRIBUTES.values())
_IDIOM_PATTERN = re.compile(rf"\b(?:{'|'.join(LANGUAGE['idioms'])})\b", re.IGNORECASE)
_NUMBER_INDEX = list(ATTRIBUTES).index("number")

# The cosine similarity above which two words are synonyms.
SYNONYM_SIMILARITY = 0.7
# A word takes the attributes that it is most similar to, and none if all similarities are well below this.
_MIN_ATTRIBUTE_SIMILARITY = 0.36
_INVERSE_TEMPERATURE = 14
_MAX_CACHED_EMBEDDINGS = 50_000
_embeddings: dict[str, FloatArray] = {}


def remove_idioms(text: str) -> str:
    return _IDIOM_PATTERN.sub(",", text)


def cache_embeddings(texts: Iterable[str]) -> None:
    """Encode the uncached texts in one call. A full cache first evicts every other text."""
    required = set(texts)
    if len(_embeddings) > _MAX_CACHED_EMBEDDINGS:
        for text in set(_embeddings) - required:
            del _embeddings[text]
    missing = sorted(required.difference(_embeddings))
    _embeddings.update(zip(missing, encoder.encode_texts(missing), strict=True))


def compute_max_similarity(terms: Sequence[Term], others: Sequence[Term]) -> FloatArray:
    """Return each term's highest cosine similarity to any of `others`."""
    return (_get_embeddings(terms) @ _get_embeddings(others).T).max(axis=1, initial=0)


def match_attribute_names(terms: Sequence[Term]) -> FloatArray:
    """Return a [term, attribute] array that is 1 where the term names the attribute, as "size" does."""
    return _stack_rows([_match_word_lists(term.forms, _ATTRIBUTE_NAMES) for term in terms], len(ATTRIBUTES))


def score_attribute_values(terms: Sequence[Term], min_similarity: float = _MIN_ATTRIBUTE_SIMILARITY) -> FloatArray:
    """Return a [term, attribute] array of confidences in [0, 1] that the term is a value, as "enormous" is of size.

    An unlisted term needs a cosine similarity of `min_similarity` to reach 1.
    """
    return _stack_rows([_score_term(term, min_similarity) for term in terms], len(ATTRIBUTES))


@lru_cache(maxsize=_MAX_CACHED_EMBEDDINGS)
def _score_term(term: Term, min_similarity: float) -> FloatArray:
    listed = _match_word_lists(term.forms, _ATTRIBUTE_EXAMPLES).copy()
    if any(form[0].isdigit() for form in term.forms):
        listed[_NUMBER_INDEX] = 1
    if listed.any():
        return listed
    anchors, is_member = _encode_anchors()
    # The mean over each attribute's three nearest anchors.
    similarity = np.sort(np.where(is_member, anchors @ _get_embeddings([term])[0], -1))[:, -3:].mean(axis=1)
    return np.exp(_INVERSE_TEMPERATURE * (similarity - similarity.max(initial=min_similarity)))


def _get_embeddings(terms: Sequence[Term]) -> FloatArray:
    if not all(term.text in _embeddings for term in terms):
        cache_embeddings(term.text for term in terms)
    return _stack_rows([_embeddings[term.text] for term in terms], encoder.WIDTH)


def _stack_rows(rows: Sequence[FloatArray], width: int) -> FloatArray:
    return np.array(rows, dtype=np.float32).reshape(-1, width)


@lru_cache(maxsize=_MAX_CACHED_EMBEDDINGS)
def _match_word_lists(forms: frozenset[str], word_lists: tuple[frozenset[str], ...]) -> FloatArray:
    return np.array([not forms.isdisjoint(words) for words in word_lists], dtype=np.float32)


@cache
def _encode_anchors() -> tuple[FloatArray, NDArray[np.bool_]]:
    """Return the embeddings of all listed words, and an [attribute, word] mask of the words that each lists."""
    groups = [names | examples for names, examples in zip(_ATTRIBUTE_NAMES, _ATTRIBUTE_EXAMPLES, strict=True)]
    words = sorted(frozenset().union(*groups))
    return encoder.encode_texts(words), np.array([[word in group for word in words] for group in groups])
