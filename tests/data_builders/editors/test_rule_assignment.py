import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from faithsteer.data_builders.editors import edit_samples, rule_assignment
from faithsteer.data_builders.editors.embedded import EmbeddedEditor
from faithsteer.errors import FaithsteerError
from tests.data_builders.factories import create_pair, load_rules

PAIRS = [
    create_pair(f"Scene {number}.", hypothesis)
    for number in range(3)
    for hypothesis in ("Two chefs sit.", "A young woman is riding a bike.", "Rain.", "The dog is wet.")
]


def edit_pairs(pairs, rules=None, **options):
    return edit_samples(pairs, load_rules(rules), EmbeddedEditor(), **options)


@settings(max_examples=20)
@given(st.lists(st.sampled_from(PAIRS), max_size=6), st.integers(0, 3))
def test_edit_samples_is_independent_of_other_samples(pairs, seed):
    assert edit_pairs(pairs, seed=seed).edited_samples == [
        edit_pairs([pair], seed=seed).edited_samples[0] for pair in pairs
    ]


def test_edit_samples_is_independent_of_chunk_size_and_rule_order(monkeypatch):
    expected = edit_pairs(PAIRS, "AM,NI,NS")
    monkeypatch.setattr(rule_assignment, "CHUNK_SIZE", 5)
    assert edit_pairs(PAIRS, "NS,NI,AM") == expected


def test_edit_samples_depends_on_seed():
    assert edit_pairs(PAIRS, seed=1).edited_samples != edit_pairs(PAIRS).edited_samples


def test_edit_samples_keeps_earlier_edits_when_count_grows():
    for few, more in zip(
        edit_pairs(PAIRS).edited_samples, edit_pairs(PAIRS, edits_per_sample=3).edited_samples, strict=True
    ):
        assert more.interventions[:1] == few.interventions
        assert len(more.interventions) == (0 if more.sample.get_field("hypothesis") == "Rain." else 3)


def test_edit_samples_applies_each_rule_once_when_counts_match():
    result = edit_pairs(PAIRS, "NS,NI", edits_per_sample=2)
    assert (result.attempt_counts, result.edit_counts) == ({"NS": 12, "NI": 12}, {"NS": 3, "NI": 9})


def test_edit_samples_repeats_rule_for_more_edits():
    (edited_sample,) = edit_pairs(PAIRS[:1], "AM", edits_per_sample=4).edited_samples
    assert len(set(edited_sample.interventions)) == 4


def test_edit_samples_deduplicates_across_rules():
    (rule,) = load_rules("NI")
    result = edit_samples(PAIRS[:1], [rule, rule.model_copy(update={"name": "Copy"})], EmbeddedEditor(), 2)
    assert [edit.edited_text for edit in result.edited_samples[0].interventions] == ["Two chefs do not sit."]
    assert (sum(result.attempt_counts.values()), sum(result.edit_counts.values())) == (2, 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: edit_pairs(PAIRS, edits_per_sample=0), "at least 1"),
        (lambda: edit_samples(PAIRS, [], EmbeddedEditor()), "`rules` is empty"),
    ],
)
def test_edit_samples_rejects_invalid_options(call, message):
    with pytest.raises(FaithsteerError, match=message):
        call()
