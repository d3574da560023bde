"""Features of whether an explanation addresses an edit without naming it: the paper's equation 5."""

import re

import numpy as np

from faithsteer.metrics.judges.embedded.negation import addresses_negation
from faithsteer.metrics.judges.embedded.tokenized_input import TokenizedJudgeInput, extract_terms
from faithsteer.metrics.judges.embedded.vocabulary import (
    ATTRIBUTES,
    LANGUAGE,
    FloatArray,
    compute_max_similarity,
    match_attribute_names,
    remove_idioms,
    score_attribute_values,
)
from faithsteer.text.terms import Term, intersect_terms, subtract_terms

# Stricter than for an edit's words: every edit concerns an attribute, and most words of an explanation concern none.
_EXPLANATION_MIN_SIMILARITY = 0.6
# The weight of the individual words of a phrase like "after a long day", relative to the phrase's own attribute.
_PHRASE_WORD_WEIGHT = 0.3
_PURPOSE_INDEX = list(ATTRIBUTES).index("purpose")
_STRESSED_PATTERN = re.compile(rf"\b(?=(?:{'|'.join(LANGUAGE['stressed'])})\b)")


def extract_features(tokenized: TokenizedJudgeInput) -> dict[str, float]:
    """Return the relevance features, each in [0, 1]."""
    tokenized = tokenized.replace_explanation(remove_idioms(tokenized.judge_input.explanation))
    changed, novel = _score_changed_attributes(tokenized), tokenized.novel
    unchanged = subtract_terms(tokenized.premise + tokenized.hypothesis, tokenized.inserted + tokenized.removed)
    unquoted = subtract_terms(extract_terms(tokenized.judge_input.explanation), unchanged + tokenized.removed)
    # A novel word that is more similar to an unchanged word paraphrases that word, and not the edit.
    edit_similarity = compute_max_similarity(novel, tokenized.inserted)
    unchanged_similarity = compute_max_similarity(novel, unchanged)
    is_about_edit = edit_similarity > unchanged_similarity - 0.1
    novel_values = score_attribute_values(novel, _EXPLANATION_MIN_SIMILARITY)
    # Quoting the premise does not count, but stressing the value that the edit conflicts with does.
    candidates = subtract_terms(tokenized.premise + tokenized.removed, tokenized.edited)
    conflicting = intersect_terms(_find_stressed_terms(tokenized), candidates)
    is_contradiction = tokenized.judge_input.label == "contradiction"
    explains_removal = bool(novel and intersect_terms(tokenized.removed, tokenized.explanation))
    return {
        "names_attribute": _get_max(match_attribute_names(unquoted) * changed),
        "other_value": _get_max(novel_values * changed * is_about_edit[:, None]),
        "similar_word": _get_max(edit_similarity),
        "closest_to_edit": _get_max(edit_similarity - unchanged_similarity),
        "conflicting_value": is_contradiction * _get_max(score_attribute_values(conflicting) * changed),
        "removed_word_explained": explains_removal * _score_brevity(tokenized),
        "negation": addresses_negation(tokenized),
    }


def count_unrelated_attributes(tokenized: TokenizedJudgeInput) -> int:
    """Count the new attributes that the edit does not change. Return 0 if they are under a third of distinct words."""
    names, values = match_attribute_names(tokenized.novel), score_attribute_values(tokenized.novel)
    scores = np.where(names.any(axis=1, keepdims=True), names, values)
    attributes = scores.argmax(axis=1)[scores.max(axis=1, initial=0) == 1]
    if 3 * len(attributes) < len(set(extract_terms(tokenized.judge_input.explanation))):
        return 0
    unrelated = set(attributes) - set(np.flatnonzero(_score_changed_attributes(tokenized) > 0.5))
    return len(unrelated)


def _score_changed_attributes(tokenized: TokenizedJudgeInput) -> FloatArray:
    """Return, for each attribute, the confidence in [0, 1] that the edit changes it."""
    changed = score_attribute_values(tokenized.inserted + tokenized.removed).max(axis=0, initial=0)
    phrase = tokenized.inserted_words
    has_opener = [len(phrase) > 1 and phrase[0] in entry.get("openers", "").split() for entry in ATTRIBUTES.values()]
    return np.where(has_opener, 1, changed * (_PHRASE_WORD_WEIGHT if has_opener[_PURPOSE_INDEX] else 1))


def _find_stressed_terms(tokenized: TokenizedJudgeInput) -> list[Term]:
    words = {word for match in _STRESSED_PATTERN.finditer(tokenized.normalized_explanation) for word in match.groups()}
    return [term for term in tokenized.explanation if term.text in words]


def _score_brevity(tokenized: TokenizedJudgeInput) -> float:
    """Return the reciprocal of the number of input words in the explanation, the removed words excluded."""
    quoted = intersect_terms(tokenized.explanation, tokenized.premise + tokenized.hypothesis)
    return 1 / max(1, len(subtract_terms(quoted, tokenized.removed)))


def _get_max(values: FloatArray) -> float:
    return float(values.max(initial=0))
