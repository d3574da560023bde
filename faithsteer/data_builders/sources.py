"""Loading a task's samples from a registered source, a bundled file, a user's file or a directory."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from faithsteer.data_builders.prefixed_sources import is_prefixed_source, open_prefixed_source
from faithsteer.data_builders.source_spec import LABELS_SUFFIX, SourceSpec
from faithsteer.data_builders.split_files import find_split_files, is_saved_dataset, list_saved_files, select_shards
from faithsteer.data_builders.splits import remove_split_overlap, shuffle_groups, split_by_group
from faithsteer.errors import FaithsteerError
from faithsteer.registry import SOURCES
from faithsteer.schemas.samples import SPLITS, Sample, Split

__all__ = [
    "SourceLoader",
    "SourceSpec",
    "get_source_name",
    "is_built_dataset",
    "is_named_source",
    "load_evaluation_samples",
    "load_source",
    "resolve_source",
    "split_source",
]

logger = logging.getLogger(__name__)

# The type of the entries of `SOURCES`: a function that returns the samples of one split.
type SourceLoader = Callable[[SourceSpec, Split], list[Sample]]


def load_source(
    spec: SourceSpec, source: str | Path | None, splits: Sequence[Split] = SPLITS, seed: int = 0
) -> dict[Split, list[Sample]]:
    """Load the source's predefined splits, or else split it 50/15/35 by group. `seed` affects only the order."""
    spec, source = _apply_label_order(spec, resolve_source(spec, source))
    read_split = _open_source(spec, source)
    if callable(read_split):
        # A split loses the groups that later splits have, so those splits are read too.
        first_index = min(map(SPLITS.index, splits))
        samples = remove_split_overlap({split: read_split(split) for split in reversed(SPLITS[first_index:])})
    else:
        samples = split_by_group(read_split)
    return {split: shuffle_groups(samples[split], seed) for split in splits}


def load_evaluation_samples(spec: SourceSpec, source: str | Path | None, seed: int = 0) -> list[Sample]:
    """Load the test split of a source with predefined splits, or every row of a single file."""
    spec, source = _apply_label_order(spec, resolve_source(spec, source))
    read_split = _open_source(spec, source)
    samples = read_split("test") if callable(read_split) else read_split
    if not samples:
        raise FaithsteerError(f"source={source} has no test samples. Add a test file, or set `source` to one file.")
    return shuffle_groups(samples, seed)


def resolve_source[Source: (str | Path)](spec: SourceSpec, source: Source | None) -> Source | str:
    """Return `source`, or the task's default source if it is None."""
    if source is not None:
        return source
    if spec.default_source is None:
        others = f", or to one of {', '.join(names)}" if (names := _list_task_sources(spec)) else ""
        raise FaithsteerError(f"The task has no default source. Set `source` to a file or directory{others}.")
    return spec.default_source


def split_source(source: str) -> tuple[str, tuple[str, ...]]:
    """Split `PATH:labels=A,B` into the path and the labels, which are empty without that suffix."""
    path, suffix, labels = source.partition(LABELS_SUFFIX)
    return path, tuple(label.strip() for label in labels.split(",")) if suffix else ()


def is_named_source(source: str | Path, spec: SourceSpec | None = None) -> bool:
    """Return whether `source` is a name and not a path: registered, "sample", or defined by `spec`."""
    is_task_source = spec is not None and (source in spec.bundled_sources or is_prefixed_source(spec, source))
    return source == "sample" or source in SOURCES or is_task_source


def get_source_name(source: str, spec: SourceSpec | None = None) -> str:
    """Return the name that results record for `source`, which omits a path's parent directories."""
    return source if is_named_source(source, spec) else f"./{Path(split_source(source)[0]).expanduser().resolve().name}"


def is_built_dataset(path: str | Path) -> bool:
    """Return whether `faithsteer build` wrote this directory."""
    return any((Path(path).expanduser() / "edits" / f"{split}.parquet").is_file() for split in SPLITS)


def _apply_label_order(spec: SourceSpec, source: str | Path) -> tuple[SourceSpec, str | Path]:
    path, labels = split_source(str(source))
    if labels and is_prefixed_source(spec, source):
        return spec.with_label_order(labels), path
    if labels and isinstance(source, str) and is_named_source(path, spec):
        raise FaithsteerError(f"source={path} defines its own labels. Remove {LABELS_SUFFIX}{','.join(labels)}.")
    return (spec.with_label_order(labels), Path(path)) if labels else (spec, source)


def _list_task_sources(spec: SourceSpec) -> list[str]:
    return [*spec.bundled_sources, *(f"{prefix}:NAME" for prefix in spec.prefixed_sources)]


def _open_source(spec: SourceSpec, source: str | Path) -> Callable[[Split], list[Sample]] | list[Sample]:
    """Return a function that reads one predefined split, or all samples if the source is a single table."""
    if is_prefixed_source(spec, source):
        return open_prefixed_source(spec, str(source))
    return _create_split_reader(spec, source) or _read_file(spec, source)


def _create_split_reader(spec: SourceSpec, source: str | Path) -> Callable[[Split], list[Sample]] | None:
    """Return a function that reads one predefined split, or None if the source is a single table."""
    if source in spec.bundled_sources:
        return None
    if source in SOURCES:
        return partial(SOURCES.get_entry(str(source)), spec)
    path = Path(source).expanduser()
    if not str(source) or is_named_source(source) or not path.exists():
        names = ", ".join((*SOURCES.list_names(), *_list_task_sources(spec)))
        raise FaithsteerError(f"source={source} is not a file or directory. Give a path, or one of {names}.")
    if not path.is_dir() or is_saved_dataset(path):
        return None
    if is_built_dataset(path):
        files = find_split_files(path / "edits")
        return lambda split: list(dict.fromkeys(spec.read_samples(files[split])))
    return partial(_read_directory_split, spec, path, find_split_files(path))


def _read_directory_split(
    spec: SourceSpec, directory: Path, files: dict[Split, list[Path]], split: Split
) -> list[Sample]:
    if not files[split]:
        logger.warning("%s has no %s file, so that split is empty.", directory, split)
    return spec.read_samples(select_shards(directory, files[split]))


def _read_file(spec: SourceSpec, source: str | Path) -> list[Sample]:
    path = (source if isinstance(source, Path) else spec.bundled_sources.get(source, Path(source))).expanduser()
    samples = spec.read_samples(list_saved_files(path))
    if not samples:
        fields = " and ".join(spec.input_fields)
        raise FaithsteerError(f"source={source} has no usable rows. Each row needs a value for {fields}.")
    return samples
