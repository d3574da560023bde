from copy import deepcopy

import pytest
import torch

from faithsteer import DEFAULT_MODEL
from faithsteer.errors import FaithsteerError
from faithsteer.models.base import Decoding
from faithsteer.models.steered_hf import SteeredHFLM
from faithsteer.models.steering import Steering
from faithsteer.models.vector_source import (
    check_source_model,
    compute_weights_hash,
    hash_weight_signs,
    resolve_pretrained,
)
from faithsteer.models.vectors import Vector, VectorInfo
from tests.tiny_models import DEVICE, decoder_blocks, random_steering, tiny_model, tiny_network, tiny_tokenizer

REFUSAL = "extracted from lab/base, and the loaded model is lab/other.*allow_other_model=True"


def create_network(name, seed=0):
    network = tiny_network("llama", seed=seed)
    network.name_or_path = name
    return network


@pytest.fixture(scope="module")
def vector():
    weights_hash = tiny_model(create_network("lab/base")).call(compute_weights_hash)
    return Vector(random_steering().directions, VectorInfo(model="lab/base", weights_hash=weights_hash))


def test_generate_steered_refuses_other_model_of_equal_width_unless_allowed(vector):
    model, decoding = tiny_model(create_network("lab/other", seed=1)), Decoding(max_tokens=3)
    with pytest.raises(FaithsteerError, match=REFUSAL):
        model.generate_steered(["a"], decoding, [Steering.of(vector, [1])])
    unsteered, steered = model.generate_steered(
        ["a"], decoding, [None, Steering.of(vector, [1], allow_other_model=True)]
    )
    assert steered != unsteered


def test_apply_refuses_other_model_of_equal_width_unless_allowed(vector):
    network, token_ids = create_network("lab/other", seed=1), torch.tensor([[2, 7]], device=DEVICE)
    with pytest.raises(FaithsteerError, match=REFUSAL), vector.apply(network):
        network(token_ids)
    with vector.apply(network, allow_other_model=True):
        steered = network(token_ids).logits
    assert not torch.allclose(steered, network(token_ids).logits)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16], ids=str)
def test_hash_weight_signs_is_independent_of_name_and_dtype(vector, dtype):
    network = create_network("/checkpoints/renamed").to(dtype)
    assert hash_weight_signs(network) == vector.info.weights_hash
    check_source_model(vector.info, network)


def test_check_source_model_refuses_fine_tuned_weights_under_same_name(vector):
    network = create_network("lab/base")
    weight = decoder_blocks(network)[2].self_attn.q_proj.weight.data
    weight += 0.02 * weight.std() * torch.randn_like(weight)
    with pytest.raises(FaithsteerError, match="lab/base with other weights"):
        check_source_model(vector.info, network)


@pytest.mark.parametrize("name", ["lab/base", "/data/Base/", "mirror/base", "/hub/models--lab--base/snapshots/0fc9"])
def test_check_source_model_compares_names_when_either_hash_is_unknown(vector, name):
    network = create_network(name, seed=1)
    offloaded = deepcopy(network).to("meta")
    for info, model in (VectorInfo(model="lab/base"), network), (vector.info, offloaded):
        check_source_model(info, model)
        model.name_or_path = "lab/other"
        with pytest.raises(FaithsteerError, match=REFUSAL):
            check_source_model(info, model)


def test_resolve_pretrained_falls_back_to_default_and_rejects_missing_directory(tmp_path):
    assert resolve_pretrained(None) == resolve_pretrained(VectorInfo()) == DEFAULT_MODEL
    with pytest.raises(FaithsteerError, match=r"does not exist here.*pretrained=NAME"):
        resolve_pretrained(VectorInfo(model=str(tmp_path / "missing")))


def test_steered_hf_loads_model_that_vector_names_and_refuses_other_unless_allowed(vector, tmp_path):
    for seed, name in enumerate(["base", "other"]):
        tiny_network("llama", seed=seed).save_pretrained(tmp_path / name)
        tiny_tokenizer().save_pretrained(tmp_path / name)
    vector.with_info(model=str(tmp_path / "base")).save(path := tmp_path / "v.safetensors")
    assert SteeredHFLM(vector=path).pretrained == str(tmp_path / "base")
    with pytest.raises(FaithsteerError, match=r"extracted from .*base, and the loaded model is .*other"):
        SteeredHFLM(str(tmp_path / "other"), vector=path)
    assert SteeredHFLM(str(tmp_path / "other"), vector=path, allow_other_model=True).steering_info.layers == (1,)
