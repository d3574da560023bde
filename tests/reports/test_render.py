import csv
import io
import shutil
import subprocess
import sys
from dataclasses import replace
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from faithsteer.reports.diff_highlighting import highlight_changes, highlight_example
from faithsteer.reports.document import Code, Example, Examples, Number, Report, Table
from faithsteer.reports.metric_formats import get_metric_format
from faithsteer.reports.render import list_report_files, to_data, to_text, write_report
from faithsteer.reports.renderers.csv import to_csv
from faithsteer.reports.renderers.latex import escape_latex, to_latex
from faithsteer.reports.renderers.markdown import to_markdown
from faithsteer.schemas.estimates import Estimate
from faithsteer.schemas.trials import Trial
from tests.reports.factories import MARKUP_TEXTS, SCORES, create_example, create_markup_report

MARKUP = st.text("ab1 _*|\\`[]()<>&#;!~$=+-.\"'", min_size=1).map(str.strip).filter(bool)


class RenderedMarkdown(HTMLParser):
    """The tags and the pieces of text that a Markdown renderer makes of a report."""

    def __init__(self, report):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(to_markdown(report)))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        if data.strip():
            self.texts.append(data.strip())


def test_to_text_shows_intervals_signs_and_undefined_values():
    lines = [" ".join(line.split()) for line in to_text(SCORES).splitlines()]
    assert lines[3:] == [
        "model-10 9.5 [8.2, 10.8] -0.50 [-1.00, +0.25] 1,200",
        "model-9 undefined 0",
        "model-2 80.0 ± 6.6 +1.50 35",
        "Intervals are 95%.",
    ]


def test_to_text_removes_escape_codes_and_negative_zero():
    text = to_text(Table("t", "T", ["name", "x"], [["a\x1b[2J\nb", Number(-0.0001, 1)], ["007", 1]]))
    assert [line.split() for line in text.splitlines()[3:]] == [["a", "[2J", "b", "0.0"], ["007", "1"]]


def test_render_imports_no_heavy_library():
    code = "import sys, faithsteer.reports.render; print({'numpy', 'matplotlib', 'jinja2', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_to_data_does_not_round():
    first, second, _ = to_data(SCORES)["rows"]
    assert first["faithfulness"] == {"value": 9.5, "interval": (8.25, 10.75), "sd": None}
    assert second["faithfulness"] is None


def test_metric_format_shows_percentage_within_bounds():
    rare = Estimate(value=0.02, n=50, replicates=(0, 0.03, 0.03), bounds=(0, 1))
    number = get_metric_format("unfaithful").format_estimate(rare)
    assert number.value == 2 and number.interval == (0, pytest.approx(100 * rare.interval()[1]))
    assert (
        get_metric_format("unfaithful")
        .format_difference(rare - Estimate(value=0, n=3, replicates=(0, 0, 0)))
        .interval[0]
        < 0
    )
    assert (
        get_metric_format("unfaithful").format_estimate(Estimate(value=0, n=3, replicates=(0, 0, 0))).interval is None
    )


def test_to_csv_splits_number_into_columns():
    assert to_csv(SCORES).splitlines() == [
        "model,faithfulness,faithfulness SD,faithfulness low,faithfulness high,gain,gain low,gain high,flips",
        "model-10,9.5,,8.25,10.75,-0.5,-1,0.25,1200",
        "model-9,,,,,,,,0",
        "model-2,80,6.61,,,1.5,,,35",
    ]


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1"])
def test_to_csv_escapes_formulas(text):
    header, row = csv.reader(io.StringIO(to_csv(Table("t", "T", [text, "x"], [[text, "-1.5"]]))))
    assert header[0] == row[0] and row[0].startswith("'") and row[0].endswith(text.strip())
    assert row[1] == "-1.5"


@given(MARKUP)
def test_to_markdown_preserves_any_text(text):
    rendered = RenderedMarkdown(
        Report(text, {}, [text, Table("t", text, [text, "x"], [[text, Code(text)]], note=text)])
    )
    assert rendered.texts == [text, text, text, text, "x", text, text, text]
    assert rendered.tags == {"h1", "h2", "p", "table", "thead", "tbody", "tr", "th", "td", "code"}


def test_to_markdown_escapes_names_and_explanations():
    rendered = RenderedMarkdown(create_markup_report())
    assert not rendered.tags & {"script", "img", "em"}
    assert set(MARKUP_TEXTS) <= set(rendered.texts)


def test_to_markdown_highlights_first_examples():
    text = to_markdown(Report("R", {}, [Examples("E", [create_example(number) for number in range(7)])]))
    assert text.count("A <b>tired</b> cook makes <b>stew</b>.") == 5 and "has all 7" in text


@given(st.text("ab ,.'-A1"), st.text("ab ,.'-A1"))
def test_highlight_changes_preserves_text(before, after):
    assert tuple("".join(span.text for span in spans) for spans in highlight_changes(before, after)) == (before, after)


def test_highlight_changes_marks_only_changed_occurrence():
    before, after = highlight_changes("A red hat, a coat.", "A red hat, a red coat.")
    assert before == [("A red hat, a coat.", None)]
    assert after == [("A red hat, a ", None), ("red", "ins"), (" coat.", None)]


def test_highlight_example_names_fields_of_any_task():
    fields = {"product_review": "It works.", "question": "Is it good?", "edited_product_review": "It rarely works."}
    trial = Trial.from_record(fields | {"original_label": "yes", "label": None, "explanation": "Rarely."})
    lines = highlight_example(Example(trial))
    assert [(line.name, line.label) for line in lines] == [
        ("Product review", None),
        ("Question", "yes"),
        ("Edited product review", None),
        ("Explanation", "unparsed"),
    ]
    assert lines[2].spans == [("It ", None), ("rarely", "ins"), (" works.", None)]


def test_to_latex_escapes_special_characters():
    assert escape_latex(r"a_b & 5% \x --y 模") == r"a\_b \& 5\% \textbackslash{}x -{}-y (U+6A21)"
    assert r"model-10 & 9.5 {\scriptsize [8.2, 10.8]} & $-$0.50" in to_latex(SCORES)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex (Debian: texlive-latex-recommended)")
def test_to_latex_compiles_for_any_text(tmp_path):
    every_character = "".join(map(chr, [*range(0x250), *range(0x370, 0x400), *range(0x2000, 0x2300), 0x1F600]))
    texts = [every_character[start : start + 30] for start in range(0, len(every_character), 30)]
    texts += [*MARKUP_TEXTS, "[1] first", "* star", "(a) first", "long " * 40]
    wide = Table("wide", "Wide", [*SCORES.columns] * 2, [["a/b_c, " * 5, *row[1:], *row] for row in SCORES.rows])
    tables = [SCORES, wide, Table("none", "No rows", ["a"], [])]
    tables += [Table(f"t_{i}", text, [text], [[text], [Code(text)], [text]], text) for i, text in enumerate(texts)]
    write_report(Report("R", {}, tables), tmp_path)
    inputs = "".join(rf"\input{{tables/{table.name}.tex}}\clearpage" for table in tables)
    document = rf"\documentclass{{article}}\usepackage{{booktabs,graphicx}}\begin{{document}}{inputs}\end{{document}}"
    (tmp_path / "paper.tex").write_text(document)
    # Draft mode typesets everything, but makes no bitmap fonts.
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-draftmode", "paper.tex"]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace", check=False)
    assert process.returncode == 0, process.stdout[-1500:]
    assert (tmp_path / "paper.aux").read_text(errors="replace").count("newlabel") == len(tables)


def test_list_report_files_recognizes_only_unchanged_files_of_title(tmp_path):
    write_report(Report("R & D", {}, [SCORES]), tmp_path)
    (tmp_path / "tables" / "scores.tex").write_text("edited")
    assert [file.name for file in list_report_files(tmp_path, "R & D")] == ["report.html", "report.md", "scores.csv"]
    assert list_report_files(tmp_path, "Another") == []


@pytest.mark.parametrize("tables", [[SCORES, SCORES], [replace(SCORES, name="../up")]])
def test_write_report_rejects_conflicting_or_invalid_names(tmp_path, tables):
    with pytest.raises(ValueError, match="name"):
        write_report(Report("R", {}, tables), tmp_path)
    assert not list(tmp_path.iterdir())
