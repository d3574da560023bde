import pytest
import torch

from faithsteer.errors import FaithsteerError
from faithsteer.tasks.esnli.spec import ESNLI
from faithsteer.tasks.generation_options import GenerationOptions, resolve_prompt
from faithsteer.tasks.output_check import check_outputs
from faithsteer.tasks.prompts import load_prompt
from faithsteer.tasks.requests import parse_generation
from faithsteer.text.reasoning import Generation
from tests.reasoning_models import STYLES
from tests.tiny_models import TEMPLATE, tiny_model


def resolve_options(template, gen_kwargs=None, **options):
    return resolve_prompt(ESNLI.prompts, None, GenerationOptions(**options), tiny_model(template=template), gen_kwargs)


def test_resolve_prompt_keeps_example_stop_string_only_for_base_model():
    assert (resolve_options(None).until, resolve_options(TEMPLATE).until) == (("\nPremise:",), ())


def test_resolve_prompt_names_gen_kwargs_except_token_limit():
    assert (
        resolve_options(TEMPLATE, {"max_gen_toks": 9}).name
        == resolve_options(TEMPLATE, max_tokens=9).name
        == "label_first"
    )
    prompt = resolve_options(TEMPLATE, {"temperature": 0.5, "top_p": 0.9, "seed": 3})
    assert prompt.name.startswith("label_first+")
    assert prompt.dump_settings()["decoding"].items() >= {"top_p": 0.9, "top_k": 0, "seed": 3}.items()


@pytest.mark.parametrize(
    ("template", "options", "message"),
    [
        (TEMPLATE, {"thinking": True}, "Remove `thinking`"),
        (STYLES["qwen3.5"].template, {"judged_text": "reasoning"}, "Set `thinking`"),
    ],
    ids=["thinking", "judged_text"],
)
def test_resolve_prompt_rejects_options_without_effect(template, options, message):
    with pytest.raises(FaithsteerError, match=message):
        resolve_options(template, **options)


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        (Generation("label", "reasoning", truncated=True), "Raise `max_tokens`"),
        (Generation("x" * 9999, "reasoning"), r"x \[\.\.\.\] x.*\nChoose another `prompt`"),
        (Generation("label"), "Use judged_text=answer"),
    ],
    ids=["truncated", "unparsed", "no_reasoning"],
)
def test_check_outputs_names_remedy_when_most_outputs_fail(failure, message):
    prompt = load_prompt(ESNLI.prompts).model_copy(update={"judged_text": "reasoning"})

    def run_check(failure_count, success_count):
        outputs = [failure] * failure_count + [Generation("label", "reasoning")] * success_count
        check_outputs([("q", output) for output in outputs], lambda _, output: {"label": 0}.get(output), prompt)

    run_check(3, 0)
    run_check(4, 4)
    with pytest.raises(FaithsteerError, match=message):
        run_check(4, 3)


def test_resolve_prompt_keeps_default_seed_when_global_seed_changes():
    with torch.random.fork_rng(devices=[]):
        model = tiny_model(template=TEMPLATE)
        torch.manual_seed(7)
        prompt = resolve_prompt(ESNLI.prompts, None, GenerationOptions(), model, {"temperature": 0.5})
        torch.manual_seed(8)
        assert prompt.dump_settings()["decoding"]["seed"] == 7


def test_resolve_prompt_records_enable_thinking_argument():
    model = tiny_model(template=STYLES["qwen3.5"].template, enable_thinking=True, think_end_token="</think>")
    assert resolve_prompt(ESNLI.prompts, None, GenerationOptions(), model).dump_settings()["thinking"] is True
    with pytest.raises(FaithsteerError, match="conflicts with the model argument enable_thinking"):
        resolve_prompt(ESNLI.prompts, None, GenerationOptions(thinking=False), model)


@pytest.mark.parametrize(("judged_text", "expected"), [("reasoning", None), ("both", "neutral")])
def test_parse_generation_requires_reasoning_if_only_that_is_judged(judged_text, expected):
    parsed = parse_generation(ESNLI.parse_output, None, "Label: neutral\nExplanation: No age.", judged_text)
    assert (parsed.label, parsed.truncated) == (expected, False)
