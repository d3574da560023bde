"""Reports as GitHub-flavoured Markdown."""

import re
from collections.abc import Iterable, Mapping

from faithsteer.reports.cells import collapse_lines, format_cell
from faithsteer.reports.diff_highlighting import TextSpan, highlight_example
from faithsteer.reports.document import Block, Cell, Code, Example, Examples, Figure, Report, Section, Table

MAX_SHOWN_EXAMPLES = 5
# An underscore inside a word is not markup, so it stays unescaped in identifiers.
MARKUP = re.compile(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])")
LIST_MARKER = re.compile(r"^(\d*)([-+.)])(?=[\s-]|$)")
# Some renderers ignore a backslash before these.
ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def escape_markdown(text: str) -> str:
    return MARKUP.sub(r"\\\g<0>", collapse_lines(text)).translate(ENTITIES)


def to_markdown(report: Report) -> str:
    level = "###" if any(isinstance(block, Section) for block in report.blocks) else "##"
    parts = [f"# {escape_markdown(report.title)}", _render_facts(report.facts)]
    for block in report.blocks:
        parts += _render_block(block, level)
    return "\n\n".join(filter(None, parts)) + "\n"


def _render_block(block: Block, level: str) -> list[str]:
    if isinstance(block, str):
        return [_render_paragraph(block)]
    if isinstance(block, Section):
        return [f"## {escape_markdown(block.title)}", _render_facts(block.facts or {})]
    if isinstance(block, Figure):
        body = [f"![{escape_markdown(block.title)}](figures/{block.name}.svg)"]
    elif isinstance(block, Examples):
        body = [_render_example(example) for example in block.examples[:MAX_SHOWN_EXAMPLES]]
        if len(block.examples) > MAX_SHOWN_EXAMPLES:
            body.append(f"[The page](report.html) has all {len(block.examples):,}.")
    else:
        body = [_render_table(block)]
    return [f"{level} {escape_markdown(block.title)}", *body, _render_paragraph(block.note)]


def _render_paragraph(text: str) -> str:
    return LIST_MARKER.sub(r"\1\\\2", escape_markdown(text).strip())


def _render_facts(facts: Mapping[str, str]) -> str:
    return "\n".join(f"- **{escape_markdown(name)}:** {escape_markdown(value)}" for name, value in facts.items())


def _render_table(table: Table) -> str:
    header = [
        _render_row(map(escape_markdown, table.columns)),
        _render_row("--:" if numeric else "---" for numeric in table.numeric_columns),
    ]
    return "\n".join([*header, *(_render_row(map(_render_cell, row)) for row in table.rows)])


def _render_row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _render_cell(cell: Cell) -> str:
    if isinstance(cell, Code) and cell:
        return f"<code>{escape_markdown(cell)}</code>"
    return escape_markdown(cell) if isinstance(cell, str) else format_cell(cell)


def _render_example(example: Example) -> str:
    lines = [
        (
            escape_markdown(line.name),
            f"({escape_markdown(line.label)}) {_render_spans(line.spans)}" if line.label else _render_spans(line.spans),
        )
        for line in highlight_example(example)
    ]
    return "\n".join(
        [_render_row(["Rule", escape_markdown(example.rule)]), _render_row(["---", "---"]), *map(_render_row, lines)]
    )


def _render_spans(spans: Iterable[TextSpan]) -> str:
    return "".join(
        f"<b>{escape_markdown(span.text)}</b>" if span.change else escape_markdown(span.text) for span in spans
    )
