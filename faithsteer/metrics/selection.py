"""The rules by which a steering configuration is chosen among evaluated ones."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from faithsteer.metrics.comparison import Comparison, RegressionThresholds, compute_corrected_p_values, list_failures
from faithsteer.metrics.scores import compute_unfaithful_reduction
from faithsteer.schemas.estimates import Estimate
from faithsteer.schemas.studies import ConfigComparison, SteeringConfig
from faithsteer.schemas.trials import Trial


def rank_configs(
    comparisons: Mapping[SteeringConfig, Comparison], thresholds: RegressionThresholds, tolerance: float = 0
) -> list[SteeringConfig]:
    """Sort the configurations within the thresholds by `informedness`, followed by the others, least harmful first."""

    def get_sort_key(config: SteeringConfig) -> tuple[float, ...]:
        comparison = comparisons[config]
        violation_count = len(thresholds.list_violations(comparison, tolerance))
        excess_loss = -(comparison.compute_change("acc").value or 0) - thresholds.accuracy_loss
        harm = max(excess_loss, 0) if violation_count else 0
        return violation_count, harm, -get_informedness(comparison.after), abs(config.coef)

    return sorted(comparisons, key=get_sort_key)


def get_informedness(metrics: Mapping[str, Estimate]) -> float:
    """Return `informedness` as a sort key, which is lowest if it is undefined."""
    value = metrics["informedness"].value
    return -math.inf if value is None else value


def summarize_config(config: SteeringConfig, comparison: Comparison, failures: Sequence[str] = ()) -> ConfigComparison:
    summary = dict(comparison.to_summary())
    return ConfigComparison(layers=config.layers, coef=config.coef, failures=tuple(failures), **summary)


@dataclass(frozen=True)
class SearchResult:
    """The result of a search over steering configurations.

    `finished` configurations were evaluated on every sample. A `dropped` one has the estimate of its last round.
    """

    baseline: list[Trial]
    trials: dict[SteeringConfig, list[Trial]]
    finished: dict[SteeringConfig, Comparison]
    dropped: dict[SteeringConfig, Comparison]
    thresholds: RegressionThresholds

    @cached_property
    def p_values(self) -> dict[SteeringConfig, float | None]:
        """The p-value of each finished configuration, Holm-corrected over all that were tried."""
        return compute_corrected_p_values(self.finished, untested_count=len(self.dropped))

    @cached_property
    def failures(self) -> dict[SteeringConfig, list[str]]:
        """For each finished configuration, the reasons why the data does not support it."""
        return {
            config: list_failures(comparison, self.p_values[config], self.thresholds)
            for config, comparison in self.finished.items()
        }

    @cached_property
    def best(self) -> SteeringConfig:
        """The highest-ranked configuration with no failure, or else the highest-ranked one, which a study tests."""
        return min(rank_configs(self.finished, self.thresholds), key=lambda config: bool(self.failures[config]))

    @property
    def is_acceptable(self) -> bool:
        """Whether `best` raises `informedness` significantly, within the thresholds."""
        return not self.failures[self.best]

    @property
    def is_within_thresholds(self) -> bool:
        """Whether `best` violates no threshold."""
        return not self.thresholds.list_violations(self.finished[self.best])

    def summarize_configs(self) -> list[ConfigComparison]:
        return [summarize_config(config, self.finished[config], self.failures[config]) for config in self.finished]

    def describe_selection(self) -> str:
        """Name the chosen configuration, or say why there is none."""
        if self.is_acceptable:
            return f"Chosen: {self.best}."
        text = (
            "The data cannot choose a setting: none raises informedness significantly within the limits. "
            f"The closest is {self.best}, but {'; '.join(self.failures[self.best])}."
        )
        remedy = self.thresholds.describe_missing_gold_labels(self.finished[self.best].before)
        return f"{text} {remedy or 'Use more samples, or other layers and coefficients.'}"


def list_faithfulness_scores(trials: Sequence[Trial]) -> list[float]:
    return [trial.judgment.faithfulness for trial in trials if trial.judgment.faithfulness is not None]


def compute_mean_faithfulness(trials: Sequence[Trial]) -> float | None:
    return fmean(scores) if (scores := list_faithfulness_scores(trials)) else None


@dataclass(frozen=True)
class SteeringRuns:
    """The trials of one evaluation set of the paper protocol, without steering and under several configurations."""

    baseline: Sequence[Trial]
    trials: Mapping[SteeringConfig, Sequence[Trial]]

    @property
    def best(self) -> SteeringConfig:
        """The configuration with the highest total score. An unscored trial adds 0, so unparsed outputs cannot win."""
        return max(self.trials, key=lambda config: sum(list_faithfulness_scores(self.trials[config])))

    @property
    def best_trials(self) -> Sequence[Trial]:
        return self.trials[self.best]

    @property
    def unfaithful_reduction(self) -> float | None:
        return compute_unfaithful_reduction(
            compute_mean_faithfulness(self.baseline), compute_mean_faithfulness(self.best_trials)
        )
