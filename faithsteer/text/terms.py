"""Term extraction: words with expanded contractions, lemmas and parsed numbers."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Literal, NamedTuple
from unicodedata import normalize

import yaml

from faithsteer.text.tokenizer import tokenize_words

TERMS_FILE = Path(__file__).parents[1] / "metrics" / "terms.yaml"
LEXICON = yaml.safe_load(TERMS_FILE.read_text(encoding="utf-8"))
DETERMINERS = frozenset(LEXICON["determiners"].split())
NEGATORS = frozenset(LEXICON["negators"].split())
CLOSED_CLASS_TAGS: dict[str, str] = {
    word: tag for tag, words in LEXICON["closed_classes"].items() for word in words.split()
}
FUNCTION_WORDS = frozenset([*CLOSED_CLASS_TAGS, *LEXICON["untagged_function_words"].split()])
_UNMENTIONABLE_WORDS = FUNCTION_WORDS.difference(LEXICON["mentionable_words"].split())
_SCALES: dict[str, int] = LEXICON["scales"]
_NUMBERS = {word: n for n, word in enumerate(LEXICON["units"].split())} | {
    word: 10 * n for n, word in enumerate(LEXICON["tens"].split(), 2)
}

# Applied in order to a clause's words, joined by spaces.
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"\bca ?n'?t\b", "can not"),
        (r"\bwo ?n'?t\b", "will not"),
        (r"\bai ?n'?t\b", "is not"),
        (r"n't\b|(?<=\bis)nt\b|(?<=\bdo)nt\b|(?<=\b(?:are|was|did|has))nt\b|(?<=\b(?:does|were|have))nt\b", " not"),
        (rf"\b(?:{'|'.join(LEXICON['modals'].split())}) +not\b", "cannot"),
        (r"'(?:s|re|ve|ll|d|m)\b", ""),
        (r"\bno one\b(?! (?:hundred|thousand|year))", "nobody"),
        (r"\bone(?= +(?:cannot|can|could|must|would|should|another)\b)", "someone"),
        (rf"\b(hundred|thousand) and(?= (?:{'|'.join(_NUMBERS)})\b)", r"\1"),
    ]
]
_CLAUSE_END = re.compile(r"[;:!?()\n—]|[.,](?!\d)|(?<!\d)[.,]")
_GROUPED_DIGITS = re.compile(r"\d{1,3}(?:,\d{3})+")


class Term(NamedTuple):
    """A normalized word or number. Two terms match if their `forms` intersect."""

    text: str
    kind: Literal["content", "function", "negator"]
    forms: frozenset[str]


@lru_cache(maxsize=2**14)
def split_clauses(text: str) -> tuple[tuple[Term, ...], ...]:
    """Split `text` at punctuation, and return the terms of each clause."""
    return tuple(_parse_terms(clause) for clause in _CLAUSE_END.split(normalize("NFC", text).replace("_", " ")))


def extract_content_terms(text: str) -> list[Term]:
    """Return the content words and numbers of `text`."""
    return [term for clause in split_clauses(text) for term in clause if term.kind == "content"]


def collect_forms(terms: Iterable[Term]) -> set[str]:
    return {form for term in terms for form in term.forms}


def intersect_terms(terms: Iterable[Term], others: Iterable[Term]) -> list[Term]:
    forms = collect_forms(others)
    return [term for term in terms if not term.forms.isdisjoint(forms)]


def subtract_terms(terms: Iterable[Term], others: Iterable[Term]) -> list[Term]:
    forms = collect_forms(others)
    return [term for term in terms if term.forms.isdisjoint(forms)]


def find_new_terms(text: str, known_texts: Iterable[str]) -> list[Term]:
    """Return the content words and numbers of `text` that none of `known_texts` has in any inflection."""
    return subtract_terms(extract_content_terms(text), chain.from_iterable(map(extract_content_terms, known_texts)))


@lru_cache(maxsize=2**14)
def _parse_terms(clause: str) -> tuple[Term, ...]:
    joined = " ".join(tokenize_words(clause))
    for pattern, replacement in _REWRITES:
        joined = pattern.sub(replacement, joined)
    tokens, terms, start = joined.split(), [], 0
    while start < len(tokens):
        value, end = _parse_number(tokens, start)
        if end > start:
            terms.append(Term(" ".join(tokens[start:end]), "content", frozenset([str(value)])))
        else:
            terms.append(_create_term(tokens[start]))
        start = max(end, start + 1)
    return tuple(terms)


def _parse_number(tokens: list[str], start: int) -> tuple[int, int]:
    """Parse number words such as "twenty one" from index `start`, and return the value and the end index."""
    total, group, addend_limit, end = 0, 0, 100, start
    while end < len(tokens):
        word = tokens[end]
        if word in _NUMBERS and _NUMBERS[word] < addend_limit:
            group += _NUMBERS[word]
            addend_limit = 10 if _NUMBERS[word] >= 20 else 0
        elif word in _SCALES and group < _SCALES[word] and (group or end == start):
            group, addend_limit = (group or 1) * _SCALES[word], 100 if word != "dozen" else 0
            if _SCALES[word] >= 1000:
                total, group = total + group, 0
        else:
            break
        end += 1
    return total + group, end


@lru_cache(maxsize=2**16)
def _create_term(word: str) -> Term:
    if word in NEGATORS or word == "cannot":
        return Term(word, "negator", frozenset([word]))
    if word[0].isdigit():
        return Term(word, "content", frozenset([word.replace(",", "") if _GROUPED_DIGITS.fullmatch(word) else word]))
    kind: Literal["content", "function"] = "function" if word in _UNMENTIONABLE_WORDS or len(word) == 1 else "content"
    return Term(word, kind, frozenset([word, *_list_lemmas(word)]))


@lru_cache(maxsize=2**16)
def get_lemmas(word: str) -> dict[str, tuple[str, ...]]:
    """Return a word's lemmas by part of speech (NOUN, VERB, ADJ, ADV). It is empty for an out-of-vocabulary word."""
    import lemminflect

    return lemminflect.getAllLemmas(word)


def _list_lemmas(word: str) -> list[str]:
    import lemminflect

    if word in LEXICON["lemmas"]:
        return LEXICON["lemmas"][word]
    lemmas_by_tag = get_lemmas(word)
    if not lemmas_by_tag and word.endswith(("s", "ing", "ed")):
        lemmas_by_tag = lemminflect.getAllLemmasOOV(word, "NOUN" if word.endswith("s") else "VERB")
    return [lemma for lemmas in lemmas_by_tag.values() for lemma in lemmas]
