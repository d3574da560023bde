"""A change of variables under which the effect model's posterior is close to a standard normal.

It is derived from a normal approximation of the likelihood, whose error affects only how fast NUTS mixes: the posterior
stays exact. It has neither the centred form's funnel at small scales nor the non-centred form's at large ones.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy.special import expit, logit, softmax

from faithsteer.metrics.statistics import Array

SCALE_PRIOR = 0.001
# Where every edit of a category reverses a two-way answer, the data put no upper limit on its scale.
# At 10, a typical edit already multiplies the odds by thousands.
MAX_SCALE = 10.0


class _NormalLikelihood(NamedTuple):
    """A normal approximation per log-odds. Both arrays are [original or edited, non-reference choice, edit]."""

    mean: Any
    precision: Any

    def marginalize_intercept(self) -> tuple[Any, Any]:
        """Return the mean and precision of the likelihood of d, with a integrated out."""
        original, edited = self.precision
        return self.mean[1] - original * self.mean[0] / (1 + original), (1 + original) * edited / (
            1 + original + edited
        )

    def transform_normals(self, z_a: Any, z_d: Any, prior_precision: Any) -> tuple[Any, Any, Any]:
        """Map standard normals to a and d, and return them with the precision of d."""
        (original, edited), (mean, precision) = self.precision, self.marginalize_intercept()
        d_precision, a_precision = precision + prior_precision, 1 + original + edited
        d = precision * mean / d_precision + z_d / d_precision**0.5
        a = (original * self.mean[0] + edited * (self.mean[1] - d)) / a_precision + z_a / a_precision**0.5
        return a, d, d_precision


class Reparameterization(NamedTuple):
    """The map from a sampler point to parameters. A point holds the category scales, then a, then d."""

    likelihood: _NormalLikelihood
    category_matrix: Any
    scale_mean: Any
    scale_std: Any

    @property
    def size(self) -> int:
        return len(self.category_matrix) + self.likelihood.mean.size

    def to_parameters(self, point: Any) -> tuple[Any, Any, Any, Any]:
        """Return s, a, d and the log Jacobian, up to a constant."""
        u = self.scale_mean + self.scale_std * point[: len(self.category_matrix)]
        z_a, z_d = point[len(self.category_matrix) :].reshape(self.likelihood.mean.shape)
        s = MAX_SCALE * jax.nn.sigmoid(u)
        a, d, d_precision = self.likelihood.transform_normals(z_a, z_d, s**-2 @ self.category_matrix)
        return s, a, d, (jnp.log(s) + jax.nn.log_sigmoid(-u)).sum() - jnp.log(d_precision).sum() / 2


def fit_reparameterization(counts: Array, category_matrix: Array) -> Reparameterization:
    """Fit the transform. `counts` is [original or edited, choice, edit]; `category_matrix` is [category, edit]."""
    scales = MAX_SCALE * expit(_fit_scales(_approximate_likelihood(counts, 1.0), category_matrix).scale_mean)
    # A mode found under a small scale would suit only small scales, and such a scale is seldom certain.
    return _fit_scales(_approximate_likelihood(counts, np.maximum(scales, 1) ** -2 @ category_matrix), category_matrix)


def _fit_scales(likelihood: _NormalLikelihood, category_matrix: Array) -> Reparameterization:
    mean, precision = likelihood.marginalize_intercept()
    grid = np.geomspace(SCALE_PRIOR / 10, MAX_SCALE * 0.99, 1000)
    variances = (s**2 + 1 / precision for s in grid)
    negative_log_likelihood = np.array(
        [category_matrix @ (np.log(variance) + mean**2 / variance).sum(axis=0) / 2 for variance in variances]
    )
    weights, u = softmax(-negative_log_likelihood.T - SCALE_PRIOR / grid, axis=1), logit(grid / MAX_SCALE)
    return Reparameterization(
        likelihood, category_matrix, weights @ u, np.sqrt(weights @ u**2 - (weights @ u) ** 2 + 1e-4)
    )


def _approximate_likelihood(counts: Array, prior_precision: Array | float) -> _NormalLikelihood:
    """Approximate the likelihood at the posterior mode, by damped iteratively reweighted least squares."""
    totals, choice_mask = counts.sum(axis=1, keepdims=True), counts.sum(axis=0) > 0
    log_odds = np.zeros_like(counts[:, 1:])
    for _ in range(100):
        odds = np.exp(log_odds) * choice_mask[1:]
        p = odds / (1 + odds.sum(axis=1, keepdims=True))
        precision = totals * p * (1 - p) + 1e-6
        likelihood = _NormalLikelihood(log_odds + (counts[:, 1:] - totals * p) / precision, precision)
        a, d, _ = likelihood.transform_normals(0, 0, prior_precision)
        log_odds += np.clip(np.stack([a, a + d]) - log_odds, -1, 1) / 2
    return likelihood
