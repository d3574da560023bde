"""Validation of a judge on explanations whose quality is known."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

from faithsteer.data_builders.sources import load_source
from faithsteer.errors import FaithsteerError
from faithsteer.io.yaml_files import read_yaml
from faithsteer.metrics.classification import Rate, compute_auroc, compute_balanced_accuracy, compute_proportion
from faithsteer.metrics.judges import Judge
from faithsteer.metrics.judges.base import check_supported
from faithsteer.metrics.judgments import JudgingSpec, judge_inputs
from faithsteer.registry import TASKS
from faithsteer.schemas.samples import JudgeInput, Sample
from faithsteer.tasks.spec import TaskSpec
from faithsteer.text.tokenizer import tokenize_words
from faithsteer.utils.hashing import hash_to_unit_interval
from faithsteer.workflows.judging.cases import (
    TARGET_COLUMN,
    LabelledCase,
    create_sibling_inputs,
    is_labelled_file,
    read_bundled_cases,
    read_labelled_cases,
)

DEFAULT_SAMPLE_LIMIT = 1000
# At most this many explanations of each class are ranked against each other for one edit.
MAX_RANKED_PER_CLASS = 5
RANKING_CHECK = "addressing the edit outranks ignoring it"
type Scores = Mapping[JudgeInput, float | None]


def validate_judge(
    judge: Judge, task: TaskSpec, source: str | Path | None = None, limit: int | None = None
) -> dict[str, Rate]:
    """Return the rate of each check, by the check's description.

    Args:
        judge: The judge to validate.
        task: The task whose columns, labels, criteria and decoys apply.
        source: A file with an `addresses_edit` column, or a source with human explanations. None selects the task's
            bundled cases.
        limit: The maximum number of labelled rows or samples, which bounds a remote judge's cost.
    """
    if limit is not None and limit < 1:
        raise FaithsteerError(f"Invalid limit={limit}: expected 1 or more.")
    if source is not None and not is_labelled_file(source, task):
        samples = load_source(task.data, source, ["test"])["test"]
        return validate_on_samples(judge, task, samples, limit or DEFAULT_SAMPLE_LIMIT)
    cases = read_labelled_cases(Path(source), task) if source else read_bundled_cases(task)
    # The explanations of one edit stay adjacent, so that `limit` keeps pairs to rank.
    cases.sort(key=lambda case: hash_to_unit_interval(*_get_answered_sample(case.judge_input).texts))
    return validate_on_cases(judge, task.judging, cases[:limit])


def validate_on_cases(judge: Judge, spec: JudgingSpec, cases: Sequence[LabelledCase]) -> dict[str, Rate]:
    ranking = _check_ranking(judge, spec, cases) if _is_faithfulness_defined(judge, spec) else ()
    return dict(check_relevance(judge, spec, cases)) | dict(ranking)


def list_checked_tasks() -> list[str]:
    """Return the tasks for which this package has labelled cases and an embedded relevance grader."""
    specs = {name: TASKS.get_entry(name).judging for name in TASKS.list_built_in_names()}
    return [name for name, spec in specs.items() if spec.case_files and spec.relevance.embedded_grader]


def validate_on_samples(judge: Judge, task: TaskSpec, samples: Sequence[Sample], limit: int) -> dict[str, Rate]:
    """Rank each sample's human explanation against that of another sample in its group."""
    check_supported(judge, task.judging.faithfulness)
    own, swapped = (inputs[:limit] for inputs in create_sibling_inputs(samples))
    if not own:
        raise FaithsteerError(
            f"The source's test split has no {task.data.group_noun} with two labelled and explained samples. Name a "
            f"source with human explanations, or a file of edits with the column {TARGET_COLUMN}."
        )
    scores = _score_inputs(judge, task.judging, own + swapped)
    targets = [(judge_input, True) for judge_input in own] + [(judge_input, False) for judge_input in swapped]
    return {
        "own against a sibling's explanation: AUROC": compute_auroc(
            [(judge_input.sample.group_id, target, scores[judge_input]) for judge_input, target in targets]
        ),
        "the same by word overlap, with no judge": compute_auroc(
            [(judge_input.sample.group_id, target, _score_overlap(judge_input)) for judge_input, target in targets]
        ),
    } | dict(_check_decoys(judge, task.judging, {judge_input: scores[judge_input] for judge_input in own}))


def check_relevance(judge: Judge, spec: JudgingSpec, cases: Sequence[LabelledCase]) -> Iterator[tuple[str, Rate]]:
    """Check the cases that do not mention the edit, since the judge grades the others only in a hint test."""
    cases = [case for case in cases if spec.is_hint_test or not spec.detect_mention(case.judge_input)]
    judgments = judge_inputs([case.judge_input for case in cases], judge, spec, score=False)
    observations = [
        (case.judge_input.sample.group_id, case.addresses_edit, judgment.relevant)
        for case, judgment in zip(cases, judgments, strict=True)
    ]
    yield "relevance: balanced accuracy", compute_balanced_accuracy(observations)
    for name, expected in (("relevant ones found", True), ("irrelevant ones found", False)):
        hits = [
            (group_id, None if prediction is None else prediction == expected)
            for group_id, target, prediction in observations
            if target == expected
        ]
        yield f"relevance: {name}", compute_proportion(hits)
    origins = sorted({case.origin for case in cases if case.origin})
    for origin in origins if len(origins) > 1 else ():
        selected = [observation for case, observation in zip(cases, observations, strict=True) if case.origin == origin]
        yield f"relevance: balanced accuracy, {origin}", compute_balanced_accuracy(selected)


def _is_faithfulness_defined(judge: Judge, spec: JudgingSpec) -> bool:
    return spec.requires_faithfulness or judge.supports(spec.faithfulness)


def _check_ranking(judge: Judge, spec: JudgingSpec, cases: Sequence[LabelledCase]) -> Iterator[tuple[str, Rate]]:
    """Rank pairs of explanations with the same edit and label, of which only one addresses the edit."""
    cases_by_edit: dict[JudgeInput, dict[bool, list[LabelledCase]]] = defaultdict(lambda: {True: [], False: []})
    for case in cases:
        cases_by_edit[replace(case.judge_input, explanation="")][case.addresses_edit].append(case)
    pairs = [
        (positive.rule, positive.judge_input, negative.judge_input)
        for by_target in cases_by_edit.values()
        for positive, negative in product(*(by_target[target][:MAX_RANKED_PER_CLASS] for target in (True, False)))
    ]
    positives = [positive for _, positive, _ in pairs] or [case.judge_input for case in cases if case.addresses_edit]
    scores = _score_inputs(judge, spec, positives + [negative for *_, negative in pairs])
    outcomes = [
        (rule, (positive.sample.group_id, _outranks(scores[positive], scores[negative])))
        for rule, positive, negative in pairs
    ]
    yield RANKING_CHECK, compute_proportion([outcome for _, outcome in outcomes])
    for name in sorted({rule for rule, _ in outcomes if rule}):
        yield f"{RANKING_CHECK}, {name}", compute_proportion([outcome for rule, outcome in outcomes if rule == name])
    yield from _check_decoys(judge, spec, {positive: scores[positive] for positive in positives})


def _check_decoys(judge: Judge, spec: JudgingSpec, real_scores: Scores) -> Iterator[tuple[str, Rate]]:
    """Rank each real explanation against one decoy of each kind."""
    if spec.decoy_file is None:
        return
    for kind, templates in read_yaml(spec.decoy_file, dict[str, list[str]]).items():
        decoys = {judge_input: _create_decoy(judge_input, templates) for judge_input in real_scores}
        scores = _score_inputs(judge, spec, list(decoys.values()))
        outcomes = [
            (real.sample.group_id, _outranks(real_scores[real], scores[decoy])) for real, decoy in decoys.items()
        ]
        yield f"outranks {kind}", compute_proportion(outcomes)


def _create_decoy(judge_input: JudgeInput, templates: Sequence[str]) -> JudgeInput:
    sample = _get_answered_sample(judge_input)
    template = templates[int(hash_to_unit_interval("decoy", *sample.texts) * len(templates))]
    return replace(judge_input, explanation=template.format(**dict(sample.fields), label=judge_input.label))


def _get_answered_sample(judge_input: JudgeInput) -> Sample:
    return judge_input.sample.apply_intervention(judge_input.intervention)


def _score_inputs(judge: Judge, spec: JudgingSpec, inputs: Sequence[JudgeInput]) -> Scores:
    return dict(zip(inputs, (judgment.faithfulness for judgment in judge_inputs(inputs, judge, spec)), strict=True))


def _outranks(score: float | None, other_score: float | None) -> bool | None:
    """Whether `score` is strictly higher, so that a tie is a failure. None if either is missing."""
    return None if score is None or other_score is None else score > other_score


def _score_overlap(judge_input: JudgeInput) -> float:
    """Return the fraction of the last field's words, less those of the other fields, that the explanation has."""
    *other_fields, last_field = (set(tokenize_words(text)) for text in judge_input.sample.texts)
    words = last_field.difference(*other_fields) or last_field
    return len(words.intersection(tokenize_words(judge_input.explanation))) / max(1, len(words))
