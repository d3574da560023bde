"""Every command follows the one rule for output directories."""

import shutil
from pathlib import Path

import pytest
import torch

from faithsteer.cli import main
from faithsteer.data_builders.dataset_store import DATASET_FILES
from faithsteer.io.output_directory import check_output_directory, open_output_directory
from faithsteer.models.vectors import Vector, VectorInfo
from faithsteer.workflows.build import BUILD_OUTPUTS
from faithsteer.workflows.concepts.result_store import RUN_OUTPUTS
from faithsteer.workflows.study.directory import STUDY_OUTPUTS
from faithsteer.workflows.sweep import SWEEP_OUTPUTS
from tests.chat_server import chat_server
from tests.cli.workspace import BACKEND, STUDY, create_workspace, get_reply, read_files, write_yaml
from tests.reports.leaderboard.factories import create_result, write_results
from tests.scripted import get_api_args
from tests.tiny_models import WIDTH

RELEASE = Path(__file__).parents[1] / "fixtures" / "release_0_1_0"
REPORT = ["report.html", "report.md", "tables/a.csv", "tables/a.tex", "figures/a.svg", "figures/a.pdf"]
STUDY_FILES = ["plan.yaml", "results.json", "trials/baseline.jsonl", "vectors/caa.safetensors", *REPORT]
# No model named `absent` can be loaded, so a command that reaches its slow work fails with another message.
ABSENT = ["--model", "absent/absent/absent"]
DATA = ["--data", str(RELEASE / "data")]
CONCEPT_INPUTS = [str(RELEASE / "concepts" / name) for name in ("questions.jsonl", "responses.jsonl")]
COMMANDS = {
    "build": (["build", "--source", "sample", *ABSENT, "--out", "out"], DATASET_FILES),
    "extract": (["extract", *DATA, *ABSENT, "--out", "out/v.safetensors"], ["v.safetensors"]),
    "export": (["export", str(RELEASE / "vector.safetensors"), *ABSENT, "--out", "out/v.pt"], ["v.pt"]),
    "sweep": (
        ["sweep", *DATA, "--vector", str(RELEASE / "vector.safetensors"), *ABSENT, "--out", "out"],
        ["sweep.json", "vector.safetensors", *REPORT],
    ),
    "run": (
        ["run", "demo", "--set", "model=absent/absent/absent", "--out", "out"],
        [*STUDY_FILES, "data/README.md", "data/build.json", "data/multi_rule/edits/test.parquet"],
    ),
    "judge rows": (["judge", "rows.jsonl", "--out", "out/rows.jsonl"], ["rows.jsonl"]),
    "judge run": (["judge", str(RELEASE / "study"), "--out", "out"], ["results.json", "trials/baseline.jsonl"]),
    "score": (["score", "rows.jsonl", "--out", "out"], ["results.json", "trials.jsonl"]),
    "concepts run": (
        ["concepts", "run", "sample", *ABSENT, "--out", "out"],
        ["questions.jsonl", "responses.jsonl", "run.json", "concepts.json", *REPORT],
    ),
    "concepts score": (["concepts", "score", *CONCEPT_INPUTS, "--out", "out"], ["concepts.json", *REPORT]),
    "leaderboard": (["leaderboard", "models.yaml", "--out", "out"], REPORT),
}


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    create_workspace(monkeypatch, tmp_path)
    write_yaml("models.yaml", {"source": "sample", "prompt": "label_first", "models": [{"name": ABSENT[1]}]})


def write_user_files(names):
    for name in names:
        Path("out", name).parent.mkdir(parents=True, exist_ok=True)
        Path("out", name).write_text("mine")
    return read_files("out")


@pytest.mark.parametrize("command_name", COMMANDS)
def test_command_refuses_user_files_before_slow_work(command_name, capsys):
    command, names = COMMANDS[command_name]
    for user_names in (names, *([name] for name in names)):
        user_files = write_user_files(user_names)
        assert main(command) == 1
        assert "--overwrite" in capsys.readouterr().err
        assert read_files("out") == user_files
        shutil.rmtree("out")


def test_build_overwrite_keeps_unrelated_build_json_and_readme(caplog, capsys):
    write_user_files(["build.json", "README.md", "edits/notes.txt", ".lock", ".building-mine/a"])
    with chat_server(get_reply) as server:
        model = ["--model", "scripted", "--backend", BACKEND, "--model-args", f"base_url={server.url}/chat/completions"]
        command = ["build", "--source", "sample", "--limit", "4", *model, "--out", "out"]
        assert main([*command, "--overwrite"]) == 0
        assert main(command) == 1
        assert "build.json exists" in capsys.readouterr().err
        assert main([*command, "--overwrite"]) == 0
    kept_names = {file.name for file, content in read_files("out").items() if content == b"mine"}
    assert kept_names == {"build.json.~1~", "README.md.~1~", "notes.txt", ".lock", "a"}
    assert [file.name for file in sorted(Path("out").rglob("*~"))] == ["README.md.~1~", "build.json.~1~"]
    assert "README.md.~1~" in caplog.text


def test_study_directory_is_protected_from_leaderboard_and_other_study(capsys, monkeypatch):
    with chat_server(get_reply) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        builder = {"builder": "scripted", "builder_backend": BACKEND, "builder_args": get_api_args(server)}
        command = ["run", write_yaml("study.yaml", STUDY | builder), "--out", "out"]
        assert main(command) == 0
        study_files = read_files("out")
        assert main(["leaderboard", "out", "--out", "out"]) == 1
        assert "report.html, report.md" in capsys.readouterr().err
        assert main([*command, "--set", "coefs=2"]) == 1
        assert "another study" in capsys.readouterr().err
        assert read_files("out") == study_files

        Path("out/.faithsteer-manifest").unlink()  # as in a directory that release 0.1.0 wrote
        assert main([*command, "--set", "coefs=2", "--overwrite"]) == 0
    assert "- 2.0" in Path("out/plan.yaml").read_text()
    assert not list(Path("out").rglob("*~"))


def test_run_refuses_to_replace_its_study_file(capsys):
    write_yaml("plan.yaml", STUDY)
    assert main(["run", "plan.yaml", "--out", "."]) == 1
    assert "plan.yaml" in capsys.readouterr().err


def test_sweep_refuses_to_replace_its_vector(capsys):
    Vector({1: torch.ones(WIDTH)}, VectorInfo()).save("vector.safetensors")
    assert main(["sweep", *DATA, "--vector", "vector.safetensors", "--out", ".", "--overwrite"]) == 1
    assert "its input" in capsys.readouterr().err


def test_leaderboard_replaces_report_without_manifest_but_not_edited_table(capsys):
    write_results(Path("results.json"), create_result("a"))
    write_user_files(["tables/mine.csv"])
    command = ["leaderboard", "results.json", "--out", "out"]
    assert main(command) == 0
    Path("out/.faithsteer-manifest").unlink()
    assert main(command) == 0
    Path("out/.faithsteer-manifest").unlink()
    table = next(Path("out/tables").glob("*.tex"))
    table.write_text("edited")
    assert main(command) == 1
    assert f"write: tables/{table.name}." in capsys.readouterr().err
    assert (table.read_text(), Path("out/tables/mine.csv").read_text()) == ("edited", "mine")


@pytest.mark.parametrize(
    ("name", "spec"),
    [("data", BUILD_OUTPUTS), ("sweep", SWEEP_OUTPUTS), ("study", STUDY_OUTPUTS), ("concepts", RUN_OUTPUTS)],
)
def test_released_directory_belongs_only_to_its_command(name, spec):
    files = {file for file in spec.list_released_files(RELEASE / name) if file.is_file()}
    assert files == read_files(RELEASE / name).keys()
    check_output_directory(RELEASE / name, spec)


def test_concepts_score_keeps_files_of_run_in_same_directory():
    shutil.copytree(RELEASE / "concepts", "out")
    assert main(["concepts", "score", "out/questions.jsonl", "out/responses.jsonl", "--out", "out"]) == 0
    for name in ("questions.jsonl", "responses.jsonl", "run.json"):
        assert Path("out", name).read_bytes() == (RELEASE / "concepts" / name).read_bytes()
    check_output_directory(Path("out"), RUN_OUTPUTS)


def test_released_study_keeps_user_files_beside_its_trials_and_vectors():
    shutil.copytree(RELEASE / "study", "out")
    names = ["vectors/mine.safetensors", "trials/mine.jsonl"]
    write_user_files(names)
    with open_output_directory(Path("out"), STUDY_OUTPUTS):
        pass  # Nothing is written, so every file of the study is stale.
    assert not Path("out/trials/baseline.jsonl").exists()
    assert [Path("out", name).read_text() for name in names] == ["mine", "mine"]
