"""The parsers of JSON and JSON lines."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from faithsteer.errors import FaithsteerError
from faithsteer.io.table_formats.base import Record, read_lines

_JSON = json.JSONDecoder(parse_constant=lambda _: None)  # Python writes a missing number as NaN.
_NOT_SPACE = re.compile(r"\S")


def read_json_lines(path: Path) -> Iterator[Record]:
    return _to_records(path, _decode_lines(path))


def read_json(path: Path) -> Iterator[Record]:
    return _to_records(path, _decode_values(path))


def _decode_lines(path: Path) -> Iterator[object]:
    for number, line in enumerate(read_lines(path), 1):
        try:
            if line.strip():
                yield _JSON.decode(line)
        except json.JSONDecodeError as error:
            raise FaithsteerError(
                f"{path}, line {number} is not valid JSON ({error.msg}). Write one object per line, or use .json."
            ) from error


def _decode_values(path: Path) -> Iterator[object]:
    """Yield the items of an array, or concatenated objects, which `datasets` writes to a .json file."""
    text, position = "".join(read_lines(path)), 0
    while start := _NOT_SPACE.search(text, position):
        try:
            value, position = _JSON.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            raise FaithsteerError(
                f"{path}, line {error.lineno} is not valid JSON ({error.msg}). Correct it."
            ) from error
        yield from value if isinstance(value, list) else [value]


def _to_records(path: Path, values: Iterator[object]) -> Iterator[Record]:
    for number, value in enumerate(values, 1):
        if not isinstance(value, dict):
            raise FaithsteerError(f'{path}, row {number} is not a JSON object. Write each row as {{"column": value}}.')
        yield tuple(value), tuple(value.values())
