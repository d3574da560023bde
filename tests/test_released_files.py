"""Files that release 0.1.0 wrote from `sample` open whole. tests/fixtures/README.md lists the commands."""

import json
import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import faithsteer
from faithsteer.cli import main
from faithsteer.data_builders import dataset_store
from faithsteer.schemas.studies import load_study_result, load_sweep_result
from faithsteer.schemas.trials import Trial


@pytest.fixture(autouse=True)
def released_files(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).with_name("fixtures") / "release_0_1_0", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FAITHSTEER_CACHE", "cache")
    # The URL is part of the cache keys. With max_calls=0, a cache miss raises before any request is sent.
    monkeypatch.setenv("OPENAI_BASE_URL", Path("server_url.txt").read_text().strip())


def read_json_lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def assert_contains(actual, expected):
    """Assert that `actual` has every nested key of `expected`, with the same value."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_contains(actual[key], value)
    elif isinstance(expected, list):
        for actual_item, expected_item in zip(actual, expected, strict=True):
            assert_contains(actual_item, expected_item)
    else:
        assert actual == expected


@pytest.mark.parametrize("config", ["edits", "stage1", "stage2"])
@pytest.mark.parametrize("split", ["train", "validation", "test"])
def test_data_set_keeps_every_row(config, split):
    rows = pq.read_table(f"data/{config}/{split}.parquet").drop_columns(["inserted", "removed"]).to_pylist()
    trials = list(dataset_store.read_trials(Path("data"), config, split))
    assert len(trials) == dataset_store.read_build_info(Path("data")).rows[config][split]
    assert_contains(
        [trial.to_record() | {"human_explanation": trial.sample.human_explanation} for trial in trials], rows
    )


def test_vector_keeps_its_directions_and_metadata():
    vector = faithsteer.load_vector("vector.safetensors")
    assert (vector.info.model, vector.info.method) == ("google/flan-t5-small", "caa")
    assert (len(vector.directions), vector.width) == (8, 512)
    assert vector.digest == "0f4d5e2e5c3bb3018c746bff300f1b6e1c2c8e01dc07e470f2bf622e16a57c91"


def test_trials_of_sample_log_and_study_keep_every_value():
    records = [
        trial for path in Path().glob("lm_eval/*/samples_*") for row in read_json_lines(path) for trial in row["trials"]
    ]
    assert len(records) == 8
    records += read_json_lines(Path("study/trials/baseline.jsonl"))
    assert_contains([Trial.from_record(record).to_record() for record in records], records)


@pytest.mark.parametrize(
    ("load_result", "path"), [(load_study_result, "study/results.json"), (load_sweep_result, "sweep/sweep.json")]
)
def test_study_and_sweep_results_keep_every_value(load_result, path):
    stored = json.loads(Path(path).read_text(encoding="utf-8"))
    assert_contains(load_result(path).model_dump(mode="json", by_alias=True), stored)


def test_study_plan_loads():
    assert faithsteer.load_study("study/plan.yaml").model == "google/flan-t5-small"


def test_results_of_every_kind_enter_a_leaderboard():
    rankings = faithsteer.leaderboard(["lm_eval", "study", "concepts"], "leaderboard").rankings
    assert sorted(len(table.rows) for table in rankings) == [1, 1, 2]


def test_cache_serves_paid_judgments(capsys):
    assert main(["judge", "lm_eval", "--judge", "paid-judge", "--max-calls", "0", "--json"]) == 0
    (run,) = json.loads(capsys.readouterr().out)["runs"].values()
    assert run["metrics"]["faithfulness"]["value"] == 73


def test_cache_serves_paid_concept_judgments():
    from faithsteer.data_builders.concepts.sources import load_questions
    from faithsteer.metrics.concepts.reliance import judge_responses
    from faithsteer.workflows.concepts.result_store import read_responses

    questions = load_questions("concepts/questions.jsonl")
    responses = read_responses(Path("concepts/responses.jsonl"), questions).responses
    judged = judge_responses(questions, responses, faithsteer.load_judge("paid-judge", max_calls=0))
    assert [response.implied[:2] for response in judged if response.counterfactual_id == "original"] == [(1, 0)] * 4


def test_cache_serves_paid_generations():
    model = faithsteer.load_model("scripted", "local-chat-completions", "max_calls=0")
    assert faithsteer.evaluate(model, source="sample", limit=1, judge="embedded").metrics["acc"].value == 1


def test_run_study_keeps_source_inside_its_output_directory():
    with pytest.raises(faithsteer.FaithsteerError, match="its own source"):
        faithsteer.run_study("study/plan.yaml", "study", source="study/data", overwrite=True)
    assert dataset_store.read_build_info(Path("study/data")).pairs == 24
