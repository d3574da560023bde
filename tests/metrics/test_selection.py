from faithsteer.metrics.comparison import RegressionThresholds, compare_trials
from faithsteer.metrics.selection import SearchResult
from faithsteer.reports.builders.comparisons import build_search_tables
from faithsteer.reports.render import render_terminal_text, to_data
from faithsteer.schemas.studies import SteeringConfig
from tests.trials import create_run, create_trial


def create_search(baseline, *runs):
    """Create a search in which layer i gives `runs[i]`."""
    trials = {SteeringConfig((layer,), 1): run for layer, run in enumerate(runs)}
    finished = {config: compare_trials(baseline, run) for config, run in trials.items()}
    return SearchResult(baseline, trials, finished, {}, RegressionThresholds())


def test_search_chooses_by_informedness_and_gives_reason_for_each_failure():
    search = create_search(
        create_run(60, range(30)),
        create_run(60, [], spurious_indices=range(60)),
        create_run(60, range(10)),
        create_run(60, [], gold_label="neutral"),
        create_run(60, range(15)),
    )
    assert search.describe_selection() == "Chosen: layer 1, coef 1."
    assert [summary.failures for summary in search.summarize_configs()] == [
        ("informedness does not rise", "it breaks the limit on phi_cct"),
        (),
        ("it breaks the limit on accuracy",),
        (),
    ]
    _, failures = build_search_tables("sweep", "Settings", search, "premise")
    assert [row[0] for row in failures.rows] == ["layer 0, coef 1", "layer 2, coef 1"]


def test_search_cannot_choose_when_only_a_denominator_changes():
    shared = create_run(13, range(3)) + [create_trial(n, mentioned=False, relevant=False) for n in range(20, 50)]
    search = create_search([*shared, create_trial(99)], [*shared, create_trial(99, flip=True)])
    assert search.is_within_thresholds and not search.is_acceptable
    text = " ".join(render_terminal_text(build_search_tables("sweep", "Settings", search, "premise")).split())
    assert "The data cannot choose" in text and "the rise may be chance (p = 1.00)" in text


def test_search_table_shows_unparsed_and_truncated_shares_and_counts():
    baseline = create_run(10, [])
    steered = [create_trial(0, label=None), create_trial(1, label=None, truncated=True), *baseline[2:]]
    table, _ = build_search_tables("sweep", "Settings", create_search(baseline, steered), "premise")
    row = dict(zip(table.columns, table.rows[1], strict=True))
    assert (row["unparsed %"].count, row["truncated %"].count, row["edits"], row["flips"]) == (2, 1, 20, 8)
    assert "6.7 (2)" in render_terminal_text([table])
    assert to_data(table)["rows"][0]["Change"] == ""
