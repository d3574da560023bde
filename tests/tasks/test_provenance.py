"""Extraction uses the build's prompt, and evaluation respects a vector's prompt and groups."""

import json
from dataclasses import replace

import pytest
import torch
import yaml

from faithsteer.data_builders import dataset_store
from faithsteer.errors import FaithsteerError
from faithsteer.models.loading import load_model
from faithsteer.models.vectors import Vector, VectorInfo, load_vector
from faithsteer.registry import METHODS
from faithsteer.tasks.esnli.spec import ESNLI
from faithsteer.tasks.options import TaskOptions
from faithsteer.tasks.provenance import check_held_out, hash_groups, load_vector_prompt
from faithsteer.tasks.subsets import Subset
from faithsteer.workflows.build import build
from faithsteer.workflows.evaluation import evaluate
from faithsteer.workflows.extract import extract
from faithsteer.workflows.leaderboard import leaderboard
from faithsteer.workflows.methods.base import Contrast, ExtractionMethod
from tests.chat_server import chat_server
from tests.scripted import get_api_args, get_scripted_answer
from tests.tasks.test_counterfactual import run_lm_eval
from tests.tiny_models import DEPTH, WIDTH, tiny_model

CONSTANT_METHOD = ExtractionMethod(
    build_contrasts=lambda context: [Contrast(("a", "b"), ("a", "c"))],
    compute_directions=lambda context, contrasts: torch.ones(DEPTH, WIDTH),
    steers_all_layers=True,
)
# A random model's outputs have no label.
OPTIONS = {"rules": "NI", "allow_unparsed": True, "max_tokens": 1}
OVERLAP_MESSAGE = "evaluated samples are in groups that the vector was trained or tuned on"


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    """Write `data`, built with a prompt file that is then deleted, and `v.safetensors`, extracted from it."""
    directory = tmp_path_factory.mktemp("provenance")
    prompt_path = directory / "mine.yaml"
    prompt_path.write_text(json.dumps({"template": "Premise: {premise}\nHypothesis: {hypothesis}"}))
    with chat_server(get_scripted_answer) as server:
        model = load_model("scripted", "local-chat-completions", get_api_args(server))
        build(model, out=directory / "data", source="sample", rules="NI", limit=12, prompt=prompt_path)
    prompt_path.unlink()
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(METHODS._entries, "constant", CONSTANT_METHOD)
        extract(tiny_model(), directory / "data", method="constant").save(directory / "v.safetensors")
    return directory


def test_vector_carries_build_prompt_into_evaluation(directory):
    expected = dataset_store.read_build_info(directory / "data").prompt
    model, options = tiny_model(vector=directory / "v.safetensors"), OPTIONS | {"source": str(directory / "data")}
    assert expected.startswith("mine@")
    assert evaluate(model, limit=1, **options).setup.prompt == expected
    assert run_lm_eval(model.lm, None, options, limit=1)["faithsteer"][0]["setup"]["prompt"] == expected
    assert evaluate(model, limit=1, prompt="explain_first", **options).setup.prompt == "explain_first"


def test_load_vector_prompt_reads_released_name_and_ignores_other_task():
    info = VectorInfo(details={"prompt": "explain_first"})
    assert load_vector_prompt(ESNLI, None, "chat", info).name == "explain_first"
    assert load_vector_prompt(replace(ESNLI, name="other"), None, "chat", info).name == "label_first"
    with pytest.raises(FaithsteerError, match="Set `prompt` to that file"):
        load_vector_prompt(ESNLI, None, "chat", VectorInfo(details={"prompt": "mine@01234567"}))


@pytest.mark.parametrize("name", [None, "explain_first"])
def test_load_vector_prompt_inherits_thinking(name, caplog):
    prompt = load_vector_prompt(ESNLI, None, "chat", None).model_dump(mode="json") | {"thinking": True}
    assert load_vector_prompt(ESNLI, name, "chat", VectorInfo(prompt=prompt)).thinking
    assert "thinking=True. Set the same for its baseline" in caplog.text


def test_evaluation_stops_on_training_groups(directory):
    model = tiny_model(vector=directory / "v.safetensors")
    with pytest.raises(FaithsteerError, match=OVERLAP_MESSAGE):
        evaluate(model, source="sample", limit=12, **OPTIONS)
    with pytest.raises(FaithsteerError, match=OVERLAP_MESSAGE):
        run_lm_eval(model.lm, None, OPTIONS, limit=12)
    assert model.lm.execution_path is None


def test_model_list_stops_on_training_groups_before_baseline(directory):
    model_list = {"source": "sample", "prompt": "label_first", "rules": "NI", "limit": 12}
    model_list["models"] = [{"name": str(directory / "data"), "vector": "v.safetensors"}]
    (directory / "models.yaml").write_text(yaml.safe_dump(model_list))
    with pytest.raises(FaithsteerError, match=f"v.safetensors: .*{OVERLAP_MESSAGE}"):
        leaderboard([directory / "models.yaml"], directory / "out")


def test_model_list_requires_thinking_of_vector(tmp_path):
    Vector({0: torch.ones(2)}, VectorInfo(prompt={"name": "label_first", "thinking": True})).save(
        tmp_path / "v.safetensors"
    )
    model_list = {"source": "sample", "prompt": "label_first", "rules": "NI", "limit": 1}
    model_list["models"] = [{"name": str(tmp_path), "vector": "v.safetensors"}]
    (tmp_path / "models.yaml").write_text(yaml.safe_dump(model_list))
    with pytest.raises(FaithsteerError, match=r"extracted with thinking=True\. Set `thinking` in the list"):
        leaderboard([tmp_path / "models.yaml"], tmp_path / "out")


def test_exclude_groups_of_removes_and_counts_training_groups(directory, caplog):
    train_groups = {trial.sample.group_id for trial in dataset_store.read_trials(directory / "data", "edits", "train")}
    all_samples = Subset(TaskOptions(source="sample")).samples
    expected = [sample for sample in all_samples if sample.group_id not in train_groups]
    samples = Subset(TaskOptions(source="sample", exclude_groups_of=directory / "v.safetensors")).samples
    assert samples == expected != all_samples
    assert f"left out {len(all_samples) - len(expected)} of {len(all_samples)} samples" in caplog.text
    check_held_out(load_vector(directory / "v.safetensors").info, samples)


def test_exclude_groups_of_rejects_vector_without_groups(tmp_path):
    Vector({0: torch.ones(2)}).save(tmp_path / "v.safetensors")
    with pytest.raises(FaithsteerError, match="records no groups"):
        Subset(TaskOptions(source="sample", exclude_groups_of=tmp_path / "v.safetensors"))


def test_check_held_out_matches_selection_groups_in_any_case():
    sample = Subset(TaskOptions(source="sample")).samples[0]
    with pytest.raises(FaithsteerError, match=f"1 of the 1 {OVERLAP_MESSAGE}"):
        check_held_out(
            VectorInfo(selection_groups=hash_groups([sample])), [replace(sample, group_id=sample.group_id.upper())]
        )


def test_built_dataset_accepts_only_default_editor(directory):
    assert Subset(TaskOptions(source=directory / "data", editor="embedded")).samples
    with pytest.raises(FaithsteerError, match="`editor` has no effect"):
        Subset(TaskOptions(source=directory / "data", editor="other"))
