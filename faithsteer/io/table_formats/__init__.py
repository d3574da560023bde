"""One parser for each table format. Callers use them through `io.tables`."""

from collections.abc import Iterator
from pathlib import Path

from faithsteer.errors import FaithsteerError
from faithsteer.io.table_formats.arrow import read_arrow, read_parquet
from faithsteer.io.table_formats.base import HeaderScorer, Record, check_size
from faithsteer.io.table_formats.delimited import read_delimited
from faithsteer.io.table_formats.json_rows import read_json, read_json_lines
from faithsteer.io.table_formats.spreadsheet import read_spreadsheet

FORMATS = (".parquet", ".arrow", ".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".txt", ".xlsx")


def get_table_format(path: Path) -> str | None:
    """Return the file's suffix in `FORMATS`, ignoring `.gz`, or None."""
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    return suffix if suffix in FORMATS else None


def iter_records(path: Path, score_header: HeaderScorer) -> Iterator[Record]:
    """Yield each row's column names and values."""
    match get_table_format(path):
        case ".parquet":
            records = read_parquet(path)
        case ".arrow":
            records = read_arrow(path)
        case ".jsonl" | ".ndjson":
            records = read_json_lines(path)
        case ".json":
            records = read_json(path)
        case ".csv" | ".tsv" | ".txt":
            records = read_delimited(path, score_header)
        case ".xlsx":
            records = read_spreadsheet(path, score_header)
        case _:
            raise FaithsteerError(f"{path} is in no known table format. Save it as one of {', '.join(FORMATS)}.")
    for row_count, record in enumerate(records, 1):
        check_size(path, row_count=row_count)
        yield record
