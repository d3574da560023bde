"""`steered_hf` in several processes, and split over devices."""

import json
import os
import subprocess
import sys

import pytest
import torch
from lm_eval import simple_evaluate
from lm_eval.tasks import TaskManager

from faithsteer.models.activations import mean_activations
from faithsteer.models.base import Decoding
from faithsteer.models.loading import load_model
from faithsteer.models.vectors import Vector
from faithsteer.plugin.patches import TASK_DIRECTORY
from tests.tiny_models import PROMPTS, random_steering, tiny_network, tiny_tokenizer

# The second task leaves one process without a document.
SAMPLES = {"esnli_cf_faith": list(range(7)), "esnli_nli": [0]}


def test_accelerate_two_processes_match_single_process(tmp_path):
    Vector({3: 5 * torch.randn(512, generator=torch.Generator().manual_seed(0))}).save(tmp_path / "v.safetensors")
    model_args, metadata = f"pretrained=google/flan-t5-small,vector={tmp_path}/v.safetensors", {"source": "sample"}
    launch_arguments = ["launch", "--multi_gpu", "--num_processes", "2", "--main_process_port", "0", "-m", "lm_eval"]
    launch_arguments += [
        "--model",
        "steered_hf",
        "--model_args",
        model_args,
        "--tasks",
        ",".join(SAMPLES),
        "--log_samples",
    ]
    launch_arguments += [
        "--samples",
        json.dumps(SAMPLES),
        "--metadata",
        json.dumps(metadata),
        "--output_path",
        str(tmp_path),
    ]
    # Only --multi_gpu starts several processes without MPI, and the variable keeps them on the CPU.
    environment = os.environ | {"ACCELERATE_USE_CPU": "true", "FAITHSTEER_CACHE": str(tmp_path / "cache")}
    command = [sys.executable, "-m", "accelerate.commands.accelerate_cli", *launch_arguments]
    process = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)
    assert process.returncode == 0, process.stderr[-3000:]
    assert process.stderr.count("steered_hf: float32 on cpu") == 2

    tasks = TaskManager(include_path=TASK_DIRECTORY, include_defaults=False, metadata=metadata)
    expected = simple_evaluate(
        "steered_hf", model_args, list(SAMPLES), samples=SAMPLES, task_manager=tasks, device="cpu"
    )
    (actual,) = (json.loads(path.read_text()) for path in tmp_path.rglob("results_*.json"))
    assert expected["results"]["esnli_cf_faith"]["faithfulness_stderr,none"] > 0
    for task in SAMPLES:
        assert actual["results"][task] == pytest.approx(expected["results"][task])
    assert actual["n-samples"] == expected["n-samples"]
    # The log has the first process's documents, and then the second's.
    for task, doc_ids in ("esnli_cf_faith", [0, 2, 4, 6, 1, 3, 5]), ("esnli_nli", [0]):
        (log,) = tmp_path.rglob(f"samples_{task}_*.jsonl")
        assert [json.loads(line)["doc_id"] for line in log.open()] == doc_ids


@pytest.mark.parametrize("architecture", ["llama", "t5", "bloom"])
def test_disk_offloaded_model_matches_in_memory_model(architecture, tmp_path, monkeypatch):
    monkeypatch.setenv("FAITHSTEER_CACHE", "off")
    (network := tiny_network(architecture)).save_pretrained(directory := tmp_path / "model")
    tiny_tokenizer().save_pretrained(directory)
    offload_arguments = {
        "max_cpu_memory": network.get_memory_footprint() * 2 // 3,
        "offload_folder": str(tmp_path / "offload"),
    }
    in_memory, offloaded = (
        load_model(str(directory), args={"device": "cpu"} | args)
        for args in ({}, {"parallelize": True} | offload_arguments)
    )
    assert set(offloaded.lm.model.hf_device_map.values()) == {"cpu", "disk"}
    request = PROMPTS, Decoding(max_tokens=6), [None, random_steering((0, 2))]
    unsteered, steered = offloaded.generate_steered(*request)
    assert [unsteered, steered] == in_memory.generate_steered(*request)
    assert unsteered != steered
    examples = [(prompt, "yes it is") for prompt in PROMPTS]
    torch.testing.assert_close(mean_activations(offloaded, examples), mean_activations(in_memory, examples))
