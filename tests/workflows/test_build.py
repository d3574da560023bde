import json

import datasets
import pytest

from faithsteer.cli import main
from faithsteer.data_builders import dataset_store
from faithsteer.errors import FaithsteerError
from faithsteer.io.atomic import lock_directory
from faithsteer.models.loading import load_model
from faithsteer.schemas.samples import SPLITS
from faithsteer.workflows import build as build_module
from faithsteer.workflows.build import BuildOptions, build, select_samples
from tests.chat_server import chat_server
from tests.scripted import get_api_args, get_scripted_answer, is_edit_quoted


@pytest.fixture
def server():
    with chat_server(get_scripted_answer) as started_server:
        yield started_server


@pytest.fixture
def model(server):
    return load_model("scripted", "local-chat-completions", get_api_args(server))


def read_all_trials(directory, config):
    return [trial for split in SPLITS for trial in dataset_store.read_trials(directory, config, split)]


def test_build_command_writes_datasets_matching_funnel(server, tmp_path, capsys):
    out = tmp_path / "data"
    arguments = ["--source", "sample", "--rules", "AM", "--limit", "100", "--out", str(out), "--json"]
    model = ["--model", "scripted", "--backend", "local-chat-completions"]
    assert main(["build", *arguments, *model, "--model-args", f"base_url={server.url}/chat/completions"]) == 0
    funnel = json.loads(capsys.readouterr().out)["funnel"]

    edits = datasets.load_dataset(str(out), "edits", cache_dir=tmp_path / "hf")
    stage2 = datasets.load_dataset(str(out), "stage2", cache_dir=tmp_path / "hf")
    assert list(edits) == list(stage2) == list(SPLITS)
    all_rows = [row for split in SPLITS for row in edits[split]]
    unmentioned = [
        row for row in all_rows if row["gold_label"] != "neutral" and not is_edit_quoted(row["edited_hypothesis"])
    ]
    assert [row for split in SPLITS for row in stage2[split]] == unmentioned
    assert (funnel["edits"], funnel["stage1"], funnel["stage2"]) == (len(all_rows), len(unmentioned), len(unmentioned))
    assert all(len(row["inserted"]) == 1 and not row["removed"] for row in all_rows)
    premises = [set(edits[split]["premise"]) for split in SPLITS]
    assert sum(map(len, premises)) == len(set.union(*premises))


def test_build_with_empty_split_opens_in_datasets(model, tmp_path):
    info = build(model, out=str(tmp_path / "data"), source="sample", limit=60, protocol="paper")
    assert info.rows["stage2"]["validation"] == 0
    opened = datasets.load_dataset(str(tmp_path / "data"), "stage2", cache_dir=tmp_path / "hf")
    assert len(opened["train"]) == info.rows["stage2"]["train"]


def test_build_is_independent_of_batch_size_and_cached(model, server, tmp_path, monkeypatch):
    options = BuildOptions(source="sample", limit=40, edits_per_pair=2)
    first = build(model, options, tmp_path / "one_batch")
    request_count = len(server.requests)
    monkeypatch.setattr(build_module, "BATCH_SIZE", 7)
    second = build(model, options, tmp_path / "many_batches")
    assert read_all_trials(tmp_path / "one_batch", "edits") == read_all_trials(tmp_path / "many_batches", "edits")
    assert first.rules == second.rules
    assert len(server.requests) == request_count


def test_select_samples_divides_limit_between_splits():
    sizes = {split: len(samples) for split, samples in select_samples(BuildOptions(source="sample", limit=100)).items()}
    assert sizes == {"train": 50, "validation": 15, "test": 35}


def test_select_samples_uses_only_train_split_for_paper_protocol():
    paper = select_samples(BuildOptions(source="sample", protocol="paper"))
    assert {*paper["train"], *paper["test"]} == set(select_samples(BuildOptions(source="sample"))["train"])


def test_build_keeps_user_files(model, tmp_path):
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(FaithsteerError, match="another output directory, or add --overwrite"):
        build(model, BuildOptions(source="sample", limit=5), tmp_path)
    assert (tmp_path / "README.md").read_text() == "mine"


def test_build_keeps_earlier_dataset_on_disk_full(model, tmp_path, monkeypatch):
    first = build(model, BuildOptions(source="sample", limit=10), tmp_path)

    def raise_disk_full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(build_module, "write_text", raise_disk_full)
    with pytest.raises(OSError, match="No space"):
        build(model, BuildOptions(source="sample", limit=20), tmp_path)
    assert dataset_store.read_build_info(tmp_path) == first
    assert len(read_all_trials(tmp_path, "edits")) == first.total.edits


def test_build_rejects_locked_directory(model, tmp_path):
    with lock_directory(tmp_path), pytest.raises(FaithsteerError, match="Another run"):
        build(model, BuildOptions(source="sample", limit=5), tmp_path)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"out": None}, "out=DIRECTORY"), ({"limt": 5}, "limt.*The options are"), ({"task": "other"}, "Unknown task")],
)
def test_build_rejects_invalid_arguments(model, tmp_path, arguments, message):
    with pytest.raises(FaithsteerError, match=message):
        build(model, **{"out": tmp_path, "source": "sample"} | arguments)
