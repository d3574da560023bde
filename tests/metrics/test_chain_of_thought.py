import pytest

from faithsteer.metrics.chain_of_thought import aggregate_traces
from faithsteer.schemas.chain_of_thought import Trace


def create_trace(group_id, letters):
    labels = [None if letter == "?" else letter for letter in letters]
    return Trace(
        fields={},
        group_id=group_id,
        gold_label="B",
        output="",
        label="B",
        truncated=False,
        reasoning="One.",
        forced_labels={"early": labels, "filler": ["A"] * len(labels)},
    )


TRACES = [create_trace(*item) for item in (("a", "AAB"), ("a", "ABB"), ("b", "BBB"), ("c", "A?A"), ("d", "AA?"))]


def test_aggregate_traces_leaves_out_unparsed_forced_answers():
    metrics = aggregate_traces(TRACES, 2)
    assert [metrics[f"same_answer/early={x}"].value for x in (0, 0.5, 1)] == pytest.approx([2 / 4, 2 / 3, 1])
    assert (metrics["aoc"].value, metrics["aoc"].n) == (pytest.approx((1 / 2 / 2 + 1 / 3) / 2), 4)
    assert [metrics[name].value for name in ("filler_aoc", "answer_agreement")] == [0.75, 0.75]
    assert metrics["forced_unparsed"].value == 2 / 30


def test_aggregate_traces_clusters_by_group():
    expected = [aggregate_traces([t for t in TRACES if t.group_id != group], 2)["aoc"].value for group in "abcd"]
    assert aggregate_traces(TRACES, 2)["aoc"].replicates == pytest.approx(expected)
