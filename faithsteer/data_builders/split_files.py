"""Finding the tables of each split in a directory."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path

from faithsteer.errors import FaithsteerError
from faithsteer.io.table_formats import FORMATS, get_table_format
from faithsteer.schemas.samples import SPLITS, Split

logger = logging.getLogger(__name__)

_SPLIT_KEYWORDS: dict[Split, set[str]] = {
    "train": {"train", "training"},
    "validation": {"validation", "valid", "val", "dev"},
    "test": {"test"},
}
# By priority: a directory's own entries, then the layouts of hub repositories. Excel's lock files start with "~".
_LAYOUT_PATTERNS = ("[!.~]*", "data/[!.~]*", "[!.]*/[!.]*.parquet", "[!.]*/*/[!.]*.parquet")
# A number that is not a version, with the hash that older hub shards end in.
_SHARD_NUMBER = re.compile(r"(?<![v\d])\d+(?:-[0-9a-f]{16})?")


def is_saved_dataset(path: Path) -> bool:
    """Return whether `Dataset.save_to_disk` wrote this directory, which is then one table."""
    return (path / "state.json").is_file() and (path / "dataset_info.json").is_file()


def list_saved_files(table: Path) -> list[Path]:
    """Return the Arrow files of a saved data set, or else `[table]`."""
    if not is_saved_dataset(table):
        return [table]
    from datasets import Dataset

    try:
        dataset = Dataset.load_from_disk(table, keep_in_memory=False)
    except (OSError, ValueError, KeyError) as error:
        raise FaithsteerError(f"{table} is not a complete saved data set ({error}). Save it again.") from error
    return [Path(file["filename"]) for file in dataset.cache_files]


def find_split_files(directory: Path) -> dict[Split, list[Path]]:
    """Group tables by the split keyword in their paths. Of files with one stem, keep the first in `FORMATS`."""
    for pattern in _LAYOUT_PATTERNS:
        tables = [path for path in directory.glob(pattern) if get_table_format(path) or is_saved_dataset(path)]
        paths_by_split: dict[Split, dict[str, Path]] = {split: {} for split in SPLITS}
        for path in sorted(tables, key=lambda path: FORMATS.index(get_table_format(path) or ".arrow")):
            stem = _get_relative_stem(directory, path)
            matches = [split for split in SPLITS if _SPLIT_KEYWORDS[split].intersection(re.findall("[a-z]+", stem))]
            if len(matches) == 1:
                paths_by_split[matches[0]].setdefault(stem, path)
        if any(paths_by_split.values()):
            return {split: sorted(paths.values()) for split, paths in paths_by_split.items()}
    raise FaithsteerError(
        f"source={directory} has no table with train, validation, dev or test in its name, and is not an output "
        "directory of `faithsteer build`. Rename the files, or set `source` to one file."
    )


def select_shards(directory: Path, tables: Sequence[Path]) -> list[Path]:
    """Return the files of one split's tables, whose paths must differ only in a number."""
    names = ", ".join(str(table.relative_to(directory)) for table in tables)
    if len({_SHARD_NUMBER.sub("0", _get_relative_stem(directory, table)) for table in tables}) > 1:
        raise FaithsteerError(
            f"source={directory} has several tables for one split: {names}. Set `source` to one of them, move the "
            "others away, or number them (test_1.csv, test_2.csv) to concatenate them."
        )
    if len(tables) > 1:
        logger.warning("%s: concatenated %s.", directory, names)
    return [file for table in tables for file in list_saved_files(table)]


def _get_relative_stem(directory: Path, path: Path) -> str:
    name = path.relative_to(directory).as_posix().lower().removesuffix(".gz")
    return name.removesuffix(get_table_format(path) or "")
