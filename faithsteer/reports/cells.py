"""The text of a cell, shared by all renderers."""

import unicodedata

from faithsteer.reports.document import Cell, Number

UNDEFINED = "undefined"


def collapse_lines(text: str) -> str:
    """Replace line breaks and control characters, which would break a row or act as terminal escape codes."""
    if text.isprintable():
        return text
    return " ".join("".join(" " if unicodedata.category(char) in ("Cc", "Cs") else char for char in text).split())


def split_cell(cell: Cell) -> tuple[str, str]:
    """Return the text of a cell's value, and that of its standard deviation, interval and count."""
    if cell is None:
        return UNDEFINED, ""
    if isinstance(cell, str):
        return collapse_lines(cell), ""
    if not isinstance(cell, Number):
        return f"{cell:,}", ""
    format_spec = f"{'+' if cell.signed else ''}z.{cell.digits}f"
    spread = [] if cell.sd is None else [f"± {cell.sd:.{cell.digits}f}"]
    if cell.interval:
        spread.append(f"[{cell.interval[0]:{format_spec}}, {cell.interval[1]:{format_spec}}]")
    if cell.count is not None:
        spread.append(f"({cell.count:,})")
    return format(cell.value, format_spec), " ".join(spread)


def format_cell(cell: Cell) -> str:
    return " ".join(filter(None, split_cell(cell)))


def get_sort_value(cell: Cell) -> str | float | None:
    return cell.value if isinstance(cell, Number) else cell
