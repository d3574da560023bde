import subprocess
import sys
from types import SimpleNamespace

import pytest
import torch
from lm_eval.api.model import CachingLM

from faithsteer.errors import FaithsteerError
from faithsteer.models.engine.onednn_linear import use_onednn_linear
from faithsteer.models.loading import Decoding, load_model, wrap_lm
from tests.tiny_models import PROMPTS, tiny_network, tiny_tokenizer


def test_hf_adapter_seeds_samples_and_rejects_steering(tmp_path, monkeypatch, cache_directory):
    monkeypatch.setenv("FAITHSTEER_CACHE", "off")
    tiny_network("llama").save_pretrained(tmp_path)
    tiny_tokenizer().save_pretrained(tmp_path)
    model, decoding = load_model(str(tmp_path), "hf"), Decoding(max_tokens=6, temperature=3)
    samples = model.sample(PROMPTS[:1], decoding, 3)
    assert samples == model.sample(PROMPTS[:1], decoding, 3)
    assert len(set(samples[0])) == 3
    assert wrap_lm(CachingLM(model.lm, str(cache_directory / "lm_eval.db"))).info == model.info
    with pytest.raises(FaithsteerError, match="needs the backend steered_hf, not hf"):
        model.generate_steered(PROMPTS, decoding, [None])


def test_identity_of_lm_eval_steered_includes_vector(tmp_path):
    tiny_network("llama").save_pretrained(directory := tmp_path / "model")
    tiny_tokenizer().save_pretrained(directory)
    identities = []
    for coefficient in (1, 1, -1):
        setting = {"action": "add", "steering_vector": torch.ones(32), "steering_coefficient": coefficient}
        torch.save({"layers.1": setting}, tmp_path / "v.pt")
        identities.append(load_model(str(directory), "steered", {"steer_path": str(tmp_path / "v.pt")}).identity)
    assert identities[0] == identities[1] != identities[2]


@pytest.mark.parametrize("backend", ["steered_hf", "hf"])
def test_identity_includes_subfolder_and_variant(tmp_path, backend):
    for directory in (tmp_path, tmp_path / "late"):
        tiny_network("llama").save_pretrained(directory)
        tiny_tokenizer().save_pretrained(directory)
    tiny_network("llama").save_pretrained(tmp_path, variant="ema")
    default, *others = (
        load_model(str(tmp_path), backend, args).identity for args in ("", "subfolder=late", "variant=ema")
    )
    assert "weights_choice" not in default
    assert [other["weights_choice"] for other in others] == [{"subfolder": "late"}, {"variant": "ema"}]


def test_identity_of_vllm_includes_arguments_but_not_token():
    def wrap_vllm(**arguments):
        lm = type("VLLM", (SimpleNamespace,), {})(model=object(), tokenizer=tiny_tokenizer(), model_args=arguments)
        return wrap_lm(lm)

    model = wrap_vllm(model="org/name", dtype="auto", revision="v2", hf_token="secret")
    assert (model.info.backend, model.info.name, model.info.revision) == ("vllm", "org/name", "v2")
    assert model.identity == wrap_vllm(model="org/name", dtype="auto", revision="v2").identity
    assert model.identity != wrap_vllm(model="org/name", dtype="auto", revision="v2", quantization="awq").identity


@pytest.mark.parametrize(("backend", "message"), [("steered_hf", "cannot be loaded"), ("hg", "backend hg")])
def test_load_model_rejects_unknown_model_or_backend(tmp_path, backend, message):
    with pytest.raises(FaithsteerError, match=message):
        load_model(str(tmp_path), backend)


def test_api_adapter_does_not_import_torch():
    script = (
        "import sys; from faithsteer.models.loading import load_model; "
        "m = load_model('m', 'local-chat-completions'); m.render_prompt('x'), m.info; sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_onednn_linear_equals_reference():
    from transformers.activations import NewGELUActivation

    network = torch.nn.Sequential(torch.nn.Linear(256, 256), NewGELUActivation(), torch.nn.Linear(256, 300, False))
    inputs = 3 * torch.randn(2, 256, 5).mT
    expected = network(inputs)
    with use_onednn_linear(network):
        assert network(inputs).requires_grad
        with torch.inference_mode():
            torch.testing.assert_close(network(inputs), expected)
            assert network(inputs[:0]).shape == (0, 5, 300)
    assert not any("forward" in vars(module) for module in network)
