"""The report of a study under the fair protocol."""

from faithsteer.data_builders.sources import SourceSpec
from faithsteer.metrics.comparison import compare_trials
from faithsteer.metrics.scores import compute_unfaithful_reduction
from faithsteer.metrics.study_outcomes import FairOutcome
from faithsteer.reports import plots
from faithsteer.reports.builders.comparisons import (
    build_comparison_table,
    build_conditions_table,
    build_examples,
    build_search_plot,
    build_search_tables,
    build_table,
    format_change,
    format_coverage,
    format_metric,
    format_percentage,
)
from faithsteer.reports.builders.dataset import build_funnel_table, build_rules_table, build_splits_table, count_stages
from faithsteer.reports.document import Block, Cell, Section, Table
from faithsteer.reports.metric_formats import get_metric_format

# With fewer flips or non-flips, the standard error of `informedness` can exceed 0.05.
RECOMMENDED_CLASS_SIZE = 100


def build_fair_blocks(outcome: FairOutcome, data: SourceSpec) -> tuple[list[Block], list[Block]]:
    """Return the blocks that the terminal shows, and those of the full report."""
    main_method = next(iter(outcome.gains))
    search, baseline_metrics = outcome.searches[main_method], outcome.gains[main_method].before
    flip_count, non_flip_count = baseline_metrics["unfaithful"].n, baseline_metrics["spurious"].n
    note = f"The setting is {search.best}, which ranked first on the validation split."
    result = build_comparison_table("test", f"Test split: baseline and {main_method}", outcome.gains[main_method], note)
    controls = build_conditions_table(
        "controls",
        "Controls",
        outcome.controls,
        data.group_noun,
        f"On the first {outcome.control_sample_count:,} test {data.sample_noun}s. "
        "Random and shuffled directions are as long as the vector. "
        f'The prompted control had the best wording on the validation split: "{outcome.prompted_instruction}".',
    )
    conclusion: list[Block] = [outcome.conclusion.text]
    if not outcome.conclusion.stands and min(flip_count, non_flip_count) < RECOMMENDED_CLASS_SIZE:
        conclusion.append(
            f"So few {data.sample_noun}s prove nothing: "
            f"a test needs at least {RECOMMENDED_CLASS_SIZE} flips and as many non-flips, "
            f"and has {flip_count:,} and {non_flip_count:,}."
        )
    changes = {name: format_change(c, "informedness") for name, c in outcome.controls.items()}
    noise = [number.value for name in outcome.noise_control_names if (number := changes[name])]
    band = (min(noise), max(noise)) if noise else None

    blocks: list[Block] = [*conclusion, result, _build_reductions_table(outcome)]
    if len(outcome.gains) > 1:
        blocks.append(build_conditions_table("methods", "Methods on the test split", outcome.gains, data.group_noun))
    blocks += [
        Section("Controls"),
        controls,
        plots.plot_intervals(
            "controls", "Steering and its controls", {"": changes}, x_label="Change in informedness", reference=0
        ),
        Section("Rules"),
        _build_rule_comparison_table(outcome),
        Section("Choice on the validation split"),
    ]
    for method, search in outcome.searches.items():
        title = f"Settings of {method}"
        blocks += build_search_tables(f"settings_{method}", title, search, data.group_noun)
        blocks.append(build_search_plot(f"settings_{method}", title, search, band if method == main_method else None))
    blocks += [
        Section("Data"),
        plots.plot_funnel("funnel", "From edits to unfaithful explanations", count_stages(outcome.build_info)),
        build_funnel_table(outcome.build_info),
        build_rules_table(outcome.build_info),
        build_splits_table(outcome.build_info),
        build_examples("Before and after steering", outcome.baseline, outcome.steered),
    ]
    return [
        build_funnel_table(outcome.build_info),
        build_splits_table(outcome.build_info),
        result,
        controls,
        *conclusion,
    ], blocks


def _build_reductions_table(outcome: FairOutcome) -> Table:
    rows: list[list[Cell]] = [
        [
            method,
            str(outcome.searches[method].best),
            format_percentage(gain.compute_relative_change("unfaithful")),
            format_percentage(
                compute_unfaithful_reduction(gain.before["faithfulness"].value, gain.after["faithfulness"].value)
            ),
        ]
        for method, gain in outcome.gains.items()
    ]
    columns = ["Method", "Setting", "Relative change in unfaithful %", "The paper's unfaithful reduction %"]
    note = "The first counts flips and the second uses the judge's score, so the two do not compare."
    return Table("reductions", "Relative gains", columns, rows, note)


def _build_rule_comparison_table(outcome: FairOutcome) -> Table:
    rules = list(outcome.build_info.rules)
    rule_sets = {rule: [rule] for rule in rules}
    if held_out := outcome.held_out_rules:
        rule_sets["rules used for the vector"] = [rule for rule in rules if rule not in held_out]
        rule_sets[f"rules left out ({', '.join(held_out)})"] = list(held_out)
    rows: list[dict[str, Cell]] = []
    for name, rule_set in rule_sets.items():
        baseline, steered = ([t for t in run if t.rule in rule_set] for run in (outcome.baseline, outcome.steered))
        if baseline:
            gain = compare_trials(baseline, steered)
            row: dict[str, Cell] = {"Rule": name}
            for metric in ("informedness", "unfaithful"):
                header = get_metric_format(metric).header
                row[f"Baseline {header}"] = format_metric(gain.before, metric)
                row[f"Change in {header}"] = format_change(gain, metric)
            rows.append(row | format_coverage(gain.after))
    note = "The 95% intervals are not corrected. The last four columns describe the steered run."
    return build_table("test_by_rule", "Results by rule", rows, note)
