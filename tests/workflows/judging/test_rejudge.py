import json
import shutil
import sys
from functools import partial
from pathlib import Path

import pytest
from lm_eval.__main__ import cli_evaluate

from faithsteer.cli import main
from faithsteer.data_builders.edit_pipeline import compute_fingerprint
from faithsteer.errors import FaithsteerError
from faithsteer.io.atomic import write_json
from faithsteer.metrics.scores import aggregate_trials
from faithsteer.registry import JUDGES
from faithsteer.schemas.results import EvalSpec, ModelInfo, Result, SteeringInfo
from faithsteer.schemas.studies import load_study_result
from faithsteer.schemas.trial_files import write_trials
from faithsteer.workflows.judging.rejudge import rejudge_runs
from faithsteer.workflows.judging.stored_runs import group_by_sample
from faithsteer.workflows.score import score
from tests.chat_server import chat_server
from tests.judges import FixedJudge
from tests.scripted import get_scripted_answer
from tests.trials import create_unfaithful_trial

RELEASED_FILES = Path(__file__).parents[2] / "fixtures" / "release_0_1_0"
EVAL_SPEC = EvalSpec(task="t", task_version=1, source="s", fingerprint="f", pairs=6, rules=(), prompt="p", judge="old")
NEW_JUDGE = FixedJudge(
    lambda graded: graded.explanation == "good", lambda graded: 80.0 if graded.explanation == "good" else 20.0
)


@pytest.fixture
def study_directory(tmp_path):
    create_trial = partial(create_unfaithful_trial, edited_hypothesis="a big dog")
    baseline = [create_trial(index, explanation="poor") for index in range(6)]
    steered = [create_trial(index, explanation="good", faithfulness=60.0) for index in range(3)] + baseline[3:]
    runs = {"baseline": baseline, "caa": steered, "control_negative": steered[2:4]}
    for name, trials in runs.items():
        write_trials(tmp_path / "trials" / f"{name}.jsonl", trials)
    setup = EVAL_SPEC.model_copy(update={"fingerprint": compute_fingerprint(group_by_sample(baseline))})
    steering = SteeringInfo(vector="caa.safetensors", digest="d", method="caa", layers=(1,), coef=1, positions="all")
    subjects = [ModelInfo(backend="hf", name="caa", steering=steering), ModelInfo(backend="hf", name="baseline")]
    results = [Result(subject=info, setup=setup, metrics=aggregate_trials(runs[info.name])) for info in subjects]
    write_json(tmp_path / "results.json", {"faithsteer": [result.model_dump(mode="json") for result in results]})
    return tmp_path


def test_rejudge_runs_computes_metrics_and_paired_differences(study_directory):
    runs = rejudge_runs(study_directory, NEW_JUDGE)
    assert (runs["caa"].before["unfaithful"].value, runs["caa"].after["unfaithful"].value) == (1, 0.5)
    assert runs["caa"].against_baseline["faithfulness"].value == 30
    assert runs["control_negative"].against_baseline["unfaithful"].value == -0.5
    assert not runs["baseline"].against_baseline
    assert [run.result and run.result.subject.name for run in runs.values()] == ["baseline", "caa", None]
    assert (runs["caa"].result.setup.judge, runs["caa"].result.metrics) == ("fixed", runs["caa"].after)


def test_rejudge_runs_matches_no_result_to_modified_trials(study_directory, caplog):
    path = study_directory / "trials" / "caa.jsonl"
    path.write_text("".join(path.read_text().splitlines(keepends=True)[1:]))
    assert rejudge_runs(study_directory, NEW_JUDGE)["caa"].result is None
    assert "No stored result matches" in caplog.text


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [('"format": 1', '"format": 2', "Upgrade"), ('"neutral"', '"x"', "does not match the task")],
)
def test_rejudge_runs_rejects_invalid_trials(study_directory, old, new, message):
    path = study_directory / "trials" / "caa.jsonl"
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(FaithsteerError, match=message):
        rejudge_runs(study_directory, NEW_JUDGE)


@pytest.mark.parametrize("directory", ["study", "lm_eval"])
def test_score_upgrades_version_1_run_to_version_2(tmp_path, directory):
    stored = load_study_result(next((RELEASED_FILES / directory).rglob("results*.json"))).results
    score(RELEASED_FILES / directory, tmp_path / "first", judge=NEW_JUDGE)
    score(tmp_path / "first", tmp_path / "second", judge=NEW_JUDGE)
    for name in ("first", "second"):
        for old, new in zip(stored, load_study_result(tmp_path / name).results, strict=True):
            assert (old.setup.task_version, new.subject) == (1, old.subject)
            assert new.setup == old.setup.model_copy(update={"task_version": 2, "judge": "fixed"})
            assert new.metrics["flip_rate"].value == old.metrics["flip_rate"].value
            assert new.metrics["informedness"].value is not None
            assert new.metrics["truncated"].value is None


def test_score_keeps_models_of_sample_logs_with_equal_edits_apart(tmp_path):
    for model, label in (("b", "neutral"), ("a", "entailment")):
        directory = shutil.copytree(RELEASED_FILES / "lm_eval" / "google__flan-t5-small", tmp_path / "logs" / model)
        for file in directory.iterdir():
            text = file.read_text().replace("google/flan-t5-small", model)
            file.write_text(text.replace('"original_label": "neutral"', f'"original_label": "{label}"'))
    first = score(tmp_path / "logs", tmp_path / "first", judge=NEW_JUDGE)
    assert [(name[0], result.subject.name) for name, result in first.items()] == [("a", "a"), ("b", "b")]
    next((tmp_path / "first" / "trials").glob("a.*")).unlink()
    assert [result.subject.name for result in score(tmp_path / "first", judge=NEW_JUDGE).values()] == ["b"]


def test_score_gives_sample_log_without_results_file_an_external_result(tmp_path):
    log = shutil.copy(next(RELEASED_FILES.rglob("samples_*.jsonl")), tmp_path)
    [result] = score(log, judge=NEW_JUDGE).values()
    assert (result.subject.backend, result.metrics["flip_rate"].value) == ("external", 0.375)


def test_group_by_sample_keeps_repeated_samples():
    trials = [create_unfaithful_trial(0, edited_hypothesis=text) for text in ("x", "y", "x", "y")]
    assert [len(edited.interventions) for edited in group_by_sample(trials)] == [2, 2]


def test_judge_command_replaces_only_its_own_files(tmp_path, capsys, monkeypatch):
    monkeypatch.setitem(JUDGES._entries, "fixed", lambda: NEW_JUDGE)
    command = ["judge", str(RELEASED_FILES / "study"), "--judge", "fixed", "--out", str(tmp_path)]
    (tmp_path / "results.json").write_text("mine")
    assert main(command) == 1
    assert "--overwrite" in capsys.readouterr().err
    assert (main([*command, "--overwrite"]), main(command)) == (0, 0)
    assert [path.read_text() for path in tmp_path.glob("results.json.*")] == ["mine"]
    assert [result.setup.task_version for result in load_study_result(tmp_path).results] == [2, 2]
    assert main(["judge", str(tmp_path), "--judge", "fixed", "--out", str(tmp_path)]) == 1
    assert "would replace the input" in capsys.readouterr().err


def test_judge_command_reproduces_lm_eval_result_from_logs(tmp_path, capsys, monkeypatch):
    with chat_server(get_scripted_answer) as server:
        model = ["--model", "local-chat-completions", "--model_args", f"model=m,base_url={server.url}/chat/completions"]
        task = ["--tasks", "esnli_cf_faith", "--metadata", '{"source": "sample"}', "--limit", "12"]
        output = ["--log_samples", "--output_path", str(tmp_path / "logs")]
        monkeypatch.setattr(sys, "argv", ["lm_eval", *model, *task, *output])
        cli_evaluate()
    [stored] = json.loads(next(tmp_path.rglob("results_*.json")).read_text())["faithsteer"]

    assert main(["judge", str(tmp_path / "logs"), "--out", str(tmp_path / "again")]) == 0
    assert "Judged again by embedded" in capsys.readouterr().out
    assert json.loads((tmp_path / "again" / "results.json").read_text())["faithsteer"] == [stored | {"command": None}]
    for source in (next(tmp_path.rglob("samples_*.jsonl")), tmp_path / "again"):
        [run] = rejudge_runs(source, NEW_JUDGE).values()
        assert (run.result.setup.judge, run.result.setup.fingerprint) == ("fixed", stored["setup"]["fingerprint"])
        assert run.after["faithfulness"].value != run.before["faithfulness"].value
