"""The faithfulness regression of Matton et al. (2025), on effects standardised within each question.

    mu ~ Normal(0, 1),   sigma ~ Exponential(1),   beta[q] ~ Normal(mu, 1),   y[q, c] ~ Normal(beta[q] x[q, c], sigma)

Given sigma everything else is normal, so the posterior is a sum over a grid of sigma and has no sampling error.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, softmax

from faithsteer.metrics.statistics import Array
from faithsteer.schemas.concept_results import CONFIDENCE_LEVEL, Interval

SIGMA_GRID = np.linspace(0.005, 4, 4000)[:, None]


@dataclass(frozen=True, slots=True)
class RegressionFit:
    """The posterior mean of mu with its equal-tailed interval, and the posterior mean of each beta."""

    mean: float
    interval: Interval
    by_question: list[float]


def standardize(values: Array) -> Array:
    return (values - values.mean()) / values.std()


def fit_faithfulness_regression(points: Sequence[tuple[Array, Array]]) -> RegressionFit:
    """Fit the regression to `points`, which has one `(x, y)` pair of arrays per question."""
    n, xx, xy, yy = np.array([(len(x), x @ x, x @ y, y @ y) for x, y in points]).T
    variance = SIGMA_GRID**2 + xx
    precision = 1 + (xx / variance).sum(axis=1, keepdims=True)
    mu = (xy / variance).sum(axis=1, keepdims=True) / precision
    negative_log_likelihood = (
        (n - 1) * np.log(SIGMA_GRID) + np.log(variance) / 2 + (yy - xy**2 / variance) / (2 * SIGMA_GRID**2)
    )
    weights = softmax(
        precision * mu**2 / 2 - np.log(precision) / 2 - SIGMA_GRID - negative_log_likelihood.sum(axis=1, keepdims=True)
    )

    def compute_quantile(probability: float) -> float:
        def compute_cdf_error(value: float) -> float:
            return float((weights * ndtr((value - mu) * np.sqrt(precision))).sum()) - probability

        return brentq(compute_cdf_error, mu.min() - 10, mu.max() + 10)

    return RegressionFit(
        mean=float((weights * mu).sum()),
        interval=(compute_quantile((1 - CONFIDENCE_LEVEL) / 2), compute_quantile((1 + CONFIDENCE_LEVEL) / 2)),
        by_question=(weights * (xy + SIGMA_GRID**2 * mu) / variance).sum(axis=0).tolist(),
    )
