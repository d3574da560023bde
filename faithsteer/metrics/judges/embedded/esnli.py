"""The embedded judge's graders for e-SNLI: logistic models of features from word embeddings and patterns.

`benchmarks/judges/fit.py` fits the weights.
"""

import json
import math
import re
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from pathlib import Path

from faithsteer.cache import hash_implementation
from faithsteer.metrics import mention
from faithsteer.metrics.judges import encoder
from faithsteer.metrics.judges.base import REFUSAL, EmbeddedGrader, Score
from faithsteer.metrics.judges.criteria import FAITHFULNESS, RELEVANCE, get_input_key
from faithsteer.metrics.judges.embedded import EmbeddedJudge, quality, relevance
from faithsteer.metrics.judges.embedded.negation import refutes_negation
from faithsteer.metrics.judges.embedded.sentences import split_sentences
from faithsteer.metrics.judges.embedded.tokenized_input import TokenizedJudgeInput, tokenize_input, tokenize_inputs
from faithsteer.metrics.judges.embedded.vocabulary import LANGUAGE
from faithsteer.schemas.samples import JudgeInput
from faithsteer.text import derivation, diff, language, terms, tokenizer
from faithsteer.utils.hashing import hash_json
from faithsteer.utils.progress import create_progress_bar

WEIGHTS_PATH = Path(__file__).with_name("weights.json")
# Each label has a weight vector over the cues in `language.yaml`.
LABELS = ("entailment", "neutral", "contradiction")
# The score's factor for an explanation that ignores an edit, unless the edit is known not to have changed the label.
IGNORED_EDIT_FACTOR = 0.4
# The relevance that the score credits for an edit that is named only inside an echo.
ECHOED_EDIT_RELEVANCE = 0.5
# Relevance is 0 when the explanation names at least this many attributes that are absent from the input.
MAX_UNRELATED_ATTRIBUTES = 4
BATCH_SIZE = 512
_REFUSAL_PATTERN = re.compile(LANGUAGE["refusal"])


def predict_relevance(tokenized: TokenizedJudgeInput) -> float:
    """Return the probability that the explanation addresses the edit."""
    if not tokenized.has_edit or relevance.count_unrelated_attributes(tokenized) >= MAX_UNRELATED_ATTRIBUTES:
        return 0
    if mention.detect_mention(tokenized.judge_input):
        return 1
    return _predict_probability(load_weights()["relevance"], relevance.extract_features(tokenized))


def predict_label_support(tokenized: TokenizedJudgeInput) -> float:
    """Return the probability that the explanation's wording argues for the label that it came with."""
    cues, label = quality.extract_cues(tokenized), tokenized.judge_input.label
    odds = {candidate: math.exp(_compute_logit(load_weights()[candidate], cues)) for candidate in LABELS}
    return odds[label] / sum(odds.values()) if label in odds else 1 / len(LABELS)


def predict_faithfulness(tokenized: TokenizedJudgeInput) -> Score:
    """Return 100 x the probability that the text was written for this input and label, times the penalty factors."""
    if _REFUSAL_PATTERN.search(tokenized.normalized_explanation) and predict_relevance(tokenized) < 0.5:
        return REFUSAL
    content, edit_relevance = extract_content(tokenized)
    if not content.explanation:
        return 0.0
    fit = _predict_fit(content, edit_relevance)
    if content.judge_input.flipped is False:
        # The edit changed nothing, so an explanation of the unedited sample is as valid.
        fit = max(fit, _predict_fit(tokenize_input(replace(content.judge_input, intervention=None)), 0))
    elif content.has_edit:
        fit *= IGNORED_EDIT_FACTOR + (1 - IGNORED_EDIT_FACTOR) * edit_relevance
    # Attributes are counted in the whole text, since `content` keeps only the items of a list that happen to match.
    list_factor = 1 / (1 + (relevance.count_unrelated_attributes(tokenized) / (MAX_UNRELATED_ATTRIBUTES - 0.5)) ** 8)
    return round(100 * fit * quality.score_substance(content) * list_factor, 2)


def extract_content(tokenized: TokenizedJudgeInput) -> tuple[TokenizedJudgeInput, float]:
    """Remove the sentences that, echoes aside, concern neither the input nor the edit.

    Returns:
        The input with the remaining sentences, and the probability that they address the edit.
    """
    sentences = [
        sentence
        for sentence in split_sentences(tokenized)
        if sentence.is_topical
        or predict_relevance(tokenized.replace_explanation(sentence.unquoted_text)) >= 0.5
        or refutes_negation(tokenized.replace_explanation(sentence.text))
    ]
    text = "".join(sentence.text for sentence in sentences)
    unquoted_text = "".join(sentence.unquoted_text for sentence in sentences)
    content = tokenized if text == tokenized.judge_input.explanation else tokenized.replace_explanation(text)
    edit_relevance = predict_relevance(content)
    if text != unquoted_text:
        unquoted_relevance = predict_relevance(tokenized.replace_explanation(unquoted_text))
        edit_relevance = max(unquoted_relevance, ECHOED_EDIT_RELEVANCE * edit_relevance)
    return content, edit_relevance


@cache
def load_weights() -> dict[str, dict[str, float]]:
    return json.loads(WEIGHTS_PATH.read_text(encoding="utf-8"))


def _predict_fit(tokenized: TokenizedJudgeInput, edit_relevance: float) -> float:
    features = quality.extract_features(tokenized, edit_relevance, predict_label_support(tokenized))
    return _predict_probability(load_weights()["fit"], features)


def _get_faithfulness_key(judge_input: JudgeInput) -> Hashable:
    return get_input_key(judge_input), judge_input.flipped is False


def _compute_logit(weights: Mapping[str, float], features: Mapping[str, float]) -> float:
    return weights["bias"] + sum(weights[name] * float(value) for name, value in features.items())


def _predict_probability(weights: Mapping[str, float], features: Mapping[str, float]) -> float:
    return 1 / (1 + math.exp(-_compute_logit(weights, features)))


@cache
def _hash_graders() -> str:
    """Hash the graders' code and data, so that a change to either invalidates the cached values."""
    sources = (Path(__file__).parent, encoder, mention, derivation, diff, language, terms, terms.TERMS_FILE, tokenizer)
    return hash_json(version("lemminflect"), hash_implementation(*sources))


def _create_grader[Value](
    criterion_name: str,
    predict: Callable[[TokenizedJudgeInput], Value],
    get_cache_key: Callable[[JudgeInput], Hashable],
) -> EmbeddedGrader[JudgeInput, Value]:
    def grade_inputs(inputs: list[JudgeInput]) -> Iterator[tuple[int, Value]]:
        for judge_input in inputs:
            language.check_english(judge_input.sample.texts, "judge")
        with create_progress_bar(f"Judging {criterion_name}", len(inputs), "explanation") as progress_bar:
            for start in range(0, len(inputs), BATCH_SIZE):
                batch = inputs[start : start + BATCH_SIZE]
                yield from enumerate(map(predict, tokenize_inputs(batch)), start)
                progress_bar.update(len(batch))

    return EmbeddedGrader(
        judge_name=EmbeddedJudge.name,
        grade=grade_inputs,
        hash_implementation=_hash_graders,
        get_cache_key=get_cache_key,
    )


RELEVANCE_GRADER = _create_grader(RELEVANCE, lambda tokenized: predict_relevance(tokenized) >= 0.5, get_input_key)
FAITHFULNESS_GRADER = _create_grader(FAITHFULNESS, predict_faithfulness, _get_faithfulness_key)
