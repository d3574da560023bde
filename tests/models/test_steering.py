import pytest
import torch
from torch.nn.functional import cross_entropy

from faithsteer.errors import FaithsteerError
from faithsteer.models.activations import mean_activations
from faithsteer.models.base import Decoding
from faithsteer.models.forcing import encode
from faithsteer.models.residual_stream import get_decoder_layers
from faithsteer.models.steering import Steering, steering_hooks
from tests.tiny_models import (
    DEPTH,
    PROMPTS,
    TEMPLATE,
    WIDTH,
    compute_reference,
    decode_greedily,
    random_steering,
    tiny_model,
    tiny_network,
)

EXAMPLES = list(zip(PROMPTS, ["yes", "a longer one.", "no", "b", "it is so"], strict=True))


@pytest.mark.parametrize(
    ("directions", "message"),
    [
        ({DEPTH: torch.ones(WIDTH)}, "layers 0 to 2"),
        ({-1: torch.ones(WIDTH)}, "out of range"),
        ({0: torch.ones(WIDTH + 1)}, "hidden_size is 32"),
        ({0: torch.ones(1)}, "hidden_size is 32"),
        ({0: torch.full((WIDTH,), torch.nan)}, "not finite"),
        ({0: torch.full((WIDTH,), 1e6)}, "overflows"),
    ],
)
def test_steering_rejects_incompatible_direction(directions, message):
    model = tiny_model(tiny_network("llama", torch.float16))
    with pytest.raises(FaithsteerError, match=message):
        model.generate_steered(PROMPTS, Decoding(), [Steering(directions)])


def test_steering_hooks_are_removed_on_error():
    network = tiny_network("llama")
    with pytest.raises(KeyError), steering_hooks(network, random_steering()):
        assert get_decoder_layers(network)[1]._forward_hooks
        raise KeyError
    assert not any(module._forward_hooks for module in network.modules())


def assert_steerable(model):
    steering = random_steering((0, 2))
    unsteered, steered = model.generate_steered(PROMPTS[:2], Decoding(max_tokens=6), [None, steering])
    expected = [model.lm.tok_decode(decode_greedily(model, prompt, 6, steering)) for prompt in PROMPTS[:2]]
    assert steered == expected != unsteered


@pytest.mark.parametrize("architecture", ["llama", "t5"])
def test_steering_supports_peft_adapter(architecture):
    peft = pytest.importorskip("peft")
    task = "SEQ_2_SEQ_LM" if architecture == "t5" else "CAUSAL_LM"
    lora = peft.LoraConfig(task_type=task, init_lora_weights=False)
    model = tiny_model(peft.get_peft_model(tiny_network(architecture), lora))
    assert_steerable(model)
    assert model.lm.execution_path == "tuned"


def test_steering_supports_offloaded_layers(tmp_path):
    from accelerate import dispatch_model

    network = tiny_network("llama")
    device_map = dict.fromkeys(["model.embed_tokens", "model.rotary_emb", "model.norm", "lm_head"], "cpu")
    device_map |= {f"model.layers.{layer}": "disk" if layer else "cpu" for layer in range(DEPTH)}
    model = tiny_model(dispatch_model(network, device_map, offload_dir=tmp_path))
    assert next(get_decoder_layers(network)[2].parameters()).is_meta
    assert_steerable(model)


class Int8Linear(torch.nn.Linear):
    """Integer weights under a subclass of `Linear`, as bitsandbytes has them."""

    def forward(self, inputs):
        return inputs @ self.weight.to(inputs).T / 128


def test_steering_supports_quantized_weights():
    network = tiny_network("llama")
    for layer in get_decoder_layers(network).modules():
        if isinstance(layer, torch.nn.Linear):
            layer.__class__ = Int8Linear
            layer.weight = torch.nn.Parameter((layer.weight * 128).to(torch.int8), requires_grad=False)
    assert_steerable(tiny_model(network))


@pytest.mark.parametrize("architecture", ["llama", "t5"])
def test_steering_hooks_propagate_gradients_under_teacher_forcing(architecture):
    model = tiny_model(architecture)
    model.generate(PROMPTS[:1], Decoding(max_tokens=2))
    batch, direction, losses = encode(model, EXAMPLES), torch.zeros(WIDTH, requires_grad=True), []
    for _ in range(3):
        with steering_hooks(model.lm.model, Steering({1: direction}), batch.response):
            logits = model.lm.model(**batch.inputs).logits
        losses.append(cross_entropy(logits.flatten(0, 1), batch.labels.flatten()))
        direction.data -= 0.1 * torch.autograd.grad(losses[-1], direction)[0]
    assert losses[2] < losses[1] < losses[0]
    assert model.lm.tokenizer.decode(batch.labels[0][batch.response[0]]) == "yes</s>"


@pytest.mark.parametrize("architecture", ["llama", "t5", "bloom"])
@pytest.mark.parametrize("arguments", [{}, {"max_batch_size": 1}])
def test_mean_activations_averages_output_tokens_then_examples(architecture, arguments):
    model = tiny_model(architecture, TEMPLATE, **arguments)
    tokens = model.lm.tokenizer.encode
    example_means = []
    for prompt, output in EXAMPLES:
        prompt_ids = tokens(model.render_prompt(prompt).removeprefix("<s>"))
        _, states = compute_reference(model.lm.model, prompt_ids, tokens(output)[1:])
        example_means.append(states[1:].mean(0))
    found = mean_activations(model, iter([*EXAMPLES, ("left out", "")]))
    torch.testing.assert_close(found, torch.stack(example_means).mean(0).cpu(), atol=1e-4, rtol=1e-4)


def test_mean_activations_keeps_precision_in_bfloat16():
    model = tiny_model(tiny_network("llama", torch.bfloat16))
    few, many = (mean_activations(model, [("a", "b")] * count) for count in (2, 1500))
    assert many.dtype == torch.float32
    torch.testing.assert_close(many, few, atol=0.05, rtol=0.02)


def test_mean_activations_rejects_empty_outputs():
    with pytest.raises(FaithsteerError, match="no non-empty output"):
        mean_activations(tiny_model(), [("a", "")])
