"""The `build` workflow: edit the samples, evaluate the model on them, and store the trials of each stage."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import batched
from pathlib import Path
from typing import Any, Literal

from pydantic import PositiveInt

from faithsteer.data_builders import dataset_store
from faithsteer.data_builders.edit_pipeline import EditPipeline, compute_fingerprint
from faithsteer.data_builders.sources import get_source_name, load_source
from faithsteer.data_builders.splits import normalize_group_id
from faithsteer.errors import FaithsteerError
from faithsteer.io.atomic import write_text
from faithsteer.io.output_directory import OutputSpec, open_output_directory
from faithsteer.models.base import Model
from faithsteer.reports.builders.dataset_card import render_dataset_card
from faithsteer.schemas.datasets import DATASET_CONFIGS, BuildInfo, StageCounts
from faithsteer.schemas.samples import SPLITS, Sample, Split
from faithsteer.tasks.evaluator import Evaluator
from faithsteer.tasks.generation_options import resolve_prompt
from faithsteer.tasks.options import RunOptions, merge_options
from faithsteer.tasks.stage_filters import filter_stages, judge_flips, update_stage_counts
from faithsteer.utils.hashing import hash_json, hash_to_unit_interval
from faithsteer.utils.progress import create_progress_bar

# The number of samples whose trials are in memory at once.
BATCH_SIZE = 1024
_SPLIT_PERCENTAGES: dict[Split, int] = {"train": 50, "validation": 15, "test": 35}
BUILD_OUTPUTS = OutputSpec("build", dataset_store.DATASET_FILES, dataset_store.list_dataset_files)


class BuildOptions(RunOptions):
    """The options of `build`, in addition to those of `RunOptions`.

    Attributes:
        limit: The maximum number of samples over all splits.
        protocol: `fair` uses the source's three splits. `paper` divides its train split 9:1 into train and test.
    """

    limit: PositiveInt | None = None
    protocol: Literal["fair", "paper"] = "fair"


def select_samples(options: BuildOptions) -> dict[Split, list[Sample]]:
    """Return the samples of each split that `build` uses."""
    source_spec, source = options.load_task().data, options.resolve_source()
    if options.protocol == "fair":
        return _limit_splits(load_source(source_spec, source, SPLITS, options.seed), options.limit)
    samples: dict[Split, list[Sample]] = {split: [] for split in SPLITS}
    for sample in load_source(source_spec, source, ("train",), options.seed)["train"][: options.limit]:
        is_test = hash_to_unit_interval("9:1", normalize_group_id(sample.group_id)) < 0.1
        samples["test" if is_test else "train"].append(sample)
    return samples


def _limit_splits(samples: Mapping[Split, list[Sample]], limit: int | None) -> dict[Split, list[Sample]]:
    """Keep `limit` samples in total, in the ratio of `_SPLIT_PERCENTAGES` while each split has samples left."""
    priorities = sorted(
        (index / _SPLIT_PERCENTAGES[split], split) for split in SPLITS for index in range(len(samples[split][:limit]))
    )
    kept_splits = [split for _, split in priorities[:limit]]
    return {split: samples[split][: kept_splits.count(split)] for split in SPLITS}


def build(
    model: Model,
    options: BuildOptions | None = None,
    out: str | Path | None = None,
    samples: Mapping[Split, list[Sample]] | None = None,
    *,
    overwrite: bool = False,
    **overrides: Any,
) -> BuildInfo:
    """Build the `edits`, `stage1` and `stage2` data sets.

    Args:
        model: The model whose outputs the data sets hold, from `load_model`.
        options: The task, source, rules, prompt and judge. None means the defaults.
        out: The output directory, which is required. An earlier build in it is replaced.
        samples: The return value of `select_samples(options)`, if the caller has read the source already.
        overwrite: Whether to replace files in `out` that no build wrote. Each is kept as a backup.
        **overrides: Fields of `BuildOptions`, such as `limit=100`. They take precedence over `options`.

    Returns:
        The content of `build.json`.
    """
    options = merge_options(BuildOptions, options, overrides)
    if out is None:
        raise FaithsteerError("`build` needs an output directory. Pass out=DIRECTORY.")
    output_directory = Path(out).expanduser()
    with open_output_directory(output_directory, BUILD_OUTPUTS, overwrite):
        return _write_dataset(model, options, samples or select_samples(options), output_directory)


def _write_dataset(
    model: Model, options: BuildOptions, samples: Mapping[Split, list[Sample]], output_directory: Path
) -> BuildInfo:
    task, source = options.load_task(), options.resolve_source()
    pipeline = EditPipeline(task.editing, options)
    prompt, judge = resolve_prompt(task.prompts, options.prompt, options, model), options.load_judge()
    sample_count = sum(map(len, samples.values()))
    counts_by_rule = {rule.name: StageCounts() for rule in pipeline.rules}
    row_counts = {config: dict.fromkeys(SPLITS, 0) for config in DATASET_CONFIGS}
    fingerprints = []
    writer = dataset_store.open_dataset_writer(
        output_directory, task.data, task.editing.editable_fields, task.judging.is_hint_test
    )
    with (
        writer as (append_trials, staging_directory),
        create_progress_bar("Building", sample_count, task.data.sample_noun) as progress_bar,
    ):
        for split, batch in _iter_batches(samples):
            edit_result = pipeline(batch)
            edited_samples = [edited for edited in edit_result.edited_samples if edited.interventions]
            evaluator = Evaluator(task, source, edited_samples, prompt, judge, score=False)
            trials = judge_flips(evaluator.generate_trials(model), evaluator)
            for config, config_trials in filter_stages(trials).items():
                append_trials(config, split, config_trials)
                row_counts[config][split] += len(config_trials)
            update_stage_counts(counts_by_rule, edit_result.attempt_counts, trials)
            fingerprints.append(compute_fingerprint(edited_samples))
            progress_bar.update(len(batch))
        if not any(row_counts["edits"].values()):
            raise FaithsteerError(
                f"No rule applies to any of the {sample_count} samples. Raise `limit`, or add `rules`."
            )
        info = BuildInfo(
            task=task.name,
            source=get_source_name(source, task.data),
            fingerprint=hash_json(fingerprints)[:12],
            subject=model.info,
            prompt=prompt.name,
            prompt_template=prompt.model_dump(mode="json"),
            editor=pipeline.editor.name,
            judge=judge.name,
            protocol=options.protocol,
            seed=options.seed,
            pairs=sample_count,
            rules=counts_by_rule,
            rows=row_counts,
        )
        write_text(staging_directory / dataset_store.CARD_FILE, render_dataset_card(info))
        write_text(staging_directory / dataset_store.INFO_FILE, info.model_dump_json(indent=2))
    return info


def _iter_batches(samples: Mapping[Split, list[Sample]]) -> Iterator[tuple[Split, Sequence[Sample]]]:
    for split, split_samples in samples.items():
        for batch in batched(split_samples, BATCH_SIZE, strict=False):
            yield split, batch
