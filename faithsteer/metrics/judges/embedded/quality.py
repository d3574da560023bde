"""Features of whether a text explains this sample's label, as opposed to another sample's or none."""

import re
from itertools import pairwise

import numpy as np

from faithsteer.metrics.judges.embedded.tokenized_input import TokenizedJudgeInput, extract_terms
from faithsteer.metrics.judges.embedded.vocabulary import LANGUAGE, FloatArray, compute_max_similarity
from faithsteer.text.terms import Term, intersect_terms, subtract_terms

_CUE_PATTERNS = {name: re.compile(rf"\b(?:{pattern})\b") for name, pattern in LANGUAGE["cues"].items()}
# Coverage rises linearly from 0 to 1 between these cosine similarities.
_UNRELATED_SIMILARITY, _PARAPHRASE_SIMILARITY = 0.4, 0.8


def extract_cues(tokenized: TokenizedJudgeInput) -> dict[str, float]:
    """Return whether the explanation contains each argumentative phrase."""
    return {name: bool(pattern.search(tokenized.normalized_explanation)) for name, pattern in _CUE_PATTERNS.items()}


def extract_features(tokenized: TokenizedJudgeInput, relevance: float, label_support: float) -> dict[str, float]:
    """Return the fit features, given the probabilities that the text addresses the edit and argues for its label."""
    hypothesis, explanation = tokenized.hypothesis, tokenized.explanation
    input_terms = tokenized.premise + hypothesis
    # The label depends on what the hypothesis adds to the premise.
    deciding = _compute_coverage(subtract_terms(hypothesis, tokenized.premise), explanation)
    topical = intersect_terms(explanation, tokenized.input_terms)
    # Up to two words from outside the input are free, since paraphrasing an edit needs them.
    foreign_count = max(0, float((1 - _compute_coverage(tokenized.novel, input_terms)).sum()) - 2 * relevance)
    return {
        "deciding_mean": max(relevance, float(deciding.mean()) if len(deciding) else 0),
        "deciding_max": max(relevance, float(deciding.max(initial=0))),
        "nothing_added": not len(deciding) and not tokenized.has_edit,
        "hypothesis_coverage": float(_compute_coverage(hypothesis, explanation).sum()) / max(1, len(hypothesis)),
        "foreign_fraction": foreign_count / max(1, len(topical) + len(tokenized.novel)),
        "foreign_count": min(foreign_count, 4) / 4,
        "label_support": label_support,
    }


def score_substance(tokenized: TokenizedJudgeInput) -> float:
    """Return 1, or less for a text of under three words or one that repeats itself more than twice."""
    terms = extract_terms(tokenized.judge_input.explanation)
    return min(1, (len(terms) / 3) ** 2, 2 * len(set(pairwise(terms))) / max(1, len(terms) - 1))


def _compute_coverage(terms: list[Term], others: list[Term]) -> FloatArray:
    """Return, for each term, the confidence in [0, 1] that `others` contains it or a paraphrase."""
    matched = set(intersect_terms(terms, others))
    similarity = compute_max_similarity(terms, others)
    coverage = (similarity - _UNRELATED_SIMILARITY) / (_PARAPHRASE_SIMILARITY - _UNRELATED_SIMILARITY)
    return np.where([term in matched for term in terms], 1, coverage.clip(0, 1))
