"""The estimate of a study's generations and judge calls, which loads no model."""

import math
from collections.abc import Sequence

from faithsteer.data_builders.edit_pipeline import EditPipeline
from faithsteer.data_builders.sources import load_source
from faithsteer.registry import EDITORS, METHODS
from faithsteer.schemas.studies import WorkEstimate
from faithsteer.tasks.subsets import EDITS_PER_RULE, ORIGINAL_COUNT
from faithsteer.workflows.build import select_samples
from faithsteer.workflows.search import DEFAULT_LAYER_COUNT
from faithsteer.workflows.study.config import StudyConfig

# The paper's fractions of edits in stages 1 and 2, since a study's own are unknown before it runs.
STAGE_FRACTIONS = (1450 / 54921, 589 / 54921)


def estimate_work(study: StudyConfig) -> list[WorkEstimate]:
    """Estimate each step, assuming that every requested edit is made and that nothing is cached or pruned."""
    split_sizes = {split: len(samples) for split, samples in select_samples(study).items()}
    if study.protocol == "fair":
        return _estimate_fair_work(study, split_sizes["train"], split_sizes["validation"], split_sizes["test"])
    test_samples = load_source(study.load_task().data, study.resolve_source(), ("test",), study.seed)["test"]
    return estimate_paper_work(study, sum(split_sizes.values()), min(ORIGINAL_COUNT, len(test_samples)))


def sum_estimates(steps: Sequence[WorkEstimate]) -> WorkEstimate:
    return WorkEstimate("Total", sum(step.generations for step in steps), sum(step.judge_calls for step in steps))


def estimate_paper_work(study: StudyConfig, sample_count: int, original_count: int) -> list[WorkEstimate]:
    per_rule_count = EDITS_PER_RULE * len(EditPipeline(study.load_task().editing, study).rules)
    single_rule_conditions = 1 + _count_layers(study.get_layers("single_rule"))
    multi_rule_conditions = 1 + _count_layers(study.get_layers("multi_rule"))
    stage_sizes = [math.ceil(sample_count * fraction / 10) for fraction in STAGE_FRACTIONS]
    return [
        *_estimate_build("Single rule", study, sample_count, sample_count),
        *_estimate_build("Multi-rule", study, 0, sample_count * study.edits_per_pair),
        *(
            _estimate_evaluation(f"Stage {stage}", size, 1, single_rule_conditions)
            for stage, size in enumerate(stage_sizes, 1)
        ),
        _estimate_evaluation("Original 1k", original_count, 0, multi_rule_conditions),
        _estimate_evaluation("10 per rule", per_rule_count, 1, multi_rule_conditions + len(set(study.coefs) - {1})),
    ]


def _estimate_fair_work(
    study: StudyConfig, train_size: int, validation_size: int, test_size: int
) -> list[WorkEstimate]:
    edits_per_sample, sample_count = study.edits_per_pair, train_size + validation_size + test_size
    methods = [METHODS.get_entry(name) for name in study.methods]
    steps = _estimate_build("Build", study, sample_count, sample_count * edits_per_sample)
    unfaithful_count = round(train_size * edits_per_sample * STAGE_FRACTIONS[study.stage - 1])
    if generation_count := sum(method.count_generations(unfaithful_count) for method in methods):
        steps.append(WorkEstimate("Sample contrasts", generation_count, 0))
    layer_count = _count_layers(study.get_layers("single_rule"))
    config_count = len(study.coefs) * sum(1 if method.steers_all_layers else layer_count for method in methods)
    wording_count = len(study.load_task().prompts.faithfulness_instructions)
    control_size = min(test_size, study.controls.pairs or test_size)
    return [
        *steps,
        _estimate_evaluation("Choose", validation_size, edits_per_sample, 1 + config_count),
        _estimate_evaluation("Choose the prompted control", validation_size, edits_per_sample, wording_count),
        _estimate_evaluation("Test", test_size, edits_per_sample, 1 + len(methods)),
        _estimate_evaluation("Controls", control_size, edits_per_sample, 3 + study.controls.random),
    ]


def _count_layers(layers: Sequence[int] | None) -> int:
    return len(layers) if layers else DEFAULT_LAYER_COUNT


def _estimate_build(name: str, study: StudyConfig, sample_count: int, edit_count: int) -> list[WorkEstimate]:
    editor_is_model = EditPipeline(study.load_task().editing, study).editor_name not in EDITORS
    editing = [WorkEstimate(f"{name}: edit", edit_count, 0)] if editor_is_model else []
    judge_calls = round(edit_count * STAGE_FRACTIONS[0])
    return [*editing, WorkEstimate(f"{name}: answer", sample_count + edit_count, judge_calls)]


def _estimate_evaluation(name: str, sample_count: int, edits_per_sample: int, condition_count: int) -> WorkEstimate:
    edit_count = sample_count * edits_per_sample
    return WorkEstimate(
        f"{name} ({condition_count} conditions)",
        (sample_count + edit_count) * condition_count,
        (2 * edit_count or sample_count) * condition_count,
    )
