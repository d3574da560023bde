"""Sources of the form `PREFIX:NAME`, and the mapping of the splits that they have to train, validation and test."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

from faithsteer.data_builders.source_spec import SourceSpec
from faithsteer.data_builders.splits import split_by_group
from faithsteer.errors import FaithsteerError
from faithsteer.schemas.samples import SPLITS, Sample, Split


def is_prefixed_source(spec: SourceSpec, source: str | Path) -> bool:
    return isinstance(source, str) and source.startswith(tuple(f"{prefix}:" for prefix in spec.prefixed_sources))


def open_prefixed_source(spec: SourceSpec, source: str) -> Callable[[Split], list[Sample]] | list[Sample]:
    """Return a function that reads one split, or the evaluation samples if there is no separate train split.

    The source's last split, in the order of `SPLITS`, is the test split. Unless it has all three, the validation
    split is the train split's groups that `split_by_group` assigns to validation.
    """
    prefix, _, name = source.partition(":")
    readers = spec.prefixed_sources[prefix](spec, name)
    if not readers:
        raise FaithsteerError(f"source={source} has no train, validation or test split. Save its rows to a file.")
    last_split = max(readers, key=SPLITS.index)
    if "train" not in readers or last_split == "train":
        return readers[last_split]()
    if len(readers) == len(SPLITS):
        return lambda split: readers[split]()
    split_train = cache(lambda: split_by_group(readers["train"]()))

    def read_split(split: Split) -> list[Sample]:
        if split == "test":
            return readers[last_split]()
        return split_train()["validation"] if split == "validation" else split_train()["train"] + split_train()["test"]

    return read_split
