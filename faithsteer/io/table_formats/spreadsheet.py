"""The parser of Excel workbooks."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from faithsteer.errors import FaithsteerError
from faithsteer.io.table_formats.base import (
    HEADER_LINES,
    Header,
    HeaderScorer,
    Record,
    check_size,
    fill_column_names,
    parse_header,
)


def read_spreadsheet(path: Path, score_header: HeaderScorer) -> Iterator[Record]:
    """Read the one sheet that has the most expected columns. A formula gives its stored value."""
    import openpyxl

    try:
        with ZipFile(path) as archive:
            check_size(path, size=sum(member.file_size for member in archive.infolist()))
        with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as workbook:
            yield from _read_workbook(path, workbook, score_header)
    except (BadZipFile, KeyError, SyntaxError) as error:  # A missing archive member, or invalid XML.
        raise FaithsteerError(f"{path} is corrupt, or not an .xlsx file ({error}). Copy or save it again.") from error


def _read_workbook(path: Path, workbook: Any, score_header: HeaderScorer) -> Iterator[Record]:
    headers = {sheet.title: _find_header(sheet, score_header) for sheet in workbook.worksheets}
    scores = {title: score_header(names) for title, (_, names) in headers.items() if names}
    titles = [title for title, score in scores.items() if score == max(scores.values())]
    if len(titles) > 1 and scores[titles[0]]:
        raise FaithsteerError(f"{path} has a table in each of the sheets {titles}. Save each sheet as its own file.")
    for title in titles[:1]:
        start, names = headers[title]
        header = fill_column_names(names, score_header)
        for cells in workbook[title].iter_rows(min_row=start + 2, max_col=len(header), values_only=True):
            yield header, list(map(_unescape_cell, cells))


def _find_header(sheet: Any, score_header: HeaderScorer) -> tuple[int, Header]:
    """Return the header's row index and names."""
    sheet.reset_dimensions()  # Some writers store a size that is too small, which would truncate the sheet.
    rows = map(parse_header, sheet.iter_rows(max_row=HEADER_LINES, values_only=True))
    return max(enumerate(rows), key=lambda row: (score_header(row[1]), bool(row[1])), default=(0, ()))


def _unescape_cell(cell: object) -> object:
    """Decode control characters, which Excel stores as `_x000D_` and the like."""
    from openpyxl.utils.escape import unescape

    return unescape(cell) if isinstance(cell, str) else cell
