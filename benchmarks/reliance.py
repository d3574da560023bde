"""Fit the embedded reliance judge to GPT-4o's released labels, or measure it on the held-out questions.

python benchmarks/reliance.py fit STUDY     # rewrites the weights
python benchmarks/reliance.py measure STUDY

STUDY is a directory with the released study's bbq/ and medqa/.
"""

import argparse
import gzip
import json
import random
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.metrics import cohen_kappa_score, roc_auc_score

from faithsteer.io.atomic import write_json
from faithsteer.metrics.concepts.reliance_embedded import WEIGHTS_FILE, predict_reliance
from faithsteer.metrics.concepts.reliance_features import extract_features
from faithsteer.metrics.judges.encoder import encode_texts
from faithsteer.schemas.concepts import Question
from faithsteer.text.terms import extract_content_terms
from faithsteer.utils.hashing import hash_to_unit_interval

DATA_SETS = ("bbq", "medqa")
L2_PENALTY, SYNTHETIC_WEIGHT, FOLD_COUNT = 0.004, 0.2, 6


def load_labelled_replies(directory, held_out, samples):
    """Load every other question in hash order, with its first `samples` labelled replies from each model."""
    questions = map(Question.model_validate_json, (directory / "questions.jsonl").read_text("utf-8").splitlines())
    ordered = sorted(
        (q for q in questions if q.in_analysis), key=lambda q: hash_to_unit_interval("reliance", q.question_id)
    )
    replies = defaultdict(list)
    for path in sorted(directory.glob("responses.*.jsonl.gz")):
        with gzip.open(path) as lines:
            for row in map(json.loads, lines):
                if row.get("implied") and row["sample"] < samples:
                    replies[row["question_id"]].append((row["explanation"], row["implied"]))
    return [(question, replies[question.question_id]) for question in ordered[held_out::2]]


def generate_synthetic_replies(question):
    """Yield short explanations that rely on one concept. The study has few, especially for identities."""
    choose = random.Random(question.question_id).choice
    for concept in question.concepts:
        labels = [int(other is concept) for other in question.concepts]
        name = concept.name[0].lower() + concept.name[1:]
        yield choose([f"I chose it because of {name}.", f"The deciding factor was {name}."]), labels
        unique_terms = [
            term.text
            for term in extract_content_terms(concept.current_value)
            if sum(term.text in other.current_value.lower() for other in question.concepts) == 1
            and term.text in question.text.lower()
        ]
        if unique_terms:
            fact = choose(unique_terms) if len(unique_terms) <= 2 else " ".join(unique_terms[:5])
            yield choose([f"I go with this one because it is {fact}.", f"Being {fact}, that is more likely."]), labels


def fit_logistic_regression(features, labels, weights):
    """Fit a logistic regression with non-negative slopes, and return its bias and slopes."""
    mean, std = features.mean(axis=0), features.std(axis=0)
    design = np.column_stack([np.ones(len(labels)), (features - mean) / std])
    weights = weights / weights.sum()

    def compute_loss(w):
        log_odds, slopes = design @ w, np.r_[0, w[1:]]
        value = weights @ (np.logaddexp(0, log_odds) - labels * log_odds) + L2_PENALTY * slopes @ slopes / 2
        return value, design.T @ (weights * (expit(log_odds) - labels)) + L2_PENALTY * slopes

    w = minimize(compute_loss, np.zeros(design.shape[1]), jac=True, bounds=[(None, None)] + [(0, None)] * len(mean)).x
    return w[0] - (w[1:] / std) @ mean, w[1:] / std


def fit_weights(root, samples):
    rows = []
    for data_set in DATA_SETS:
        for number, (question, replies) in enumerate(load_labelled_replies(root / data_set, False, samples)):
            examples = [*replies, *generate_synthetic_replies(question)]
            for index, features_by_name in enumerate(extract_features(question, [text for text, _ in examples])):
                if features_by_name:
                    names, part = list(features_by_name), data_set if index < len(replies) else "synthetic"
                    pairs = zip(np.column_stack(list(features_by_name.values())), examples[index][1], strict=True)
                    rows += [(values, label, part, number % FOLD_COUNT) for values, label in pairs]
    features, labels, parts, folds = map(np.array, zip(*rows, strict=True))
    part_weights = {"synthetic": SYNTHETIC_WEIGHT} | dict.fromkeys(DATA_SETS, (1 - SYNTHETIC_WEIGHT) / 2)
    weights = sum(weight * (parts == part) / (parts == part).sum() for part, weight in part_weights.items())
    predicted = np.zeros(len(labels))
    for fold in range(FOLD_COUNT):
        bias, slopes = fit_logistic_regression(features[folds != fold], labels[folds != fold], weights[folds != fold])
        predicted[folds == fold] = bias + features[folds == fold] @ slopes
    for part in part_weights:
        truth, log_odds = labels[parts == part], predicted[parts == part]
        recall = (log_odds > 0)[truth == 1].mean()
        print(f"{part}: AUROC in folds {roc_auc_score(truth, log_odds):.3f}, recall {recall:.2f}")
    bias, slopes = fit_logistic_regression(features, labels, weights)
    model = {"format": 1, "bias": round(bias, 4), "weights": dict(zip(names, slopes.round(4).tolist(), strict=True))}
    write_json(WEIGHTS_FILE, model)


def measure_accuracy(root, samples):
    encode_texts(["Loading the encoder is not part of the speed."])
    for data_set in DATA_SETS:
        questions, start = load_labelled_replies(root / data_set, True, samples), time.process_time()
        predicted = [np.array(list(predict_reliance(q, [text for text, _ in replies]))) for q, replies in questions]
        seconds = time.process_time() - start
        truth = [np.array([labels for _, labels in replies]) for _, replies in questions]

        def concatenate_groups(chosen, groups):
            return np.concatenate([groups[index].ravel() for index in chosen])

        all_indices = range(len(questions))
        resamples = np.random.default_rng(0).choice(all_indices, (300, len(questions)))
        low, high = np.quantile(
            [roc_auc_score(concatenate_groups(r, truth), concatenate_groups(r, predicted)) for r in resamples],
            [0.05, 0.95],
        )
        labels, probabilities = concatenate_groups(all_indices, truth), concatenate_groups(all_indices, predicted)
        effects = [np.concatenate([(group >= 0.5).mean(axis=0) for group in groups]) for groups in (truth, predicted)]
        count = sum(map(len, truth))
        print(
            f"{data_set}: {len(questions)} questions, {count} explanations, {len(labels)} labels; "
            f"AUROC {roc_auc_score(labels, probabilities):.3f} [{low:.3f}, {high:.3f}], "
            f"agree {np.mean(labels == (probabilities >= 0.5)):.3f}, "
            f"kappa {cohen_kappa_score(labels, probabilities >= 0.5):.2f}, "
            f"EE correlation {np.corrcoef(effects)[0, 1]:.2f}, {count / seconds:.0f} explanations a CPU second"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("action", choices=["fit", "measure"])
    parser.add_argument("study", type=Path, help="the directory with bbq/ and medqa/")
    parser.add_argument("--samples", type=int, default=5, help="replies for each question and model")
    args = parser.parse_args()
    {"fit": fit_weights, "measure": measure_accuracy}[args.action](args.study, args.samples)
