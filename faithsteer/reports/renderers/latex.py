"""Tables as LaTeX that compiles under pdfLaTeX with `booktabs` and `graphicx`."""

import re

from faithsteer.reports.cells import collapse_lines, split_cell
from faithsteer.reports.document import Cell, Code, Table

ESCAPES = {
    **{char: f"\\{char}" for char in "&%$#_{}"},
    # In braces, these cannot become an option of the `\\` before them, or part of a ligature.
    **{char: f"{{{char}}}" for char in "[]*`"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "±": r"$\pm$",
    "−": "$-$",
    "≤": r"$\le$",
    "≥": r"$\ge$",
    "≈": r"$\approx$",
    "Δ": r"$\Delta$",
    "φ": r"$\phi$",
    "ℓ": r"$\ell$",
}
# pdfLaTeX stops at a character that its default fonts lack.
UNPRINTABLE = re.compile(r"[^ -~À-ÏÑ-Ýß-ïñ-ýÿĆćČčĞğİıŁłŃńŐőŒœŘřŚśŞşŠšŰűŹźŻżŽž°·–—‘’“”†…→]")
# From this many columns, a table spans both columns of a paper, wraps its names and puts spreads below values.
WIDE_COLUMN_COUNT = 7


def escape_latex(text: str) -> str:
    escaped = "".join(ESCAPES.get(char, char) for char in collapse_lines(text))
    return UNPRINTABLE.sub(lambda match: f"(U+{ord(match[0]):04X})", re.sub("-(?=-)", "-{}", escaped))


def to_latex(table: Table) -> str:
    """Render a float that is scaled down to the line width if it would overflow."""
    caption = f"{table.title.rstrip('.')}. {table.note}".strip()
    wide = len(table.columns) >= WIDE_COLUMN_COUNT
    environment = "table*" if wide else "table"
    lines = [
        r"% Needs \usepackage{booktabs} and \usepackage{graphicx}.",
        rf"\begin{{{environment}}}",
        r"\centering\setlength{\tabcolsep}{4pt}",
        rf"\caption{{{escape_latex(caption)}}}",
        rf"\label{{tab:{table.name}}}\smallskip",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{''.join('r' if numeric else 'l' for numeric in table.numeric_columns)}}}",
        r"\toprule",
        " & ".join(map(escape_latex, table.columns)) + r" \\",
        r"\midrule",
        *(" & ".join(_render_cell(cell, wide) for cell in row) + r" \\" for row in table.rows),
        r"\bottomrule",
        r"\end{tabular}}",
        rf"\end{{{environment}}}",
    ]
    return "\n".join(lines) + "\n"


def _render_cell(cell: Cell, wide: bool) -> str:
    if isinstance(cell, str):
        return _render_text(cell, wide)
    value, spread = (part.replace("-", "$-$").replace("±", r"$\pm$") for part in split_cell(cell))
    if spread and wide:
        return rf"\begin{{tabular}}[t]{{@{{}}r@{{}}}}{value}\\[-3pt]{{\scriptsize {spread}}}\end{{tabular}}"
    return rf"{value} {{\scriptsize {spread}}}" if spread else value


def _render_text(cell: str, wide: bool) -> str:
    text = rf"\texttt{{{escape_latex(cell)}}}" if isinstance(cell, Code) else escape_latex(cell)
    width = 24 if len(cell) > 56 else 11 if wide and len(cell) > 22 else None
    if width is None:
        return text
    breakable = re.sub(r"[/,=](?=\w)", r"\g<0>\\allowbreak{}", text)
    return rf"\parbox[t]{{{width}em}}{{\raggedright {breakable}\strut}}"
