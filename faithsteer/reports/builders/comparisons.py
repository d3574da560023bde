"""Tables, plots and examples that compare steered runs with their baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from faithsteer.metrics.comparison import Comparison, compute_corrected_p_values, is_repaired
from faithsteer.metrics.selection import SearchResult
from faithsteer.reports.document import Cell, Example, Examples, Figure, Number, Table
from faithsteer.reports.metric_formats import COUNTED_METRICS, UNANSWERED_METRICS, get_metric_format
from faithsteer.schemas.estimates import Estimate
from faithsteer.schemas.results import format_layers
from faithsteer.schemas.trials import Trial

MAX_EXAMPLES = 300
OTHER_METRICS = ("spurious", "faithfulness", "acc", "flip_rate", "phi_cct", "words", *UNANSWERED_METRICS)
COMPARED_METRICS = ("informedness", "unfaithful", "unmentioned", *OTHER_METRICS)


def format_metric(metrics: Mapping[str, Estimate], metric: str) -> Number | None:
    """Format the value without its interval, since tables show the interval of the paired change."""
    number = get_metric_format(metric).format_estimate(metrics[metric])
    return number and replace(number, interval=None)


def format_change(comparison: Comparison, metric: str) -> Number | None:
    return get_metric_format(metric).format_difference(comparison.compute_change(metric))


def format_percentage(value: float | None) -> Number | None:
    return None if value is None else Number(100 * value, 1, signed=True)


def build_comparison_table(name: str, title: str, comparison: Comparison, note: str = "") -> Table:
    rows: list[list[Cell]] = [
        [
            get_metric_format(m).header,
            format_metric(comparison.before, m),
            format_metric(comparison.after, m),
            format_change(comparison, m),
        ]
        for m in COMPARED_METRICS
    ]
    rows += [[label, comparison.before[m].n, comparison.after[m].n, ""] for label, m in COUNTED_METRICS.items()]
    return Table(name, title, ["Metric", "Baseline", "Steered", "Change [95% interval]"], rows, note)


def format_coverage(metrics: Mapping[str, Estimate]) -> dict[str, Cell]:
    """Return the unparsed and truncated proportions, and the counts of edits and flips, by column header."""
    proportions = {get_metric_format(metric).header: format_metric(metrics, metric) for metric in UNANSWERED_METRICS}
    return {**proportions, **{label: metrics[m].n for label, m in COUNTED_METRICS.items() if m in metrics}}


def build_table(name: str, title: str, rows: Sequence[Mapping[str, Cell]], note: str = "") -> Table:
    """Build a table with the columns of the last row. A cell that another row lacks is blank."""
    return Table(name, title, list(rows[-1]), [[row.get(column, "") for column in rows[-1]] for row in rows], note)


def build_conditions_table(
    name: str,
    title: str,
    comparisons: Mapping[str, Comparison],
    group_noun: str,
    note: str = "",
    p_values: Mapping[str, float | None] | None = None,
) -> Table:
    """Build a table with one row for the common baseline, and one for each condition.

    `p_values` defaults to the p-values of `comparisons`, Holm-corrected over the rows.
    """
    p_values = p_values or compute_corrected_p_values(comparisons)

    def format_metrics(metrics: Mapping[str, Estimate], *names: str) -> dict[str, Cell]:
        return {get_metric_format(metric).header: format_metric(metrics, metric) for metric in names}

    before = next(iter(comparisons.values())).before
    rows: list[dict[str, Cell]] = [
        {"Condition": "baseline", **format_metrics(before, *COMPARED_METRICS), **format_coverage(before)}
    ]
    for condition, comparison in comparisons.items():
        p_value = p_values[condition]
        rows.append(
            {
                "Condition": condition,
                **format_metrics(comparison.after, "informedness"),
                "Change": format_change(comparison, "informedness"),
                "p": None if p_value is None else Number(p_value, 3),
                **format_metrics(comparison.after, "unfaithful"),
                "Better": comparison.better,
                "Worse": comparison.worse,
                **format_metrics(comparison.after, *OTHER_METRICS),
                **format_coverage(comparison.after),
            }
        )
    method = (
        f"Changes in informedness are paired, with 95% intervals clustered by {group_noun}; p is Holm-corrected over "
        "the conditions tried. Better and Worse count flips that stopped or started being unfaithful."
    )
    return build_table(name, title, rows, f"{note} {method}".strip())


def build_search_tables(name: str, title: str, search: SearchResult, group_noun: str) -> list[Table]:
    finished = {str(config): comparison for config, comparison in search.finished.items()}
    p_values = {str(config): p_value for config, p_value in search.p_values.items()}
    tables = [build_conditions_table(name, title, finished, group_noun, search.describe_selection(), p_values)]
    failures = {config: reasons for config, reasons in search.failures.items() if reasons} | {
        config: ["other settings ranked higher on a subsample", *search.thresholds.list_violations(comparison)]
        for config, comparison in search.dropped.items()
    }
    if failures:
        rows = [[str(config), "; ".join(reasons)] for config, reasons in sorted(failures.items())]
        tables.append(Table(f"{name}_failures", f"{title}: why each failed", ["Setting", "Reasons"], rows))
    if search.dropped:
        metrics = ("informedness", "unfaithful", "acc", "flip_rate", *UNANSWERED_METRICS)
        dropped_rows: list[dict[str, Cell]] = [
            {
                "Setting": str(config),
                **{f"Change in {get_metric_format(m).header}": format_change(comparison, m) for m in metrics},
                **{label: comparison.after[metric].n for label, metric in COUNTED_METRICS.items()},
            }
            for config, comparison in sorted(search.dropped.items())
        ]
        note = "Estimated from a weighted subsample. The counts are those of the subsample."
        table = build_table(f"{name}_dropped", f"{title}: settings dropped early", dropped_rows, note)
        tables.append(replace(table, folded=True))
    return tables


def build_search_plot(
    name: str, title: str, search: SearchResult, controls: tuple[float, float] | None = None
) -> Figure:
    """Plot the change in `informedness` over layers, or over coefficients where the layers do not vary."""
    from faithsteer.reports.plots import plot_settings

    comparisons = search.dropped | search.finished
    by_layer = len({config.layers for config in comparisons}) > 1
    series: dict[str, dict[float, Number | None]] = {}
    for config, comparison in sorted(comparisons.items()):
        label, x = (
            (f"coef {config.coef:g}", config.layers[0])
            if by_layer
            else (f"layer {format_layers(config.layers)}", config.coef)
        )
        series.setdefault(label, {})[x] = format_change(comparison, "informedness")
    note = "Higher is better." + " The band is the range of the random and shuffled controls on test." * bool(controls)
    x_label, y_label = "Layer" if by_layer else "Coefficient", "Change in informedness"
    return plot_settings(
        name, title, series, x_label=x_label, y_label=y_label, baseline=0, controls=controls, note=note
    )


def build_examples(title: str, baseline: Sequence[Trial], steered: Sequence[Trial]) -> Examples:
    """List the edits that reach stage 1 in either run, starting with those that are repaired under the same label."""

    def get_sort_key(trials: tuple[Trial, Trial]) -> tuple[bool, ...]:
        old, new = trials
        return not is_repaired(old, new), old.output.label != new.output.label, not new.stage2

    candidates = [(old, new) for old, new in zip(baseline, steered, strict=True) if old.stage1 or new.stage1]
    shown = [Example(old, new.output) for old, new in sorted(candidates, key=get_sort_key)[:MAX_EXAMPLES]]
    note = (
        f"{len(shown)} of the {len(candidates)} edits that reach stage 1 in either run. "
        "Repairs come first, so the first few are not typical."
    )
    return Examples(title, shown, note)
