import json

import pytest
import torch

from faithsteer.cli import main
from faithsteer.models.loading import load_model
from faithsteer.models.vectors import Vector, VectorInfo
from faithsteer.schemas.studies import load_sweep_result
from faithsteer.tasks.options import TaskOptions
from faithsteer.workflows.evaluation import evaluate
from faithsteer.workflows.sweep import sweep


def test_sweep_matches_evaluate_and_stores_no_vector_without_evidence(small_build, tmp_path, capsys):
    direction = torch.randn(512, generator=torch.Generator().manual_seed(0)) * 5
    Vector({3: direction}, VectorInfo(model="google/flan-t5-small")).save(tmp_path / "v.safetensors")
    command = ["sweep", "--data", str(small_build), "--vector", str(tmp_path / "v.safetensors"), "--json"]

    assert main([*command, "--out", str(tmp_path / "test"), "--coefs", "1", "--split", "test", "--limit", "6"]) == 0
    summary = json.loads(capsys.readouterr().out)
    model = load_model("google/flan-t5-small", args={"vector": tmp_path / "v.safetensors"})
    metrics = evaluate(model, TaskOptions(source=str(small_build)), limit=6).metrics
    faithfulness = summary["settings"][0]["metrics"]["faithfulness"]
    assert faithfulness["value"] == pytest.approx(metrics["faithfulness"].value) != faithfulness["baseline"]
    assert not (tmp_path / "test" / "vector.safetensors").exists()

    assert main([*command, "--out", str(tmp_path / "out"), "--coefs", "0.0001,1000", "--limit", "3"]) == 0
    assert not (tmp_path / "out" / "vector.safetensors").exists()
    assert "The data cannot choose" in load_sweep_result(tmp_path / "out").selection
    assert (tmp_path / "out" / "figures" / "sweep.pdf").exists()
    assert load_sweep_result(tmp_path / "out").model_dump(mode="json") == json.loads(capsys.readouterr().out)


def test_sweep_accepts_keywords_and_writes_nothing_without_out(small_t5, small_build):
    result = sweep(small_t5, str(small_build), Vector({3: torch.ones(512)}), coefs=[0.0001], limit=3)
    assert (result.best, result.vector) == (None, None)
    assert set(result.to_dataframe("trials")["condition"]) == {"baseline", "layer 3, coef 0.0001"}
