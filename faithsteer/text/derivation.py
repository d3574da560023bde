"""Derivational morphology: "nervously" and "nervousness" share the base "nervous"."""

from collections.abc import Iterable
from functools import lru_cache

from faithsteer.text.terms import LEXICON, Term, get_lemmas

# A shorter base is usually a coincidence, as "tin" is for "tiny".
MIN_BASE_LENGTH = 4
MAX_DERIVATION_DEPTH = 3
_SUFFIX_RULES = [rule.split(":") for rule in LEXICON["suffix_rules"].split()]
_UNDERIVED_WORDS = frozenset(LEXICON["underived_words"].split())


def collect_bases(terms: Iterable[Term]) -> set[str]:
    """Return the terms' forms, and every word that one of them is derived from."""
    return {base for term in terms for form in term.forms for base in _find_bases(form, MAX_DERIVATION_DEPTH)}


@lru_cache(maxsize=2**16)
def _find_bases(word: str, depth: int) -> frozenset[str]:
    if depth == 0 or word in _UNDERIVED_WORDS:
        return frozenset([word])
    if word in LEXICON["irregular_bases"]:
        return frozenset([word, LEXICON["irregular_bases"][word]])
    candidates = [
        word.removesuffix(suffix) + replacement for suffix, replacement in _SUFFIX_RULES if word.endswith(suffix)
    ]
    bases = [base for base in candidates if len(base) >= MIN_BASE_LENGTH and get_lemmas(base)]
    return frozenset([word]).union(*(_find_bases(base, depth - 1) for base in bases))
