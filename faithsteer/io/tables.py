"""The reader of users' tables, which maps column aliases to canonical names."""

import logging
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from faithsteer.errors import FaithsteerError
from faithsteer.io.input_files import check_input_file
from faithsteer.io.table_formats import iter_records
from faithsteer.io.table_formats.base import MAX_BYTES, Header, Record

logger = logging.getLogger(__name__)

Row = dict[str, Any]
Columns = Mapping[str, Sequence[str]]

# JSON rows may differ in their keys, so columns are checked after this many rows, and again at the end of the file.
_COLUMN_CHECK_ROW = 1000


def is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def read_rows(path: str | Path, columns: Columns, required: Sequence[str], filled: Sequence[str] = ()) -> list[Row]:
    """Return the rows of `iter_rows`, and raise FaithsteerError if there are none."""
    rows = list(iter_rows(path, columns, required, filled))
    if not rows:
        raise FaithsteerError(f"{path} has no usable rows. Add rows with the columns {', '.join(required)}.")
    return rows


def iter_rows(path: str | Path, columns: Columns, required: Sequence[str], filled: Sequence[str] = ()) -> Iterator[Row]:
    """Yield the rows of a table. Values are not converted.

    Args:
        path: A file in one of `table_formats.FORMATS`.
        columns: The aliases of each canonical column name, by priority. Other columns keep their names.
        required: The columns that the file must have. Every row gets these keys.
        filled: A row that is blank in one of these columns is skipped, and counted in a warning.
    """
    path = Path(path).expanduser()
    expected_names = {alias for aliases in _normalize_aliases(columns, required).values() for alias in aliases}
    with check_input_file(path, MAX_BYTES):
        records = iter_records(path, lambda header: len(expected_names.intersection(map(normalize_name, header))))
        yield from resolve_records(records, path, columns, required, filled)


def resolve_records(
    records: Iterable[Record], path: str | Path, columns: Columns, required: Sequence[str], filled: Sequence[str] = ()
) -> Iterator[Row]:
    """Convert records to rows, with the arguments of `iter_rows`. `path` is used only in messages."""
    aliases = _normalize_aliases(columns, required)
    seen_columns: dict[str, None] = {}
    skipped_rows = []

    @lru_cache(maxsize=256)
    def resolve_header(header: Header) -> Header:
        names = _resolve_aliases(header, aliases, path)
        seen_columns.update(dict.fromkeys(names))
        return names

    for row_number, (header, values) in enumerate(records, 1):
        if row_number == _COLUMN_CHECK_ROW:
            _check_columns(path, seen_columns, columns, required)
        if all(map(is_blank, values)):
            continue
        row = dict(zip(resolve_header(header), values, strict=True))
        for name in required:
            row.setdefault(name, None)
        if any(is_blank(row.get(name)) for name in filled):
            skipped_rows.append(row_number)
        else:
            yield row
    _check_columns(path, seen_columns, columns, required)
    if skipped_rows:
        names = " or no ".join(filled)
        logger.warning(
            "%s: skipped %d row(s) with no %s, first row %d.", path, len(skipped_rows), names, skipped_rows[0]
        )


def normalize_name(name: str) -> str:
    """Map "Gold Label", "goldLabel" and "gold_label" to the same string."""
    return re.sub(r"[\W_]", "", name.lower())


def _normalize_aliases(columns: Columns, required: Sequence[str]) -> Columns:
    return {name: [normalize_name(alias) for alias in (name, *columns.get(name, ()))] for name in (*required, *columns)}


def _resolve_aliases(header: Header, aliases: Columns, path: str | Path) -> Header:
    normalized = [normalize_name(name) for name in header]
    canonical_names: dict[int, str] = {}
    candidates = [(name, alias) for name in aliases for alias in aliases[name]]
    # Canonical names match first, so that another name's alias cannot claim their column.
    for name, alias in sorted(candidates, key=lambda candidate: normalize_name(candidate[0]) != candidate[1]):
        indices = [index for index, column in enumerate(normalized) if column == alias and index not in canonical_names]
        if indices and name not in canonical_names.values():
            if len(indices) > 1:
                raise FaithsteerError(f"{path} has {len(indices)} columns named {header[indices[0]]!r}. Keep one.")
            canonical_names[indices[0]] = name
    return tuple(canonical_names.get(index, name) for index, name in enumerate(header))


def _check_columns(path: str | Path, seen: Collection[str], columns: Columns, required: Sequence[str]) -> None:
    missing = [" or ".join(map(repr, (name, *columns.get(name, ())))) for name in required if name not in seen]
    if seen and missing:
        actual = ", ".join(repr(name[:40]) for name in list(seen)[:20])
        raise FaithsteerError(f"{path} has no column {', and no '.join(missing)}. Add or rename one. It has: {actual}.")
