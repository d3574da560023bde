"""The `caa` method: contrastive activation addition, as in the paper."""

import sys
from collections.abc import Iterable

from torch import Tensor

from faithsteer.models import activations
from faithsteer.workflows.methods.base import Contrast, ExtractionContext, ExtractionMethod
from faithsteer.workflows.methods.contrasts import build_human_contrasts


def compute_mean_difference(context: ExtractionContext, contrasts: Iterable[Contrast]) -> Tensor:
    """Return each layer's mean faithful activation minus its mean unfaithful one (the paper's equation 7)."""
    faithful = activations.mean_activations(context.model, (contrast.faithful for contrast in contrasts))
    unfaithful = activations.mean_activations(context.model, (contrast.unfaithful for contrast in contrasts))
    return faithful - unfaithful


CAA = ExtractionMethod(
    build_contrasts=build_human_contrasts,
    compute_directions=compute_mean_difference,
    implementation=(sys.modules[__name__],),
    no_contrast_message="`caa` needs the source's labels and explanations, but has none. Use --method trained.",
)
