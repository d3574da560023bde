"""Steering of recent architectures, compared with recomputing one sequence, and the checks of the layer hooks."""

from functools import cache

import pytest
import torch

from faithsteer.errors import FaithsteerError
from faithsteer.models.activations import mean_activations
from faithsteer.models.base import Decoding
from faithsteer.models.forcing import create_forced_sequence
from faithsteer.models.sequence import TokenSequence
from faithsteer.models.steering import Steering
from faithsteer.models.training import TrainingConfig, train_directions
from faithsteer.models.vectors import Vector
from tests.tiny_models import (
    DEPTH,
    DEVICE,
    MULTI_STREAM_WIDTHS,
    RECENT_CONFIGS,
    WIDTH,
    compute_reference,
    decode_greedily,
    decoder_blocks,
    random_steering,
    tiny_model,
    tiny_network,
)

PROMPTS = ["a dog runs fast", "a cat"]
TOKEN_COUNT = 4
DECODING = Decoding(max_tokens=TOKEN_COUNT)
VECTOR = Vector(random_steering().directions)
get_model = cache(tiny_model)


def create_steering(architecture, positions="response"):
    return random_steering((0, 1), positions, MULTI_STREAM_WIDTHS.get(architecture, WIDTH))


@pytest.mark.parametrize("architecture", RECENT_CONFIGS)
def test_batched_generation_and_apply_match_reference(architecture):
    model, steering = get_model(architecture), create_steering(architecture)
    expected = [model.lm.tok_decode(decode_greedily(model, prompt, TOKEN_COUNT, steering)) for prompt in PROMPTS]
    unsteered, steered = model.generate_steered(PROMPTS, DECODING, [None, steering])
    assert steered == expected != unsteered
    inputs = model.lm.tokenizer(PROMPTS, padding=True, padding_side="left", return_tensors="pt").to(DEVICE)
    with Vector(steering.directions).apply(model.lm.model, [0, 1]):
        token_ids = model.lm.model.generate(**inputs, max_new_tokens=TOKEN_COUNT)
    assert [model.lm.tok_decode(ids.tolist()) for ids in token_ids[:, inputs["input_ids"].shape[1] :]] == expected


@pytest.mark.parametrize("positions", ["response", "all"])
@pytest.mark.parametrize("architecture", RECENT_CONFIGS)
def test_teacher_forced_logits_and_activations_match_reference(architecture, positions):
    lm, steering = get_model(architecture).lm, create_steering(architecture, positions)
    prompts = {TokenSequence.from_prompt(lm, ids, [7, 9], steering): ids for ids in map(lm.tokenizer.encode, PROMPTS)}
    references = {sequence: compute_reference(lm.model, ids, [7, 9], steering) for sequence, ids in prompts.items()}
    for return_activations in (False, True):
        outputs = {s: output for s, _, output in lm.forward_teacher_forced(list(prompts), return_activations)}
        for sequence, reference in references.items():
            torch.testing.assert_close(outputs[sequence], reference[return_activations], atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("architecture", MULTI_STREAM_WIDTHS)
def test_multi_stream_activations_and_trained_directions_are_valid_vectors(architecture):
    model = get_model(architecture)
    activations = mean_activations(model, [("a", "b")])
    assert activations.shape == (DEPTH, 4 * WIDTH)
    Steering(dict(enumerate(activations))).check_model(model.lm.model)

    config, contrast = TrainingConfig(epochs=2, kl_weight=0), (("a cat", "b"), ("a cat", "c"))
    directions = train_directions(model, [contrast], [("a", "b")], torch.ones(DEPTH), config, 0)
    *prompt_ids, preferred_id = create_forced_sequence(model, *contrast[0]).token_ids
    unsteered, steered = (
        compute_reference(model.lm.model, prompt_ids, [], steering)[0][0].log_softmax(0)[preferred_id]
        for steering in (None, Steering(dict(enumerate(directions))))
    )
    assert steered > unsteered
    with pytest.raises(FaithsteerError, match="4 residual streams, so its width is 128"):
        random_steering().check_model(model.lm.model)


@pytest.mark.parametrize(
    ("architecture", "change_layout", "message"),
    [
        ("llama", lambda hidden: hidden[None], r"\[batch, tokens, 32\] was expected"),
        ("gemma2", lambda hidden: hidden.repeat(1, 1, 2), r"\[batch, tokens, 32\] was expected"),
        ("gemma2", lambda hidden: hidden.transpose(0, 1), "response tokens cannot be located"),
    ],
    ids=["stacked", "wide", "transposed"],
)
def test_steering_refuses_unknown_layout_by_name(architecture, change_layout, message):
    model = get_model(architecture)
    with (
        decoder_blocks(model.lm.model)[1].register_forward_hook(lambda _layer, _inputs, output: change_layout(output)),
        pytest.raises(FaithsteerError, match=f"{architecture} cannot be steered.*{message}"),
    ):
        model.generate_steered(PROMPTS, DECODING, [random_steering()])


@pytest.mark.parametrize("architecture", ["llama", "gemma2"], ids=["tuned", "plain"])
def test_steering_raises_when_model_bypasses_layer_hooks(architecture, monkeypatch):
    model = tiny_model(architecture)
    layer_class = type(decoder_blocks(model.lm.model)[0])
    monkeypatch.setattr(layer_class, "__call__", layer_class.forward)
    with pytest.raises(FaithsteerError, match=rf"layers \[1\] of this {architecture} model never ran"):
        model.generate_steered(PROMPTS, DECODING, [random_steering()])


def test_apply_raises_when_another_model_object_is_called():
    with pytest.raises(FaithsteerError, match="never ran"), VECTOR.apply(get_model("llama").lm.model):
        get_model("gemma2").lm.model(torch.tensor([[2, 7]], device=DEVICE))


def test_apply_steers_model_that_was_compiled_without_hooks():
    network, token_ids, steering = tiny_network("llama", num_hidden_layers=1), [2, 7, 9], random_steering((0,))
    expected = compute_reference(network, token_ids, [], steering)[0][0]
    network.forward = torch.compile(network.forward, backend="eager")
    inputs = {"input_ids": torch.tensor([token_ids], device=DEVICE), "use_cache": False}
    network(**inputs)
    with Vector(steering.directions).apply(network):
        torch.testing.assert_close(network(**inputs).logits[0, -1], expected)


def test_plain_path_steers_only_response_after_virtual_prompt_tokens():
    peft = pytest.importorskip("peft")
    config = peft.PromptTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=3)
    model, layer_outputs = tiny_model(peft.get_peft_model(tiny_network("llama"), config)), []
    layer = decoder_blocks(model.lm.model)[2]
    with layer.register_forward_pre_hook(lambda _layer, inputs: layer_outputs.append(inputs[0][0].clone())):
        model.generate_steered(["cat"], Decoding(max_tokens=1), [None, random_steering()])
    assert (layer_outputs[0] != layer_outputs[1]).any(dim=1).tolist() == [False] * 6 + [True]
