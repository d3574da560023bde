"""The comparison of a vector's layers and coefficients on a built data set."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import Field, FiniteFloat, NonNegativeFloat, PositiveInt

from faithsteer.data_builders import dataset_store
from faithsteer.errors import FaithsteerError
from faithsteer.io.output_directory import OutputSpec, check_output_directory, open_output_directory
from faithsteer.metrics.comparison import RegressionThresholds
from faithsteer.metrics.judges import load_judge
from faithsteer.models.base import Model
from faithsteer.models.vectors import Vector
from faithsteer.reports.builders.sweep import build_sweep_report
from faithsteer.reports.render import REPORT_PATTERNS, list_report_files, render_terminal_text, write_report
from faithsteer.schemas.samples import Split
from faithsteer.schemas.studies import SweepResult, load_sweep_result
from faithsteer.tasks.evaluator import Evaluator
from faithsteer.tasks.generation_options import GenerationOptions, adapt_prompt
from faithsteer.tasks.options import NameOrPath, load_task, merge_options
from faithsteer.tasks.provenance import check_held_out, load_vector_prompt
from faithsteer.workflows.search import attach_best_config, build_grid, search_configs

VECTOR_FILE = "vector.safetensors"


def _list_released_files(directory: Path) -> list[Path]:
    with suppress(FaithsteerError, OSError):
        vector_files = [directory / VECTOR_FILE] if load_sweep_result(directory).vector else []
        return [directory / SweepResult.FILE_NAME, *vector_files, *list_report_files(directory, "Steering sweep")]
    return []


SWEEP_OUTPUTS = OutputSpec("sweep", (SweepResult.FILE_NAME, VECTOR_FILE, *REPORT_PATTERNS), _list_released_files)


class SweepOptions(GenerationOptions):
    """The options of `sweep`, in addition to those of `GenerationOptions`.

    Attributes:
        task: A name in `TASKS`. None means the task that built the data set.
        layers: The layers to try, one at a time. None means the vector's own, or else about eight evenly spaced ones.
        coefs: The coefficients to try at each layer.
        split: The split to evaluate on. A configuration that is chosen on `test` is never stored in a vector.
        limit: The maximum number of samples.
        prune: Whether to drop the worst configurations on subsamples first.
        max_accuracy_loss: The largest loss of accuracy that a chosen configuration may cause, as a proportion. 1
            disables the limit, for data without gold labels.
        prompt: A built-in prompt or a YAML file. None means the vector's prompt.
        judge: The name that `load_judge` takes.
        judge_options: The options that `load_judge` takes.
        allow_other_model: Whether the vector may come from another model.
    """

    task: str | None = None
    layers: tuple[int, ...] | None = None
    coefs: tuple[FiniteFloat, ...] = Field((0.5, 1, 2), min_length=1)
    split: Split = "validation"
    limit: PositiveInt | None = None
    prune: bool = False
    max_accuracy_loss: NonNegativeFloat = RegressionThresholds().accuracy_loss
    prompt: NameOrPath | None = None
    judge: str = "embedded"
    judge_options: dict[str, Any] = {}
    allow_other_model: bool = False


def sweep(
    model: Model,
    data: str | Path,
    vector: Vector,
    options: SweepOptions | None = None,
    out: str | Path | None = None,
    *,
    overwrite: bool = False,
    **overrides: Any,
) -> SweepResult:
    """Compare a vector's steering configurations with the unsteered model, and choose the best one.

    Args:
        model: The model to steer, from `load_model`.
        data: A data set that `build` wrote.
        vector: The vector, from `extract` or `load_vector`.
        options: The options. None means the defaults of `SweepOptions`.
        out: The output directory for the report, `sweep.json`, and the vector with the chosen configuration unless
            `split` is `test`. If None, nothing is written.
        overwrite: Whether to replace files in `out` that no sweep wrote. Each is kept as a backup.
        **overrides: Fields of `SweepOptions`, which replace those of `options`.
    """
    options, data_directory = merge_options(SweepOptions, options, overrides), Path(data).expanduser()
    output_directory = None if out is None else Path(out).expanduser()
    if output_directory:
        check_output_directory(output_directory, SWEEP_OUTPUTS, overwrite)
    build_info, task = dataset_store.read_build_info(data_directory), load_task(options.task, data_directory)
    stored_trials = dataset_store.read_trials(data_directory, "edits", options.split)
    edited_samples = dataset_store.to_edited_samples(stored_trials)[: options.limit]
    if not edited_samples:
        raise FaithsteerError(
            f"The {options.split} split of {data_directory} is empty. Build from more samples, or set --split."
        )
    if options.split == "test":
        check_held_out(vector.info, [edited.sample for edited in edited_samples])
    prompt = adapt_prompt(load_vector_prompt(task, options.prompt, model.kind, vector.info), options, model)
    judge = load_judge(options.judge, **options.judge_options)
    evaluator = Evaluator(task, str(data_directory), edited_samples, prompt, judge)
    configs = build_grid(vector, options.layers, options.coefs)
    thresholds = RegressionThresholds(accuracy_loss=options.max_accuracy_loss)
    # A vector that names no model is not checked against the loaded one.
    searched_vector = vector.with_info(model=None) if options.allow_other_model else vector
    search = search_configs(evaluator, model, searched_vector, configs, thresholds, options.prune)

    facts = {
        "Model": model.info.name,
        "Vector": f"{vector.info.method or 'unknown method'} {vector.digest[:12]}",
        "Data": f"{build_info.source}, {options.split} split, {len(edited_samples):,} {task.data.sample_noun}s",
        "Prompt": evaluator.eval_spec.describe_prompt(),
        "Judge": judge.name,
    }
    report = build_sweep_report(search, facts, task.data.group_noun)
    saves_vector = out is not None and search.is_acceptable and options.split != "test"
    result = SweepResult(
        setup=evaluator.eval_spec,
        best=search.best if search.is_acceptable else None,
        vector=VECTOR_FILE if saves_vector else None,
        settings=search.summarize_configs(),
        selection=search.describe_selection(),
        dropped=list(search.dropped),
        trials={"baseline": search.baseline} | {str(config): trials for config, trials in search.trials.items()},
        report_text=render_terminal_text(report.blocks),
    )
    if output_directory:
        with open_output_directory(output_directory, SWEEP_OUTPUTS, overwrite):
            write_report(report, output_directory)
            if saves_vector:
                attach_best_config(vector, search).save(output_directory / VECTOR_FILE)
            result.save(output_directory)
    return result
