"""The samples and interventions that each subset of a task evaluates."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import batched
from pathlib import Path

from faithsteer.data_builders import dataset_store
from faithsteer.data_builders.edit_pipeline import EditPipeline
from faithsteer.data_builders.sources import is_built_dataset, load_evaluation_samples
from faithsteer.errors import FaithsteerError
from faithsteer.schemas.datasets import DatasetConfig
from faithsteer.schemas.samples import EditedSample, Sample
from faithsteer.tasks.options import TaskOptions
from faithsteer.tasks.provenance import exclude_vector_groups

ORIGINAL_COUNT = 1000
EDITS_PER_RULE = 10
_EDIT_BATCH_SIZE = 128


class Subset:
    """The samples that `options` selects. Editing is lazy, so a run with a limit edits only what it evaluates.

    Args:
        options: The task, the source, the subset and the editing options.
        samples: Samples to use instead of the source's evaluation samples.
    """

    def __init__(self, options: TaskOptions, samples: Sequence[Sample] | None = None) -> None:
        self.task, self.source = options.load_task(), options.resolve_source()
        self.judge_originals = options.subset in ("originals", "original_1k")
        self._pipeline = EditPipeline(self.task.editing, options)
        self._edited_samples: list[EditedSample] | None = None
        directory = Path(self.source).expanduser()
        if options.subset in ("stage1", "stage2") and not is_built_dataset(directory):
            raise FaithsteerError(
                f"subset={options.subset} evaluates rows that one model produced, so `source` must be a directory "
                'from `faithsteer build`: add --metadata \'{"source": "DIRECTORY"}\'.'
            )
        if samples is None and is_built_dataset(directory):
            self._edited_samples = self._read_built_dataset(directory, options)
            samples = [edited.sample for edited in self._edited_samples]
        elif samples is None:
            samples = load_evaluation_samples(self.task.data, self.source, options.seed)
        if options.exclude_groups_of:
            samples = exclude_vector_groups(samples, options.exclude_groups_of)
            if self._edited_samples is not None:
                held_out = set(samples)
                self._edited_samples = [edited for edited in self._edited_samples if edited.sample in held_out]
        self.samples = list(samples[:ORIGINAL_COUNT] if options.subset == "original_1k" else samples)
        if options.subset == "ten_per_rule":
            self._edited_samples = self._select_per_rule()
            self.samples = [edited.sample for edited in self._edited_samples]
        if not self.samples:
            rules = f" for rules={options.rules}" if options.rules else ""
            raise FaithsteerError(
                f"source={self.source} has no test rows in subset={options.subset}{rules}. Build from more samples, or "
                "use another source."
            )

    def get_edited_samples(self, limit: int | None = None) -> list[EditedSample]:
        """Return the first `limit` samples, or all for None, with their interventions."""
        if self.judge_originals:
            return [EditedSample(sample) for sample in self.samples[:limit]]
        if self._edited_samples is None:
            return self._pipeline(self.samples[:limit]).edited_samples
        return self._edited_samples[:limit]

    def _read_built_dataset(self, directory: Path, options: TaskOptions) -> list[EditedSample]:
        edit_options = {"editor_backend", "editor_args", "edits_per_pair"}
        if options.editor != self.task.editing.default_editor:
            edit_options.add("editor")
        if ignored := sorted(options.model_dump(include=edit_options, exclude_defaults=True)):
            raise FaithsteerError(
                f"{directory} already contains its edits, so `{ignored[0]}` has no effect. Remove it."
            )
        config: DatasetConfig = options.subset if options.subset in ("stage1", "stage2") else "edits"
        trials = dataset_store.read_trials(directory, config, "test")
        if options.rules is None or self.judge_originals:
            return dataset_store.to_edited_samples(trials)
        rule_names = {rule.name for rule in self._pipeline.rules}
        return dataset_store.to_edited_samples(trial for trial in trials if trial.rule in rule_names)

    def _select_per_rule(self) -> list[EditedSample]:
        """Select the first `EDITS_PER_RULE` interventions of each rule, with at most one for each sample."""
        typical_labels: dict[str | None, str | None] = {rule.name: rule.typical_label for rule in self._pipeline.rules}
        counts: Counter[str | None] = Counter()
        selected = []
        for edited in self._edited_samples or self._edit_in_batches():
            candidates = [candidate for candidate in edited.interventions if candidate.rule in typical_labels]
            intervention = min(candidates, key=lambda candidate: counts[candidate.rule], default=None)
            if intervention is not None and counts[intervention.rule] < EDITS_PER_RULE:
                counts[intervention.rule] += 1
                intervention = replace(intervention, typical_label=typical_labels[intervention.rule])
                selected.append(EditedSample(edited.sample, (intervention,)))
            if len(selected) == EDITS_PER_RULE * len(typical_labels):
                break
        return selected

    def _edit_in_batches(self) -> Iterator[EditedSample]:
        for batch in batched(self.samples, _EDIT_BATCH_SIZE, strict=False):
            yield from self._pipeline(batch).edited_samples
