from collections import Counter
from itertools import groupby

import pytest
from hypothesis import given
from hypothesis import strategies as st

from faithsteer.data_builders.splits import assign_split, remove_split_overlap, shuffle_groups, split_by_group
from faithsteer.schemas.samples import SPLITS, Sample

group_ids = st.integers(0, 12).map("Group {}.".format)
sample_lists = st.lists(
    st.builds(Sample, st.text(max_size=2).map(lambda text: (("text", text),)), group_ids), max_size=25
)


def test_assign_split_has_proportions_50_15_35():
    counts = Counter(assign_split(f"Group {index}.") for index in range(10_000))
    assert [counts[split] / 10_000 for split in SPLITS] == pytest.approx([0.5, 0.15, 0.35], abs=0.015)


def test_assign_split_ignores_case_whitespace_and_punctuation():
    assert all(assign_split(f"Dog {index} runs.") == assign_split(f" dog  {index} RUNS") for index in range(30))


@given(sample_lists)
def test_split_by_group_partitions_samples(samples):
    splits = split_by_group(samples)
    assert Counter(sample for part in splits.values() for sample in part) == Counter(samples)
    assert all(assign_split(sample.group_id) == split for split in SPLITS for sample in splits[split])


@given(sample_lists, sample_lists, sample_lists)
def test_remove_split_overlap_makes_groups_disjoint_and_keeps_test(train, validation, test):
    disjoint = remove_split_overlap({"train": train, "validation": validation, "test": test})
    groups = [group_id for split in SPLITS for group_id in {sample.group_id for sample in disjoint[split]}]
    assert sorted(groups) == sorted({sample.group_id for sample in train + validation + test})
    assert disjoint["test"] == test


@given(sample_lists, st.integers(0, 5))
def test_shuffle_groups_keeps_groups_contiguous_for_any_input_order(samples, seed):
    def list_groups(samples):
        return [group_id for group_id, _ in groupby(sample.group_id for sample in shuffle_groups(samples, seed))]

    assert list_groups(samples) == list_groups(samples[::-1])
    assert len(list_groups(samples)) == len({sample.group_id for sample in samples})
    assert Counter(shuffle_groups(samples, seed)) == Counter(samples)
