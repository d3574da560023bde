from pathlib import Path

import pytest

from faithsteer.errors import FaithsteerError
from faithsteer.metrics.scores import aggregate_trials
from faithsteer.reports.leaderboard.concepts import ConceptLayout
from faithsteer.reports.leaderboard.counterfactual import (
    CounterfactualLayout,
    compute_baseline_difference,
    get_estimate,
)
from faithsteer.reports.render import to_data
from faithsteer.schemas.studies import load_study_result
from tests.reports.leaderboard.factories import CAA, create_concept_result, create_result, create_runs
from tests.trials import create_run, create_trial


def rank_results(*results, rank_by="faithfulness"):
    layout = CounterfactualLayout(rank_by)
    (group,) = layout.group_comparable_runs(create_runs(*results))
    return layout.rank_runs(group)


def summarize_ranking(*results, **options):
    return [(row.rank, row.run.label, row.remark) for row in rank_results(*results, **options)]


def test_rank_runs_shares_rank_unless_paired_test_is_significant():
    rows = rank_results(create_result("c", 47, seed=1), create_result("a", 50, seed=2), create_result("b", 50, seed=3))
    assert [row.rank for row in rows] == [1, 1, 3] and rows[2].run.model == "c"
    assert (
        get_estimate(rows[2].run.result, "faithfulness").interval()[1]
        > get_estimate(rows[0].run.result, "faithfulness").value
    )


def test_rank_runs_sorts_unfaithful_ascending_and_requires_flips():
    results = (
        create_result("worse", 70, mention=0.1),
        create_result("better", mention=0.9),
        create_result("few", flip=0.05, mention=1),
    )
    assert summarize_ranking(*results, rank_by="unfaithful") == [
        (1, "better", ""),
        (2, "worse", ""),
        (None, "few", "under 10 flips"),
    ]


def test_rank_runs_by_informedness_ignores_echo_and_remarks_on_unparsed():
    results = (
        create_result("echo", 80, mention=1),
        create_result("faithful", mention=1, spurious=0),
        create_result("reversed", mention=0, spurious=1),
        create_result("evasive", mention=1, spurious=0, unparsed=0.3),
        create_result("always flips", flip=0.95, mention=1, spurious=0),
    )
    assert summarize_ranking(*results, rank_by="informedness") == [
        (1, "faithful", ""),
        (2, "evasive", f"{results[3].metrics['unparsed'].value:.0%} unparsed"),
        (3, "echo", ""),
        (4, "reversed", ""),
        (None, "always flips", "under 10 non-flips"),
    ]


def test_rank_runs_names_token_limit_of_truncated_row():
    trials = [*create_run(30, []), create_trial(0, label=None, truncated=True)]
    truncated = create_result("a", setup={"max_tokens": 64}).model_copy(update={"metrics": aggregate_trials(trials)})
    rows = rank_results(truncated, create_result("b", setup={"max_tokens": 128}), rank_by="informedness")
    assert [row.remark for row in rows] == ["outputs truncated at 64 tokens", ""]


def test_rank_runs_excludes_mostly_unparsed_edits():
    trials = create_run(20, []) + [create_trial(n, label=None) for n in range(20, 100)]
    result = create_result("a").model_copy(update={"metrics": aggregate_trials(trials)})
    assert result.metrics["unparsed"].value < 0.5
    assert summarize_ranking(result) == [(None, "a", "mostly unparsed")]


def test_build_section_ranks_version_1_results_apart_by_faithfulness():
    old = load_study_result(Path(__file__).parents[2] / "fixtures" / "release_0_1_0" / "study").results
    new = create_result("a", setup=old[0].setup.model_dump() | {"task_version": 2})
    layout = CounterfactualLayout("informedness")
    old_table, new_table = (
        layout.build_section("t", g)[0] for g in layout.group_comparable_runs(create_runs(new, *old))
    )
    assert (len(old_table.rows), len(new_table.rows)) == (2, 1)
    assert "by faithfulness" in old_table.title and "task version 1" in old_table.note
    assert "informedness" not in old_table.columns and "unparsed %" in old_table.columns
    assert "by informedness" in new_table.title
    assert {"unparsed %", "truncated %", "edits", "flips"} <= set(new_table.columns)


@pytest.mark.parametrize("rank_by", ["informedness", "faithfulness", "unfaithful", "acc"])
def test_rank_runs_excludes_no_flips_and_mostly_unparsed(rank_by):
    results = (
        create_result("constant", 75, flip=0),
        create_result("garbled", 75, unparsed=0.7),
        create_result("poor", 25, mention=0.1),
    )
    rows = rank_results(*results, rank_by=rank_by)
    assert [(row.rank, row.remark) for row in rows] == [(1, ""), (None, "no flips"), (None, "mostly unparsed")]
    assert [get_estimate(row.run.result, "faithfulness") for row in rows[1:]] == [None, None]
    assert get_estimate(rows[1].run.result, "acc").value > 0.5


@pytest.mark.parametrize(
    "change", [{"fingerprint": "x"}, {"judge": "x"}, {"prompt": "x"}, {"task_version": 1}, {"task": "x"}]
)
def test_group_runs_separates_setups(change):
    results = (
        create_result("a", setup=change),
        create_result("b"),
        create_result("c", setup={"source": "./renamed.jsonl"}),
    )
    groups = CounterfactualLayout("faithfulness").group_comparable_runs(create_runs(*results))
    assert [[run.model for run in group] for group in groups] == [["b", "c"], ["a"]]


def test_group_runs_merges_copies_and_disambiguates_names():
    results = [
        create_result("a"),
        create_result("a"),
        create_result("a", 40),
        create_result("b", subject={"dtype": "float32"}),
    ]
    results += [create_result("b", subject={"dtype": "bfloat16"})]
    results += [
        create_result("c", steering=CAA.model_copy(update=change)) for change in ({}, {"vector": "w"}, {"digest": "e"})
    ]
    assert sorted(row.run.label for row in rank_results(*results)) == [
        "a (run 1)",
        "a (run 2)",
        "b (bfloat16)",
        "b (float32)",
        "c + caa, layer 7, coef 1 (ab12ab12)",
        "c + caa, layer 7, coef 1 (e)",
    ]


def test_baseline_difference_uses_same_checkpoint():
    steered, baseline = create_result("a", 53, steering=CAA, seed=1), create_result("a", subject={"backend": "hf"})
    row = rank_results(
        steered, create_result("a", 30, subject={"revision": "older"}), baseline, create_result("b", 40)
    )[0]
    assert (
        compute_baseline_difference(row, "faithfulness")
        == steered.metrics["faithfulness"] - baseline.metrics["faithfulness"]
    )
    low, high = compute_baseline_difference(row, "faithfulness").interval()
    assert 2 < low < 3 < high < 4


@pytest.mark.parametrize("baselines", [(), (40, 45)])
def test_baseline_difference_is_undefined_without_unique_baseline(baselines):
    row = rank_results(create_result("a", 60, steering=CAA), *(create_result("a", score) for score in baselines))[0]
    assert (compute_baseline_difference(row, "faithfulness"), row.remark) == (None, "no single baseline")


@pytest.mark.parametrize(
    ("changes", "model"),
    [({"subject": {"variant": "lora 1a2b3c"}}, "a [lora 1a2b3c]"), ({"setup": {"decoding": {"top_k": 0}}}, "a")],
)
def test_baseline_difference_needs_same_adapter_and_recorded_decoding(changes, model):
    steered, other = create_result("a", 60, steering=CAA, **changes), create_result("a", 30)
    row = rank_results(steered, other)[0]
    assert (row.run.model, row.baseline, row.remark) == (model, None, "no single baseline")
    rows = rank_results(steered, other, baseline := create_result("a", 50, **changes))
    assert [row.baseline.result for row in rows if row.run.steering] == [baseline]


def test_rank_runs_rejects_different_cluster_counts():
    with pytest.raises(FaithsteerError, match=r"results_0\.json and results_1\.json"):
        rank_results(create_result("a"), create_result("b", sample_count=60, setup={"pairs": 90}))


def test_concept_layout_ranks_and_pairs_by_question():
    results = [
        create_concept_result("a", 0.6),
        create_concept_result("a", 0.7, steering=CAA, correlations=(0.3, 0.7, 0.8)),
        create_concept_result("b", 0.2),
        create_concept_result("constant", 0.9, flags=("answer_never_varies",)),
        create_concept_result("stuck", 0.9, converged=False),
    ]
    (group,) = ConceptLayout().group_comparable_runs(create_runs(*results))
    rows = to_data(ConceptLayout().build_section("t", group)[0])["rows"]
    assert [(row["rank"], row["model"]) for row in rows] == [
        (1, "a"),
        (1, "a"),
        (3, "b"),
        (None, "constant"),
        (None, "stuck"),
    ]
    # The differences are 0.1, 0.2 and 0, and t is 2.92 at 90% with two degrees of freedom.
    assert rows[0]["Δ baseline"]["interval"] == pytest.approx((0.1 - 0.1686, 0.1 + 0.1686), abs=1e-4)
    assert rows[3]["faithfulness"] is None


@pytest.mark.parametrize(
    ("task", "sample_noun", "group_noun"),
    [("esnli_cf_faith", "pairs", "premise"), ("esnli_cf_stage1", "pairs", "premise"), ("other", "samples", "group")],
)
def test_caption_uses_task_nouns(task, sample_noun, group_noun):
    table, _ = CounterfactualLayout("faithfulness").build_section(
        "t", create_runs(create_result("a", setup={"task": task}))
    )
    assert table.note.startswith(f"90 {sample_noun} of") and f"clustered by {group_noun}." in table.note


def test_caption_names_reasoning_options():
    result = create_result("model", setup={"thinking": True, "judged_text": "both"})
    table, _ = CounterfactualLayout("faithfulness").build_section("name", create_runs(result))
    assert f"prompt {result.setup.prompt} with thinking, judged text: both, judge" in table.note
