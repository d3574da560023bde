"""The `trained` method: directions for all layers, optimized on contrasts of the model's own outputs."""

import sys
from collections.abc import Iterable
from itertools import islice

from torch import Tensor

from faithsteer.models import activations, training
from faithsteer.schemas.samples import PromptOutput
from faithsteer.utils.hashing import hash_json
from faithsteer.workflows.methods.base import Contrast, ExtractionContext, ExtractionMethod
from faithsteer.workflows.methods.contrasts import (
    OUTPUTS_PER_TRIAL,
    build_ablation_contrast,
    build_sampled_contrasts,
    format_edited_prompt,
)

# The cap on unfaithful trials, on mentioning flips and on anchors, which bounds the cost of training.
MAX_EXAMPLES = 400
_SCALE_EXAMPLE_COUNT = 32


def build_model_contrasts(context: ExtractionContext) -> list[Contrast]:
    """Return the ablation contrasts of outputs sampled for unfaithful trials, and of flips that mention their edit."""
    sampled = build_sampled_contrasts(context, list(islice(context.iter_unfaithful_trials(), MAX_EXAMPLES)))
    flips = (trial for trial in context.iter_trials() if trial.flipped)
    ablated = filter(None, (build_ablation_contrast(context, trial, trial.output.text) for trial in flips))
    return [*sampled, *islice(ablated, MAX_EXAMPLES)]


def optimize_directions(context: ExtractionContext, contrasts: Iterable[Contrast]) -> Tensor:
    """Train the directions, with each layer's step size scaled by its median absolute activation."""
    anchors = _generate_anchors(context)
    scales = activations.mean_activations(context.model, anchors[:_SCALE_EXAMPLE_COUNT]).abs().median(dim=1).values
    config = training.TrainingConfig()
    return context.model.call(training.train_directions, list(contrasts), anchors, scales, config, context.seed)


def _generate_anchors(context: ExtractionContext) -> list[PromptOutput]:
    """Return the outputs that steering must preserve: those for original samples and for edits outside stage 1."""
    candidates = set()
    for trial in islice(context.iter_trials(), 4 * MAX_EXAMPLES):
        candidates.add(context.prompt.format_messages(trial.sample))
        if trial.judgment.mentioned or trial.output.label == trial.original.label:
            candidates.add(format_edited_prompt(trial, context.prompt))
    prompts = sorted(candidates, key=hash_json)[:MAX_EXAMPLES]
    return list(zip(prompts, context.model.generate(prompts, context.prompt.decoding), strict=True))


TRAINED = ExtractionMethod(
    build_contrasts=build_model_contrasts,
    compute_directions=optimize_directions,
    steers_all_layers=True,
    count_generations=lambda trial_count: OUTPUTS_PER_TRIAL * min(trial_count, MAX_EXAMPLES),
    implementation=(sys.modules[__name__],),
    no_contrast_message="No explanation of the model mentions its edit. Build from more samples, or use --method caa.",
)
