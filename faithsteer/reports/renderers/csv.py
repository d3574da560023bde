"""Tables as CSV."""

import csv
import io
import re

from faithsteer.reports.cells import collapse_lines, get_sort_value
from faithsteer.reports.document import Cell, Number, Table

# A spreadsheet evaluates a cell with this prefix as a formula, unless it is a plain number.
FORMULA = re.compile(r"\s*(?![+-][\d.]+$)[=+\-@]")


def to_csv(table: Table) -> str:
    """Render unrounded values, with separate columns for intervals, SDs and counts. An undefined value is empty."""
    columns = [
        part
        for index, name in enumerate(table.columns)
        for part in _split_column(name, [row[index] for row in table.rows])
    ]
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_format_field, row) for row in zip(*columns, strict=True))
    return text.getvalue()


def _split_column(name: str, cells: list[Cell]) -> list[list[str | float | None]]:
    columns: list[list[str | float | None]] = [[name, *map(get_sort_value, cells)]]
    numbers = [cell if isinstance(cell, Number) else None for cell in cells]
    spreads: dict[str, list[float | None]] = {
        "SD": [number.sd if number else None for number in numbers],
        "low": [number.interval[0] if number and number.interval else None for number in numbers],
        "high": [number.interval[1] if number and number.interval else None for number in numbers],
        "count": [number.count if number else None for number in numbers],
    }
    for suffix, values in spreads.items():
        if any(value is not None for value in values):
            columns.append([f"{name} {suffix}", *values])
    return columns


def _format_field(value: str | float | None) -> str:
    if isinstance(value, str):
        text = collapse_lines(value)
        return f"'{text}" if FORMULA.match(text) else text
    return "" if value is None else f"{value:.10g}"
