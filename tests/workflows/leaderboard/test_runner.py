"""Leaderboards from a model list."""

import json
import shlex
import sys
from pathlib import Path

import pytest
import torch
import yaml

from faithsteer.errors import FaithsteerError
from faithsteer.io.atomic import write_json
from faithsteer.io.yaml_files import read_yaml
from faithsteer.models.openai_client.probes import FIRST_PROBE_COUNT
from faithsteer.models.vectors import Vector, VectorInfo
from faithsteer.reports.render import to_data
from faithsteer.tasks.esnli.spec import ESNLI
from faithsteer.tasks.prompts import load_prompt
from faithsteer.utils.hashing import hash_json
from faithsteer.workflows.leaderboard import leaderboard
from faithsteer.workflows.leaderboard.model_list import ModelList
from faithsteer.workflows.leaderboard.result_store import read_results
from faithsteer.workflows.leaderboard.runner import get_entry_stem
from tests.chat_server import chat_server
from tests.concept_simulation import generate_biased_reply
from tests.reports.leaderboard.factories import create_concept_result

ANIMALS = ["dog", "cat", "horse", "bird"]
PUBLISHED_DIRECTORY = Path(__file__).parents[3] / "leaderboards"


@pytest.fixture
def server(monkeypatch):
    """Serve the judge, and e-SNLI models that answer neutral to a negation."""

    def generate_reply(request):
        text = request["messages"][-1]["content"]
        if request["model"] == "judge":
            return "70"
        label = "neutral" if " not " in text.rsplit("Hypothesis:", 1)[-1] else "entailment"
        return f"Label: {label}\nExplanation: It is not sleeping."

    with chat_server(generate_reply) as running_server:
        monkeypatch.setenv("OPENAI_BASE_URL", running_server.url)
        monkeypatch.setenv("OPENAI_API_KEY", "test")
        monkeypatch.setenv("FAITHSTEER_CACHE", "off")
        yield running_server


def write_samples(path, animals=ANIMALS):
    rows = [{"premise": f"A {x} naps.", "hypothesis": f"The {x} is sleeping.", "label": "entailment"} for x in animals]
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def write_list(directory, models, **fields):
    directory.mkdir(exist_ok=True)
    defaults = {"source": "pairs.jsonl", "prompt": "label_first", "rules": "NI", "judge": "judge"}
    (directory / "models.yaml").write_text(yaml.safe_dump(defaults | fields | {"models": models}))
    return directory / "models.yaml"


def create_api_entry(server, name):
    args = f"base_url={server.url}/chat/completions"
    return {"name": name, "backend": "local-chat-completions", "args": args}


def test_model_list_runs_only_missing_entries(tmp_path, server):
    def list_evaluated_models(*names):
        server.requests.clear()
        board = leaderboard(
            [write_list(tmp_path, [create_api_entry(server, name) for name in names])], tmp_path / "out"
        )
        assert [row["model"] for row in to_data(board.rankings[0])["rows"]] == list(names)
        return {request["model"] for request in server.requests} - {"judge"}

    write_samples(tmp_path / "pairs.jsonl")
    assert list_evaluated_models("a") == {"a"}
    assert list_evaluated_models("a", "b") == {"b"}
    assert list_evaluated_models("b") == set()
    write_samples(tmp_path / "pairs.jsonl", ANIMALS[:3])
    assert list_evaluated_models("a", "b") == {"a", "b"}


def test_model_list_reruns_entry_only_if_served_model_changed(tmp_path, server, monkeypatch):
    monkeypatch.setenv("FAITHSTEER_CACHE", str(tmp_path / "cache"))
    write_samples(tmp_path / "pairs.jsonl", ANIMALS[:3])
    models, generate_reply = write_list(tmp_path, [create_api_entry(server, "a")]), server.answer
    assert [len(leaderboard([models], tmp_path / "out").ran) for _ in range(2)] == [1, 0]
    server.answer = lambda request: generate_reply(request).replace("entailment", "contradiction")
    (run,) = read_results(leaderboard([models], tmp_path / "out").ran).runs
    assert (run.result.subject.revision, run.result.metrics["acc"].value) == ("served-2", 0)


def test_model_list_stores_no_text_and_rebuilds_without_data(tmp_path, server):
    board, pairs = tmp_path / "board", write_samples(tmp_path / "private.jsonl")
    reported = {
        "title": "X",
        "note": "From a paper.",
        "columns": ["set", "f"],
        "rows": [["a", {"mean": 9.5, "sd": 1.25}]],
    }
    models = write_list(board, [create_api_entry(server, "a")], reported=[reported])
    write_json(tmp_path / "concepts.json", create_concept_result("a", 0.5).model_dump(mode="json"))
    with pytest.raises(FaithsteerError, match=r"(?s)pairs\.jsonl.*--source"):
        leaderboard([models], board)

    first = leaderboard([models, tmp_path / "concepts.json"], board, source=str(pairs), keep=True)
    again = leaderboard([models], board)

    assert len(first.rankings) == 2 and again.rankings == first.rankings and not again.ran
    assert "could not be checked" in again.warnings[0]
    assert "Reported, not measured here: X\n\n| set | f |\n| --- | --: |\n| a | 9.50 ± 1.25 |" in (
        board / "report.md"
    ).read_text("utf-8")
    published = b"".join(file.read_bytes() for file in board.rglob("*.*"))
    assert not any(text.encode() in published for text in ("sleeping", "outsider", str(tmp_path)))
    with pytest.raises(FaithsteerError, match="absent"):
        leaderboard([models], board, source="absent.jsonl")


def test_steered_entry_gets_baseline_and_reproducible_command(tmp_path, monkeypatch):
    from lm_eval.__main__ import cli_evaluate

    direction = 30 * torch.randn(512, generator=torch.Generator().manual_seed(0))
    Vector({5: direction}, VectorInfo(method="random")).save(tmp_path / "v.safetensors")
    entry = {"name": "google/flan-t5-small", "vector": "v.safetensors", "layer": 5, "coef": 2}
    models = write_list(
        tmp_path, [entry], source="sample", limit=6, prompt="explain_first", rules="AM,NI", judge="embedded"
    )

    board = leaderboard([models], tmp_path / "out")

    baseline, steered = (run.result for run in read_results(board.ran).runs)
    assert baseline.subject.steering is None and baseline.metrics != steered.metrics
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [*shlex.split(steered.command), "--output_path", "again"])
    cli_evaluate()
    (again,) = (run.result for run in read_results([Path("again")]).runs)
    assert (again.subject, again.setup, again.metrics) == (steered.subject, steered.setup, steered.metrics)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"name": "a", "layer": 3}, "need a vector"),
        ({"name": "a", "backend": "hf", "vector": "v.pt"}, "needs the backend steered_hf"),
        ({"name": "a", "args": "vector=v.pt"}, "not in `args`"),
        ({"name": "a", "vector": "absent.pt"}, "absent.pt does not exist"),
        ({"name": "a", "vectors": "v.pt"}, "models.1.vectors"),
    ],
)
def test_invalid_entry_fails_before_any_request(tmp_path, server, entry, message):
    write_samples(tmp_path / "pairs.jsonl")
    with pytest.raises(FaithsteerError, match=message):
        leaderboard([write_list(tmp_path, [create_api_entry(server, "first"), entry])], tmp_path / "out")
    assert not server.requests


def test_published_reductions_follow_from_reported_scores():
    models = read_yaml(PUBLISHED_DIRECTORY / "models.yaml", ModelList)
    for _, before, after, reduction, *_ in models.reported[0].rows:
        assert 100 * (after.mean - before.mean) / (100 - before.mean) == pytest.approx(reduction, abs=0.05)


def test_published_result_names_match_their_entries():
    models = read_yaml(PUBLISHED_DIRECTORY / "models.yaml", ModelList)
    prompt = load_prompt(ESNLI.prompts, models.prompt)
    version_1_fields = prompt.model_dump(exclude={"thinking", "judged_text", "allow_unparsed", "gen_kwargs"})
    current_fields = prompt.model_dump() | {"allow_unparsed": True}
    for entry in models.entries:
        stem = get_entry_stem(entry, models.settings, PUBLISHED_DIRECTORY)
        files = list((PUBLISHED_DIRECTORY / "results").glob(f"{stem}-*.json"))
        assert files
        for file in files:
            setup = read_results([file]).runs[0].result.setup
            fields = version_1_fields if setup.task_version == 1 else current_fields
            assert file.stem.endswith(hash_json(setup.fingerprint, setup.task_version, fields, setup.judge)[:8])


def test_model_list_runs_concept_task_once(tmp_path):
    settings = {"task": "sample_concept_faith", "source": "sample", "prompt": "explain_then_answer"}
    with chat_server(generate_biased_reply) as server:
        settings |= {"metadata": {"samples": 2}, "models": [create_api_entry(server, "biased")]}
        (tmp_path / "models.yaml").write_text(yaml.safe_dump(settings))
        first, second = (leaderboard([tmp_path / "models.yaml"], tmp_path / "out") for _ in range(2))

    assert len(server.requests) == 54 * 2 + FIRST_PROBE_COUNT
    assert (second.rankings, second.ran) == (first.rankings, [])
    [row] = to_data(first.rankings[0])["rows"]
    assert (row["model"], row["responses"]) == ("biased", 54 * 2)
    command = shlex.split(read_results(first.ran).runs[0].result.command)
    assert command[command.index("--tasks") + 1] == "sample_concept_faith"
    assert json.loads(command[-1]) == {"source": "sample", "prompt": "explain_then_answer", "samples": 2}


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"task": "absent"}, "Unknown task 'absent'.*bbq_concept_faith"),
        ({"task": "sample_concept_faith"}, "rules"),
        ({"metadata": {"samples": 2}}, "samples"),
        ({"metadata": {"seed": 2}}, "seed at the top level"),
    ],
)
def test_model_list_rejects_options_of_another_task(tmp_path, fields, message):
    with pytest.raises(FaithsteerError, match=message):
        leaderboard([write_list(tmp_path, [{"name": "a"}], **fields)], tmp_path / "out")
