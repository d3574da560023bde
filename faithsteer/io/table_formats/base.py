"""The record type, size limits and header search that the parsers share."""

import gzip
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from faithsteer.errors import FaithsteerError

Header = tuple[str, ...]
Record = tuple[Header, Sequence[Any]]
# Returns how many of a candidate header's names the caller expects.
type HeaderScorer = Callable[[Header], int]

MAX_BYTES = 2**30
MAX_ROWS = 2_000_000
HEADER_LINES = 20


def check_size(path: Path, row_count: int = 0, size: int = 0) -> None:
    if row_count > MAX_ROWS or size > MAX_BYTES:
        limit = f"{MAX_ROWS:,} rows" if row_count > MAX_ROWS else f"{MAX_BYTES >> 20:,} MiB uncompressed"
        raise FaithsteerError(f"{path} is over the limit of {limit}. Split the file, or use a subset.")


def read_lines(path: Path) -> Iterator[str]:
    size = 0
    with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rt", encoding="utf-8-sig", newline="") as file:
        while line := file.readline(MAX_BYTES + 1 - size):
            size += len(line)
            check_size(path, size=size)
            yield line


def parse_header(cells: Iterable[object]) -> Header:
    """Return the stripped cells, without the trailing blank ones."""
    names = ["" if cell is None else str(cell).strip() for cell in cells]
    while names and not names[-1]:
        names.pop()
    return tuple(names)


def fill_column_names(names: Header, score_header: HeaderScorer) -> Header:
    """Replace blank and repeated names by `column_N`. An expected name stays repeated, for the caller to report."""
    return tuple(
        name if name and (name not in names[:index] or score_header((name,))) else f"column_{index + 1}"
        for index, name in enumerate(names)
    )
