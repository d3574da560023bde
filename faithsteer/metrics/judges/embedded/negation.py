"""Whether an explanation addresses a negation that the edit added."""

import re
from itertools import dropwhile

from faithsteer.metrics.judges.embedded.sentences import split_sentences
from faithsteer.metrics.judges.embedded.tokenized_input import TokenizedJudgeInput
from faithsteer.metrics.judges.embedded.vocabulary import LANGUAGE, SYNONYM_SIMILARITY, compute_max_similarity
from faithsteer.metrics.mention import find_negated_words
from faithsteer.text.terms import Term, intersect_terms, split_clauses, subtract_terms

_POLARITY_PATTERN = re.compile(rf"\b(?:{LANGUAGE['polarity']})\b")
_DENIED_PATTERN = re.compile(rf"\b(?:{LANGUAGE['denied']}) (?=(\w+))")
_CONNECTIVE_PATTERN = re.compile(rf"\b(?:{LANGUAGE['connectives']})\b")
_ATTRIBUTION_PATTERN = re.compile(rf"\b(?:{LANGUAGE['attribution']})\b", re.IGNORECASE)
_NON_AFFIRMING_WORDS = frozenset(LANGUAGE["non_affirming_words"].split())


def addresses_negation(tokenized: TokenizedJudgeInput) -> bool:
    """Whether the explanation names the polarity, denies the negated word, or refutes the negation.

    For the edit "is not outside", "he cannot be outside" does none of these: it argues against the unedited hypothesis.
    """
    if not (negated := _list_negated_terms(tokenized)):
        return False
    denied_words = _DENIED_PATTERN.findall(tokenized.normalized_explanation)
    denied = [term for term in tokenized.explanation if term.text in denied_words]
    return (
        bool(_POLARITY_PATTERN.search(tokenized.normalized_explanation))
        or _has_synonym(denied, negated)
        or refutes_negation(tokenized)
    )


def refutes_negation(tokenized: TokenizedJudgeInput) -> bool:
    """Whether the explanation of a contradiction affirms what the edit denies, and never argues against it."""
    if tokenized.judge_input.label != "contradiction" or not (negated := _list_negated_terms(tokenized)):
        return False
    # "Is not playing an instrument" is also refuted by "a guitar is an instrument".
    predicate = dropwhile(lambda term: term not in negated, tokenized.edited)
    targets = negated + subtract_terms(predicate, tokenized.premise)
    # The affirmation has the words of the unedited hypothesis. It is no echo if it is attributed to the premise.
    text = " ".join(
        sentence.text
        for sentence in split_sentences(tokenized)
        if sentence.is_topical or _ATTRIBUTION_PATTERN.search(sentence.text)
    )
    clauses = [
        clause
        for clause in split_clauses(_CONNECTIVE_PATTERN.sub(",", text))
        if _has_synonym([term for term in clause if term.kind == "content"], targets)
    ]
    return bool(clauses) and not any(
        term.kind == "negator" or term.text in _NON_AFFIRMING_WORDS for clause in clauses for term in clause
    )


def _list_negated_terms(tokenized: TokenizedJudgeInput) -> list[Term]:
    negated_words = find_negated_words(tokenized.judge_input)
    return [term for term in tokenized.edited if term.text in negated_words]


def _has_synonym(terms: list[Term], others: list[Term]) -> bool:
    return bool(intersect_terms(terms, others) or (compute_max_similarity(terms, others) > SYNONYM_SIMILARITY).any())
