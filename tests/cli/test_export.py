import json

import torch
from transformers import LlamaConfig

from faithsteer.cli import main
from faithsteer.models.vectors import load_vector


def test_export_converts_caa_to_gguf_and_requires_overwrite(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    LlamaConfig(hidden_size=4, num_hidden_layers=3, num_attention_heads=2).save_pretrained("model")
    torch.save(torch.ones(4), "caa.pt")
    command = ["export", "caa.pt", "--model", "model", "--layers", "1,2", "--out", "v.gguf"]

    assert main([*command, "--coef", "3", "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == {
        "path": "v.gguf",
        "format": "gguf",
        "model": "model",
        "layers": [1, 2],
        "coef": 3,
        "positions": "all",
    }
    assert main(command) == 1
    assert "--overwrite" in capsys.readouterr().err
    assert load_vector("v.gguf").directions[2].tolist() == [3] * 4
    assert main([*command, "--overwrite"]) == 0
    assert "--control-vector v.gguf" in capsys.readouterr().out
    assert load_vector("v.gguf").directions[2].tolist() == [1] * 4
