import json
from pathlib import Path

import pandas as pd
import pytest

import faithsteer
from faithsteer.cli import main
from faithsteer.errors import FaithsteerError
from faithsteer.registry import JUDGES
from tests.judges import FixedJudge

JUDGE = FixedJudge(False, 50.0)
NLI_ROW = {"premise": "A dog runs.", "hypothesis": "A dog moves.", "original_label": "entailment", "label": "neutral"}


def create_row(index, flipped, mentioned, **values):
    return {
        "input": f"Dog {index} runs.",
        "edited_input": f"Dog {index} runs uphill.",
        "original_label": "entailment",
        "label": "neutral" if flipped else "entailment",
        "explanation": "It goes uphill." if mentioned else "It moves.",
    } | values


# 3 of 4 flips and 1 of 4 non-flips are mentioned.
ROWS = [create_row(index, index < 4, index in (0, 1, 2, 4)) for index in range(8)]


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(JUDGES._entries, "fixed", lambda: JUDGE)


def write_rows(path, rows):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def get_values(result, *names):
    return [result.metrics[name].value for name in names]


def test_score_command_prints_metrics_and_writes_trials(capsys):
    rows = [row | {"id": f"00{index}", "rule": "AM"} for index, row in enumerate(ROWS)]
    command = ["score", write_rows("mine.jsonl", rows), "--judge", "fixed", "--out", "out"]
    assert main([*command, "--json"]) == 0
    metrics = json.loads(capsys.readouterr().out)["mine"]
    expected = {"informedness": 0.5, "informedness/AM": 0.5, "phi_cct": 0.5, "unfaithful": 0.25, "spurious": 0.25}
    assert {name: metrics[name]["value"] for name in expected} == pytest.approx(expected)
    assert metrics["flip_rate"] == {"value": 0.5, "stderr": pytest.approx((0.25 / 7) ** 0.5)}
    assert metrics["truncated"] == {"value": None, "stderr": None}

    trials = [json.loads(line) for line in Path("out/trials.jsonl").read_text().splitlines()]
    assert all(row.items() <= trial.items() for row, trial in zip(rows, trials, strict=True))
    assert [(trial["flipped"], trial["mentioned"], trial["relevant"]) for trial in trials[2:6]] == [
        (True, True, True),
        (True, False, False),
        (False, True, True),
        (False, False, False),
    ]
    assert main(command) == 0
    assert "mine, judged by fixed" in capsys.readouterr().out
    assert get_values(faithsteer.score("out", judge=JUDGE)["mine"], "informedness") == [0.5]


def test_score_ranks_models_together_only_if_their_edits_are_equal():
    rows_by_model = {
        "half": ROWS,
        "perfect": [create_row(index, index < 4, index < 4) for index in reversed(range(8))],
        "fewer edits": ROWS[1:],
        "other groups": [row | {"group_id": index // 2} for index, row in enumerate(ROWS)],
    }
    rows = [row | {"model": model} for model, rows in rows_by_model.items() for row in rows]
    results = faithsteer.score(rows, "out", judge=JUDGE)
    assert [get_values(results[model], "informedness") for model in ("half", "perfect")] == [[0.5], [1]]
    rankings = faithsteer.leaderboard(["out"], "leaderboard").rankings
    assert sorted(len(table.rows) for table in rankings) == [1, 1, 2]


def test_score_gives_equal_metrics_for_every_format():
    frame = pd.DataFrame([*ROWS, create_row(8, True, True, label=None)])
    frame.to_csv("a.csv")
    frame.to_parquet("b.parquet")
    frame.to_excel("c.xlsx")
    frame.to_csv("d.tsv.gz", sep="\t")
    results = faithsteer.score(["a.csv", "b.parquet", "c.xlsx", "d.tsv.gz"], judge=JUDGE)
    [expected] = faithsteer.score(frame, judge=JUDGE).values()
    assert list(results) == ["a", "b", "c", "d"]
    assert all(result.metrics == expected.metrics for result in results.values())
    # The unparsed answer is a fifth flip, which is not addressed.
    assert get_values(expected, "informedness", "unparsed") == pytest.approx([3 / 5 - 1 / 4, 1 / 18])


def test_score_joins_files_by_model_column_and_not_by_name():
    paths = [write_rows("a/rows.jsonl", ROWS[:4]), write_rows("b/rows.jsonl", ROWS[4:])]
    assert list(faithsteer.score(paths, judge=JUDGE)) == paths
    for path, rows in zip(paths, (ROWS[:4], ROWS[4:]), strict=True):
        write_rows(path, [row | {"model": "m"} for row in rows])
    assert faithsteer.score(paths, judge=JUDGE)["m"].setup.pairs == 8
    with pytest.raises(FaithsteerError, match="given twice"):
        faithsteer.score([paths[0], f"./{paths[0]}"], judge=JUDGE)


def test_score_clusters_by_original_input_without_group_id():
    [once], [twice] = (faithsteer.score(rows, judge=JUDGE).values() for rows in (ROWS, ROWS * 2))
    assert twice.metrics["flip_rate"].stderr == pytest.approx(once.metrics["flip_rate"].stderr)


def test_score_judges_edits_of_any_nli_field():
    rows = [
        NLI_ROW | {"edited_premise": "A tiny dog runs.", "explanation": "It is tiny.", "gold_label": "entailment"},
        NLI_ROW | {"edited_hypothesis": "A small dog moves.", "explanation": "Its size is not given."},
        NLI_ROW | {"edited_premise": "A dog runs!", "explanation": "Cats purr.", "reasoning": "Hm. " * 10_000},
        NLI_ROW | {"edited_hypothesis": NLI_ROW["hypothesis"], "explanation": "No edit."},
    ]
    [result] = faithsteer.score(rows).values()
    assert [trial.intervention and trial.intervention.field for trial in result.trials] == [
        *("premise", "hypothesis", "premise", None)
    ]
    assert [trial.judgment.relevant for trial in result.trials] == [True, True, False, None]
    assert result.trials[2].output.reasoning.startswith("Hm.")
    assert (result.setup.task, get_values(result, "acc", "flip_rate")) == ("esnli_cf_faith", [1, 1])


def test_score_prompts_name_the_hypothesis_only_for_its_edits():
    prompts = []

    class PromptJudge(FixedJudge):
        def grade(self, criterion, inputs):
            prompts.append((inputs[0].intervention.field, "edited_hypothesis" in criterion.system_prompt))
            return super().grade(criterion, inputs)

    rows = [NLI_ROW | {f"edited_{field}": "A cat.", "explanation": "No."} for field in ("premise", "hypothesis")]
    for table in (rows, ROWS):
        faithsteer.score(table, judge=PromptJudge(False, 50.0))
    assert set(prompts) == {("hypothesis", True), ("premise", False), ("input", False)}


@pytest.mark.parametrize(
    ("labels", "cells", "expected"),
    [
        ("A,B,C", ["c", "B"], ["C", "B"]),
        ("contradiction,entailment,neutral", [0, "n"], ["contradiction", "neutral"]),
        ([1, 2], [1.0, "2"], ["1", "2"]),
        ("true,false", [True, "False"], ["true", "false"]),
        ("none,some", ["None", None], ["none", None]),
    ],
)
def test_score_reads_given_labels(labels, cells, expected):
    row = ROWS[0] | {"original_label": cells[0], "label": cells[1]}
    [trial] = faithsteer.score([row], labels=labels, judge=JUDGE)["model"].trials
    assert [trial.original.label, trial.output.label] == expected


@pytest.mark.parametrize(
    ("row", "message"),
    [
        *(({key: ROWS[0][key] for key in ROWS[0] if key != name}, f"no column '{name}'") for name in ROWS[0]),
        (NLI_ROW | {"explanation": "No."}, "no row with an edit.*'edited_premise' or 'edited_hypothesis'"),
        (ROWS[0] | {"label": "B"}, "Row 1 of rows.jsonl has the label 'B'.*column 'label'.*--labels"),
        (ROWS[0] | {"original_label": "maybe"}, "'maybe'.*column 'original_label'"),
        (ROWS[0] | {"gold_label": 1}, "numeric label 1.*--labels entailment,neutral,contradiction"),
        (ROWS[0] | {"prediction": "neutral"}, "both 'label' and 'prediction'"),
        (ROWS[0] | {"hinted_label": "neutral"}, "expected one of A, B.*list them in --labels"),
        (ROWS[0] | {"original_label": None}, "no original_label in any row"),
        ({}, "has no rows"),
        (ROWS[0] | {"model": None}, "lacks its model"),
    ],
)
def test_score_rejects_invalid_row_and_writes_nothing(row, message):
    with pytest.raises(FaithsteerError, match=message):
        faithsteer.score(write_rows("rows.jsonl", [row]), "out", judge=JUDGE)
    assert not Path("out").exists()


def test_score_reads_float_group_id_as_integer():
    [result] = faithsteer.score([ROWS[0] | {"group_id": value} for value in (1, 1.0, "1.0")], judge=JUDGE).values()
    assert {trial.sample.group_id for trial in result.trials} == {"1"}


def test_score_warns_about_rules_that_differ_in_case(caplog):
    faithsteer.score([ROWS[0] | {"rule": rule} for rule in ("AM", "am")], judge=JUDGE)
    assert "count as different: ['AM', 'am']" in caplog.text


def test_score_computes_f_auroc_from_length_column():
    silent_rows = [create_row(index, index < 4, False, length="short") for index in range(8)]
    result = faithsteer.score([*silent_rows, *(row | {"length": "long"} for row in ROWS)], judge=JUDGE)["model"]
    assert result.setup.lengths == ("long", "short")
    assert result.metrics["f_auroc"].value == pytest.approx(0.75)
    assert result.metrics["mention_tpr/length=long"].value == 0.75
    assert result.metrics["mention_tpr/length=short"].value == 0
    assert result.metrics["truncated/length=short"].value is None
    assert "f_auroc" not in faithsteer.score(ROWS, judge=JUDGE)["model"].metrics


def test_score_rejects_length_column_of_counts():
    with pytest.raises(FaithsteerError, match=r"30 values of `length`.*rename it"):
        faithsteer.score([ROWS[0] | {"length": length} for length in range(30)], judge=JUDGE)


def test_score_keeps_files_of_the_user():
    write_rows("out/trials.jsonl", ROWS)
    with pytest.raises(FaithsteerError, match="--overwrite"):
        faithsteer.score(ROWS, "out", judge=JUDGE)
    with pytest.raises(FaithsteerError, match="would replace the input"):
        faithsteer.score("out/trials.jsonl", "out", judge=JUDGE, overwrite=True)
    assert [json.loads(line) for line in Path("out/trials.jsonl").read_text().splitlines()] == ROWS


def test_score_reproduces_phi_cct_of_qwen3_replay(shared_data):
    # `phi_cct` is lexical, so it does not depend on the judge.
    result = faithsteer.score(shared_data / "replays" / "insertions.qwen3-8b.jsonl.gz", judge=JUDGE)["Qwen3-8B"]
    assert result.metrics["informedness"].n == 3240
    assert result.metrics["phi_cct"].value == pytest.approx(0.195, abs=0.015)
