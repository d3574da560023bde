"""The tables that `faithsteer judge` prints."""

from collections.abc import Mapping, Sequence

from faithsteer.metrics.classification import Rate
from faithsteer.metrics.judges.panel import Agreement
from faithsteer.reports.document import Cell, Number, Table
from faithsteer.reports.metric_formats import get_metric_format
from faithsteer.schemas.estimates import Estimate
from faithsteer.schemas.rejudging import JUDGED_METRICS, RejudgedRun

INTERVAL_NOTE = "95% intervals, clustered by {}."


def build_scores_table(metrics: Mapping[str, Estimate], judge_name: str, group_noun: str) -> Table:
    rows: list[list[Cell]] = [
        [get_metric_format(name).header, get_metric_format(name).format_estimate(estimate), estimate.n]
        for name, estimate in metrics.items()
    ]
    headers = ["Metric", "Value", "n"]
    return Table("scores", f"Judged by {judge_name}", headers, rows, INTERVAL_NOTE.format(group_noun))


def build_rejudged_table(runs: Mapping[str, RejudgedRun], judge_name: str) -> Table:
    def build_row(name: str, run: RejudgedRun, metric: str) -> list[Cell]:
        metric_format, difference = get_metric_format(metric), run.against_baseline.get(metric)
        estimates = map(metric_format.format_estimate, (run.before[metric], run.after[metric]))
        return [
            name,
            metric_format.header,
            *estimates,
            metric_format.format_difference(difference) if difference else "",
        ]

    rows = [
        build_row(name, run, metric)
        for name, run in runs.items()
        for metric in (*JUDGED_METRICS, "unparsed", "truncated", "refused", "unscored")
        if metric in run.after and (metric in JUDGED_METRICS or run.after[metric].value)
    ]
    headers = ["Run", "Metric", "Before", "Now", "Now, less the baseline"]
    columns = dict(zip(headers, zip(*rows, strict=True), strict=True))
    return Table.from_columns("rejudged", f"Judged again by {judge_name}", columns, INTERVAL_NOTE.format("group"))


def build_check_table(rates: Mapping[str, Rate], judge_name: str, source_name: str, group_noun: str) -> Table:
    columns: dict[str, list[Cell]] = {
        "Test": list(rates),
        "Result": [None if rate.value is None else Number(rate.value, 3, rate.interval) for rate in rates.values()],
        "Cases": [rate.n for rate in rates.values()],
        "Unscored": [rate.unscored or "" for rate in rates.values()],
    }
    note = f"1 is perfect. {INTERVAL_NOTE.format(group_noun)}"
    return Table.from_columns("check", f"{judge_name} on {source_name}", columns, note)


def build_subjects_table(
    metrics: Mapping[str, Mapping[str, Estimate]], rewards_echo: bool | None, judge_name: str, group_noun: str
) -> Table:
    formats = {name: get_metric_format(name) for name in ("informedness", "faithfulness")}
    rows: list[list[Cell]] = [
        [subject, *(metric_format.format_estimate(estimates[name]) for name, metric_format in formats.items())]
        for subject, estimates in metrics.items()
    ]
    conclusion = {
        True: "This judge rewards an echo: do not compare models by its `faithfulness`.",
        False: "This judge does not reward an echo.",
        None: "Too few explanations were scored to tell whether this judge rewards an echo.",
    }[rewards_echo]
    headers = ["Subject", *(metric_format.header for metric_format in formats.values())]
    note = f"{conclusion} {INTERVAL_NOTE.format(group_noun)}"
    return Table("subjects", f"{judge_name} on the scripted subjects", headers, rows, note)


def build_agreement_table(agreements: Sequence[Agreement]) -> Table:
    def to_number(value: float | None, digits: int) -> Number | None:
        return None if value is None else Number(value, digits)

    columns: dict[str, list[Cell]] = {
        "Judges": [" and ".join(agreement.judges) for agreement in agreements],
        "Relevance: cases": [agreement.relevance_cases for agreement in agreements],
        "same": [to_number(agreement.same_relevance, 2) for agreement in agreements],
        "kappa": [to_number(agreement.kappa, 2) for agreement in agreements],
        "Score: cases": [agreement.score_cases for agreement in agreements],
        "mean gap": [to_number(agreement.mean_gap, 1) for agreement in agreements],
        "correlation": [to_number(agreement.correlation, 2) for agreement in agreements],
    }
    return Table.from_columns("agreement", "Agreement within the panel", columns)
