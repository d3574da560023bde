"""The parser of CSV and TSV files."""

import csv
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from faithsteer.errors import FaithsteerError
from faithsteer.io.table_formats.base import (
    HEADER_LINES,
    Header,
    HeaderScorer,
    Record,
    fill_column_names,
    parse_header,
    read_lines,
)


def read_delimited(path: Path, score_header: HeaderScorer) -> Iterator[Record]:
    start, delimiter, names = _find_header(path, score_header)
    header = fill_column_names(names, score_header)
    is_tsv = delimiter == "\t"
    is_unquoted = is_tsv and _has_literal_quotes(islice(read_lines(path), start + 1, None), len(header))
    reader = csv.reader(
        islice(read_lines(path), start + 1, None),
        delimiter=delimiter,
        quotechar=None if is_unquoted else '"',
        strict=True,
        skipinitialspace=True,
    )
    line_number = start + 2
    try:
        for cells in reader:
            if any(map(str.strip, cells[len(header) :])) and score_header(header):
                raise csv.Error(f"it has {len(cells)} cells, and the header has {len(header)}")
            if is_tsv and any("\n" in cell and cell.count("\t") >= max(len(header) - 1, 2) for cell in cells):
                raise csv.Error("a quotation mark opens a cell that contains the following row")
            if tuple(cells[: len(names)]) != names:  # Skip the repeated header of concatenated files.
                yield header, cells[: len(header)] + [""] * (len(header) - len(cells))
            line_number = start + 2 + reader.line_num
    except csv.Error as error:
        raise FaithsteerError(
            f"{path}, line {line_number}: {error}. Put a cell that holds {delimiter!r} or a quotation mark in double "
            "quotes, and double the quotation marks inside it. JSONL takes any text, and longer cells."
        ) from error


def _find_header(path: Path, score_header: HeaderScorer) -> tuple[int, str, Header]:
    """Return the header's line index, delimiter and names."""
    candidates = [
        (start, delimiter, parse_header(next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter))))
        for start, line in enumerate(islice(read_lines(path), HEADER_LINES))
        for delimiter in ",;\t|"
        if line.strip()
    ]
    return max(
        candidates,
        key=lambda candidate: (score_header(candidate[2]), -candidate[0], len(candidate[2])),
        default=(0, ",", ()),
    )


def _has_literal_quotes(lines: Iterator[str], column_count: int) -> bool:
    """Return whether a TSV has one row per line and quotation marks that are text, as GLUE's and SNLI's files do."""
    has_invalid_quoting = False
    for line in lines:
        # Of the lines of a row with a multi-line cell, at least one has at most half of the row's tabs.
        if line.strip() and 2 * line.count("\t") < column_count:
            return False
        if '"' in line and not has_invalid_quoting:
            try:
                next(csv.reader([line], delimiter="\t", strict=True, skipinitialspace=True))
            except csv.Error:
                has_invalid_quoting = True
    return has_invalid_quoting
