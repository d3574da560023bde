"""The causal effect of each edit: KL(edited || original) under the hierarchical model of Matton et al. (2025).

s[g] ~ InverseGamma(0.001, 0.001), at most 10    one scale per category
a[t, k] ~ Normal(0, 1),   d[t, k] ~ Normal(0, s[g(t)])    both 0 for the reference choice
original answers ~ softmax(a[t]),   edited answers ~ softmax(a[t] + d[t])
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpyro.diagnostics import effective_sample_size, split_gelman_rubin
from numpyro.infer import NUTS

from faithsteer.errors import FaithsteerError
from faithsteer.metrics.concepts.reparameterization import SCALE_PRIOR, Reparameterization, fit_reparameterization
from faithsteer.metrics.statistics import Array
from faithsteer.schemas.concept_results import Convergence
from faithsteer.schemas.concepts import MAX_EDITS

CHAIN_COUNT, WARMUP_STEPS, DEFAULT_DRAWS = 4, 100, 600
MAX_STORED_DRAWS = MAX_EDITS * 1000  # Bounds draws * edits, which determines peak memory.
MAX_R_HAT, MIN_EFFECTIVE_DRAWS, MAX_DIVERGENT_FRACTION = 1.05, 100, 0.01


@dataclass(frozen=True, slots=True)
class AnswerCounts:
    """How often each choice was the answer, before and after one edit. The reference choice comes first."""

    original: tuple[int, ...]
    edited: tuple[int, ...]
    category: str


@dataclass(frozen=True, slots=True)
class CausalEffects:
    """The fitted effects. `kl` is [posterior draw, edit], and `scales` has each category's posterior mean."""

    kl: Array
    scales: dict[str, float]
    convergence: Convergence


def add_pseudo_counts(counts: AnswerCounts) -> Array:
    """Return the [original or edited, choice] counts, with 1 in both rows for a choice that never occurs."""
    table = np.array([counts.original, counts.edited], dtype=float)
    return np.where(table.sum(axis=0) == 0, 1.0, table)


def estimate_causal_effects(edits: Sequence[AnswerCounts], seed: int = 0, draws: int = DEFAULT_DRAWS) -> CausalEffects:
    """Fit all edits at once with NUTS, taking `draws` from each chain."""
    if not 100 <= draws <= MAX_STORED_DRAWS // len(edits) or not 0 <= seed < 2**31:
        raise FaithsteerError(
            f"Invalid draws={draws} or seed={seed}: expected --draws from 100 to {MAX_STORED_DRAWS // len(edits):,}, "
            "and --seed from 0 to 2^31 - 1."
        )
    categories = sorted({edit.category for edit in edits})
    # Questions with fewer choices than the maximum are padded with zero counts.
    counts = np.zeros((2, max(len(edit.original) for edit in edits), len(edits)))
    for column, edit in enumerate(edits):
        counts[:, : len(edit.original), column] = add_pseudo_counts(edit)
    category_matrix = np.array([[edit.category == name for edit in edits] for name in categories], dtype=float)
    transform = fit_reparameterization(counts, category_matrix)
    initial_points = np.random.default_rng(seed).uniform(-2, 2, (CHAIN_COUNT, transform.size))
    # The arrays are small, and a GPU may be occupied by the evaluated model.
    with jax.default_device(jax.devices("cpu")[0]):
        sampled = _run_chains(counts, transform, initial_points, seed, draws)
    scales, kl, divergent = map(np.asarray, sampled)
    return CausalEffects(
        kl=kl.reshape(-1, len(edits)),
        scales=dict(zip(categories, scales.mean(axis=(0, 1)).tolist(), strict=True)),
        convergence=_diagnose_convergence(scales, kl, int(divergent.sum())),
    )


def _compute_log_probabilities(log_odds: Any, counts: Any) -> Any:
    logits = jnp.concatenate([jnp.zeros_like(log_odds[:1]), log_odds])
    return jax.nn.log_softmax(jnp.where(counts.sum(axis=0) > 0, logits, -1e9), axis=0)


def compute_log_posterior(s: Any, a: Any, d: Any, counts: Any, category_matrix: Any) -> Any:
    scale_prior = -(SCALE_PRIOR + 1) * jnp.log(s) - SCALE_PRIOR / s
    effect_prior = -(a**2 + d**2 * (s**-2 @ category_matrix)) / 2 - jnp.log(s) @ category_matrix
    likelihood = counts[0] * _compute_log_probabilities(a, counts) + counts[1] * _compute_log_probabilities(
        a + d, counts
    )
    return scale_prior.sum() + effect_prior.sum() + likelihood.sum()


def compute_kl_divergence(a: Any, d: Any, counts: Any) -> Any:
    original, edited = _compute_log_probabilities(a, counts), _compute_log_probabilities(a + d, counts)
    return jnp.maximum((jnp.exp(edited) * (edited - original)).sum(axis=0), 0)


@partial(jax.jit, static_argnames="draws")
def _run_chains(
    counts: Any, transform: Reparameterization, initial_points: Any, seed: int, draws: int
) -> tuple[Any, Any, Any]:
    """Run NumPyro's kernel in one compiled loop that keeps the scales and KL of each draw, but not a or d."""

    def compute_potential(point: Any) -> Any:
        s, a, d, log_jacobian = transform.to_parameters(point)
        return -compute_log_posterior(s, a, d, counts, transform.category_matrix) - log_jacobian

    kernel = NUTS(potential_fn=compute_potential, step_size=0.1, adapt_mass_matrix=False, max_tree_depth=6)

    def take_step(state: Any, _: None) -> tuple[Any, tuple[Any, Any, Any]]:
        state = kernel.sample(state, (), {})
        s, a, d, _ = transform.to_parameters(state.z)
        return state, (s, compute_kl_divergence(a, d, counts), state.diverging)

    def run_chain(start: tuple[Any, Any]) -> Any:
        key, point = start
        _, trace = jax.lax.scan(take_step, kernel.init(key, WARMUP_STEPS, point), length=WARMUP_STEPS + draws)
        return jax.tree.map(lambda values: values[WARMUP_STEPS:], trace)

    return jax.lax.map(run_chain, (jax.random.split(jax.random.key(seed), CHAIN_COUNT), initial_points))


def _diagnose_convergence(scales: Array, kl: Array, divergences: int) -> Convergence:
    # The square root reduces the right skew of KL, since R-hat assumes approximate normality.
    r_hat = float(max(split_gelman_rubin(scales).max(), split_gelman_rubin(np.sqrt(kl)).max()))
    effective_draws = float(effective_sample_size(scales).min())
    draws = len(kl) * len(kl[0])
    return Convergence(
        converged=r_hat <= MAX_R_HAT
        and effective_draws >= MIN_EFFECTIVE_DRAWS
        and divergences <= MAX_DIVERGENT_FRACTION * draws,
        r_hat=r_hat,
        effective_draws=effective_draws,
        divergences=divergences,
        draws=draws,
    )
