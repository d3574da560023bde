"""Splitting and ordering samples by `group_id`."""

import logging
from collections.abc import Iterable, Mapping
from functools import cache

from faithsteer.schemas.samples import SPLITS, Sample, Split
from faithsteer.text.tokenizer import tokenize_words
from faithsteer.utils.hashing import hash_json, hash_to_unit_interval

logger = logging.getLogger(__name__)


def normalize_group_id(group_id: str) -> str:
    """Map IDs that differ only in case, whitespace or punctuation to the same string."""
    return " ".join(tokenize_words(group_id))


def assign_split(group_id: str) -> Split:
    """Assign a group 50/15/35 by a hash with a fixed seed, so that it is in the same split in every run."""
    value = hash_to_unit_interval("split", 0, normalize_group_id(group_id))
    return "train" if value < 0.5 else "validation" if value < 0.65 else "test"


def split_by_group(samples: Iterable[Sample]) -> dict[Split, list[Sample]]:
    """Partition the samples of a source that has no predefined splits."""
    splits: dict[Split, list[Sample]] = {split: [] for split in SPLITS}
    get_split = cache(assign_split)
    for sample in samples:
        splits[get_split(sample.group_id)].append(sample)
    return splits


def remove_split_overlap(splits: Mapping[Split, list[Sample]]) -> dict[Split, list[Sample]]:
    """Keep each group only in the last split that has it, so that the test split is unchanged."""
    get_key, held_out = cache(normalize_group_id), set[str]()
    disjoint: dict[Split, list[Sample]] = {}
    for split in sorted(splits, key=SPLITS.index, reverse=True):
        disjoint[split] = [sample for sample in splits[split] if get_key(sample.group_id) not in held_out]
        if dropped_count := len(splits[split]) - len(disjoint[split]):
            logger.warning("Dropped %d %s sample(s) whose group is also in a held-out split.", dropped_count, split)
        held_out.update(get_key(sample.group_id) for sample in disjoint[split])
    return disjoint


def shuffle_groups(samples: Iterable[Sample], seed: int = 0) -> list[Sample]:
    """Shuffle the groups and keep each contiguous, so that any prefix is a random sample of groups."""
    get_sort_key = cache(lambda group_id: hash_json("order", seed, group_id))
    return sorted(samples, key=lambda sample: get_sort_key(sample.group_id))
