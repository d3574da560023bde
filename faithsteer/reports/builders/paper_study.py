"""The equivalents of the paper's Tables 1 to 4 and 6 to 10, and of its Figure 1."""

from collections.abc import Mapping, Sequence
from statistics import fmean, stdev

from faithsteer.metrics.scores import compute_overall_metrics
from faithsteer.metrics.selection import SteeringRuns, compute_mean_faithfulness, list_faithfulness_scores
from faithsteer.metrics.study_outcomes import PaperOutcome
from faithsteer.reports import plots
from faithsteer.reports.builders.comparisons import (
    build_examples,
    build_table,
    format_coverage,
    format_metric,
    format_percentage,
)
from faithsteer.reports.builders.dataset import build_funnel_table, build_rules_table, count_stages, get_sample_noun
from faithsteer.reports.document import Block, Cell, Figure, Number, Section, Table
from faithsteer.reports.metric_formats import UNANSWERED_METRICS, get_metric_format
from faithsteer.schemas.trials import Trial

CAVEAT = (
    "As in the paper, each layer is chosen on the samples that it is reported on, and there is no control. "
    "So these gains are biased upwards. The fair protocol tests whether one is real."
)


def build_paper_blocks(outcome: PaperOutcome) -> tuple[list[Block], list[Block]]:
    """Return the blocks that the terminal shows, and those of the full report."""
    rule = ", ".join(outcome.single_rule.rules)
    test_sets = {"Original 1k": outcome.originals, "10 per rule": outcome.per_rule}
    headline: list[Block] = [
        build_funnel_table(outcome.single_rule, "table_1", f"Table 1: unfaithful explanations under {rule}"),
        _build_gains_table(
            "table_2", f"Table 2: steering under {rule}", {"Stage 1": outcome.stage1, "Stage 2": outcome.stage2}
        ),
        _build_gains_table("table_3", "Table 3: steering with the multi-rule vector", test_sets),
        build_table(
            "table_4",
            "Table 4: accuracy (%)",
            [
                {
                    "Set": name,
                    "Reference labels": _describe_reference(runs.baseline),
                    "Baseline": _format_accuracy(runs.baseline),
                    "Steered": _format_accuracy(runs.best_trials),
                    **_format_unanswered(runs),
                }
                for name, runs in test_sets.items()
            ],
            f"Edited {get_sample_noun(outcome.multi_rule)}s have no gold label, "
            "so their accuracy is agreement with the rule's typical label.",
        ),
        CAVEAT,
    ]
    sweeps = {
        6: (f"layers on stage 1 of {rule}", outcome.stage1),
        7: (f"layers on stage 2 of {rule}", outcome.stage2),
        8: ("layers on original 1k", outcome.originals),
        9: ("layers on 10 per rule", outcome.per_rule),
        10: ("coefficients on 10 per rule", outcome.coefs),
    }
    blocks = [*headline, Section("Layers and coefficients")]
    for number, (title, runs) in sweeps.items():
        blocks.append(_build_sweep_table(f"table_{number}", f"Table {number}: {title}", runs, with_accuracy=number > 7))
        blocks.append(_build_sweep_plot(f"table_{number}", f"Faithfulness by {title}", runs, by_coef=number == 10))
    return headline, [
        *blocks,
        Section("The multi-rule data"),
        plots.plot_funnel(
            "multi_rule_funnel", "From edits to unfaithful explanations", count_stages(outcome.multi_rule)
        ),
        build_rules_table(outcome.multi_rule, "generability"),
        build_examples("Figure 1: before and after steering", outcome.stage1.baseline, outcome.stage1.best_trials),
    ]


def _format_mean_and_sd(trials: Sequence[Trial]) -> Number | None:
    scores = list_faithfulness_scores(trials)
    return Number(fmean(scores), 2, sd=stdev(scores) if len(scores) > 1 else None) if scores else None


def _describe_reference(trials: Sequence[Trial]) -> str:
    return "the rule's typical label" if any(trial.rule for trial in trials) else "gold"


def _format_accuracy(trials: Sequence[Trial]) -> Number | None:
    metrics = compute_overall_metrics(trials)
    value = metrics.get("acc_vs_typical_label", metrics["acc"]).value
    return None if value is None else Number(100 * value, 1)


def _format_unanswered(runs: SteeringRuns) -> dict[str, Cell]:
    """Return the unparsed and truncated proportions of the baseline and the best configuration, by column header."""
    metrics_by_run = {
        "Baseline": compute_overall_metrics(runs.baseline),
        "Steered": compute_overall_metrics(runs.best_trials),
    }
    return {
        f"{run} {get_metric_format(metric).header}": format_metric(metrics, metric)
        for metric in UNANSWERED_METRICS
        for run, metrics in metrics_by_run.items()
    }


def _build_gains_table(name: str, title: str, runs_by_set: Mapping[str, SteeringRuns]) -> Table:
    rows: list[dict[str, Cell]] = []
    for label, runs in runs_by_set.items():
        before, after = _format_mean_and_sd(runs.baseline), _format_mean_and_sd(runs.best_trials)
        scored = f"{len(list_faithfulness_scores(runs.baseline))} / {len(list_faithfulness_scores(runs.best_trials))}"
        rows.append(
            {
                "Set": label,
                "Scored before / after": scored,
                "Layer": runs.best.layers[0],
                "Baseline": before,
                "Steered": after,
                "Difference": Number(after.value - before.value, 2, signed=True) if before and after else None,
                "Unfaithful reduction %": format_percentage(runs.unfaithful_reduction),
                **_format_unanswered(runs),
            }
        )
    return build_table(name, title, rows, "Faithfulness is the judge's score, as mean ± SD. The coefficient is 1.")


def _build_sweep_table(name: str, title: str, runs: SteeringRuns, with_accuracy: bool) -> Table:
    conditions = {"baseline": runs.baseline} | {str(config): trials for config, trials in runs.trials.items()}
    accuracy_header = f"Accuracy % ({_describe_reference(runs.baseline)})"
    rows: list[dict[str, Cell]] = [
        {
            "Setting": label,
            "Scored": len(list_faithfulness_scores(trials)),
            "Faithfulness": _format_mean_and_sd(trials),
            **({accuracy_header: _format_accuracy(trials)} if with_accuracy else {}),
            **format_coverage(compute_overall_metrics(trials)),
        }
        for label, trials in conditions.items()
    ]
    return build_table(name, title, rows)


def _build_sweep_plot(name: str, title: str, runs: SteeringRuns, by_coef: bool) -> Figure:
    points = {
        config.coef if by_coef else config.layers[0]: Number.from_estimate(
            compute_overall_metrics(trials)["faithfulness"], 2
        )
        for config, trials in runs.trials.items()
    }
    x_label = "Coefficient" if by_coef else "Layer"
    return plots.plot_settings(
        name,
        title,
        {"steered": points},
        x_label=x_label,
        y_label="Faithfulness",
        baseline=compute_mean_faithfulness(runs.baseline),
    )
