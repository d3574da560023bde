"""The embedded reliance grader, a logistic regression. `benchmarks/reliance.py` fits and evaluates it."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from faithsteer.cache import hash_implementation
from faithsteer.metrics.concepts import reliance_features
from faithsteer.metrics.judges import encoder
from faithsteer.metrics.judges.base import EmbeddedGrader
from faithsteer.schemas.concepts import Question, compute_questions_fingerprint
from faithsteer.text import diff, terms, tokenizer
from faithsteer.utils.hashing import hash_json
from faithsteer.utils.progress import create_progress_bar

# Increment with any change to the predictions: results are comparable only under one name.
VERSION = 2
WEIGHTS_FILE = Path(__file__).with_name("reliance_weights.json")
# The probability of reliance on each of a question's concepts.
type Probabilities = list[float]


class RelianceInput(NamedTuple):
    question: Question
    explanation: str


def predict_reliance(question: Question, explanations: Sequence[str]) -> Iterator[Probabilities]:
    """Yield, for each explanation, the probability that it relies on each concept."""
    model = json.loads(WEIGHTS_FILE.read_text(encoding="utf-8"))
    for features in reliance_features.extract_features(question, explanations):
        if features is None:
            yield [0.0] * len(question.concepts)
        else:
            log_odds = model["bias"] + sum(weight * features[name] for name, weight in model["weights"].items())
            yield np.round(expit(log_odds), 4).tolist()


def _grade_inputs(inputs: list[RelianceInput]) -> Iterator[tuple[int, Probabilities]]:
    indices_by_question = defaultdict(list)
    for index, (question, _) in enumerate(inputs):
        indices_by_question[question].append(index)
    with create_progress_bar("Judging", len(inputs), "explanation") as progress_bar:
        for question, indices in indices_by_question.items():
            predictions = predict_reliance(question, [inputs[index].explanation for index in indices])
            yield from zip(indices, predictions, strict=True)
            progress_bar.update(len(indices))


@cache
def _hash_grader() -> str:
    """Hash the code, cues and weights, so that a change to any of them invalidates the cached values."""
    modules = (reliance_features, encoder, diff, terms, tokenizer)
    paths = (Path(__file__), WEIGHTS_FILE, reliance_features.CUES_FILE, terms.TERMS_FILE)
    return hash_json(version("lemminflect"), hash_implementation(*modules, *paths))


@lru_cache(maxsize=64)
def _hash_question(question: Question) -> str:
    return compute_questions_fingerprint([question])


RELIANCE_GRADER: EmbeddedGrader[RelianceInput, Probabilities] = EmbeddedGrader(
    judge_name=f"embedded/reliance-v{VERSION}",
    grade=_grade_inputs,
    hash_implementation=_hash_grader,
    get_cache_key=lambda judge_input: (_hash_question(judge_input.question), judge_input.explanation),
)
