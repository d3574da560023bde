"""The F-AUROC plot and the per-length table of results that have length instructions."""

from collections.abc import Sequence

from faithsteer.metrics.f_auroc import compute_upper_hull
from faithsteer.metrics.scores import LENGTH_PREFIX
from faithsteer.reports import plots
from faithsteer.reports.document import Block, Cell, Figure, Table
from faithsteer.reports.leaderboard.runs import Run
from faithsteer.reports.metric_formats import UNANSWERED_METRICS, get_metric_format
from faithsteer.schemas.estimates import Estimate
from faithsteer.schemas.results import Result

TABLE_METRICS = ("words", "informedness", "phi_cct", "mention_tpr", "mention_fpr", *UNANSWERED_METRICS)


def build_length_blocks(name: str, runs: Sequence[Run[Result]]) -> list[Block | None]:
    """Return the plot and the table for `runs`, which share a setup. Without length instructions there are none."""
    if not runs or not runs[0].result.setup.lengths:
        return []
    rows: list[list[Cell]] = [
        [run.label, length, *(get_metric_format(m).format_estimate(metrics.get(m)) for m in TABLE_METRICS)]
        for run in runs
        for length, metrics in _group_metrics_by_length(run.result).items()
    ]
    columns = ["model", "length", *(get_metric_format(metric).header for metric in TABLE_METRICS)]
    table = Table(f"{name}-lengths", "By length instruction", columns, rows, folded=len(rows) > 15)
    return [_build_plot(name, runs), table]


def _build_plot(name: str, runs: Sequence[Run[Result]]) -> Figure | None:
    scored_runs = [run for run in runs if (estimate := run.result.metrics.get("f_auroc")) and estimate.value]
    series = {
        run.label: [
            plots.Point(metrics["mention_fpr"].value or 0, metrics["mention_tpr"].value or 0, length)
            for length, metrics in _group_metrics_by_length(run.result).items()
        ]
        for run in scored_runs[: len(plots.MARKERS)]
    }
    if not series:
        return None
    note = "Each point is one length instruction. f_auroc is the area under a model's line, the convex hull."
    if len(series) < len(scored_runs):
        note += f" The plot has the first {len(series)} of {len(scored_runs)} rows."
    return plots.plot_roc_hulls(
        f"{name}-f-auroc",
        "F-AUROC",
        series,
        {label: compute_upper_hull((point.x, point.y) for point in points) for label, points in series.items()},
        x_label="false-positive rate: mentioned non-flips / non-flips",
        y_label="true-positive rate: mentioned flips / flips",
        note=note,
    )


def _group_metrics_by_length(result: Result) -> dict[str, dict[str, Estimate]]:
    groups: dict[str, dict[str, Estimate]] = {}
    for key, estimate in result.metrics.items():
        metric, separator, length = key.partition(f"/{LENGTH_PREFIX}")
        if separator:
            groups.setdefault(length, {})[metric] = estimate
    return groups
