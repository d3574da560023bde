"""A model list's stored results are recomputed when stale, and shown when they cannot be."""

import shutil
from dataclasses import replace

import pytest
import yaml

from faithsteer.registry import TASKS
from faithsteer.tasks.esnli.spec import ESNLI
from faithsteer.workflows.leaderboard import staleness
from faithsteer.workflows.leaderboard.model_list import ModelList, TaskSettings
from faithsteer.workflows.leaderboard.result_store import read_results
from faithsteer.workflows.leaderboard.runner import run_missing_entries
from tests.tiny_models import tiny_network, tiny_tokenizer
from tests.workflows.leaderboard.test_runner import PUBLISHED_DIRECTORY

SETTINGS = {"source": "sample", "prompt": "explain_first", "rules": "NI", "limit": 1}


@pytest.fixture
def run_list(tmp_path):
    tiny_network("llama").save_pretrained(tmp_path / "checkpoint")
    tiny_tokenizer().save_pretrained(tmp_path / "checkpoint")
    metadata = {"allow_unparsed": True, "max_tokens": 1}
    model_list = ModelList(**SETTINGS, metadata=metadata, models=[{"name": "./checkpoint"}])
    return lambda: run_missing_entries(model_list, tmp_path)


def test_changed_weights_replace_result_and_missing_weights_keep_it(tmp_path, run_list):
    (file,) = run_list().new_files
    assert run_list().new_files == []
    tiny_network("llama", seed=1).save_pretrained(tmp_path / "checkpoint")
    assert run_list().new_files == [file]
    shutil.rmtree(tmp_path / "checkpoint")
    stored = run_list()
    assert (stored.files, stored.new_files) == ([file], [])


def test_changed_parser_replaces_result(run_list, monkeypatch):
    def parse_as_neutral(sample, text):
        return replace(ESNLI.parse_output(sample, text), label="neutral")

    (file,) = run_list().new_files
    monkeypatch.setitem(TASKS._entries, ESNLI.name, replace(ESNLI, parse_output=parse_as_neutral))
    assert run_list().new_files == [file]


def test_stale_result_is_shown_with_warning_if_model_cannot_load(tmp_path, run_list):
    (file,) = run_list().new_files
    (tmp_path / "checkpoint" / "config.json").write_text("{}")
    stored = run_list()
    assert (stored.files, stored.new_files) == ([file], [])
    assert "stored result of ./checkpoint, which is not current" in stored.warnings[0]


def test_hash_scoring_code_changes_with_metric_source(tmp_path, monkeypatch):
    monkeypatch.setattr(staleness, "_PACKAGE_DIRECTORY", tmp_path)
    for name in ("metrics", "schemas", "tasks", "text"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "scores.py").write_text("SCALE = 1")
    original = staleness.hash_scoring_code(TaskSettings(**SETTINGS))
    (tmp_path / "metrics" / "scores.py").write_text("SCALE = 2")
    assert staleness.hash_scoring_code(TaskSettings(**SETTINGS)) != original


def test_published_results_are_shown_without_data_and_left_unchanged(tmp_path):
    shutil.copytree(PUBLISHED_DIRECTORY, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.jsonl"))
    contents = {file: file.read_bytes() for file in (tmp_path / "results").glob("*.json")}
    stored = run_missing_entries(ModelList(**yaml.safe_load((tmp_path / "models.yaml").read_bytes())), tmp_path)
    assert {file: file.read_bytes() for file in stored.files} == contents
    assert len(read_results(stored.files).runs) == len(contents) > 0
