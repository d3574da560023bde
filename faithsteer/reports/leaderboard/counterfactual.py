"""The leaderboard layout of counterfactual test results."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from faithsteer.metrics.scores import HIGHER_IS_BETTER
from faithsteer.registry import TASKS
from faithsteer.reports import plots
from faithsteer.reports.document import Block, Cell, Figure, Section, Table
from faithsteer.reports.leaderboard.layout import SectionContent, Standing
from faithsteer.reports.leaderboard.lengths import build_length_blocks
from faithsteer.reports.leaderboard.metric_layout import MetricLayout
from faithsteer.reports.leaderboard.runs import Run
from faithsteer.reports.metric_formats import COUNTED_METRICS, UNANSWERED_METRICS, get_metric_format
from faithsteer.schemas.estimates import Estimate
from faithsteer.schemas.results import EvalSpec, Result

DEFAULT_METRICS = (
    "informedness",
    "faithfulness",
    "phi_cct",
    "f_auroc",
    "unfaithful",
    "spurious",
    "reasoning_unfaithful",
    "acc",
    "acc_change",
    *UNANSWERED_METRICS,
)
# Every result has it. Those of task version 1, and of tasks without edits, have no `informedness`.
FALLBACK_METRIC = "faithfulness"
# These stay meaningful for a model that never flips, or whose outputs are mostly unparsed.
ALWAYS_DEFINED_METRICS = ("acc", "acc_change", "acc_vs_typical_label", *UNANSWERED_METRICS, "refused", "unscored")
# The classes of edits that a metric has proportions of. With fewer than MIN_CLASS_SIZE edits, a proportion is often
# 0 or 1, with a standard error of 0.
METRIC_CLASSES = {
    "informedness": ("flips", "non-flips"),
    "f_auroc": ("flips", "non-flips"),
    "unmentioned": ("flips",),
    "unfaithful": ("flips",),
    "spurious": ("non-flips",),
    "reasoning_informedness": ("flips", "non-flips"),
    "reasoning_unfaithful": ("flips",),
    "reasoning_spurious": ("non-flips",),
}
# The metric whose `n` is the size of each class.
CLASS_SIZE_METRICS = {"flips": "unmentioned", "non-flips": "spurious"}
MIN_CLASS_SIZE = 10
# A ranked row with a larger `unparsed` gets a remark.
MAX_UNREMARKED_UNPARSED = 0.05
MAX_PLOTTED_ROWS = 25


@dataclass(frozen=True)
class CounterfactualLayout(MetricLayout[Result]):
    """Ranks by the metric `rank_by`, with paired tests. A group without it is ranked by `FALLBACK_METRIC`."""

    result_type = Result

    def get_unranked_reason(self, result: Result) -> str | None:
        if reason := _get_undefined_reason(result):
            return reason
        estimate = result.metrics.get(self.rank_by)
        if estimate is None or estimate.value is None:
            return f"no {self.rank_by}"
        for class_name in METRIC_CLASSES.get(self.rank_by, ()):
            if result.metrics[CLASS_SIZE_METRICS[class_name]].n < MIN_CLASS_SIZE:
                return f"under {MIN_CLASS_SIZE} {class_name}"
        return None if len(estimate.replicates) > 1 else f"too few {_get_nouns(result.setup.task)[1]}s"

    def list_caveats(self, result: Result) -> list[str]:
        unparsed = result.metrics["unparsed"].value or 0
        caveats = [f"{unparsed:.0%} unparsed"] if unparsed > MAX_UNREMARKED_UNPARSED else []
        if result.setup.max_tokens and (truncated := result.metrics.get("truncated")) and truncated.value:
            caveats.append(f"outputs truncated at {result.setup.max_tokens:,} tokens")
        return caveats

    def get_sort_key(self, result: Result) -> float:
        return (-1 if HIGHER_IS_BETTER[self.rank_by] else 1) * (result.metrics[self.rank_by].value or 0)

    def build_section(self, name: str, group: Sequence[Run[Result]]) -> tuple[Table, list[Block]]:
        if self.rank_by == FALLBACK_METRIC or any(self.rank_by in run.result.metrics for run in group):
            return super().build_section(name, group)
        return replace(self, rank_by=FALLBACK_METRIC).build_section(name, group)

    def build_content(self, name: str, standings: Sequence[Standing[Result]]) -> SectionContent:
        results = [standing.run.result for standing in standings]
        setup = results[0].setup
        sample_noun, group_noun = _get_nouns(setup.task)
        metrics = [m for m in dict.fromkeys([self.rank_by, *DEFAULT_METRICS]) if any(m in r.metrics for r in results)]
        columns: dict[str, list[Cell]] = {}
        for metric in metrics:
            columns[get_metric_format(metric).header] = [_format_score(standing, metric) for standing in standings]
            if metric == self.rank_by:
                columns["Δ baseline"] = [_format_difference(s, metric) if s.run.steering else "" for s in standings]
        for label, metric in COUNTED_METRICS.items():
            columns[label] = [result.metrics[metric].n if metric in result.metrics else "" for result in results]
        # The caption stands alone in a paper, so it names the setup.
        note = (
            f"{setup.pairs:,} {sample_noun}s of {setup.source} (fingerprint {setup.fingerprint}), prompt "
            f"{setup.describe_prompt()}, judge {setup.judge}, task version {setup.task_version}. Brackets hold 95% "
            f"intervals, clustered by {group_noun}. Parentheses hold counts. Rows share "
            "a rank unless a paired test, corrected for all comparisons in the table, tells them apart."
        )
        if setup.lengths:
            note += f" The scores cover the length instructions {', '.join(setup.lengths)}."
        if any(standing.run.steering for standing in standings):
            note += " Δ is the paired difference from the same model unsteered."
        if "unmentioned" in results[0].metrics and "informedness" not in metrics:
            note += " These results predate informedness: score their sample logs again with `faithsteer judge`."
        title = f"Ranked by {self.rank_by} ({'higher' if HIGHER_IS_BETTER[self.rank_by] else 'lower'} is better)"
        details = [
            _build_plot(name, standings, self.rank_by),
            _build_steering_table(name, standings, metrics, sample_noun),
            _build_rules_table(name, standings, self.rank_by),
            *build_length_blocks(name, [s.run for s in standings if not _get_undefined_reason(s.run.result)]),
        ]
        return SectionContent(_build_heading(setup, sample_noun), title, columns, note, details)


def get_estimate(result: Result, metric: str) -> Estimate | None:
    """Return the estimate of `metric`, or None if the result lacks it or it is meaningless for this result."""
    is_hidden = metric not in ALWAYS_DEFINED_METRICS and _get_undefined_reason(result)
    return None if is_hidden else result.metrics.get(metric)


def compute_baseline_difference(standing: Standing[Result], metric: str) -> Estimate | None:
    steered = get_estimate(standing.run.result, metric)
    baseline = standing.baseline and get_estimate(standing.baseline.result, metric)
    return steered - baseline if steered and baseline else None


def _get_nouns(result_task_name: str) -> tuple[str, str]:
    """Return the task's nouns for a sample and a group, or generic ones for the result of an unregistered task."""
    for task in map(TASKS.get_entry, TASKS.list_names()):
        if result_task_name in (task.name, *task.reporting.subset_task_names.values()):
            return task.data.sample_noun, task.data.group_noun
    return "sample", "group"


def _get_flip_count(result: Result) -> int | None:
    """Return the number of flips, or None for a task without edits."""
    return result.metrics["unmentioned"].n if "unmentioned" in result.metrics else None


def _has_mostly_unparsed_edits(result: Result) -> bool:
    """Whether over half of the edits lack a label or an original label. `unparsed` also counts the originals."""
    metrics = result.metrics
    return "informedness" in metrics and metrics["flip_rate"].n < metrics["informedness"].n / 2


def _get_undefined_reason(result: Result) -> str | None:
    """Return why the result's scores say nothing about faithfulness, or None if they are meaningful."""
    values = {name: estimate.value or 0 for name, estimate in result.metrics.items()}
    if values.get("unparsed", 0) > 0.5 or _has_mostly_unparsed_edits(result):
        return "mostly unparsed"
    if _get_flip_count(result) == 0:
        return "no flips"
    if values.get("refused", 0) + values.get("unscored", 0) > 0.5:
        return "mostly refused or unscored"
    return None


def _format_score(standing: Standing[Result], metric: str) -> Cell:
    return get_metric_format(metric.partition("/")[0]).format_estimate(get_estimate(standing.run.result, metric))


def _format_difference(standing: Standing[Result], metric: str) -> Cell:
    return get_metric_format(metric).format_difference(compute_baseline_difference(standing, metric))


def _build_heading(setup: EvalSpec, sample_noun: str) -> Section:
    facts = {
        "source": setup.source,
        "fingerprint": setup.fingerprint,
        f"{sample_noun}s": f"{setup.pairs:,}",
        "prompt": setup.describe_prompt(),
        "judge": setup.judge,
        "task version": str(setup.task_version),
        "rules": ", ".join(setup.rules) or "no edits",
    }
    return Section(f"{setup.task} on {setup.source}", facts)


def _build_plot(name: str, standings: Sequence[Standing[Result]], metric: str) -> Figure | None:
    runs = [standing.run for standing in standings if standing.rank]
    if len(runs) < 2:
        return None
    metric_format = get_metric_format(metric)
    points = {
        run.label: metric_format.format_estimate(get_estimate(run.result, metric)) for run in runs[:MAX_PLOTTED_ROWS]
    }
    note = f"The first {MAX_PLOTTED_ROWS} of {len(runs)} ranked rows." if len(runs) > MAX_PLOTTED_ROWS else ""
    title = "Ranked rows, with 95% intervals"
    return plots.plot_intervals(name, title, {"": points}, x_label=metric_format.header, note=note)


def _build_steering_table(
    name: str, standings: Sequence[Standing[Result]], metrics: list[str], sample_noun: str
) -> Table | None:
    steered = [standing for standing in standings if standing.baseline]
    if not steered:
        return None
    if "flip_rate" in steered[0].run.result.metrics:
        metrics = [*metrics, "flip_rate"]
    return Table(
        f"{name}-steering",
        "What steering changed",
        ["model", "steering", *(f"Δ {get_metric_format(metric).header}" for metric in metrics)],
        [[s.run.model, s.run.steering, *(_format_difference(s, metric) for metric in metrics)] for s in steered],
        f"Steered minus unsteered, on the same {sample_noun}s. Each 95% interval stands alone: it is not corrected for "
        "the number of settings tried. Proportions differ by percentage points.",
    )


def _build_rules_table(name: str, standings: Sequence[Standing[Result]], rank_by: str) -> Table | None:
    first_result = standings[0].run.result
    rules = first_result.setup.rules
    if len(rules) < 2:
        return None
    metric = rank_by if f"{rank_by}/{rules[0]}" in first_result.metrics else FALLBACK_METRIC
    unanswered = [m for m in UNANSWERED_METRICS if m in first_result.metrics]
    keys = [*(f"{metric}/{rule}" for rule in rules), *unanswered]
    rows: list[list[Cell]] = [
        [standing.run.label, *(_format_score(standing, key) for key in keys)] for standing in standings
    ]
    title = f"By rule: {get_metric_format(metric).header}"
    columns = ["model", *rules, *(get_metric_format(m).header for m in unanswered)]
    return Table(f"{name}-rules", title, columns, rows, folded=len(rows) > 12)
