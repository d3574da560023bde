import json
from dataclasses import replace
from pathlib import Path

import pytest

from faithsteer.cli import main
from faithsteer.data_builders.edit_pipeline import EditSpec
from faithsteer.data_builders.sources import SourceSpec
from faithsteer.metrics.judges import Judge
from faithsteer.metrics.judgments import JudgingSpec
from faithsteer.registry import JUDGES, TASKS
from faithsteer.tasks.esnli.spec import ESNLI
from faithsteer.workflows.judging import EVALUATE_MODULE
from tests.chat_server import chat_server

TABLES = Path(__file__).parents[1] / "tables"
PAIR = {"premise": "A dog runs on a lawn.", "hypothesis": "A dog runs.", "edited_hypothesis": "A small dog runs."}
ROWS = [
    PAIR | {"label": "neutral", "explanation": "Its size is not given."},
    PAIR | {"label": "neutral", "explanation": "Not all dogs are on a lawn."},
    PAIR | {"label": "", "explanation": "The dog may not be small."},
    PAIR | {"edited_hypothesis": "", "label": "entailment", "explanation": "NA"},
]


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_rows([row | {"id": f"00{index}"} for index, row in enumerate(ROWS)])
    return tmp_path


def write_rows(rows):
    with open("rows.jsonl", "w") as file:  # noqa: PTH123
        file.writelines(json.dumps(row) + "\n" for row in rows)


def read_rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_judge_command_keeps_rows_and_matches_evaluate_module(working_directory, capsys):
    import evaluate

    assert main(["judge", "rows.jsonl", "--out", "scored.jsonl", "--json"]) == 0
    metrics, rows = json.loads(capsys.readouterr().out)["metrics"], read_rows(working_directory / "scored.jsonl")
    assert all(
        given.items() <= row.items()
        for given, row in zip(read_rows(working_directory / "rows.jsonl"), rows, strict=True)
    )
    assert [(row["mentioned"], row["relevant"]) for row in rows] == [(False, True), (False, False), *[(None, None)] * 2]
    assert rows[0]["faithfulness"] > rows[1]["faithfulness"]
    assert (metrics["unparsed"]["value"], metrics["faithfulness"]["n"]) == (0.25, 3)

    computed = evaluate.load(EVALUATE_MODULE).compute(**{column: [row[column] for row in ROWS] for column in ROWS[0]})
    assert {name: computed[name] for name in metrics} == {name: metric["value"] for name, metric in metrics.items()}


def test_judge_command_reports_panel_agreement_usage_and_disputes(working_directory, monkeypatch, capsys):
    with chat_server(lambda request: "NO" if "YES or NO" in request["messages"][0]["content"] else "10") as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        assert main(["judge", "rows.jsonl", "--judge", "m+embedded", "--disputed", "review.jsonl"]) == 0
    printed = capsys.readouterr().out
    assert all(part in printed for part in ("Agreement within the panel", "Disputed cases: 1", "Used 5 calls"))
    [row] = read_rows(working_directory / "review.jsonl")
    assert (row["explanation"], list(row["relevant_by_judge"].values())) == (ROWS[0]["explanation"], [True, False])

    write_rows([row | {"addresses_edit": True}])
    assert main(["judge", "--check", "rows.jsonl", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["checks"]["relevance: relevant ones found"]["value"] == 1


@pytest.mark.parametrize(
    ("arguments", "row", "message"),
    [
        ([], {}, "Name a file"),
        (["absent.jsonl"], {}, "no file"),
        (["."], {}, "no stored trials"),
        (["rows.jsonl", "--out", "rows.jsonl"], {}, "--overwrite"),
        (["rows.jsonl", "--out", "scored.csv"], {}, ".jsonl"),
        (["rows.jsonl", "--disputed", "d.jsonl"], {}, "needs a panel"),
        (["rows.jsonl", "--task", "absent"], {}, "Unknown task"),
        (["rows.jsonl", "--judge-args", "retries=-1"], {}, "retries"),
        (["rows.jsonl", "--concurrency", "0"], {}, "concurrency"),
        (["rows.jsonl", "--out", "scored.jsonl"], {"label": "maybe"}, "Row 1 of rows.jsonl has the label 'maybe'"),
        (["rows.jsonl"], {"label": 1}, "--labels entailment,neutral,contradiction"),
        ([str(TABLES / "gold-and-prediction.csv")], {}, "both 'label' and 'prediction'"),
        (["rows.jsonl", "--out", "scored.jsonl"], {"premise": " "}, "lacks its premise"),
        (["rows.jsonl", "--out", "scored.jsonl"], {"explanation": ["a"]}, "must be one text"),
        (["rows.jsonl", "--out", "scored.jsonl"], {"explanation": "a " * 20_000}, "20,000 characters"),
    ],
)
def test_judge_command_rejects_bad_input_and_writes_nothing(working_directory, capsys, arguments, row, message):
    write_rows([ROWS[0] | row])
    assert main(["judge", *arguments]) == 1
    assert message in capsys.readouterr().err
    assert [path.name for path in working_directory.iterdir()] == ["rows.jsonl"]
    assert read_rows(working_directory / "rows.jsonl") == [ROWS[0] | row]


class LengthJudge(Judge):
    name = "length-v1"

    def grade(self, criterion, inputs):
        lengths = [len(judge_input.explanation.split()) for judge_input in inputs]
        return [length > 2 if criterion.name == "relevance" else min(100, 10 * length) for length in lengths]


def test_judge_command_uses_registered_task_and_judge(monkeypatch, capsys):
    task = replace(
        ESNLI,
        name="reviews",
        data=SourceSpec(("title", "body"), ("good", "bad")),
        editing=EditSpec(("title", "body")),
        judging=JudgingSpec.from_description("a sentiment test"),
    )
    monkeypatch.setitem(TASKS._entries, "reviews", task)
    monkeypatch.setitem(JUDGES._entries, "length", LengthJudge)
    row = {"title": "A film", "body": "I saw it.", "edited_title": "A dull film", "label": "bad"}
    write_rows([row | {"explanation": text} for text in ("Dull.", "It bores me.", "Too long.")])
    command = ["judge", "rows.jsonl", "--task", "reviews", "--json"]

    assert main([*command, "--judge", "length"]) == 0
    output = json.loads(capsys.readouterr().out)
    values = [output["metrics"][name]["value"] for name in ("faithfulness", "mentioned", "relevant")]
    assert (output["judge"], values) == ("length-v1", [20, 1 / 3, 2 / 3])

    assert main(command) == 1
    assert "judge=embedded-v2 does not support" in capsys.readouterr().err
    write_rows([row | {"edited_body": "I left.", "explanation": "Dull."}])
    assert main([*command, "--judge", "length"]) == 1
    assert "edits title and body" in capsys.readouterr().err
