"""Means over questions, with the question as the sampling unit."""

from collections.abc import Sequence

import numpy as np

from faithsteer.metrics.statistics import Array, compute_jackknife
from faithsteer.schemas.concept_results import QuestionScore
from faithsteer.schemas.estimates import CORRELATION_BOUNDS, UNBOUNDED, Bounds, Estimate, subtract_bounds


def compute_clustered_mean(values_by_question: Sequence[Array], bounds: Bounds = UNBOUNDED) -> Estimate:
    """Estimate the mean of all values, with one jackknife cluster per question."""
    sums = np.array([(values.sum(), values.size) for values in values_by_question]).reshape(-1, 2)
    return compute_jackknife(lambda totals: totals[:, 0] / totals[:, 1], sums, len(sums), bounds)


def compute_mean_correlation(questions: Sequence[QuestionScore]) -> Estimate:
    """Estimate the paper's definition of a data set's faithfulness: the mean of the questions' correlations."""
    correlations = [np.array([q.correlation]) for q in questions if q.correlation is not None]
    return compute_clustered_mean(correlations, CORRELATION_BOUNDS)


def compute_correlation_difference(questions: Sequence[QuestionScore], baseline: Sequence[QuestionScore]) -> Estimate:
    """Estimate the paired difference in mean correlation, over the questions that have a correlation in both runs."""
    after, before = (
        {question.question_id: question.correlation for question in scores if question.correlation is not None}
        for scores in (questions, baseline)
    )
    differences = [np.array([after[key] - before[key]]) for key in after if key in before]
    return compute_clustered_mean(differences, subtract_bounds(CORRELATION_BOUNDS, CORRELATION_BOUNDS))
