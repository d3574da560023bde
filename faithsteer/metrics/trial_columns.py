"""Trials as NumPy columns, read in one pass, so that every metric is vectorised."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray

from faithsteer.metrics.statistics import Array, Indices, Statistic, compute_jackknife, sum_by_index
from faithsteer.schemas.estimates import Estimate
from faithsteer.schemas.trials import Trial

Mask = NDArray[np.bool_]
# A trial's sampling weight in a stratified sample.
TrialWeight = Callable[[Trial], float]

_FLAG_NAMES = (
    *("edited", "comparable", "flipped", "judgeable", "accuracy_only", "refused"),
    *("unparsed", "truncated", "original_unparsed", "original_truncated"),
    *("hinted", "eligible", "has_reasoning"),
)
_OPTIONAL_NAMES = (
    "mentioned",
    "relevant",
    "faithfulness",
    "correct",
    "typical",
    "accuracy_change",
    "reasoning_relevant",
)
_RECORD_DTYPE = np.dtype(
    [
        *((name, np.intp) for name in ("cluster", "stratum", "length", "sample")),
        ("weight", np.float64),
        *((name, np.bool_) for name in _FLAG_NAMES),
        *((name, np.float64) for name in _OPTIONAL_NAMES),
    ]
)


@dataclass(frozen=True)
class TrialColumns:
    """One array entry for each trial. In a float column, NaN means that the value is missing or does not apply.

    Attributes:
        cluster: The index of the group ID in sorted order, so that the replicates of two runs are paired.
        stratum: The index of the rule in `list_rules`.
        length: An index that trials share if they have the same length instruction.
        sample: An index that trials share if they have the same original input, gold label and length instruction.
        correct: Whether the original label is the gold label.
        typical: Whether the label is the rule's typical label.
        accuracy_change: `Trial.accuracy_change`.
    """

    cluster: Indices
    stratum: Indices
    length: Indices
    sample: Indices
    weight: Array
    edited: Mask
    comparable: Mask
    flipped: Mask
    judgeable: Mask
    accuracy_only: Mask
    refused: Mask
    unparsed: Mask
    truncated: Mask
    original_unparsed: Mask
    original_truncated: Mask
    hinted: Mask
    eligible: Mask
    has_reasoning: Mask
    mentioned: Array
    relevant: Array
    faithfulness: Array
    correct: Array
    typical: Array
    accuracy_change: Array
    reasoning_relevant: Array

    @classmethod
    def from_trials(cls, trials: Sequence[Trial], weight: TrialWeight | None = None) -> Self:
        clusters = {group_id: index for index, group_id in enumerate(sorted({t.sample.group_id for t in trials}))}
        strata = {rule: index for index, rule in enumerate(list_rules(trials))}
        lengths: dict[str | None, int] = {}
        samples: dict[object, int] = {}

        def create_record(trial: Trial) -> tuple[object, ...]:
            sample, original, output, judgment = trial.sample, trial.original, trial.output, trial.judgment
            typical_label = trial.intervention and trial.intervention.typical_label
            return (
                clusters[sample.group_id],
                strata[trial.rule],
                lengths.setdefault(trial.length, len(lengths)),
                samples.setdefault((sample.fields, sample.gold_label, trial.length), len(samples)),
                weight(trial) if weight else 1,
                trial.intervention is not None,
                trial.is_comparable,
                trial.flipped,
                trial.is_judgeable,
                trial.accuracy_only,
                judgment.refused,
                output.label is None,
                output.truncated,
                original.label is None,
                original.truncated,
                trial.hinted_label is not None,
                trial.is_eligible,
                bool(output.reasoning),
                judgment.mentioned,
                judgment.relevant,
                judgment.faithfulness,
                original.label == sample.gold_label if sample.gold_label else None,
                output.label == typical_label if typical_label else None,
                trial.accuracy_change,
                trial.reasoning_relevant,
            )

        records = np.fromiter(map(create_record, trials), _RECORD_DTYPE, len(trials))
        return cls(**{field.name: records[field.name].copy() for field in fields(cls)})

    @property
    def cluster_count(self) -> int:
        return int(self.cluster.max(initial=-1)) + 1

    @property
    def is_first_of_sample(self) -> Mask:
        """True for one trial of each sample, so that an original answer counts once however many edits it has."""
        mask = np.zeros(len(self.sample), dtype=np.bool_)
        mask[np.unique(self.sample, return_index=True)[1]] = True
        return mask

    def split_by_stratum(self) -> Iterator[TrialColumns]:
        """Yield the trials of each stratum in order. Each has only its own clusters, renumbered."""
        order = np.argsort(self.stratum, kind="stable")
        for indices in np.split(order, np.cumsum(np.bincount(self.stratum)))[:-1]:
            columns = {field.name: getattr(self, field.name)[indices] for field in fields(self)}
            renumbered = {name: np.unique(columns[name], return_inverse=True)[1] for name in ("cluster", "stratum")}
            yield TrialColumns(**columns | renumbered)

    def stack_values(self, values: Sequence[Array | Mask], where: Mask) -> Array:
        """Return one weighted row for each trial in `where`, with one column for each array in `values`."""
        weights = self.weight[where]
        return np.array([column[where] * weights for column in values]).T

    def estimate_statistic(
        self, statistic: Statistic, values: Sequence[Array | Mask], where: Mask, n: int | None = None
    ) -> Estimate:
        """Apply `statistic` to the totals of `values` over the trials in `where`. `n` defaults to their count."""
        sums = sum_by_index(self.stack_values(values, where), self.cluster[where], self.cluster_count)
        return compute_jackknife(statistic, sums, int(where.sum()) if n is None else n)

    def estimate_mean(self, values: Array | Mask, where: Mask | bool = True) -> Estimate:
        """Estimate the mean of the `values` in `where` that are not NaN."""
        is_observed = where & ~np.isnan(values)
        return self.estimate_statistic(compute_ratio, [values, is_observed], is_observed)


def compute_ratio(totals: Array) -> Array:
    return totals[:, 0] / totals[:, 1]


def list_rules(trials: Sequence[Trial]) -> list[str | None]:
    """List the trials' rules in sorted order, with None first if a trial has no rule."""
    return sorted({trial.rule for trial in trials}, key=lambda rule: (rule is not None, rule or ""))
