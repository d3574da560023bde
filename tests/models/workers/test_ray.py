"""Real Ray clusters on this machine. Workers take seconds to start, so each test checks several things."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from ipaddress import ip_address

import psutil
import pytest

from faithsteer.cli import main
from faithsteer.data_builders import dataset_store
from faithsteer.errors import FaithsteerError
from faithsteer.models.base import Decoding
from faithsteer.models.loading import load_model
from faithsteer.models.vectors import load_vector
from faithsteer.models.workers import workers
from faithsteer.schemas.samples import SPLITS
from tests.tiny_models import PROMPTS, random_steering, tiny_network, tiny_tokenizer

ray = pytest.importorskip("ray")
pytestmark = pytest.mark.skipif(os.cpu_count() < 2, reason="two workers need two cores")

STUDY_COMMAND = [
    "run",
    "demo",
    "--json",
    "--set",
    "model=google/flan-t5-small",
    "limit=20",
    "rules=VS,CA",
    "edits_per_pair=2",
]
STUDY_COMMAND += ["methods=caa,trained", "layers=3", "coefs=0.5", "controls.pairs=1", "controls.random=1"]


def test_study_on_two_workers_matches_single_process_after_worker_is_killed(tmp_path, monkeypatch, capsys):
    def run_study(name, *arguments):
        monkeypatch.setenv("FAITHSTEER_CACHE", str(tmp_path / f"{name}-cache"))
        assert main([*STUDY_COMMAND, "--out", str(tmp_path / name), *arguments]) == 0
        return json.loads(capsys.readouterr().out)

    def generate_and_die_once(model, requests):
        for output in model.lm.generate_uncached(requests):
            yield output
            try:
                (tmp_path / "killed").touch(exist_ok=False)
            except FileExistsError:
                continue
            os.kill(os.getpid(), signal.SIGKILL)

    def inspect_and_shut_down(shut_down=ray.shutdown):
        for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
            if process.status() != psutil.STATUS_ZOMBIE:
                commands.append(" ".join(process.cmdline()))
                hosts.update(c.laddr.ip for c in process.net_connections() if c.status == "LISTEN")
        shut_down()

    local_result, commands, hosts = run_study("local"), [], set()
    monkeypatch.setattr("faithsteer.models.backends.steered._generate_uncached", generate_and_die_once)
    monkeypatch.setattr(ray, "shutdown", inspect_and_shut_down)
    distributed_result = run_study("distributed", "--workers", "2", "--gpus-per-worker", "0")

    assert (tmp_path / "killed").exists()
    local_directory, distributed_directory = tmp_path / "local", tmp_path / "distributed"
    assert distributed_result | {"out": None} == local_result | {"out": None}
    for name in ("plan.yaml", "data/build.json", "trials/baseline.jsonl", "trials/caa.jsonl", "trials/trained.jsonl"):
        assert (distributed_directory / name).read_text() == (local_directory / name).read_text()
    for split in SPLITS:
        assert list(dataset_store.read_trials(distributed_directory / "data", "edits", split)) == list(
            dataset_store.read_trials(local_directory / "data", "edits", split)
        )
    for method in ("caa", "trained"):
        expected, actual = (
            load_vector(out / "vectors" / f"{method}.safetensors").directions
            for out in (local_directory, distributed_directory)
        )
        assert all((actual[n] - expected[n]).norm() <= 1e-3 * expected[n].norm() for n in expected)

    assert hosts and all((getattr(ip, "ipv4_mapped", None) or ip).is_loopback for ip in map(ip_address, hosts))
    # The dashboard process reports usage statistics and queries cloud metadata services.
    assert any("raylet" in command for command in commands)
    assert not any("dashboard/dashboard.py" in command for command in commands)
    assert not ray.is_initialized()


def test_workers_report_busy_cluster_lost_node_and_missing_model(tmp_path, monkeypatch, capsys):
    from faithsteer.models.workers.cluster import connect_cluster

    monkeypatch.setenv("FAITHSTEER_CACHE", "off")
    tiny_network("llama").save_pretrained(directory := tmp_path / "model")
    tiny_tokenizer().save_pretrained(directory)
    request = PROMPTS, Decoding(max_tokens=6), [None, random_steering((0, 2))]
    expected = load_model(str(directory), args="device=cpu").generate_steered(*request)
    with connect_cluster(None):
        with workers(1, gpus=0):
            model = load_model(str(directory))
            assert model.generate_steered(*request) == expected
            assert (model.kind, model.render_prompt(("a", "b", "c"))) == ("base", "a\nb\n\nc\n")
            with monkeypatch.context() as patch:
                patch.setattr("faithsteer.models.workers.pool.WORKER_TIMEOUT_SECONDS", 0.2)
                with pytest.raises(FaithsteerError, match="did not start"), workers(1, gpus=0):
                    pass
                patch.setattr("faithsteer.models.workers.pool.get_node_resources", list)
                with pytest.raises(FaithsteerError, match="A node was lost"):
                    load_model(str(directory)).call(lambda _: time.sleep(1))
        command = ["build", "--source", "sample", "--model", str(tmp_path / "absent"), "--out", str(tmp_path / "out")]
        command += ["--ray-address", ray.get_runtime_context().gcs_address, "--gpus-per-worker", "0"]
        # Without this, Ray replaces the loopback address with the machine's external one.
        environment = os.environ | {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
        process = subprocess.run(
            [sys.executable, "-m", "faithsteer", *command], env=environment, capture_output=True, text=True, timeout=180
        )
    assert process.returncode == 1
    assert "must be at the same path on each node" in process.stderr
    assert "Traceback" not in process.stderr


def test_workers_reject_unreachable_address_and_other_backends(tmp_path, capsys):
    build_command = ["build", "--source", "sample", "--out", str(tmp_path)]
    with socket.socket() as closed_socket:
        closed_socket.bind(("127.0.0.1", 0))
        assert main([*build_command, "--ray-address", f"127.0.0.1:{closed_socket.getsockname()[1]}"]) == 1
    assert "Cannot connect to a Ray cluster" in capsys.readouterr().err
    assert main([*build_command, "--workers", "2", "--backend", "vllm"]) == 1
    assert "--workers requires --backend steered_hf" in capsys.readouterr().err
