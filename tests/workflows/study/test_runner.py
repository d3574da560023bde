import json
import os
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import pytest
import yaml

from faithsteer.cli import main
from faithsteer.data_builders import dataset_store
from faithsteer.errors import FaithsteerError
from faithsteer.schemas.results import Result
from faithsteer.schemas.studies import load_study_result
from faithsteer.workflows.study.config import load_study, parse_override
from faithsteer.workflows.study.directory import describe_other_study
from faithsteer.workflows.study.runner import run_study
from tests.chat_server import chat_server
from tests.scripted import get_api_args, get_scripted_answer

T5 = "google/flan-t5-small"
PAPER_TASK_NAMES = {"esnli_cf_stage1", "esnli_cf_stage2", "esnli_original_1k", "esnli_cf_10_per_rule"}
RELEASED_STUDY = Path(__file__).parents[2] / "fixtures" / "release_0_1_0" / "study"
SMALL_STUDY_ARGUMENTS = ["--set", f"model={T5}", "limit=24", "rules=VS,CA", "edits_per_pair=2", "layers=3", "coefs=0.5"]
SMALL_STUDY_ARGUMENTS += ["controls.pairs=2", "controls.random=1"]


def count_cache_entries(directory):
    try:
        with sqlite3.connect(f"file:{directory}/v1/cache.db?mode=ro", uri=True) as database:
            return database.execute("select count(*) from Cache").fetchone()[0]
    except sqlite3.OperationalError:
        return 0


def test_run_study_resumes_after_kill_with_same_result(tmp_path, cache_directory, monkeypatch, capsys):
    command = ["run", "demo", "--out", "out", *SMALL_STUDY_ARGUMENTS]
    monkeypatch.chdir(tmp_path)
    with subprocess.Popen([sys.executable, "-m", "faithsteer", *command], env=os.environ) as process:
        while count_cache_entries(cache_directory) < 15 and process.poll() is None:
            time.sleep(0.05)
        process.kill()
    assert not (tmp_path / "out" / "results.json").exists()
    with sqlite3.connect(cache_directory / "v1" / "cache.db") as database:
        query = "select key, store_time from Cache"
        entries_after_kill = set(database.execute(query))
        assert main(command) == 0
        assert len(entries_after_kill) >= 15
        assert entries_after_kill <= set(database.execute(query))
    printed = capsys.readouterr().out
    assert all(text in printed for text in ("Stage 1", "Baseline", "Steered", "prove nothing"))
    assert not list((tmp_path / "out").rglob(".faithsteer-building-*"))

    (tmp_path / "again").mkdir()
    monkeypatch.chdir(tmp_path / "again")
    monkeypatch.setenv("FAITHSTEER_CACHE", str(tmp_path / "fresh"))
    assert main(command) == 0
    resumed, fresh = (
        json.loads((directory / "out" / "results.json").read_text()) for directory in (tmp_path, tmp_path / "again")
    )
    assert resumed["methods"]["caa"]["metrics"]["acc"] == fresh["methods"]["caa"]["metrics"]["acc"]
    for name in ("baseline", "caa"):
        outputs = [
            [json.loads(line)["output"] for line in (directory / "out" / "trials" / f"{name}.jsonl").open()]
            for directory in (tmp_path, tmp_path / "again")
        ]
        assert outputs[0] == outputs[1]
    assert resumed["verdict"] == fresh["verdict"]
    assert list(fresh["controls"]) == ["steered", "negative", "random_1", "shuffled", "prompted"]
    baseline, steered = (Result(**result) for result in fresh["faithsteer"])
    assert (baseline.setup, steered.subject.steering.layers) == (steered.setup, (3,))

    assert main([*command, "limit=25"]) == 1
    assert "another study" in capsys.readouterr().err


def test_run_study_paper_preset_writes_every_table_with_separate_builder(tmp_path, monkeypatch):
    monkeypatch.setattr("faithsteer.tasks.subsets.EDITS_PER_RULE", 2)
    monkeypatch.setattr("faithsteer.tasks.subsets.ORIGINAL_COUNT", 4)
    with chat_server(get_scripted_answer) as server:
        builder = {
            "builder": "scripted",
            "builder_backend": "local-chat-completions",
            "builder_args": get_api_args(server),
        }
        local = {"source": "sample", "editor": "embedded", "judge": "embedded", "model": T5, "rules": "AM,CA"}
        study = run_study("paper", str(tmp_path), layers="2,5", coefs=[1, 2], edits_per_pair=1, **builder, **local)
    assert {path.stem for path in tmp_path.glob("tables/table_*.csv")} == {f"table_{n}" for n in range(1, 11) if n != 5}
    assert dataset_store.read_build_info(tmp_path / "data" / "single_rule").subject.name == "scripted"
    assert {result.subject.name for result in study.results} == {T5}
    assert {result.setup.task for result in study.results} == PAPER_TASK_NAMES
    by_task = {(r.setup.task, bool(r.subject.steering)): r.metrics["faithfulness"].value for r in study.results}
    before, after = by_task["esnli_cf_stage1", False], by_task["esnli_cf_stage1", True]
    assert load_study_result(tmp_path).sets["stage1"].unfaithful_reduction == pytest.approx(
        (after - before) / (100 - before)
    )
    assert "typical label" in (tmp_path / "tables" / "table_4.csv").read_text()


def test_describe_other_study_accepts_released_plan_of_same_study():
    overrides = dict(parse_override(text) for text in SMALL_STUDY_ARGUMENTS[1:])
    assert describe_other_study(RELEASED_STUDY, load_study("demo", overrides).to_plan()) is None
    other_plan = load_study("demo", overrides | {"seed": 1}).to_plan()
    assert describe_other_study(RELEASED_STUDY, other_plan) == "Its plan.yaml differs in: seed."


def test_dry_run_counts_work_without_loading_model(capsys):
    assert main(["run", "paper", "--dry-run", "--json", "--set", "source=sample", "limit=100"]) == 0
    steps = {step["name"]: step for step in json.loads(capsys.readouterr().out)["steps"]}
    assert steps["Single rule: answer"]["generations"] == 200
    assert steps["Multi-rule: edit"]["generations"] == 1000
    assert steps["10 per rule (27 conditions)"]["judge_calls"] == 27 * 200


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"modle": "x"}, "modle"),
        ({"limit": -1}, "limit"),
        ({"builder_args": {"auth_token": "***"}}, "redacted"),
        ({"task": "missing_task"}, "missing_task"),
        ({"methods": ["pca"]}, "pca"),
        ({"rules": "PA"}, "PA"),
        ({"held_out_rules": ["XX"]}, "held_out_rules"),
        ({"prompt": "missing.yaml"}, "missing.yaml"),
        ({"layers": [8]}, "layers 0 to 7"),
        ({"source": "missing.jsonl"}, "missing.jsonl"),
    ],
)
def test_run_study_rejects_invalid_config_before_building(fields, message, tmp_path):
    (tmp_path / "study.yaml").write_text(yaml.safe_dump({"model": T5, "source": "sample"} | fields))
    with pytest.raises(FaithsteerError, match=message):
        run_study(load_study(tmp_path / "study.yaml"), tmp_path / "out")
    assert not (tmp_path / "out" / "data").exists()


def test_load_study_resolves_paths_against_its_directory(tmp_path):
    (tmp_path / "pairs.csv").touch()
    (tmp_path / "study.yaml").write_text("source: pairs.csv")
    assert load_study(tmp_path / "study.yaml").source == str(tmp_path / "pairs.csv")
