from types import SimpleNamespace

import pytest
from lm_eval.models.huggingface import HFLM

from faithsteer.models import identity
from faithsteer.models.base import Decoding
from faithsteer.models.identity import describe_variant
from faithsteer.models.loading import load_model, wrap_lm
from tests.chat_server import chat_server
from tests.scripted import get_api_args
from tests.tiny_models import TEMPLATE, tiny_model, tiny_network, tiny_tokenizer


@pytest.mark.parametrize("backend", ["hf", "steered_hf"])
def test_identity_changes_with_tokenizer_in_memory_but_not_with_use(tmp_path, backend):
    tiny_network("llama").save_pretrained(tmp_path)
    model = load_model(str(tmp_path), backend, {"tokenizer": tiny_tokenizer(), "device": "cpu"})
    original = model.identity
    model.generate(["a", "a dog"], Decoding(max_tokens=1))
    assert model.identity == original
    model.lm.tokenizer.add_tokens(["dog"])
    with_token = model.identity
    model.lm.tokenizer.chat_template = TEMPLATE
    assert original != with_token != model.identity


def test_identity_changes_with_weights_of_model_object():
    for model in tiny_model(), wrap_lm(HFLM(tiny_network("llama"), tokenizer=tiny_tokenizer())):
        original = model.identity
        model.lm.model.lm_head.weight.data += 1
        assert model.identity != original


@pytest.mark.parametrize(("name", "value"), [("GENERATION_VERSION", 0), ("version", lambda package: "0")])
def test_identity_has_code_versions_only_for_local_model(monkeypatch, name, value):
    def get_identities():
        return tiny_model().identity, load_model("m", "local-chat-completions", get_api_args(server)).identity

    with chat_server(lambda _: "") as server:
        local, remote = get_identities()
        monkeypatch.setattr(identity, name, value)
        new_local, new_remote = get_identities()
    assert new_local != local
    assert new_remote == remote


class UnnamedLM:
    """A backend that does not store its model's name, as lm-eval's `nemo_lm` and `gguf` do not."""

    def __init__(self, output):
        self.output = output

    def generate_until(self, requests, disable_tqdm=False):
        return [self.output] * len(requests)


def test_identity_of_unnamed_backend_comes_from_arguments():
    def generate_output(output, **arguments):
        return wrap_lm(UnnamedLM(output), arguments).generate(["prompt"], Decoding())[0]

    assert [generate_output("first", path="a"), generate_output("second", path="b")] == ["first", "second"]
    assert generate_output("not cached", path="a") == "first"
    assert generate_output("other precision", path="a", precision=8) == "other precision"
    assert [generate_output(output, source="sample") for output in ("third", "fourth")] == ["third", "fourth"]


def test_identity_and_variant_change_with_vllm_adapter_weights(tmp_path):
    def wrap_vllm(**attributes):
        return wrap_lm(type("VLLM", (SimpleNamespace,), {})(model_args={"model": "org/name"}, **attributes))

    identities, variants = [], []
    for weights in (b"old", b"retrained"):
        (tmp_path / "adapter_model.safetensors").write_bytes(weights)
        model = wrap_vllm(lora_request=SimpleNamespace(lora_path=str(tmp_path)))
        identities.append(model.identity)
        variants.append(model.info.variant)
    assert identities[0] != identities[1]
    assert variants[0] != variants[1] and variants[0].startswith(tmp_path.name)
    assert wrap_vllm().info.variant is None


def test_describe_variant_names_adapters_and_weight_files():
    identity = {"adapters": [["org/lora", "abc"]], "weights_choice": {"subfolder": "late"}}
    assert describe_variant(identity).startswith("lora+late ")
    assert describe_variant({"adapters": []}) is None
