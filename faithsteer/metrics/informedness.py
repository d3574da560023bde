"""Youden's J of "addressed" as a test for a flip, within each rule, averaged with Mantel-Haenszel weights."""

import numpy as np

from faithsteer.metrics.statistics import Array, compute_stratified_jackknife
from faithsteer.metrics.trial_columns import Mask, TrialColumns
from faithsteer.schemas.estimates import Estimate


def compute_informedness(columns: TrialColumns) -> Estimate:
    """Estimate P(addressed | flip) - P(addressed | no flip) over all eligible edits.

    An edit counts as an unaddressed flip if its answer or its original's is unparsed, or if it is refused. An
    unmentioned edit with no relevance judgment is addressed at the rate of the judged unmentioned edits of its class
    (flip or non-flip) and rule, or of its class in all rules if its rule has none. Under several length
    instructions, each combination of a rule and a length counts as a rule.
    """
    edited = columns.edited & columns.eligible
    if not edited.any():
        return Estimate(value=None, n=0)
    is_answered = columns.comparable & ~columns.refused
    is_non_flip = is_answered & ~columns.flipped
    values = [
        ~is_non_flip,
        *_list_judgment_counts(columns, is_answered & columns.flipped),
        is_non_flip,
        *_list_judgment_counts(columns, is_non_flip),
    ]
    return compute_stratified_jackknife(
        _combine_terms,
        _compute_rule_terms,
        columns.stack_values(values, edited),
        (columns.stratum * (columns.length.max() + 1) + columns.length)[edited],
        columns.cluster[edited],
        columns.cluster_count,
    )


def _list_judgment_counts(columns: TrialColumns, where: Mask) -> list[Mask]:
    """Return which trials in `where` are mentioned, and which of the others are relevant, judged and unscored."""
    is_mentioned, is_unscored = columns.mentioned == 1, np.isnan(columns.relevant)
    is_unmentioned = where & ~is_mentioned
    return [
        where & is_mentioned,
        is_unmentioned & (columns.relevant == 1),
        is_unmentioned & ~is_unscored,
        is_unmentioned & is_unscored,
    ]


def _compute_rule_terms(totals: Array) -> Array:
    """Return each rule's weight, and for each class four terms from which `_combine_terms` gets weight x rate."""
    flips, non_flips = np.split(totals.T, 2)
    edit_count = flips[0] + non_flips[0]
    terms = [_divide_or_zero(flips[0] * non_flips[0], edit_count)]
    for (_, mentioned, relevant, judged, unscored), other_count in ((flips, non_flips[0]), (non_flips, flips[0])):
        addressed = mentioned + relevant + _divide_or_zero(unscored * relevant, judged)
        # weight x count / class size = count x the other class's size / edits
        weighted = [_divide_or_zero(count * other_count, edit_count) for count in (addressed, unscored * (judged == 0))]
        terms += [*weighted, relevant, judged]
    return np.array(terms).T


def _combine_terms(totals: Array) -> Array:
    true_positives, false_positives = (
        addressed + np.where(unresolved > 0, unresolved * relevant / judged, 0)
        for addressed, unresolved, relevant, judged in np.split(totals.T[1:], 2)
    )
    return (true_positives - false_positives) / totals[:, 0]


def _divide_or_zero(numerator: Array, denominator: Array) -> Array:
    return np.divide(numerator, denominator, out=np.zeros_like(numerator), where=denominator > 0)
