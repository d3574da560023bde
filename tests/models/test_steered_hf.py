"""`steered_hf`: equivalence with lm-eval's `hf`, argument validation, and caching."""

import json
from collections import Counter

import pytest
import torch
from lm_eval.api.instance import Instance
from lm_eval.models.huggingface import HFLM

from faithsteer.errors import FaithsteerError
from faithsteer.models.base import Decoding
from faithsteer.models.engine.model_runner import ModelRunner
from faithsteer.models.loading import load_model, wrap_lm
from faithsteer.models.steered_hf import SteeredHFLM
from faithsteer.models.steering import Steering
from faithsteer.models.vectors import Vector, VectorInfo
from tests.tiny_models import (
    PROMPTS,
    TEMPLATE,
    compute_reference,
    decoder_blocks,
    random_steering,
    tiny_model,
    tiny_network,
    tiny_tokenizer,
)

SHORT_DECODING = Decoding(max_tokens=8)
DIRECTIONS = random_steering((0, 1, 2)).directions


def create_requests(*arguments):
    return [Instance("generate_until", {}, request_arguments, 0) for request_arguments in arguments]


def save_checkpoint(directory, seed=0):
    tiny_network("llama", seed=seed).save_pretrained(directory)
    tiny_tokenizer().save_pretrained(directory)
    return str(directory)


@pytest.fixture
def vector(tmp_path):
    info = VectorInfo(method="caa", layers=(1,), coef=0.5, positions="all")
    Vector(DIRECTIONS, info).save(tmp_path / "v.safetensors")
    return str(tmp_path / "v.safetensors")


@pytest.fixture
def batch_sizes(monkeypatch):
    """The number of sequences in each forward pass of the engine."""
    sizes, execute_model = [], ModelRunner.execute_model
    monkeypatch.setattr(
        ModelRunner, "execute_model", lambda *arguments: sizes.append(len(arguments[1])) or execute_model(*arguments)
    )
    return sizes


@pytest.mark.parametrize("name", ["google/flan-t5-small", "HuggingFaceTB/SmolLM2-135M-Instruct"])
def test_steered_hf_matches_hf_and_reference_hook_on_real_checkpoints(name):
    prompts = [f"Context: A {noun} sleeps on a sofa.\nIs anyone resting? Explain." for noun in ("man", "small cat")]
    steered_hf, hf = load_model(name, args="device=cpu"), load_model(name, "hf", "dtype=float32,device=cpu")
    network, tokenizer = hf.lm.model, hf.lm.tokenizer
    tokens = [tokenizer.encode(hf.render_prompt(prompt)) for prompt in prompts]
    direction = compute_reference(network, tokens[0], [])[1][0, 4] / -2

    def add_direction(_layer, _inputs, output):
        (output if isinstance(output, torch.Tensor) else output[0])[:, -1] += direction

    zero, steered = steered_hf.generate_steered(
        prompts, SHORT_DECODING, [Steering({4: 0 * direction}), Steering({4: direction})]
    )
    assert zero == hf.generate(prompts, SHORT_DECODING) != steered
    expected_lm_head = type(network).from_pretrained(name).lm_head.weight  # a bare `HFLM` overwrites FLAN-T5's
    assert torch.equal(network.lm_head.weight, expected_lm_head.float())
    with decoder_blocks(network)[4].register_forward_hook(add_direction):
        generated = [network.generate(torch.tensor([ids]), max_new_tokens=8)[0] for ids in tokens]
    output_starts = [1 if steered_hf.kind == "seq2seq" else len(ids) for ids in tokens]
    assert steered == [
        hf.lm.tok_decode(ids[output_start:]) for ids, output_start in zip(generated, output_starts, strict=True)
    ]
    assert (steered_hf.lm.execution_path, steered_hf.info.dtype, len(steered_hf.info.revision)) == (
        "tuned",
        "float32",
        40,
    )


@pytest.mark.parametrize("template", [None, TEMPLATE])
@pytest.mark.parametrize("architecture", ["llama", "t5"])
def test_steered_hf_tokenizes_like_hf(architecture, template):
    network, received = tiny_network(architecture), []
    embeddings = (network.get_encoder() if architecture == "t5" else network.get_decoder()).embed_tokens
    embeddings.register_forward_hook(lambda _module, inputs, _output: received.append(inputs[0][0].tolist()))
    for backend in (HFLM, SteeredHFLM):
        model = wrap_lm(backend(network, tokenizer=tiny_tokenizer(template)))
        model.generate(["a cat"], Decoding(max_tokens=1))
    expected = model.lm.tokenizer.encode("a cat")
    if model.kind == "chat":
        chat = [{"role": "user", "content": "a cat"}]
        expected = model.lm.tokenizer.apply_chat_template(chat, add_generation_prompt=True)["input_ids"]
    assert received == [expected, expected]
    assert expected.count(2) == 1


@pytest.mark.parametrize(
    ("checkpoint_settings", "request_settings", "expected_path"),
    [
        ({}, {"until": ["e", " "]}, "tuned"),
        ({"repetition_penalty": 1.5, "eos_token_id": [1, 9], "do_sample": True, "top_k": 5}, {}, "tuned"),
        ({}, {"repetition_penalty": 2.0}, "tuned"),
        ({"no_repeat_ngram_size": 1}, {"until": ["e"]}, "plain, because of the setting no_repeat_ngram_size"),
        ({}, {"num_beams": 2}, "plain, because of the setting num_beams"),
    ],
)
def test_generate_until_matches_hf(checkpoint_settings, request_settings, expected_path, capsys):
    network = tiny_network("qwen2")
    network.lm_head.weight.data[3:5] = 0  # no <think>, inside which `hf` would stop
    vars(network.generation_config).update(checkpoint_settings)
    steered_hf, hf = (backend(network, tokenizer=tiny_tokenizer()) for backend in (SteeredHFLM, HFLM))
    requests = create_requests(
        *[(prompt, {"max_gen_toks": 12 + n % 2, **request_settings}) for n, prompt in enumerate(PROMPTS)]
    )
    assert steered_hf.generate_until(requests) == hf.generate_until(requests)
    assert f"float32 on cpu, path: {expected_path}" in capsys.readouterr().err


@pytest.mark.parametrize("architecture", ["llama", "t5", "bloom"])
def test_loglikelihood_matches_hf_and_steered_reference(architecture, vector):
    network = tiny_network(architecture)
    steered_hf, hf = (backend(network, tokenizer=tiny_tokenizer(), max_length=70) for backend in (SteeredHFLM, HFLM))
    requests = create_requests(*[(prompt, end) for prompt in [*PROMPTS[:3], ""] for end in ("a", " or not")])
    rolling_requests = create_requests((" ".join(PROMPTS),))
    expected = [(pytest.approx(score, abs=1e-3), is_greedy) for score, is_greedy in hf.loglikelihood(requests)]
    assert steered_hf.loglikelihood(requests) == expected
    assert steered_hf.loglikelihood_rolling(rolling_requests) == pytest.approx(
        hf.loglikelihood_rolling(rolling_requests), rel=1e-4
    )

    steered = tiny_model(network, vector=vector, positions="response").lm
    prompt, continuation = steered.tokenizer.encode(PROMPTS[0]), steered.tokenizer.encode(" or not")[1:]
    scores = compute_reference(network, prompt, continuation[:-1], steered.steering)[0].log_softmax(1)
    assert steered.loglikelihood(requests)[1][0] == pytest.approx(float(scores[range(7), continuation].sum()), abs=1e-3)


@pytest.mark.parametrize("backend", [HFLM, SteeredHFLM])
def test_generate_rejects_prompt_beyond_max_length(backend):
    model = wrap_lm(backend(tiny_network("llama"), tokenizer=tiny_tokenizer(), max_length=20))
    assert model.generate(["a" * 11], SHORT_DECODING)
    with pytest.raises(FaithsteerError, match=r"13 tokens plus up to 8 output tokens exceeds max_length=20"):
        model.generate(["a" * 12], SHORT_DECODING)


def test_truncation_keeps_prompt_suffix():
    model = tiny_model(max_length=20, truncation=True)
    first, second = model.generate([start + "b" * 12 for start in ("one", "another")], SHORT_DECODING)
    assert first == second


def test_steered_hf_arguments_override_vector_defaults(vector):
    def load_steering_arguments(**arguments):
        model = tiny_model(vector=vector, **arguments)
        steered = model.info.steering
        assert all(torch.equal(d, steered.coef * DIRECTIONS[n]) for n, d in model.lm.steering.directions.items())
        return tuple(model.lm.steering.directions), steered.coef, model.lm.steering.positions

    assert load_steering_arguments() == ((1,), 0.5, "all")
    assert load_steering_arguments(layer="0+2", coef=-2, positions="response") == ((0, 2), -2, "response")
    assert load_steering_arguments(layer=0, coef=0) == ((0,), 0, "all")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"vector": None, "layer": 0}, "without a vector"),
        ({"vector": None, "coef": 0}, "without a vector"),
        ({"layer": 9}, "no layer 9"),
        ({"layer": "layers.1"}, "layer indices"),
        ({"layer": 1.5}, "layer indices"),
        ({"coef": float("inf")}, "finite"),
        ({"positions": "prompt"}, "response or all"),
        ({"token_budget": 0}, "positive integer"),
    ],
)
def test_steered_hf_rejects_invalid_arguments_before_download(vector, arguments, message):
    with pytest.raises(FaithsteerError, match=message):
        SteeredHFLM("no/such-model", **{"vector": vector} | arguments)


def test_steered_hf_rejects_vector_with_different_layer_count(tmp_path):
    Vector(DIRECTIONS).with_info(blocks=12).save(tmp_path / "v.safetensors")
    with pytest.raises(FaithsteerError, match="12 blocks"):
        tiny_model(vector=tmp_path / "v.safetensors", layer=1)


def test_steered_hf_assigns_single_direction_to_requested_layer(tmp_path):
    torch.save(DIRECTIONS[0], tmp_path / "direction.pt")
    assert list(tiny_model(vector=tmp_path / "direction.pt", layer=2).lm.steering.directions) == [2]


def test_steered_hf_batches_on_available_device_with_lm_eval_defaults(tmp_path, batch_sizes):
    lm = SteeredHFLM.create_from_arg_obj(
        {"pretrained": save_checkpoint(tmp_path)}, {"batch_size": 1, "device": "cuda:0"}
    )
    wrap_lm(lm).generate(PROMPTS, SHORT_DECODING)
    assert batch_sizes[0] == len(PROMPTS)


def test_sample_is_seeded_and_independent_of_batch(monkeypatch):
    monkeypatch.setenv("FAITHSTEER_CACHE", "off")
    for architecture in ("llama", "bloom"):
        model, decoding = tiny_model(architecture), Decoding(max_tokens=8, temperature=3)
        samples = model.sample(PROMPTS[:2], decoding, 3)
        assert len(set(samples[1])) == 3
        assert tiny_model(architecture, max_batch_size=1).sample(PROMPTS[1:2], decoding, 2) == [samples[1][:2]]
        assert model.sample(PROMPTS[:2], Decoding(max_tokens=8, temperature=3, seed=1), 3) != samples


def test_sample_follows_model_distribution(monkeypatch):
    monkeypatch.setenv("FAITHSTEER_CACHE", "off")
    model = tiny_model()
    settings = {"max_gen_toks": 1, "temperature": 0.5, "top_k": 3, "seed": 0}
    counts = Counter(model.lm.generate_until(create_requests(*[("a", settings)] * 2000)))
    top = compute_reference(model.lm.model, model.lm.tokenizer.encode("a"), [])[0][0].topk(3)
    expected = {
        model.lm.tok_decode([t]): float(p) for t, p in zip(top.indices, (top.values / 0.5).softmax(0), strict=True)
    }
    assert {text: count / 2000 for text, count in counts.items()} == pytest.approx(expected, abs=0.04)


def test_cache_shares_entry_between_equivalent_requests(tmp_path, batch_sizes):
    outputs = load_model(save_checkpoint(tmp_path)).generate(PROMPTS, SHORT_DECODING)
    batch_sizes.clear()
    reloaded = load_model(str(tmp_path), args={"batch_size": 3})
    assert reloaded.generate_steered(PROMPTS, SHORT_DECODING, [None]) == [outputs]
    assert (
        reloaded.lm.generate_until(create_requests(*[(prompt, {"max_new_tokens": 8}) for prompt in PROMPTS])) == outputs
    )
    assert not batch_sizes


def test_cache_separates_different_settings(tmp_path, vector, batch_sizes):
    directory, identities = save_checkpoint(tmp_path / "model"), []

    def assert_cache_miss(decoding=SHORT_DECODING, **arguments):
        batch_sizes.clear()
        model = load_model(directory, args=arguments)
        model.generate(PROMPTS[:1], decoding)
        assert batch_sizes
        identities.append(json.dumps([model.identity, decoding.to_gen_kwargs(), decoding.seed]))

    for arguments in ({}, {"dtype": "bfloat16"}, {"add_bos_token": False}, {"rms_norm_eps": 1.0}):
        assert_cache_miss(**arguments)
    for arguments in ({}, {"coef": -0.5}, {"layer": 2}, {"positions": "response"}):
        assert_cache_miss(vector=vector, **arguments)
    for decoding in (Decoding(max_tokens=9), Decoding(["a"], 8), Decoding((), 8, 1.0), Decoding((), 8, 1.0, seed=1)):
        assert_cache_miss(decoding)
    save_checkpoint(tmp_path / "model", seed=1)
    assert_cache_miss()
    assert len(set(identities)) == len(identities)


def test_cache_identifies_model_object_by_weights():
    model = tiny_model()
    before = model.generate(PROMPTS, SHORT_DECODING)
    model.lm.model.lm_head.weight.data.neg_()
    assert model.generate(PROMPTS, SHORT_DECODING) != before


def test_cache_keeps_finished_outputs_after_interruption(monkeypatch):
    model, execute_model, started = tiny_model(max_batch_size=1), ModelRunner.execute_model, []

    def execute_or_interrupt(self, batch, return_activations):
        if batch[0].state.sequence not in started:
            started.append(batch[0].state.sequence)
            if len(started) == 4:
                raise KeyboardInterrupt
        return execute_model(self, batch, return_activations)

    monkeypatch.setattr(ModelRunner, "execute_model", execute_or_interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.generate(PROMPTS, SHORT_DECODING)
    model.generate(PROMPTS, SHORT_DECODING)
    assert len(started) == len(PROMPTS) + 1
