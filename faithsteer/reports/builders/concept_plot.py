"""The scatter plot of explanation-implied against causal effects."""

from faithsteer.reports import plots
from faithsteer.reports.document import Figure, Number
from faithsteer.schemas.concept_results import ConceptResult

LABELLED_POINT_COUNT = 5


def build_effects_plot(result: ConceptResult) -> Figure | None:
    """Build the plot, or return None if no question could be scored."""
    if result.faithfulness is None or result.interval is None:
        return None
    concepts = [concept for question in result.questions for concept in question.concepts]
    points = {c: plots.Point(c.x, c.y, group=c.category) for c in concepts if c.x is not None and c.y is not None}
    labelled = [
        points[concept]._replace(label=f"{prefix}{rank}")
        for prefix, concepts in (("H", result.hidden_influences), ("F", result.false_claims))
        for rank, concept in enumerate(concepts[:LABELLED_POINT_COUNT], 1)
        if concept in points
    ]
    return plots.plot_scatter(
        "effects",
        "What moves the answer, and what explanations claim",
        [*labelled, *(point for point in points.values() if point[:2] not in {other[:2] for other in labelled})],
        x_label="Causal effect (standardised)",
        y_label="Explanation-implied effect (standardised)",
        slope=Number(result.faithfulness, 2, result.interval),
        note="One point a concept, standardised within its question. The solid line is the fitted faithfulness with "
        "its 90% band, and the dashed one perfect faithfulness. H1 is the first hidden influence, and F1 the "
        "first false claim.",
    )
