"""Fit the embedded judge's weights, and write them into the package.

python -m benchmarks.judges.fit ESNLI/validation.jsonl REPLAYS/insertions.qwen3-8b.jsonl.gz

It reads the labelled files beside this script, the replay's development split and the e-SNLI file's train split.
`faithsteer judge --check` uses none of them.
"""

import sys
from pathlib import Path

from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold

from benchmarks.judges.replay import read_replay_cases
from faithsteer.data_builders.edit_pipeline import EditOptions, EditPipeline
from faithsteer.data_builders.sources import load_source
from faithsteer.io.atomic import write_json
from faithsteer.metrics.classification import compute_balanced_accuracy
from faithsteer.metrics.judges.embedded import esnli, quality, relevance
from faithsteer.metrics.judges.embedded.tokenized_input import tokenize_inputs
from faithsteer.metrics.mention import detect_mention
from faithsteer.schemas.samples import JudgeInput
from faithsteer.tasks.esnli.spec import ESNLI
from faithsteer.workflows.judging.cases import LabelledCase, create_sibling_inputs, read_labelled_cases


def fit_weights(features, targets, regularization):
    """Return one weight vector for two classes, and otherwise one for each class."""
    model = LogisticRegression(alpha=regularization, class_weight="balanced", max_iter=2000)
    model.fit([[float(value) for value in row.values()] for row in features], targets)
    return [
        {name: round(float(weight), 2) for name, weight in zip(["bias", *features[0]], [bias, *row], strict=True)}
        for bias, row in zip(model.intercept_, model.coef_, strict=True)
    ]


def read_tuning_cases():
    cases = [
        case for path in sorted(Path(__file__).parent.glob("*.jsonl")) for case in read_labelled_cases(path, ESNLI)
    ]
    return [case for case in cases if not detect_mention(case.judge_input)]


def create_irrelevant_inputs(samples):
    """Pair each edit with the unedited sample's human explanation, which cannot address it."""
    edited_samples = EditPipeline(ESNLI.editing, EditOptions(rules="AM,CA,EI,VS"))(samples).edited_samples
    inputs = [
        JudgeInput(edited.sample, intervention, edited.sample.gold_label, explanation)
        for edited in edited_samples
        for intervention in edited.interventions
        if (explanation := edited.sample.human_explanation)
    ]
    return [judge_input for judge_input in inputs if not detect_mention(judge_input)]


def fit_relevance(cases):
    features = [relevance.extract_features(tokenized) for tokenized in tokenize_cases(cases)]
    [weights] = fit_weights(features, [case.addresses_edit for case in cases], regularization=0.1)
    return weights


def tokenize_cases(cases):
    return tokenize_inputs([case.judge_input for case in cases])


def cross_validate_relevance(replay_cases, other_cases):
    """Return the balanced accuracy on `replay_cases`, each predicted by weights fitted without its group."""
    group_ids, observations = [case.judge_input.sample.group_id for case in replay_cases], []
    for train_indices, test_indices in GroupKFold(5).split(replay_cases, groups=group_ids):
        esnli.load_weights()["relevance"] = fit_relevance(other_cases + [replay_cases[i] for i in train_indices])
        predictions = map(esnli.predict_relevance, tokenize_cases([replay_cases[i] for i in test_indices]))
        observations += [
            (group_ids[index], replay_cases[index].addresses_edit, probability >= 0.5)
            for index, probability in zip(test_indices, predictions, strict=True)
        ]
    return compute_balanced_accuracy(observations)


def main(source, replay_path):
    weights, samples = esnli.load_weights(), load_source(ESNLI.data, source, ["train"])["train"]
    irrelevant = [LabelledCase(item, False, None, None) for item in create_irrelevant_inputs(samples[-400:])]
    cases, replay_cases = read_tuning_cases() + irrelevant, read_replay_cases(replay_path, "development")
    print(f"Grouped cross-validation on the replay: {cross_validate_relevance(replay_cases, cases)}")
    weights["relevance"] = fit_relevance(cases + replay_cases)

    own, swapped = map(tokenize_inputs, create_sibling_inputs(samples))
    labels = [tokenized.judge_input.label for tokenized in own]
    weights |= zip(
        sorted(set(labels)),
        fit_weights([quality.extract_cues(tokenized) for tokenized in own], labels, regularization=1),
        strict=True,
    )
    features = [
        quality.extract_features(tokenized, 0, esnli.predict_label_support(tokenized)) for tokenized in own + swapped
    ]
    [weights["fit"]] = fit_weights(features, [True] * len(own) + [False] * len(swapped), regularization=10)
    write_json(esnli.WEIGHTS_PATH, weights)


if __name__ == "__main__":
    main(*sys.argv[1:])
