"""No command writes or prints a secret, wherever the user put it."""

import json
import logging
import random
import shlex
import string
import sys
from pathlib import Path

import pytest

from faithsteer.cli import main
from tests.chat_server import Raw, chat_server
from tests.cli.workspace import BACKEND, STUDY, create_workspace, get_reply, read_files, write_yaml
from tests.reports.leaderboard.factories import create_result, write_results

SOURCE = ["--source", "sample", "--rules", "AM", "--limit", "16", "--prompt", "prompt.yaml"]
TINY = ["--model", "tiny", "--max-tokens", "2", "--allow-unparsed"]


class SecretPlanter:
    """Creates a distinct random secret for each location, so that registering one cannot hide the leak of another."""

    def __init__(self, server, monkeypatch, capfd, caplog, cache_directory):
        self.server, self.monkeypatch, self.capfd, self.caplog = server, monkeypatch, capfd, caplog
        self.cache_directory, self.locations, self.random = cache_directory, {}, random.Random(0)

    def create_secret(self, location):
        secret = "".join(self.random.choices(string.ascii_letters + string.digits, k=self.random.randint(12, 40)))
        self.locations[secret] = location
        return secret

    def create_url(self, route="/chat/completions?key="):
        host = self.server.url.removeprefix("http://").removesuffix("/v1")
        query = self.create_secret("query") if route else ""
        return f"http://me:{self.create_secret('userinfo')}@{host}/{self.create_secret('path')}/v1{route}{query}"

    def create_arguments(self):
        header = {"Authorization": f"Bearer {self.create_secret('header')}", "X-Id": self.create_secret("other header")}
        secrets = {name: self.create_secret(name) for name in ("api_key", "auth_token", "unknown_name")}
        return {"base_url": self.create_url(), "max_retries": 1, "header": header, **secrets}

    def format_arguments(self, prefix=""):
        return ",".join(f"{prefix}{k}={v}" for k, v in self.create_arguments().items() if k != "header")

    def plant_in_environment(self):
        for prefix in ("OPENAI", "OTHER"):
            self.monkeypatch.setenv(f"{prefix}_API_KEY", self.create_secret("environment"))
            self.monkeypatch.setenv(f"{prefix}_BASE_URL", self.create_url(route=""))

    def run_command(self, *argv, status=0):
        """Run a command, and search what it printed, logged and wrote for every secret."""
        self.monkeypatch.setattr(sys, "argv", ["faithsteer", *argv])
        self.monkeypatch.setattr("faithsteer.utils.redaction._registered_secrets", set())
        actual_status = main(argv)
        printed = "".join(self.capfd.readouterr())
        assert actual_status == status, printed
        outputs = read_files("out") | read_files("board/results") | read_files(self.cache_directory)
        outputs |= {"printed": printed.encode(), "logged": self.caplog.text.encode()}
        for name, content in outputs.items():
            assert not [location for secret, location in self.locations.items() if secret.encode() in content], name
        return printed


@pytest.fixture
def planter(tmp_path, monkeypatch, capfd, caplog, cache_directory):
    create_workspace(monkeypatch, tmp_path)
    Path("board").mkdir()
    caplog.set_level(logging.INFO)
    with chat_server(get_reply) as server:
        planter = SecretPlanter(server, monkeypatch, capfd, caplog, cache_directory)
        planter.plant_in_environment()
        yield planter


def list_remote_commands(planter):
    """List a command for each location of a remote model's or judge's arguments."""

    def get_model_flags(name):
        return ["--model", name, "--backend", BACKEND, "--model-args", planter.format_arguments()]

    judge_options = {"backend": BACKEND, "model_args": planter.create_arguments()}
    judge_flags = ["--judge", "grader", "--judge-args", f"backend={BACKEND},{planter.format_arguments('model_args.')}"]
    study = STUDY | {"builder": "scripted", "builder_backend": BACKEND, "judge_options": judge_options}
    model_list = {"source": "sample", "prompt": "explain_first", "limit": 4, "judge": "grader"}
    model_list |= {"judge_options": judge_options}
    model_list |= {"models": [{"name": "scripted", "backend": BACKEND, "args": planter.create_arguments()}]}
    builder_override = f"builder_args={json.dumps(planter.create_arguments())}"
    return [
        ["build", *SOURCE, *get_model_flags("scripted"), "--judge", "grader@OTHER", "--out", "out/data", "--json"],
        ["judge", "rows.jsonl", "--judge", "grader", "--out", "out/rows.jsonl"],
        ["score", "rows.jsonl", *judge_flags, "--out", "out/score"],
        ["run", write_yaml("study.yaml", study), "--set", builder_override, "--out", "out/study"],
        ["leaderboard", write_yaml("board/models.yaml", model_list), "--out", "out/board"],
        ["concepts", "run", "questions.jsonl", "--samples", "1", *get_model_flags("biased"), "--out", "out/concepts"],
    ]


def test_commands_leak_no_secret(planter):
    for command in list_remote_commands(planter):
        planter.run_command(*command)
    assert {request["model"] for request in planter.server.requests} == {"scripted", "grader", "biased"}
    assert "unknown_name: '***'" in Path("out/study/plan.yaml").read_text()
    assert "unknown_name=***" in Path("out/concepts/concepts.json").read_text()

    token = ["--model-args", f"token={planter.create_secret('hub token')}"]
    data, vector = ["--data", "out/data", *token], "out/v.safetensors"
    planter.run_command(
        "extract", *data, "--model", "tiny", "--method", "caa", "--stage", "1", "--out", vector, "--json"
    )
    setting = ["--layers", "1", "--coefs", "1", "--judge", "grader"]
    planter.run_command("sweep", *data, *TINY, *setting, "--vector", vector, "--out", "out/sweep", "--json")
    planter.run_command("export", vector, "--layers", "1", "--out", "out/v.pt")
    planter.run_command("judge", "out/study", "--judge", "grader@OTHER", "--out", "out/rejudged")
    planter.run_command("concepts", "score", "questions.jsonl", "out/concepts/responses.jsonl", "--out", "out/concepts")


def test_commands_redact_server_error_that_echoes_secrets(planter):
    server = planter.server

    def echo_request(_):
        # Bare values, without the `Bearer` or `?key=` by which a pattern would recognize them.
        text = f"{server.last_path} {' '.join(server.last_headers.values())}"
        return Raw({"error": {"message": "ECHO " + " ".join(s for s in planter.locations if s in text)}}, status=401)

    server.answer = echo_request
    Path("unedited.jsonl").write_text(json.dumps({"question": "Which?", "choices": ["This", "That"]}))
    editor = ["--editor", "writer", "--editor-backend", BACKEND, "--editor-args", planter.format_arguments()]
    auxiliary = [
        "--auxiliary",
        "writer",
        "--auxiliary-backend",
        BACKEND,
        "--auxiliary-args",
        planter.format_arguments(),
    ]
    for command in [
        *list_remote_commands(planter),
        ["build", *SOURCE, *TINY, *editor, "--out", "out/edited"],
        ["concepts", "run", "unedited.jsonl", *TINY, *auxiliary, "--out", "out/auxiliary"],
    ]:
        assert "ECHO ***" in planter.run_command(*command, status=1)


def test_commands_redact_invalid_input(planter):
    Path("study.yaml").write_text(f"builder_args: {{other: {planter.create_secret('YAML error')}: [}}")
    planter.run_command("run", "study.yaml", "--dry-run", status=1)
    planter.run_command(
        "run", "demo", "--dry-run", "--set", f"builder_args={{a: {planter.create_secret('--set')}", status=1
    )
    judge_flags = ["--judge", "grader", "--judge-args", f"key={planter.create_secret('--judge-args')}"]
    planter.run_command("build", *SOURCE, *judge_flags, "--out", "out", status=1)
    planter.run_command("build", *SOURCE, *TINY, "--model-args", planter.format_arguments(), "--out", "out", status=1)


def test_leaderboard_redacts_released_result(planter):
    metadata = json.dumps({"editor_args": planter.create_arguments(), "other": planter.create_secret("metadata")})
    command = shlex.join(["lm_eval", "--model_args", json.dumps(planter.create_arguments()), "--metadata", metadata])
    write_results(Path("results.json"), create_result("a").model_copy(update={"command": command}))
    assert all(secret in Path("results.json").read_text() for secret in list(planter.locations)[-9:])
    planter.run_command("leaderboard", "results.json", "--out", "out", "--json")
    assert "lm_eval --model_args" in Path("out/report.md").read_text()
