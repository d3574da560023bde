import csv
import gzip
import json

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from faithsteer.errors import FaithsteerError
from faithsteer.io.table_formats import base
from faithsteer.io.tables import read_rows
from faithsteer.tasks.esnli.source import ESNLI_DATA

COLUMNS = {"premise": ("sentence1",), "hypothesis": ("sentence2",), "gold_label": ("label",)}
TEXTS = ("premise", "hypothesis")
ROWS = [{"premise": "NA", "hypothesis": "Café 007"}, {"premise": "null", "hypothesis": "1.50"}]
JSONL = "".join(json.dumps(row) + "\n" for row in ROWS)


@pytest.fixture
def read_content(tmp_path):
    def read_content(name, content, **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_rows(tmp_path / name, **{"columns": COLUMNS, "required": TEXTS, **options})

    return read_content


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("plain.csv", "premise,hypothesis\nNA,Café 007\nnull,1.50"),
        ("excel.CSV", "\ufeffPremise;HYPOTHESIS\r\nNA;Café 007\r\nnull;1.50\r\n"),
        ("old-mac.csv", "premise,hypothesis\rNA,Café 007\rnull,1.50\r"),
        ("tabs.txt", "Sentence1\t Sentence 2 \nNA\tCafé 007\nnull\t1.50\n"),
        ("title.csv", "Premise, hypothesis; and more\n\n,\npremise,hypothesis\nNA,Café 007\nnull,1.50\n"),
        ("sep.csv", "sep=;\npremise;hypothesis\nNA;Café 007\nnull;1.50\n"),
        ("gaps.csv", "premise,hypothesis,,\n\nNA,Café 007,,\n , ,,\nnull,1.50\n\n"),
        ("joined.csv", "premise,hypothesis\nNA,Café 007\npremise,hypothesis\nnull,1.50\n"),
        ("spaced.csv", 'premise, hypothesis\nNA, "Café 007"\nnull, 1.50\n'),
        ("rows.jsonl", "\ufeff" + JSONL.replace("\n", "\r\n\r\n") + "{}"),
        ("rows.jsonl.gz", gzip.compress(JSONL.encode())),
        ("array.json", json.dumps(ROWS, indent=2)),
        ("lines.json", JSONL),
    ],
    ids=lambda value: str(value)[:14],
)
def test_read_rows_accepts_common_file_variants(read_content, name, content):
    assert read_content(name, content) == ROWS


cells = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=12).map(lambda text: "x" + text)


@given(st.lists(st.tuples(cells, cells), min_size=1, max_size=4), st.sampled_from([",", ";", "\t"]))
def test_read_rows_round_trips_text_in_every_format(tmp_path_factory, values, delimiter):
    directory, rows = tmp_path_factory.getbasetemp(), [dict(zip(TEXTS, value, strict=True)) for value in values]
    with (directory / "any.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([TEXTS, *values])
    (directory / "any.jsonl").write_text(
        "\n".join(json.dumps(row, ensure_ascii=False) for row in rows), encoding="utf-8"
    )
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), directory / "any.parquet")
    for name in ("any.csv", "any.jsonl", "any.parquet"):
        assert read_rows(directory / name, COLUMNS, TEXTS) == rows


def test_read_rows_keeps_other_columns_and_nested_values(read_content):
    text = '{"Sentence1": "p", "sentence2": "h", "My Notes": {"a": [1, null]}, "score": NaN}'
    assert read_content("a.jsonl", text) == [
        {"premise": "p", "hypothesis": "h", "My Notes": {"a": [1, None]}, "score": None}
    ]


def test_read_rows_keeps_unnamed_and_duplicate_columns(read_content):
    assert read_content("a.csv", ",premise,hypothesis,note,note\n0,p,h,a,b\n") == [
        {"column_1": "0", "premise": "p", "hypothesis": "h", "note": "a", "column_5": "b"}
    ]


def test_read_rows_prefers_canonical_name_to_alias(read_content):
    text = "label,premise,hypothesis,Gold Label\n0,p,h,2\n"
    assert read_content("a.csv", text) == [{"label": "0", "premise": "p", "hypothesis": "h", "gold_label": "2"}]
    both = {"gold_label": ("label",), "label": ()}
    assert read_content("a.csv", "label,premise,hypothesis\n0,p,h\n", columns=both)[0].keys() == {"label", *TEXTS}


def test_read_samples_treats_quotes_in_snli_tsv_as_text(tmp_path):
    text = 'sentence1_binary_parse\tsentence1\tsentence2\n( a )\t"Stop, he said.\th\n( b )\tp\tHe said stop."\n'
    (tmp_path / "a.txt").write_text(text)
    assert [sample.texts for sample in ESNLI_DATA.read_samples([tmp_path / "a.txt"])] == [
        ('"Stop, he said.', "h"),
        ("p", 'He said stop."'),
    ]


def test_read_rows_decodes_quoted_tsv(read_content):
    text = 'premise\thypothesis\n"He said ""go""."\th\n'
    assert read_content("a.tsv", text)[0]["premise"] == 'He said "go".'
    assert read_content("a.tsv", text + 'p\t"two\nlines"\n')[1]["hypothesis"] == "two\nlines"


def test_read_rows_finds_sheet_and_header_of_workbook(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes about the data"])
    sheet = workbook.create_sheet("pairs")
    for cells in (["A title"], [], ["Premise", "hypothesis", "label"], ["NA", "a_x000D_b", 0], [], ["007", "h"]):
        sheet.append(cells)
    workbook.save(tmp_path / "a.xlsx")
    assert read_rows(tmp_path / "a.xlsx", COLUMNS, TEXTS) == [
        {"premise": "NA", "hypothesis": "a\rb", "gold_label": 0},
        {"premise": "007", "hypothesis": "h", "gold_label": None},
    ]
    workbook.copy_worksheet(sheet)
    workbook.save(tmp_path / "a.xlsx")
    with pytest.raises(FaithsteerError, match=r"each of the sheets \['pairs', 'pairs Copy'\]"):
        read_rows(tmp_path / "a.xlsx", COLUMNS, TEXTS)


def test_read_rows_skips_and_reports_blank_rows_on_request(read_content, caplog):
    text = '{"premise": "p"}\n{"premise": "p", "hypothesis": "h"}\n{"premise": " ", "hypothesis": "h"}\n'
    assert [row["hypothesis"] for row in read_content("a.jsonl", text)] == [None, "h", "h"]
    assert not caplog.text
    assert read_content("a.jsonl", text, filled=TEXTS) == [{"premise": "p", "hypothesis": "h"}]
    assert "skipped 2 row(s) with no premise or no hypothesis, first row 1" in caplog.text


def test_read_rows_uses_class_label_order_of_file(tmp_path):
    features = {"label": {"_type": "ClassLabel", "names": ["contradiction", "entailment", "neutral"]}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    pyarrow.parquet.write_table(pyarrow.table({"label": [0, 1, -1]}, metadata=metadata), tmp_path / "a.parquet")
    rows = read_rows(tmp_path / "a.parquet", {}, ["label"])
    assert [row["label"] for row in rows] == ["contradiction", "entailment", -1]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "premise,text\np,h\n", "no column 'hypothesis' or 'sentence2'.*has: 'premise', 'text'"),
        ("a.csv", "A man, a dog.,A pet.\nA cat, a hat, a mat.,A pet.\n", "no column 'premise'"),
        ("a.jsonl", '{"premise": "p"}', "no column 'hypothesis'"),
        ("a.csv", "premise,Premise,hypothesis\np,q,h\n", "2 columns named 'premise'"),
        ("a.csv", "premise,hypothesis\np,h\nA man, a dog,h\n", "line 3: it has 3 cells"),
        ("a.csv", 'premise,hypothesis\n"two\nlines",h\n"open,h\np,h\n', "line 4"),
        ("a.csv", "premise,hypothesis\np," + "h" * 200_000, "line 2: field larger"),
        ("a.jsonl", '{"premise": "p"}\n' * 1000 + "never read", "no column 'hypothesis'"),
        ("a.csv", "premise,hypothesis\n", "no usable rows"),
        ("a.csv", "", "no usable rows"),
        ("a.csv", "premise,hypothesis\nCafé,h\n".encode("cp1252"), "not UTF-8"),
        ("a.jsonl", JSONL + '{"premise": "cut', "line 3 is not valid JSON"),
        ("a.json", "[\n{]", "line 2 is not valid JSON"),
        ("a.json", '[["p", "h"]]', "row 1 is not a JSON object"),
        ("a.jsonl.gz", gzip.compress(JSONL.encode())[:-9], "cannot be read"),
        ("a.parquet", "PAR1 and no more", "corrupt"),
        ("a.xls", "x", "Save it as"),
        ("a.xlsx", "x", "not an .xlsx file"),
        ("a.arrow", "not a stream", "not an Arrow stream"),
        ("a.tsv", 'premise\thypothesis\tlabel\n"p\th\te\np\nq"\th\te\n', "line 2: a quotation mark opens"),
    ],
    ids=lambda value: str(value)[:14],
)
def test_read_rows_reports_file_and_cause(read_content, name, content, message):
    with pytest.raises(FaithsteerError, match=f"{name}.*{message}"):
        read_content(name, content)


def test_read_rows_enforces_size_limits(read_content, tmp_path, monkeypatch):
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(base.MAX_BYTES + 1)
    with pytest.raises(FaithsteerError, match="limit of 1,024 MiB"):
        read_rows(tmp_path / "big.csv", COLUMNS, TEXTS)
    monkeypatch.setattr(base, "MAX_BYTES", 1000)
    with pytest.raises(FaithsteerError, match="uncompressed"):
        read_content("a.jsonl.gz", gzip.compress(b" " * 5000))
    monkeypatch.setattr(base, "MAX_ROWS", 1)
    with pytest.raises(FaithsteerError, match="limit of 1 rows"):
        read_content("a.jsonl", JSONL)
