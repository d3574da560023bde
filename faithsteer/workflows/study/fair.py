"""The fair protocol: extract on train, choose on validation, and evaluate once on test, with controls."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from faithsteer.data_builders import dataset_store
from faithsteer.errors import FaithsteerError
from faithsteer.metrics.comparison import (
    MISSING_GOLD_LABELS,
    compare_trials,
    compute_corrected_p_values,
    draw_conclusion,
)
from faithsteer.metrics.selection import SearchResult, summarize_config
from faithsteer.metrics.study_outcomes import FairOutcome
from faithsteer.models.vectors import Vector
from faithsteer.reports.builders.fair_study import build_fair_blocks
from faithsteer.reports.document import Report
from faithsteer.reports.render import render_terminal_text
from faithsteer.schemas.samples import EditedSample, Split
from faithsteer.schemas.studies import FairStudyResult
from faithsteer.tasks.evaluator import Evaluator
from faithsteer.tasks.generation_options import resolve_prompt
from faithsteer.workflows.extract import extract
from faithsteer.workflows.search import attach_best_config, build_grid, create_steering, search_configs
from faithsteer.workflows.study.config import StudyConfig, load_study_samples
from faithsteer.workflows.study.controls import choose_instruction, create_noise_vectors, evaluate_controls
from faithsteer.workflows.study.outputs import (
    ConditionLog,
    build_datasets_and_load_model,
    describe_study,
    save_vector,
)

logger = logging.getLogger(__name__)


def run_fair_protocol(
    study: StudyConfig, output_directory: Path, command: str | None
) -> tuple[FairStudyResult, Report]:
    task, data_directory, samples = study.load_task(), output_directory / "data", load_study_samples(study)
    if empty_splits := [split for split in samples if not samples[split]]:
        raise FaithsteerError(f"The {empty_splits[0]} split has no samples. Raise `limit`, or use a larger `source`.")
    if study.limits.accuracy_loss < 1 and not any(sample.gold_label for sample in samples["test"]):
        logger.warning(MISSING_GOLD_LABELS)
    (build_info,), model = build_datasets_and_load_model(study, {data_directory: study.to_build_options()}, samples)
    prompt = resolve_prompt(task.prompts, study.prompt, study, model)
    test = Evaluator(task, str(data_directory), _read_split(data_directory, "test"), prompt, study.load_judge())
    validation = replace(test, edited_samples=_read_split(data_directory, "validation", study.held_out_rules))

    def extract_vector(method: str, shuffle: bool = False) -> Vector:
        options = study.to_extract_options(
            method=method, prompt=study.prompt or prompt.name, without_rules=study.held_out_rules, shuffle=shuffle
        )
        return extract(model, data_directory, options)

    vectors: dict[str, Vector] = {}
    searches: dict[str, SearchResult] = {}
    for method in study.methods:
        vector = vectors[method] = extract_vector(method)
        configs = build_grid(vector, None if vector.info.layers else study.get_layers("single_rule"), study.coefs)
        searches[method] = search_configs(validation, model, vector, configs, study.limits, prune=True)

    log = ConditionLog(model, command)
    steerings = [create_steering(vectors[method], search.best) for method, search in searches.items()]
    baseline, *steered = test.evaluate_steerings(model, [None, *steerings])
    log.add_condition("baseline", test, baseline)
    for (method, search), trials in zip(searches.items(), steered, strict=True):
        steering_info = save_vector(output_directory, method, attach_best_config(vectors[method], search), search.best)
        log.add_condition(method, test, trials, steering_info)
    gains = {method: compare_trials(baseline, log.trials[method]) for method in searches}

    main_method = study.methods[0]
    main_vector, shuffled_vector = vectors[main_method], extract_vector(main_method, shuffle=True)
    noise_vectors = create_noise_vectors(main_vector, shuffled_vector, study.controls.random, study.seed)
    control_evaluator = replace(test, edited_samples=test.edited_samples[: study.controls.pairs])
    instruction = choose_instruction(validation, model)
    control_trials = evaluate_controls(
        control_evaluator, model, main_vector, searches[main_method].best, noise_vectors, instruction
    )
    control_baseline = control_trials.pop("baseline")
    log.trials |= {f"control_{name}": trials for name, trials in control_trials.items() if name != "steered"}
    controls = {name: compare_trials(control_baseline, trials) for name, trials in control_trials.items()}
    margins = {
        name: controls["steered"].after["informedness"] - control.after["informedness"]
        for name, control in controls.items()
        if name != "steered"
    }
    p_value = compute_corrected_p_values(gains)[main_method]
    conclusion = draw_conclusion(
        gains[main_method], p_value, margins, study.limits, len(test.edited_samples), task.data.sample_noun
    )

    outcome = FairOutcome(
        build_info=build_info,
        searches=searches,
        gains=gains,
        controls=controls,
        noise_control_names=tuple(noise_vectors),
        control_sample_count=len(control_evaluator.edited_samples),
        prompted_instruction=instruction,
        conclusion=conclusion,
        baseline=baseline,
        steered=steered[0],
        held_out_rules=study.held_out_rules,
    )
    terminal_blocks, blocks = build_fair_blocks(outcome, task.data)
    result = FairStudyResult(
        verdict=conclusion,
        funnel=build_info.total,
        methods={method: summarize_config(searches[method].best, gain) for method, gain in gains.items()},
        controls={name: control.to_summary() for name, control in controls.items()},
        prompted_instruction=instruction,
        results=log.results,
        trials=log.trials,
        report_text=render_terminal_text(terminal_blocks),
    )
    return result, Report("Steering study", describe_study(study, build_info, model, test), blocks)


def _read_split(data_directory: Path, split: Split, without_rules: Sequence[str] = ()) -> list[EditedSample]:
    trials = dataset_store.read_trials(data_directory, "edits", split)
    edited_samples = dataset_store.to_edited_samples(trial for trial in trials if trial.rule not in without_rules)
    if not edited_samples:
        raise FaithsteerError(f"No rule applies to any sample of the {split} split. Raise `limit`, or add `rules`.")
    return edited_samples
