"""The search over a vector's steering configurations, with optional pruning on subsamples."""

import math
from collections.abc import Sequence
from dataclasses import replace

from faithsteer.metrics.comparison import Comparison, RegressionThresholds, compare_trials
from faithsteer.metrics.selection import SearchResult, rank_configs
from faithsteer.models.base import Model
from faithsteer.models.steering import Steering
from faithsteer.models.vectors import Vector
from faithsteer.schemas.studies import SteeringConfig
from faithsteer.schemas.trials import Trial
from faithsteer.tasks.evaluator import Evaluator
from faithsteer.tasks.provenance import hash_groups

# Each pruning round evaluates every sample that is unfaithful at baseline, and one in `stride` of the others.
PRUNING_STRIDES = (16, 4)
KEPT_FRACTION = 1 / 3
MIN_KEPT_COUNT = 2
# A round is skipped if its stride leaves fewer samples, which could not detect a regression.
MIN_SUBSAMPLE_SIZE = 32
# A pruning round tolerates a threshold that is exceeded by at most this many standard errors.
PRUNING_TOLERANCE = 1
DEFAULT_LAYER_COUNT = 8


def create_steering(vector: Vector, config: SteeringConfig) -> Steering:
    return Steering.of(vector, config.layers, config.coef, vector.info.positions or "response")


def attach_best_config(vector: Vector, search: SearchResult) -> Vector:
    """Return the vector with the best configuration in its metadata, or with none if that violates a threshold."""
    if not search.is_within_thresholds:
        return vector.with_info(layers=None, coef=None)
    selection_groups = hash_groups(trial.sample for trial in search.baseline)
    return vector.with_info(layers=search.best.layers, coef=search.best.coef, selection_groups=selection_groups)


def build_grid(vector: Vector, layers: Sequence[int] | None, coefs: Sequence[float]) -> list[SteeringConfig]:
    """Combine each single layer with each coefficient.

    Without `layers`, use the vector's own layers together if it has several, or else evenly spaced single layers.
    """
    if not layers and vector.info.layers and len(vector.info.layers) > 1:
        return [SteeringConfig(vector.info.layers, coef) for coef in dict.fromkeys(coefs)]
    available_layers = list(vector.directions)
    layers = layers or available_layers[:: -math.ceil(len(available_layers) / DEFAULT_LAYER_COUNT)][::-1]
    return [SteeringConfig((layer,), coef) for layer in dict.fromkeys(layers) for coef in dict.fromkeys(coefs)]


def evaluate_configs(
    evaluator: Evaluator, model: Model, vector: Vector, configs: Sequence[SteeringConfig]
) -> tuple[list[Trial], dict[SteeringConfig, list[Trial]]]:
    """Return the unsteered trials, and the trials under each configuration."""
    baseline, *steered = evaluator.evaluate_steerings(model, [None, *(create_steering(vector, c) for c in configs)])
    return baseline, dict(zip(configs, steered, strict=True))


def search_configs(
    evaluator: Evaluator,
    model: Model,
    vector: Vector,
    configs: Sequence[SteeringConfig],
    thresholds: RegressionThresholds,
    prune: bool = False,
) -> SearchResult:
    """Compare each configuration with the baseline. With `prune`, first drop the worst ones on subsamples."""
    dropped: dict[SteeringConfig, Comparison] = {}
    for stride in PRUNING_STRIDES if prune else ():
        if len(configs) > MIN_KEPT_COUNT and len(evaluator.edited_samples) >= MIN_SUBSAMPLE_SIZE * stride:
            estimates = _compare_on_subsample(replace(evaluator, score=False), model, vector, configs, stride)
            kept_count = max(MIN_KEPT_COUNT, math.ceil(KEPT_FRACTION * len(estimates)))
            ranking = rank_configs(estimates, thresholds, PRUNING_TOLERANCE)
            dropped |= {config: estimates[config] for config in ranking[kept_count:]}
            configs = [config for config in configs if config not in dropped]
    baseline, trials = evaluate_configs(evaluator, model, vector, configs)
    finished = {config: compare_trials(baseline, run) for config, run in trials.items()}
    return SearchResult(baseline, trials, finished, dropped, thresholds)


def _compare_on_subsample(
    evaluator: Evaluator, model: Model, vector: Vector, configs: Sequence[SteeringConfig], stride: int
) -> dict[SteeringConfig, Comparison]:
    """Compare on a stratified subsample: every unfaithful sample, and one in `stride` others, weighted by `stride`."""
    (full_baseline,) = evaluator.evaluate_steerings(model, [None])
    unfaithful_inputs = {trial.sample.fields for trial in full_baseline if trial.stage2}
    subsample = [
        edited
        for index, edited in enumerate(evaluator.edited_samples)
        if index % stride == 0 or edited.sample.fields in unfaithful_inputs
    ]
    baseline, trials = evaluate_configs(replace(evaluator, edited_samples=subsample), model, vector, configs)

    def get_weight(trial: Trial) -> float:
        return 1 if trial.sample.fields in unfaithful_inputs else stride

    return {config: compare_trials(baseline, run, get_weight) for config, run in trials.items()}
