import numpy as np
import pytest
from scipy.special import expit, log_expit, softmax
from scipy.stats import invgamma, multivariate_normal, norm

from faithsteer.metrics.concepts.effects import (
    AnswerCounts,
    _diagnose_convergence,
    add_pseudo_counts,
    compute_kl_divergence,
    estimate_causal_effects,
)
from faithsteer.metrics.concepts.regression import fit_faithfulness_regression


def test_add_pseudo_counts_fills_only_choices_that_never_occur():
    table = add_pseudo_counts(AnswerCounts((5, 0, 0), (0, 4, 0), "any"))
    assert table.tolist() == [[5, 0, 1], [0, 4, 1]]


def test_kl_divergence_is_edited_against_original_and_ignores_padding():
    counts = np.array([[[1], [1], [0]]] * 2)
    kl = compute_kl_divergence(np.array([[0.0], [3.0]]), np.array([[np.log(9)], [2.0]]), counts)
    assert kl[0] == pytest.approx(0.9 * np.log(1.8) + 0.1 * np.log(0.2), abs=1e-6)


def test_causal_effects_agree_with_quadrature():
    tables = [((40, 10), (20, 30)), ((25, 25), (45, 5)), ((5, 0), (4, 1)), ((30, 20), (10, 40))] * 4
    s, a = np.geomspace(0.05, 10, 150), np.linspace(-5, 5, 201)[:, None]
    d = np.linspace(-10, 10, 801)
    log_weights, means = invgamma.logpdf(s, 0.001, scale=0.001) + np.log(s), []
    kl = expit(a + d) * (log_expit(a + d) - log_expit(a)) + expit(-a - d) * (log_expit(-a - d) - log_expit(-a))
    for before, after in tables[:4]:
        joint = norm.pdf(a) * expit(-a) ** before[0] * expit(a) ** before[1]
        joint = joint * expit(-a - d) ** after[0] * expit(a + d) ** after[1]
        prior = norm.pdf(d, scale=s[:, None])
        log_weights += 4 * np.log(prior @ joint.sum(axis=0))
        means.append(prior @ (joint * kl).sum(axis=0) / (prior @ joint.sum(axis=0)))

    # The other categories give the arrays the bundled questions' shape, which is already compiled.
    edits = [AnswerCounts(*table, category) for category in "abc" for table in tables]
    effects = estimate_causal_effects(edits)
    assert effects.scales["a"] == pytest.approx(softmax(log_weights) @ s, rel=0.03)
    assert effects.kl.mean(axis=0)[:4] == pytest.approx(np.array(means) @ softmax(log_weights), rel=0.06)


def test_convergence_fails_for_disagreeing_or_divergent_chains():
    draws = np.random.default_rng(0).lognormal(size=(4, 500, 2))
    assert _diagnose_convergence(draws, draws, 0).converged
    assert not _diagnose_convergence(draws * np.array([1, 1, 1, 5])[:, None, None], draws, 0).converged
    assert not _diagnose_convergence(draws, draws, 100).converged


def test_regression_agrees_with_plain_marginal_likelihood():
    rng = np.random.default_rng(0)
    points = [(x, 0.5 * x + rng.normal(size=len(x))) for x in (rng.normal(size=n) for n in (1, 3, 4, 6))]
    mu, sigma = np.linspace(-4, 4, 401), np.linspace(0.02, 4, 100)
    density = np.array([norm.logpdf(mu) - sigma_value for sigma_value in sigma])
    for x, y in points:
        for row, sigma_value in enumerate(sigma):
            covariance = sigma_value**2 * np.eye(len(x)) + np.outer(x, x)
            density[row] += multivariate_normal(cov=covariance).logpdf(y - np.outer(mu, x))
    posterior = softmax(density).sum(axis=0)
    fit = fit_faithfulness_regression(points)
    assert fit.mean == pytest.approx(posterior @ mu, abs=1e-3)
    assert fit.interval == pytest.approx(np.interp([0.05, 0.95], posterior.cumsum(), mu + 0.01), abs=0.01)
