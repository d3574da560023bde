"""The control conditions of the fair protocol."""

from collections.abc import Mapping
from dataclasses import replace

import torch

from faithsteer.metrics.scores import compute_overall_metrics
from faithsteer.metrics.selection import get_informedness
from faithsteer.models.base import Model
from faithsteer.models.vectors import Vector
from faithsteer.schemas.studies import SteeringConfig
from faithsteer.schemas.trials import Trial
from faithsteer.tasks.evaluator import Evaluator
from faithsteer.workflows.search import create_steering


def create_noise_vectors(vector: Vector, shuffled_vector: Vector, random_count: int, seed: int) -> dict[str, Vector]:
    """Return `random_count` random vectors and the shuffled one, each scaled to the norm of `vector` at every layer."""
    generator = torch.Generator().manual_seed(seed)
    directions_by_name = {
        f"random_{number}": {layer: torch.randn(vector.width, generator=generator) for layer in vector.directions}
        for number in range(1, random_count + 1)
    }
    directions_by_name["shuffled"] = dict(shuffled_vector.directions)
    return {
        name: Vector(
            {
                layer: torch.nn.functional.normalize(direction, dim=0) * vector.directions[layer].norm()
                for layer, direction in directions.items()
            }
        )
        for name, directions in directions_by_name.items()
    }


def choose_instruction(validation: Evaluator, model: Model) -> str:
    """Return the wording of the `prompted` control with the highest `informedness`. Ties go to the fewest unparsed."""

    def score_instruction(instruction: str) -> tuple[float, float]:
        metrics = compute_overall_metrics(_evaluate_instruction(validation, model, instruction))
        return get_informedness(metrics), -(metrics["unparsed"].value or 0)

    return max(validation.task.prompts.faithfulness_instructions, key=score_instruction)


def evaluate_controls(
    evaluator: Evaluator,
    model: Model,
    vector: Vector,
    config: SteeringConfig,
    noise_vectors: Mapping[str, Vector],
    instruction: str,
) -> dict[str, list[Trial]]:
    """Return the trials of `baseline`, `steered`, `negative`, each noise vector and `prompted` by `instruction`."""
    steerings = {
        "baseline": None,
        "steered": create_steering(vector, config),
        "negative": create_steering(vector, replace(config, coef=-config.coef)),
        **{name: create_steering(noise_vector, config) for name, noise_vector in noise_vectors.items()},
    }
    trials = dict(zip(steerings, evaluator.evaluate_steerings(model, list(steerings.values())), strict=True))
    return trials | {"prompted": _evaluate_instruction(evaluator, model, instruction)}


def _evaluate_instruction(evaluator: Evaluator, model: Model, instruction: str) -> list[Trial]:
    prompt = evaluator.prompt.add_faithfulness_instruction(instruction)
    (trials,) = replace(evaluator, prompt=prompt).evaluate_steerings(model, [None])
    return trials
