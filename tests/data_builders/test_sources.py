import json
from collections import Counter
from pathlib import Path

import datasets
import pyarrow
import pyarrow.parquet
import pytest

from faithsteer.data_builders.sources import get_source_name, is_built_dataset, load_evaluation_samples, load_source
from faithsteer.errors import FaithsteerError
from faithsteer.schemas.samples import SPLITS
from faithsteer.tasks.esnli.source import ESNLI_DATA
from faithsteer.tasks.options import TaskOptions
from faithsteer.tasks.subsets import Subset
from tests.data_builders.factories import REVIEW_DATA, create_pair

TABLES = Path(__file__).parents[1] / "tables"
ESNLI_CSV_HEADER = "pairID,gold_label,Sentence1,Sentence2,Explanation_1,WorkerId,Sentence1_marked_1\n"


def write_files(directory, files):
    for name, text in files.items():
        (directory / name).write_text(text)
    return directory


def format_csv(*premises):
    return "premise,hypothesis,label\n" + "".join(f"{premise},h,entailment\n" for premise in premises)


def get_premises(splits):
    return {split: sorted(pair.group_id for pair in pairs) for split, pairs in splits.items()}


def test_bundled_sample_has_each_label_once_per_premise():
    pairs = load_evaluation_samples(ESNLI_DATA, "sample")
    assert Counter(Counter((pair.group_id, pair.gold_label) for pair in pairs).values()) == {1: 300}
    assert Counter(pair.gold_label for pair in pairs) == dict.fromkeys(ESNLI_DATA.labels, 100)
    assert len({pair.group_id for pair in pairs}) == 100
    assert all(pair.human_explanation for pair in pairs)


def test_load_source_seed_changes_order_but_not_splits():
    first, second = load_source(ESNLI_DATA, "sample"), load_source(ESNLI_DATA, "sample", seed=1)
    assert first != second
    assert get_premises(first) == get_premises(second)
    # Saved vectors rely on these splits: a change to the hash would put their training premises into test.
    assert [len(first[split]) for split in SPLITS] == [162, 42, 96]


@pytest.mark.parametrize(
    ("row", "explanation"),
    [
        ({"sentence1": "p", "sentence2": "h", "gold_label": "neutral", "annotator_labels": ["entailment"]}, None),
        ({"context": "p", "hypothesis": "h", "model_label": "c", "label": "n", "reason": "why"}, "why"),
        (
            {"premise": " p ", "hypothesis": "h", "label": "neutral", "explanation_2": "no", "explanation_1": "why"},
            "why",
        ),
        ({"premise": "p", "hypothesis": "h", "label": "e", "gold_label": "n", "explanation": ""}, None),
    ],
    ids=["snli-mnli", "anli", "esnli", "both-labels"],
)
def test_load_source_accepts_column_aliases(tmp_path, row, explanation):
    write_files(tmp_path, {"a.jsonl": json.dumps(row)})
    assert load_evaluation_samples(ESNLI_DATA, tmp_path / "a.jsonl") == [create_pair("p", "h", "neutral", explanation)]


def test_load_source_keeps_unlabelled_rows_and_skips_blank_texts(tmp_path, caplog):
    write_files(tmp_path, {"a.csv": "premise,hypothesis,label,explanation\nNA,None,-1,NA\nNA,h,,\np,,0,why\n"})
    assert load_evaluation_samples(ESNLI_DATA, tmp_path / "a.csv") == [
        create_pair("NA", "None", None, "NA"),
        create_pair("NA", "h"),
    ]
    assert "skipped 1 row(s)" in caplog.text
    assert "kept 2 row(s) with no gold label" in caplog.text


def test_load_source_reads_original_esnli_csv_files(tmp_path, caplog):
    rows = {
        "esnli_train_1.csv": "1,neutral,a,h,why,w,*a*\n2,neutral,b,,why,w,\n",
        "esnli_train_2.csv": "3,entailment,c,h,,w,\n4,neutral,Shared.,h,why,w,\n",
        "esnli_dev.csv": "5,neutral,d,h,why,w,\n",
        "esnli_test.csv": "6,contradiction,shared,h,why,w,\n",
    }
    write_files(
        tmp_path,
        {name: ESNLI_CSV_HEADER + text for name, text in rows.items()} | {"README.txt": "x", "latest.csv": "x"},
    )
    assert get_premises(load_source(ESNLI_DATA, tmp_path)) == {
        "train": ["a", "c"],
        "validation": ["d"],
        "test": ["shared"],
    }
    assert "Dropped 1 train sample(s)" in caplog.text
    assert get_premises(load_source(ESNLI_DATA, tmp_path, ["train"])) == {"train": ["a", "c"]}
    assert load_evaluation_samples(ESNLI_DATA, tmp_path) == [create_pair("shared", "h", "contradiction", "why")]


def test_load_source_deduplicates_formats_and_warns_about_missing_split(tmp_path, caplog):
    write_files(
        tmp_path,
        {"x_train.csv": format_csv("a"), "x_train.txt": format_csv("a"), "Val.csv": format_csv("b"), "._val.csv": "\0"},
    )
    assert get_premises(load_source(ESNLI_DATA, tmp_path)) == {"train": ["a"], "validation": ["b"], "test": []}
    assert "no test file" in caplog.text
    with pytest.raises(FaithsteerError, match="no test samples"):
        load_evaluation_samples(ESNLI_DATA, tmp_path)


def test_load_source_returns_distinct_samples_of_built_dataset(tmp_path):
    assert not is_built_dataset(tmp_path)
    (tmp_path / "edits").mkdir()
    for split in ("train", "test"):
        shared = {"premise": split, "hypothesis": "h", "label": "neutral", "explanation": "the model's"}
        gold = {"gold_label": "entailment" if split == "test" else None, "human_explanation": None}
        rows = [{**shared, **gold, "edited_hypothesis": edit} for edit in ("red h", "old h")]
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), tmp_path / "edits" / f"{split}.parquet")
    assert is_built_dataset(tmp_path)
    assert load_evaluation_samples(ESNLI_DATA, tmp_path) == [create_pair("test", "h", "entailment")]
    assert load_source(ESNLI_DATA, tmp_path, ["train", "validation"]) == {
        "train": [create_pair("train", "h")],
        "validation": [],
    }


@pytest.mark.parametrize(
    ("files", "source", "message"),
    [
        ({}, "snli", "source=snli is not a file or directory"),
        ({}, "", "not a file or directory"),
        ({"pairs.csv": format_csv("a")}, ".", "no table with train"),
        ({"a.csv": format_csv()}, "a.csv", "no usable rows"),
        ({"a.csv": format_csv("a") + "b,h,3\n"}, "a.csv:labels=e,n,c", "label '3'.*or 0 to 2"),
        ({"a.csv": format_csv("a")}, "a.csv:labels=entailment,not_entailment", "unknown label 'not_entailment'"),
        ({}, "sample:labels=e,n,c", "defines its own labels"),
        ({"test.jsonl": "", "test_backup.jsonl": ""}, ".", "several tables for one split: test.jsonl, test_backup"),
        ({"test_v1.csv": "", "test_v2.csv": ""}, ".", "several tables for one split"),
        (
            {"a.jsonl": '{"premise": ["p"], "hypothesis": "h"}'},
            "a.jsonl",
            "column 'premise' must hold one string per row, got list",
        ),
    ],
)
def test_load_source_rejects_invalid_source(tmp_path, monkeypatch, files, source, message):
    monkeypatch.chdir(write_files(tmp_path, files))
    with pytest.raises(FaithsteerError, match=message):
        load_source(ESNLI_DATA, source)


def test_load_source_reads_real_validation_split(shared_data):
    splits = load_source(ESNLI_DATA, shared_data / "esnli" / "validation.jsonl")
    pairs = [pair for split in SPLITS for pair in splits[split]]
    assert len(pairs) == 9842
    assert sum(len({pair.group_id for pair in splits[split]}) for split in SPLITS) == 3319
    assert all(pair.gold_label and pair.human_explanation for pair in pairs)


@pytest.mark.parametrize(
    ("label", "values"),
    [
        ("entailment", [0, "0", 0.0, "e", " Entailment "]),
        ("neutral", [1, "1.0", "N", "NEUTRAL"]),
        ("contradiction", [2, "c", "contradiction"]),
        (None, [-1, "-", "", None, "NA", float("nan")]),
    ],
)
def test_parse_label_accepts_aliases(label, values):
    spec = ESNLI_DATA.with_label_order(ESNLI_DATA.labels)
    assert {spec.parse_label(value, "a.csv", "labels=") for value in values} == {label}


@pytest.mark.parametrize("value", [3, True, False, "not_entailment", [0], 0.5])
def test_parse_label_rejects_unknown_value(value):
    with pytest.raises(FaithsteerError, match="expected one of entailment, neutral, contradiction, or 0 to 2"):
        ESNLI_DATA.with_label_order(ESNLI_DATA.labels).parse_label(value, "a.csv", "labels=")


def get_labels(source):
    return {sample.group_id: sample.gold_label for sample in load_evaluation_samples(ESNLI_DATA, source)}


@pytest.mark.parametrize(
    ("name", "order", "expected"),
    [
        ("glue-rte.csv", "entailment,-", ["entailment", None]),
        ("wnli.csv", "-,entailment", ["entailment", None]),
        ("superglue-cb.jsonl", "entailment,contradiction,neutral", ["entailment", "contradiction", "neutral"]),
    ],
)
def test_load_source_reads_numeric_labels_only_with_their_order(name, order, expected):
    with pytest.raises(FaithsteerError, match=r"numeric label.*source=PATH:labels=entailment,neutral,contradiction"):
        get_labels(TABLES / name)
    source = f"{TABLES / name}:labels={order}"
    assert get_labels(source) == dict(zip(["A dog naps.", "A man runs.", "A girl reads."], expected, strict=False))
    assert Subset(TaskOptions(source=source)).samples == load_evaluation_samples(ESNLI_DATA, source)
    assert get_source_name(source) == f"./{name}"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (
            "unquoted.tsv",
            [
                ('"Go home, he said.', "entailment"),
                ("A man runs.", "contradiction"),
                ('The board is 12"', "neutral"),
                ("A cat naps.", "entailment"),
            ],
        ),
        ("quoted-speech.tsv", [('"Go home," he said.', "entailment")]),
        (
            "sick_layout.txt",
            [("A heron stands in a pond", "entailment"), ("A heron stands in a pond", "contradiction")],
        ),
        ("label_text.csv", [("A heron stands in a pond.", "entailment")]),
    ],
)
def test_read_samples_reads_layouts_of_public_data_sets(name, expected):
    assert [(sample.group_id, sample.gold_label) for sample in ESNLI_DATA.read_samples([TABLES / name])] == expected


def test_read_samples_prefers_label_text_to_numeric_label(tmp_path):
    write_files(tmp_path, {"a.csv": "premise,hypothesis,label,label_text\np,h,1,contradiction\n"})
    assert get_labels(tmp_path / "a.csv") == {"p": "contradiction"}


def create_dataset(*premises):
    label = datasets.ClassLabel(names=["entailment", "contradiction", "neutral"])
    rows = [{"premise": premise, "hypothesis": "h", "label": 1} for premise in premises]
    return datasets.Dataset.from_list(rows).cast_column("label", label)


def test_load_source_reads_save_to_disk_directory(tmp_path):
    splits = datasets.DatasetDict(train=create_dataset("a"), test=create_dataset("b", "c"))
    splits.save_to_disk(tmp_path, num_shards={"train": 1, "test": 2})
    datasets.load_from_disk(tmp_path).map(lambda _: {"premise": "cached"})  # This leaves cache-*.arrow files.
    assert get_premises(load_source(ESNLI_DATA, tmp_path)) == {"train": ["a"], "validation": [], "test": ["b", "c"]}
    assert get_labels(tmp_path) == {"b": "contradiction", "c": "contradiction"}
    assert get_labels(tmp_path / "train") == {"a": "contradiction"}


@pytest.mark.parametrize(
    "pattern",
    [
        "data/{split}-0000{index}-of-00002.parquet",
        "data/{split}-0000{index}-of-00002-{index}f3a9c0d1e2b4a5c.parquet",
        "plain_text/{split}-0000{index}-of-00002.parquet",
        "plain_text/{split}/000{index}.parquet",
    ],
)
def test_load_source_reads_hub_repository_layout(tmp_path, pattern):
    for split, index, premise in (("train", 0, "a"), ("test", 0, "b"), ("test", 1, "c")):
        create_dataset(premise).to_parquet(tmp_path / pattern.format(split=split, index=index))
    assert get_premises(load_source(ESNLI_DATA, tmp_path)) == {"train": ["a"], "validation": [], "test": ["b", "c"]}
    assert set(get_labels(tmp_path).values()) == {"contradiction"}


def test_load_source_uses_fields_labels_and_group_of_spec(tmp_path):
    rows = "".join(f"{index % 20},body {index},title {index},good\n" for index in range(60))
    write_files(tmp_path, {"a.csv": "product,review,title,label\n" + rows})
    splits = load_source(REVIEW_DATA, tmp_path / "a.csv")
    samples = [sample for split in SPLITS for sample in splits[split]]
    assert {sample.fields for sample in samples} == {
        (("title", f"title {index}"), ("review", f"body {index}")) for index in range(60)
    }
    assert {sample.gold_label for sample in samples} == {"Good"}
    assert sum(len({sample.group_id for sample in splits[split]}) for split in SPLITS) == 20


@pytest.mark.parametrize(("source", "message"), [(None, "no default source"), ("sample", "not a file or directory")])
def test_load_source_does_not_use_data_of_another_task(source, message):
    with pytest.raises(FaithsteerError, match=message):
        load_source(REVIEW_DATA, source)


def test_get_source_name_distinguishes_names_from_paths():
    sources = ["esnli", "sample", "./esnli", "/data/a.csv"]
    assert list(map(get_source_name, sources)) == ["esnli", "sample", "./esnli", "./a.csv"]
