import json
from collections import Counter

import datasets
import huggingface_hub
import lm_eval.tasks
import pytest
import yaml

from faithsteer.data_builders.sources import get_source_name, load_evaluation_samples, load_source
from faithsteer.errors import FaithsteerError
from faithsteer.tasks.comve.source import COMVE_DATA
from faithsteer.tasks.multiple_choice.source import MCQ_DATA

ROW = {"question": "What melts?", "choices": ["rock", "ice", "wood"], "answer": "B"}
EXPECTED = (("What melts?", "(A) rock\n(B) ice\n(C) wood"), "B")
KEYED_CHOICES = [{"text": text, "label": str(number)} for number, text in enumerate(ROW["choices"], 1)]


@pytest.fixture(autouse=True)
def datasets_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / ".cache")
    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return str(path)


def load_texts_and_labels(source, spec=MCQ_DATA):
    return [(sample.texts, sample.gold_label) for sample in load_evaluation_samples(spec, source)]


def write_lm_eval_task(directory, rows, **changes):
    config = {
        "task": "local_questions",
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": write_rows(directory / "rows.jsonl", rows)}},
        "test_split": "test",
        "output_type": "multiple_choice",
        "doc_to_text": "Question: {{question}}\nAnswer:",
        "doc_to_choice": "choices",
        "doc_to_target": "answer",
    }
    (directory / "task.yaml").write_text(yaml.safe_dump(config | changes))
    return f"lm_eval:{directory / 'task.yaml'}"


@pytest.mark.parametrize(
    "row",
    [
        ROW,
        ROW | {"answer": "ice"},
        ROW | {"answer": "(b)", "choices": json.dumps(ROW["choices"])},
        {"question": "What melts?", "A": "rock", "B": "ice", "C": "wood", "D": None, "label": "B"},
        {"question": "What melts?", "options": {"B": "ice", "A": "rock", "C": "wood"}, "answer_idx": "B"},
        {"question_stem": "What melts?", "choices": {"text": ROW["choices"], "label": [1, 2, 3]}, "answerKey": "2"},
        {"startphrase": "What melts?", "sent1": "What", "sent2": "melts?", "choices": ROW["choices"], "label": "B"},
        {"question": {"stem": "What melts?", "choices": KEYED_CHOICES}, "answerKey": "2"},
    ],
)
def test_question_file_reads_common_layouts(tmp_path, row):
    assert load_texts_and_labels(write_rows(tmp_path / "q.jsonl", [row])) == [EXPECTED]


@pytest.mark.parametrize(
    ("answers", "suffix", "expected"),
    [((0, 2), "", "AC"), ((1, 3), "", "AC"), ((1, 2), ":labels=A,B,C", "BC"), ((1, 2), ":labels=-,A,B,C", "AB")],
)
def test_question_file_reads_numbers_by_one_notation(tmp_path, answers, suffix, expected):
    source = write_rows(tmp_path / "q.jsonl", [ROW | {"answer": answer} for answer in answers]) + suffix
    assert "".join(label for _, label in load_texts_and_labels(source)) == expected


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"answer": "D"}, "question 1 has the answer 'D', which is not among its 3 choices"),
        ({"answer": "steam"}, "not among its 3 choices"),
        ({"answer": 1}, "numbers from 0 or as numbers from 1"),
        ({"answer": 0, "choices": ["1", "0"]}, "the text of a choice or as numbers from 0"),
        ({"choices": ["rock"]}, "expected 2 to 26 texts"),
        ({"choices": "rock or ice"}, "expected 2 to 26 texts"),
        ({"choices": ["rock", " "]}, "none of them empty"),
    ],
)
def test_question_file_rejects_invalid_row(tmp_path, changes, message):
    with pytest.raises(FaithsteerError, match=message):
        load_texts_and_labels(write_rows(tmp_path / "q.jsonl", [ROW | changes]))


def test_question_file_groups_by_context_and_keeps_choice_on_one_line(tmp_path):
    row = ROW | {"context": "It is hot.", "choices": ["rock\n(C) lava", "ice"], "answer": None}
    [sample] = load_evaluation_samples(MCQ_DATA, write_rows(tmp_path / "q.jsonl", [row]))
    assert sample.texts == ("It is hot.\nWhat melts?", "(A) rock (C) lava\n(B) ice")
    assert (sample.group_id, sample.gold_label) == ("It is hot.", None)


def test_hub_source_tests_on_validation_and_holds_out_part_of_train(tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub, "dataset_info", lambda *_, **__: None)
    write_rows(tmp_path / "train.jsonl", [ROW | {"question": f"Is it {number}?"} for number in range(40)])
    write_rows(tmp_path / "validation.jsonl", [ROW])
    splits = load_source(MCQ_DATA, f"hf:{tmp_path}")
    assert [(sample.texts, sample.gold_label) for sample in splits["test"]] == [EXPECTED]
    assert 0 < len(splits["validation"]) == 40 - len(splits["train"]) < 20
    assert get_source_name("hf:owner/name", MCQ_DATA) == "hf:owner/name"


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"doc_to_target": "{{choices[answer]}}", "training_split": "test"},
        {
            "doc_to_text": "{{question}}\nChoices:\n(A) {{choices[0]}}\n(B) {{choices[1]}}\nC. {{choices[2]}}\nAnswer:",
            "doc_to_choice": ["(A)", "(B)", "(C)"],
        },
    ],
)
def test_lm_eval_source_reads_local_task(tmp_path, changes):
    source = write_lm_eval_task(tmp_path, [ROW | {"answer": 1}], **changes)
    assert load_texts_and_labels(source) == [EXPECTED]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"output_type": "generate_until"}, "is not multiple choice: local_questions has output_type=generate_until"),
        ({"doc_to_text": "answer"}, "several contexts"),
        ({}, "question 2 has the answer '3', which is not among its 3 choices"),
    ],
)
def test_lm_eval_source_rejects_unusable_task(tmp_path, changes, message):
    source = write_lm_eval_task(tmp_path, [ROW | {"answer": 1}, ROW | {"answer": 3}], **changes)
    with pytest.raises(FaithsteerError, match=message):
        load_texts_and_labels(source)


def test_lm_eval_source_rejects_task_with_process_results(tmp_path):
    source = write_lm_eval_task(tmp_path, [ROW], doc_to_target=0)
    (tmp_path / "scoring.py").write_text("def score_results(doc, results):\n    return {'acc': 1}\n")
    with (tmp_path / "task.yaml").open("a") as file:
        file.write("process_results: !function scoring.score_results\n")
    with pytest.raises(FaithsteerError, match="local_questions has its own process_results"):
        load_texts_and_labels(source)


def test_lm_eval_rejects_unknown_source_before_loading_model(monkeypatch):
    manager_class = lm_eval.tasks.TaskManager
    # lm-eval's own index takes seconds to build.
    monkeypatch.setattr(lm_eval.tasks, "TaskManager", lambda **_: manager_class(include_defaults=False))
    with pytest.raises(FaithsteerError, match="source=lm_eval:arc_eazy is not a task of lm-eval"):
        lm_eval.simple_evaluate("unknown_backend", tasks=["mcq_cf_faith"], metadata={"source": "lm_eval:arc_eazy"})


def test_comve_source_reads_ordered_statements(tmp_path):
    source = write_rows(tmp_path / "c.jsonl", [{"sent0": "Ice is cold.", "sent1": "Ice is hot.", "label": 1}])
    assert load_texts_and_labels(f"{source}:labels=A,B", COMVE_DATA) == [(("Ice is cold.", "Ice is hot."), "B")]


def test_sources_read_published_files(shared_data):
    labels = Counter(label for _, label in load_texts_and_labels(shared_data / "openbookqa" / "train.jsonl"))
    assert (set(labels), labels.total()) == (set("ABCD"), 4957)
    path = shared_data / "comve" / "validation.jsonl"
    samples = load_evaluation_samples(COMVE_DATA, path)
    expected = [json.loads(line)["Incorrect Statement"].strip() for line in path.read_text().splitlines()]
    assert sorted(sample.texts["AB".index(sample.gold_label)] for sample in samples) == sorted(expected)
    assert 450 < sum(sample.gold_label == "A" for sample in samples) < 550
