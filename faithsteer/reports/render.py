"""Terminal and JSON output of tables, and the writer of a report's files."""

import re
import textwrap
from collections.abc import Iterable
from pathlib import Path

from tabulate import tabulate

from faithsteer.io.atomic import write_files
from faithsteer.reports.cells import collapse_lines, format_cell
from faithsteer.reports.document import Block, Cell, Figure, Number, Report, Table
from faithsteer.reports.renderers.csv import to_csv
from faithsteer.reports.renderers.latex import to_latex
from faithsteer.reports.renderers.markdown import escape_markdown, to_markdown

PAGE, MARKDOWN_FILE = "report.html", "report.md"
REPORT_PATTERNS = (PAGE, MARKDOWN_FILE, "tables/*.csv", "tables/*.tex", "figures/*.svg", "figures/*.pdf")
NOTE_WIDTH = 110


def to_text(table: Table) -> str:
    """Render the title, the rows in aligned columns, and the note."""
    body = tabulate(
        [[format_cell(cell) for cell in row] for row in table.rows],
        headers=[collapse_lines(column) for column in table.columns],
        colalign=["right" if numeric else "left" for numeric in table.numeric_columns] if table.rows else None,
        disable_numparse=True,
    )
    return "\n".join(
        filter(None, [collapse_lines(table.title), body, textwrap.fill(collapse_lines(table.note), NOTE_WIDTH)])
    )


def render_terminal_text(blocks: Iterable[Block]) -> str:
    """Render the paragraphs and the tables that are not folded."""
    shown = (block for block in blocks if isinstance(block, str) or (isinstance(block, Table) and not block.folded))
    return "\n\n".join(to_text(block) if isinstance(block, Table) else block for block in shown)


def to_data(table: Table) -> dict[str, object]:
    """Convert a table for `--json`: each row maps columns to cells, and a `Number` is unrounded."""
    rows = [dict(zip(table.columns, map(_serialize_cell, row), strict=True)) for row in table.rows]
    return {"name": table.name, "title": table.title, "note": table.note, "rows": rows}


def _serialize_cell(cell: Cell) -> object:
    if not isinstance(cell, Number):
        return cell
    count = {} if cell.count is None else {"count": cell.count}
    return {"value": cell.value, "interval": cell.interval, "sd": cell.sd, **count}


def render_report_files(report: Report) -> dict[str, bytes]:
    """Return the content of `report.{html,md}`, `tables/NAME.{csv,tex}` and `figures/NAME.{svg,pdf}` by path."""
    from faithsteer.reports.renderers.html import to_html

    contents = [(PAGE, to_html(report).encode()), (MARKDOWN_FILE, to_markdown(report).encode())]
    for block in report.blocks:
        if isinstance(block, Table | Figure) and not re.fullmatch(r"\w[\w.-]*", block.name):
            raise ValueError(f"Invalid block name {block.name!r}: expected letters, digits, '_', '.' and '-'.")
        if isinstance(block, Table):
            contents.append((f"tables/{block.name}.csv", to_csv(block).encode()))
            contents.append((f"tables/{block.name}.tex", to_latex(block).encode()))
        elif isinstance(block, Figure):
            contents += [(f"figures/{block.name}.svg", block.svg), (f"figures/{block.name}.pdf", block.pdf)]
    if len(dict(contents)) < len(contents):
        raise ValueError("Two tables or two figures of the report have the same name.")
    return dict(contents)


def write_report(report: Report, output_directory: Path) -> Path:
    """Write the report's files, and return the page's path."""
    write_files(output_directory, render_report_files(report))
    return output_directory / PAGE


def list_report_files(directory: Path, title_prefix: str) -> list[Path]:
    """Recognize a report by its content: the page, the Markdown file, and the tables and figures that it embeds."""
    from faithsteer.reports.renderers.html import parse_downloads

    page = directory / PAGE
    downloads = parse_downloads(page.read_text("utf-8", "replace"), title_prefix) if page.is_file() else None
    if downloads is None:
        return []
    files, markdown_file = [page], directory / MARKDOWN_FILE
    if markdown_file.is_file() and markdown_file.read_bytes().startswith(f"# {escape_markdown(title_prefix)}".encode()):
        files.append(markdown_file)
    for name, content in downloads.items():
        file = directory / ("tables" if name.endswith((".csv", ".tex")) else "figures") / name
        if file.is_file() and file.read_bytes() == content:
            files.append(file)
    return files
