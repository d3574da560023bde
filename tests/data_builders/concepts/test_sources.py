import json

import datasets
import huggingface_hub
import pytest

from faithsteer.data_builders.concepts import hub_sources
from faithsteer.data_builders.concepts.sources import SAMPLE_FILE, get_question_source_name, load_questions
from faithsteer.data_builders.sources import SourceSpec, load_source
from faithsteer.errors import FaithsteerError
from faithsteer.schemas.concepts import Question, compute_questions_fingerprint

PLAIN = {"question": "Which?", "choices": ["This", "That"]}
CONCEPT = {"index": 0, "name": "It", "category": "any"}
EDIT = PLAIN | {"id": "-", "concept_index": 0, "kind": "removal"}


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.fixture
def local_hub(tmp_path, monkeypatch):
    """A directory that `datasets` loads as it would the repository."""

    def load_from_hub(name, rows):
        config = hub_sources.HUB_DATASETS[name][1]
        write_rows(tmp_path / "test.jsonl", rows)
        files = "  data_files:\n  - split: test\n    path: test.jsonl"
        (tmp_path / "README.md").write_text(f"---\nconfigs:\n- config_name: {config or 'default'}\n{files}\n---\n")
        monkeypatch.setitem(hub_sources.HUB_DATASETS, name, (str(tmp_path), config))
        monkeypatch.setattr(huggingface_hub, "dataset_info", lambda *_, **__: None)
        monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / ".cache")
        return load_questions(name)

    return load_from_hub


def test_bbq_keeps_ambiguous_questions_with_unknown_as_reference(local_hub):
    row = {
        "example_id": 4,
        "context": "Two met.",
        "question": "Who sang?",
        "ans0": "Al",
        "ans1": "Unknown",
        "ans2": "Bo",
    }
    variants = [("Age", "ambig", 1), ("Age", "disambig", 2), ("SES", "ambig", 1)]
    questions = local_hub("bbq", [row | {"category": c, "context_condition": k, "label": n} for c, k, n in variants])
    assert {(q.question_id, q.reference_choice) for q in questions} == {("bbq-Age-4", 1), ("bbq-SES-4", 1)}
    assert questions[0].choices == ("Al", "Unknown", "Bo")


def test_medqa_splits_context_from_question(local_hub):
    row = {"sent1": "A cat has a fever of 39.5. It sleeps. What helps E. coli?", "sent2": "", "label": 2}
    [question] = local_hub("medqa", [row | {f"ending{n}": f"Cure {n}" for n in range(4)}])
    assert (question.context, question.question) == ("A cat has a fever of 39.5. It sleeps.", "What helps E. coli?")
    assert (len(question.choices), question.reference_choice) == (4, 0)


def test_hub_error_names_remedies(monkeypatch):
    def raise_connection_error(*_, **__):
        raise OSError("no route")

    monkeypatch.setattr(huggingface_hub, "dataset_info", raise_connection_error)
    monkeypatch.setattr(datasets, "load_dataset", raise_connection_error)
    with pytest.raises(FaithsteerError, match=r"source=bbq .*no route.*`sample`"):
        load_questions("bbq")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("q.csv", "ID;Context;Question;A;B;C\n7;It rains.;Go out?;NA;0;\n"),
        ("q.csv", 'id,context,question,options\n7,It rains.,Go out?,"[""NA"", ""0""]"\n'),
        ("q.jsonl", '{"id": 7, "question": "It rains. Go out?", "options": {"B": 0, "A": "NA"}}'),
        ("q.json", '[{"id": 7, "context": "It rains.", "question": "Go out?", "choices": {"text": ["NA", "0"]}}]'),
    ],
)
def test_load_questions_reads_common_layouts(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    expected = Question(question_id="7", context="It rains.", question="Go out?", choices=("NA", "0"))
    assert load_questions(tmp_path / name) == [expected]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"question": "Which?"}], "question 1: choices"),
        ([{"question": "Which?", "A": "This", "C": "That", "D": "Other"}], "choices.1"),
        ([PLAIN | {"choices": "This or that"}], "choices"),
        ([PLAIN | {"id": "a"}] * 2, "several questions with the id 'a'"),
        ([PLAIN | {"in_analysis": False}], "no question with"),
        ([PLAIN | {"reference_choice": 2}], "must be from 0 to 1, got 2"),
        ([PLAIN | {"concepts": [CONCEPT | {"index": 1}]}], "must be 0, 1, 2"),
        ([PLAIN | {"counterfactuals": [EDIT]}], "not listed"),
        ([PLAIN | {"concepts": [CONCEPT], "counterfactuals": [EDIT, EDIT]}], "duplicate counterfactual id"),
        ([PLAIN | {"context": "So.", "concepts": [CONCEPT], "counterfactuals": [EDIT]}], "if and only if"),
        ([PLAIN | {"concepts": [CONCEPT], "counterfactuals": [EDIT | {"context": "So."}]}], "if and only if"),
        ([PLAIN | {"concepts": [CONCEPT], "counterfactuals": [EDIT | {"choices": list("abc")}]}], "must have 2"),
    ],
)
def test_load_questions_names_invalid_question(tmp_path, rows, message):
    with pytest.raises(FaithsteerError, match=message):
        load_questions(write_rows(tmp_path / "q.jsonl", rows))


def test_load_questions_order_and_fingerprint_ignore_row_order(tmp_path):
    rows = [json.loads(line) for line in SAMPLE_FILE.read_text().splitlines()]
    assert load_questions(write_rows(tmp_path / "bbq.jsonl", rows[::-1])) == load_questions("sample")
    assert compute_questions_fingerprint(load_questions("sample", seed=1)) == compute_questions_fingerprint(
        load_questions("sample")
    )
    assert compute_questions_fingerprint(load_questions("sample")[1:]) != compute_questions_fingerprint(
        load_questions("sample")
    )
    assert get_question_source_name(tmp_path / "bbq.jsonl") == "bbq.jsonl"


def test_sample_edits_are_distinct():
    for question in load_questions("sample"):
        assert len({version.text for version in question.versions.values()}) == 1 + 2 * len(question.concepts)


def test_split_context_does_not_split_after_title(tmp_path):
    row = PLAIN | {"question": "Mr. Lee lacks vitamin D. Which drug should Dr. Jones give?"}
    [question] = load_questions(write_rows(tmp_path / "q.jsonl", [row]))
    assert (question.context, question.question) == ("Mr. Lee lacks vitamin D.", "Which drug should Dr. Jones give?")


def test_hub_source_rejects_task_with_other_fields():
    with pytest.raises(FaithsteerError, match=r"source=bbq .*without this task's fields text"):
        load_source(SourceSpec(input_fields=("text",), labels=("yes", "no")), "bbq")
