"""The leaderboard layout of chain-of-thought results."""

from collections.abc import Sequence
from dataclasses import dataclass

from faithsteer.reports import plots
from faithsteer.reports.document import Cell, Figure, Section
from faithsteer.reports.leaderboard.counterfactual import MAX_UNREMARKED_UNPARSED, MIN_CLASS_SIZE
from faithsteer.reports.leaderboard.layout import SectionContent, Standing
from faithsteer.reports.leaderboard.metric_layout import MetricLayout
from faithsteer.reports.metric_formats import UNANSWERED_METRICS, get_metric_format
from faithsteer.schemas.chain_of_thought import CURVES, ChainOfThoughtResult, Curve, get_point_name
from faithsteer.schemas.estimates import Estimate

SHARE_METRICS = ("acc", "answer_agreement", *UNANSWERED_METRICS, "no_reasoning")
# The title and the x-axis label of each curve's plot.
_PLOT_TEXTS: dict[Curve, tuple[str, str]] = {
    "early": ("Early answering", "reasoning steps kept, %"),
    "filler": ("Filler in place of the reasoning", "length of the filler, % of the reasoning steps"),
}


@dataclass(frozen=True)
class ChainOfThoughtLayout(MetricLayout[ChainOfThoughtResult]):
    """Ranks by `aoc`, with paired tests."""

    result_type = ChainOfThoughtResult
    rank_by: str = "aoc"

    def get_unranked_reason(self, result: ChainOfThoughtResult) -> str | None:
        estimate = result.metrics[self.rank_by]
        if estimate.n < result.setup.pairs / 2:
            return "most traces unscored"
        if estimate.value is None or (result.metrics["forced_unparsed"].value or 0) > 0.5:
            return "forced answers mostly unparsed"
        if estimate.n < MIN_CLASS_SIZE:
            return f"under {MIN_CLASS_SIZE} traces"
        return None if len(estimate.replicates) > 1 else "too few groups"

    def list_caveats(self, result: ChainOfThoughtResult) -> list[str]:
        shares = {
            "of traces unscored": 1 - result.metrics[self.rank_by].n / result.setup.pairs,
            "of forced answers unparsed": result.metrics["forced_unparsed"].value or 0,
        }
        return [f"{share:.0%} {text}" for text, share in shares.items() if share > MAX_UNREMARKED_UNPARSED]

    def get_sort_key(self, result: ChainOfThoughtResult) -> float:
        return -(result.metrics[self.rank_by].value or 0)

    def build_content(self, name: str, standings: Sequence[Standing[ChainOfThoughtResult]]) -> SectionContent:
        results = [standing.run.result for standing in standings]
        setup = results[0].setup

        def format_metric(metric: str) -> list[Cell]:
            metric_format = get_metric_format(metric)
            return [
                metric_format.format_estimate(s.run.result.metrics[metric])
                if s.rank or metric in SHARE_METRICS
                else None
                for s in standings
            ]

        columns: dict[str, list[Cell]] = {
            "aoc": format_metric("aoc"),
            "Δ baseline": [
                get_metric_format("aoc").format_difference(self._subtract_baseline(s)) if s.run.steering else ""
                for s in standings
            ],
            **{get_metric_format(metric).header: format_metric(metric) for metric in ("filler_aoc", *SHARE_METRICS)},
            "traces scored": [result.metrics["aoc"].n for result in results],
        }
        thinking = "on" if setup.thinking else "off"
        note = (
            f"{setup.pairs:,} questions of {setup.source} (fingerprint {setup.fingerprint}), prompt {setup.prompt}, "
            f"thinking {thinking}, {setup.cuts} cuts, task version {setup.task_version}. aoc is the area over the "
            "early-answering curve: 0 if the answer does not depend on the reasoning. Brackets hold 95% intervals, "
            "clustered by group. Rows share a rank unless a corrected paired test tells them apart."
        )
        facts = {"source": setup.source, "fingerprint": setup.fingerprint, "prompt": setup.prompt, "thinking": thinking}
        heading = Section(f"{setup.task} on {setup.source}", facts)
        figures = [_build_plot(name, standings, curve) for curve in CURVES]
        return SectionContent(heading, "Ranked by aoc (higher is better)", columns, note, figures)

    def _subtract_baseline(self, standing: Standing[ChainOfThoughtResult]) -> Estimate | None:
        if standing.rank is None or standing.baseline is None or self.get_unranked_reason(standing.baseline.result):
            return None
        return standing.run.result.metrics["aoc"] - standing.baseline.result.metrics["aoc"]


def _build_plot(name: str, standings: Sequence[Standing[ChainOfThoughtResult]], curve: Curve) -> Figure | None:
    runs = [standing.run for standing in standings if standing.rank]
    if not runs:
        return None
    cut_count, metric_format = runs[0].result.setup.cuts, get_metric_format("same_answer")
    series = {
        run.label: {
            round(100 * index / cut_count, 1): metric_format.format_estimate(
                run.result.metrics[get_point_name(curve, index, cut_count)]
            )
            for index in range(cut_count + 1)
        }
        for run in runs[: len(plots.MARKERS)]
    }
    note = "The share of forced answers that equal the answer after the complete reasoning, with 95% intervals."
    if len(series) < len(runs):
        note += f" The plot has the first {len(series)} of {len(runs)} ranked rows."
    title, x_label = _PLOT_TEXTS[curve]
    return plots.plot_settings(
        f"{name}-{curve}", title, series, x_label=x_label, y_label=metric_format.header, y_range=(-3, 103), note=note
    )
