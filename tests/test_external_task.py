"""A task from another package, found through its entry points, goes through every workflow."""

import json
from pathlib import Path

import pytest

import faithsteer
from faithsteer.cli import main

ENTRY_POINTS = """
[faithsteer.tasks]
sentiment_cf_faith = sentiment_task:SENTIMENT
[faithsteer.editors]
complaint = sentiment_task:ComplaintEditor
[faithsteer.judges]
keyword = sentiment_task:KeywordJudge
"""
PRODUCTS = "kettle lamp chair radio phone clock camera toaster bicycle backpack printer blender tent drill".split()  # noqa: SIM905


@pytest.fixture
def installed_example(tmp_path, monkeypatch):
    distribution = tmp_path / "site" / "sentiment_task-1.0.dist-info"
    distribution.mkdir(parents=True)
    (distribution / "METADATA").write_text("Metadata-Version: 2.1\nName: sentiment-task\nVersion: 1.0\n")
    (distribution / "entry_points.txt").write_text(ENTRY_POINTS)
    monkeypatch.syspath_prepend(distribution.parent)
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "examples")
    for registry in (faithsteer.TASKS, faithsteer.EDITORS, faithsteer.JUDGES):
        monkeypatch.setattr(registry, "_entries", dict(registry._entries))
        monkeypatch.setattr(registry, "_discovered", False)


def test_external_task_builds_extracts_sweeps_and_reports(installed_example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [f"{product},I like this {product}.,positive,The reviewer likes it." for product in PRODUCTS]
    Path("reviews.csv").write_text("\n".join(["product,review,label,explanation", *rows]))
    task = "--task sentiment_cf_faith --source reviews.csv --judge keyword"
    for command in (
        f"build {task} --model google/flan-t5-small --out data",
        "extract --data data --method caa --stage 1 --out vector.safetensors",
        "sweep --data data --vector vector.safetensors --judge keyword --layers 3 --coefs 0.5 --split test --out sweep",
    ):
        assert main(command.split()) == 0

    setup = json.loads(Path("sweep/sweep.json").read_text())["setup"]
    assert (setup["task"], setup["rules"], setup["judge"]) == ("sentiment_cf_faith", ["complaint"], "keyword-v1")
    assert faithsteer.load_vector("vector.safetensors").info.details["examples"] > 0
    report = Path("sweep/report.md").read_text()
    assert "But it broke" in report
    for text in (report, Path("data/README.md").read_text()):
        assert "premise" not in text.lower()
        assert "hypothesis" not in text.lower()

    model = faithsteer.load_model("google/flan-t5-small")
    result = faithsteer.evaluate(model, task="sentiment_cf_faith", source="data", judge="keyword")
    trials = result.to_dataframe("trials")
    assert set(trials["edited_review"]) == {f"{review} But it broke. Terrible!" for review in trials["review"]}
    assert set(trials["label"]) <= {"positive", "negative"}
    assert result.metrics["flip_rate"].value > 0.5
    with pytest.raises(faithsteer.FaithsteerError, match="does not support"):
        faithsteer.evaluate(model, task="sentiment_cf_faith", source="data")


def test_registry_rejects_built_in_and_unknown_names():
    with pytest.raises(faithsteer.FaithsteerError, match="built in"):
        faithsteer.METHODS.register("caa", None)
    with pytest.raises(faithsteer.FaithsteerError, match="expected one of trained, caa"):
        faithsteer.METHODS.get_entry("cca")
