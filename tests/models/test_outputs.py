from types import SimpleNamespace

import pytest

from faithsteer.models.backends.vllm import VLLMModel
from faithsteer.models.base import Decoding
from faithsteer.models.outputs import FIRST_OUTPUT_COUNT, MarkerDecoder, create_generation
from tests.tiny_models import random_steering, tiny_model, tiny_tokenizer


def get_parts(generation):
    return str(generation), generation.reasoning, generation.answer, generation.truncated


@pytest.mark.parametrize(
    ("context", "output", "expected"),
    [
        ("q", {"text": "yes", "truncated": True}, ("yes", "", "yes", True)),
        ("q", {"text": "yes. and", "truncated": True}, ("yes", "", "yes", False)),
        ("q", {"text": "yes", "reasoning": "a. b", "truncated": False}, ("yes", "a. b", "yes", False)),
        ("<think>", {"text": "a.</think> b. c", "truncated": False}, ("<think>a.</think> b", "a.", "b", False)),
        ("<think>", {"text": "a. b", "truncated": False}, ("<think>a. b", "a. b", "", False)),
        ("q", "<think>a", ("<think>a", "a", "", True)),
        ("q", "a" * 9, ("a" * 9, "", "a" * 9, False)),
        ("q", "a" * 10, ("a" * 10, "", "a" * 10, True)),
    ],
)
def test_create_generation_splits_and_applies_stop_strings(context, output, expected):
    lm = SimpleNamespace(tokenizer=tiny_tokenizer())
    assert get_parts(create_generation(lm, context, output, ["."], 10)) == expected


@pytest.mark.parametrize(("script", "answer"), [("<mull>a b<say>yes</s>", "yes"), ("<mull>a b", "")])
def test_create_generation_uses_response_template(script, answer):
    tokenizer = tiny_tokenizer()
    tokenizer.add_special_tokens({"extra_special_tokens": ["<mull>", "<say>"]})
    tokenizer.response_template = {
        "start_anchor": "bot:",
        "fields": {"reasoning_content": {"open": "<mull>", "close": "<say>"}, "content": {"close": "</s>"}},
    }
    lm = SimpleNamespace(tokenizer=tokenizer, eot_token_id=tokenizer.eos_token_id)
    text = MarkerDecoder(lm, None).decode(tokenizer.encode(script, add_special_tokens=False))
    generation = create_generation(lm, "bot:", {"text": text, "truncated": False}, [], 99)
    assert (generation.reasoning, generation.answer) == ("a b", answer)


def test_generate_stops_after_first_outputs_and_keeps_them():
    model, prompts, checked_counts = tiny_model(), ["a" * length for length in range(1, 41)], []

    def reject_outputs(outputs):
        checked_counts.append(len(outputs))
        raise ValueError

    for _ in range(2):
        with pytest.raises(ValueError):
            model.generate(prompts, Decoding(max_tokens=1), reject_outputs)
    # Only 8 outputs are missing from the cache in the second call, so it reaches the check of all outputs.
    assert checked_counts == [FIRST_OUTPUT_COUNT, 40]


def test_generate_steered_checks_only_unsteered_outputs():
    model, decoding, checked = tiny_model(), Decoding(max_tokens=4), []
    steered, baseline = model.generate_steered(["a"], decoding, [random_steering(), None], checked.extend)
    assert steered != baseline
    assert checked == [("a", baseline[0])]


def test_vllm_adapter_reads_finish_reason():
    class ScriptedVLLM:
        """The calls of lm-eval's `VLLM.generate_until`, without vLLM."""

        max_length, backend, tok_encode = 999, "causal", staticmethod(list)

        def _model_generate(self, requests):
            return [SimpleNamespace(outputs=[SimpleNamespace(text="a", finish_reason=reason)]) for reason in requests]

        def generate_until(self, instances, disable_tqdm):
            assert all(instance.args[1]["repetition_penalty"] == 1 for instance in instances)
            results = self._model_generate(requests=[instance.args[0] for instance in instances])
            return [result.outputs[0].text for result in results]

    outputs = VLLMModel(ScriptedVLLM(), {}).generate(["stop", "length"], Decoding())
    assert [(output, output.truncated) for output in outputs] == [("a", False), ("a", True)]
