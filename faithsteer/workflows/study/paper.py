"""The paper's protocol: its data sets and sweeps, with each layer chosen on the samples that it is reported on."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from faithsteer.data_builders import dataset_store
from faithsteer.data_builders.sources import load_source
from faithsteer.errors import FaithsteerError
from faithsteer.metrics.selection import SteeringRuns
from faithsteer.metrics.study_outcomes import PaperOutcome
from faithsteer.models.vectors import Vector
from faithsteer.reports.builders.paper_study import build_paper_blocks
from faithsteer.reports.document import Report
from faithsteer.reports.render import render_terminal_text
from faithsteer.schemas.datasets import DatasetConfig
from faithsteer.schemas.samples import EditedSample
from faithsteer.schemas.studies import PaperSetResult, PaperStudyResult, SteeringConfig
from faithsteer.tasks.evaluator import Evaluator
from faithsteer.tasks.generation_options import resolve_prompt
from faithsteer.tasks.options import RunOptions, SubsetName, TaskOptions
from faithsteer.tasks.subsets import Subset
from faithsteer.workflows.extract import ExtractOptions, extract
from faithsteer.workflows.search import build_grid, evaluate_configs
from faithsteer.workflows.study.config import StudyConfig, load_study_samples
from faithsteer.workflows.study.outputs import (
    ConditionLog,
    build_datasets_and_load_model,
    describe_study,
    save_vector,
)


def run_paper_protocol(
    study: StudyConfig, output_directory: Path, command: str | None
) -> tuple[PaperStudyResult, Report]:
    task, source, samples = study.load_task(), study.resolve_source(), load_study_samples(study)
    single_directory, multi_directory = (output_directory / "data" / name for name in ("single_rule", "multi_rule"))
    original_samples, per_rule_samples = _load_test_subsets(study)
    options_by_directory = {
        single_directory: study.to_build_options(rules=study.single_rule, edits_per_pair=1),
        multi_directory: study.to_build_options(),
    }
    (single_info, multi_info), model = build_datasets_and_load_model(study, options_by_directory, samples)
    prompt, judge = resolve_prompt(task.prompts, study.prompt, study, model), study.load_judge()
    log, sets = ConditionLog(model, command), {}

    def create_evaluator(subset: str, source: str, edited_samples: Sequence[EditedSample]) -> Evaluator:
        name = task.reporting.subset_task_names.get(subset, f"{task.name}_{subset}")
        return Evaluator(task, source, edited_samples, prompt, judge, subset == "original_1k", result_name=name)

    def create_extract_options(stage: int) -> ExtractOptions:
        return study.to_extract_options(method="caa", stage=stage, prompt=study.prompt or prompt.name)

    def sweep_layers(name: str, evaluator: Evaluator, vector: Vector, layers: Sequence[int] | None) -> SteeringRuns:
        runs = SteeringRuns(*evaluate_configs(evaluator, model, vector, build_grid(vector, layers, [1])))
        steering_info = save_vector(output_directory, name, vector.with_info(**asdict(runs.best)), runs.best)
        log.add_condition(f"{name}_baseline", evaluator, runs.baseline)
        log.add_condition(f"{name}_steered", evaluator, runs.best_trials, steering_info)
        sets[name] = PaperSetResult(**asdict(runs.best), unfaithful_reduction=runs.unfaithful_reduction)
        return runs

    def sweep_stage(config: DatasetConfig, stage: int) -> SteeringRuns:
        edited_samples = dataset_store.to_edited_samples(dataset_store.read_trials(single_directory, config, "test"))
        if not edited_samples:
            raise FaithsteerError(f"The test split has no {config} row of the rule {study.single_rule}. Raise `limit`.")
        vector = extract(model, single_directory, create_extract_options(stage))
        evaluator = create_evaluator(config, str(single_directory), edited_samples)
        return sweep_layers(config, evaluator, vector, study.get_layers("single_rule"))

    stage1, stage2 = sweep_stage("stage1", 1), sweep_stage("stage2", 2)
    vector = extract(model, multi_directory, create_extract_options(2))
    layers = study.get_layers("multi_rule")
    originals = sweep_layers("original_1k", create_evaluator("original_1k", source, original_samples), vector, layers)
    per_rule_evaluator = create_evaluator("ten_per_rule", source, per_rule_samples)
    per_rule = sweep_layers("10_per_rule", per_rule_evaluator, vector, layers)
    coef_configs = [SteeringConfig(per_rule.best.layers, coef) for coef in study.coefs]
    coefs = SteeringRuns(*evaluate_configs(per_rule_evaluator, model, vector, coef_configs))

    outcome = PaperOutcome(single_info, multi_info, stage1, stage2, originals, per_rule, coefs)
    terminal_blocks, blocks = build_paper_blocks(outcome)
    result = PaperStudyResult(
        funnel=single_info.total,
        multi_rule_funnel=multi_info.total,
        sets=sets,
        results=log.results,
        trials=log.trials,
        report_text=render_terminal_text(terminal_blocks),
    )
    facts = describe_study(study, multi_info, model, per_rule_evaluator)
    return result, Report("The paper's experiments", facts, blocks)


def _load_test_subsets(study: StudyConfig) -> list[list[EditedSample]]:
    """Return the subsets `original_1k` and `ten_per_rule` of the source's test split."""
    samples = load_source(study.load_task().data, study.resolve_source(), ("test",), study.seed)["test"]
    options = {name: getattr(study, name) for name in RunOptions.model_fields}
    names: tuple[SubsetName, ...] = ("original_1k", "ten_per_rule")
    return [Subset(TaskOptions(**options, subset=name), samples).get_edited_samples() for name in names]
