from functools import cache

import pytest
import torch

from faithsteer.errors import FaithsteerError
from faithsteer.models.loading import Decoding
from faithsteer.models.steering import Steering
from faithsteer.models.vectors import Vector
from tests.tiny_models import (
    DEVICE,
    compute_reference,
    decode_greedily,
    random_steering,
    tiny_model,
    tiny_network,
    tiny_tokenizer,
)

VECTOR = Vector(random_steering((0, 1)).directions).with_info(layers=[0, 1], coef=0.5)
STEERING = Steering.of(VECTOR, [0, 1], 0.5)
PROMPTS = ["a dog runs fast", "a cat", "b"]
TOKEN_COUNT = 5
TOKENIZER = tiny_tokenizer()
get_model = cache(tiny_model)


def encode_batch(prompts, padding_side="left"):
    inputs = TOKENIZER(prompts, padding=True, padding_side=padding_side, return_tensors="pt").to(DEVICE)
    return {name: inputs[name] for name in ("input_ids", "attention_mask")}


def generate_texts(network, prompts, **options):
    is_seq2seq = network.config.is_encoder_decoder
    inputs = encode_batch(prompts, "right" if is_seq2seq else "left")
    ids = network.generate(**inputs, max_new_tokens=TOKEN_COUNT, **options)
    return TOKENIZER.batch_decode(ids[:, 1 if is_seq2seq else inputs["input_ids"].shape[1] :], skip_special_tokens=True)


@pytest.mark.parametrize("positions", ["response", "all"])
@pytest.mark.parametrize("architecture", ["llama", "t5", "bloom"])
def test_apply_generate_equals_steered_hf(architecture, positions):
    model, steering = get_model(architecture), Steering.of(VECTOR, [0, 1], 0.5, positions)
    unsteered, expected = model.generate_steered(PROMPTS, Decoding(max_tokens=TOKEN_COUNT), [None, steering])
    with VECTOR.apply(model.lm.model, positions=positions):
        for use_cache in (True, False):
            assert generate_texts(model.lm.model, PROMPTS, use_cache=use_cache) == expected
            assert generate_texts(model.lm.model, PROMPTS[1:], use_cache=use_cache) == expected[1:]
    assert generate_texts(model.lm.model, PROMPTS) == unsteered != expected


@pytest.mark.parametrize("variant", ["positional", "inputs_embeds", "prompt_lookup"])
def test_apply_generate_variants_equal_reference(variant):
    model, prompt = get_model("llama"), "abcdefg abc a dog a"
    network, ids = model.lm.model, encode_batch([prompt])["input_ids"]
    args, kwargs = {
        "positional": ([ids], {}),
        "inputs_embeds": ([], {"inputs_embeds": network.get_input_embeddings()(ids)}),
        "prompt_lookup": ([ids], {"prompt_lookup_num_tokens": 3}),
    }[variant]
    expected = decode_greedily(model, prompt, TOKEN_COUNT, STEERING)
    with VECTOR.apply(network):
        output = network.generate(*args, **kwargs, max_new_tokens=TOKEN_COUNT)
    assert output[0, 0 if variant == "inputs_embeds" else ids.shape[1] :].tolist() == expected


@pytest.mark.parametrize("padding_side", ["left", "right"])
def test_apply_forward_steers_last_unpadded_token(padding_side):
    network, inputs = get_model("llama").lm.model, encode_batch(PROMPTS, padding_side)
    unsteered = network(**inputs).logits
    with VECTOR.apply(network):
        generate_texts(network, PROMPTS[:1])
        logits = network(**inputs).logits
    for index, (prompt, mask) in enumerate(zip(PROMPTS, inputs["attention_mask"].bool(), strict=True)):
        expected = compute_reference(network, TOKENIZER.encode(prompt), [], STEERING)[0][0]
        torch.testing.assert_close(logits[index, mask][-1], expected, atol=1e-4, rtol=1e-4)
        torch.testing.assert_close(logits[index, mask][:-1], unsteered[index, mask][:-1])


def test_apply_steers_peft_model_without_cache():
    peft = pytest.importorskip("peft")
    config = peft.LoraConfig(task_type="CAUSAL_LM", init_lora_weights=False)
    model = tiny_model(peft.get_peft_model(tiny_network("llama"), config))
    (expected,) = model.generate_steered(PROMPTS, Decoding(max_tokens=TOKEN_COUNT), [STEERING])
    with VECTOR.apply(model.lm.model):
        assert generate_texts(model.lm.model, PROMPTS, use_cache=False) == expected


def test_apply_rejects_chunked_prefill_and_restores_model():
    network = tiny_network("llama")
    attributes = set(vars(network))
    with pytest.raises(FaithsteerError, match="prefill_chunk_size"), VECTOR.apply(network):
        generate_texts(network, PROMPTS, prefill_chunk_size=4)
    assert set(vars(network)) == attributes
    assert not any(module._forward_hooks or module._forward_pre_hooks for module in network.modules())


def test_apply_rejects_faithsteer_model():
    with pytest.raises(FaithsteerError, match="must be a transformers model"), VECTOR.apply(get_model("llama")):
        pass


def test_vector_repr_omits_tensors():
    assert repr(VECTOR) == "Vector(directions=[0, 1], width=32, layers=(0, 1), coef=0.5)"
    vector = Vector(dict.fromkeys(range(12), torch.ones(768))).with_info(model="m")
    assert repr(vector) == "Vector(directions=0..11, width=768, model='m')"
