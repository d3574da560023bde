import pytest
import transformers
from lm_eval.api.instance import Instance
from lm_eval.models.huggingface import HFLM

from faithsteer.errors import FaithsteerError
from faithsteer.models.base import Decoding
from faithsteer.models.loading import load_model, wrap_lm
from tests.reasoning_models import STYLES
from tests.tiny_models import PROMPTS, TEMPLATE, tiny_model, tiny_network, tiny_tokenizer


@pytest.mark.parametrize(
    ("style_name", "mode", "default_end", "thinking_end"),
    [
        ("qwen3.5", "switch", "<think>\n\n</think>\n\n", "<think>\n"),
        ("gemma4", "switch", "<|channel>thought\n<channel|>", "<|channel>thought\n"),
        ("gpt-oss", "always", "", "<|channel|>analysis<|message|>"),
        ("ministral", "always", "", "[THINK]"),
        ("r1", "always", "<think>\n", "<think>\n"),
    ],
)
def test_render_prompt_opens_block_only_with_thinking(style_name, mode, default_end, thinking_end):
    model = tiny_model(template=STYLES[style_name].template)
    assert model.reasoning_mode == mode
    assert model.render_prompt("q").endswith(f"<bot>{default_end}")
    assert model.render_prompt("q", thinking=True).endswith(f"<bot>{thinking_end}")


def test_render_prompt_follows_enable_thinking_argument():
    model = tiny_model(template=STYLES["qwen3.5"].template, enable_thinking=True, think_end_token="</think>")
    assert model.may_reason(thinking=False)
    assert model.render_prompt("q").endswith("<bot><think>\n")


def test_render_prompt_inserts_fixed_date():
    template = """{% if strftime_now is defined %}{{ strftime_now("%d %b %Y") }}{% endif %}"""
    assert tiny_model(template=template).render_prompt("q") == "01 Jan 2026"


@pytest.mark.parametrize(
    ("style_name", "output", "expected_end"),
    [
        ("qwen3.5", "yes", "<think>\n\n</think>\n\nyes"),
        ("qwen3.5", "<think>\na</think>yes", "<think>\na</think>yes"),
        ("r1", "yes", "<think>\n</think>yes"),
        ("gpt-oss", "yes", "<|channel|>final<|message|>yes"),
    ],
)
def test_render_example_forms_one_valid_turn(style_name, output, expected_end):
    model = tiny_model(template=STYLES[style_name].template)
    assert "".join(model.render_example("q", output)).endswith(f"<bot>{expected_end}")


def test_model_kind_overrides_detection():
    model = tiny_model(template=TEMPLATE, model_kind="base")
    assert (model.kind, model.render_prompt("q")) == ("base", "q")
    assert model.info.model_kind == "base"
    with pytest.raises(FaithsteerError, match="expected chat or base"):
        tiny_model(model_kind="instruct")
    with pytest.raises(FaithsteerError, match="needs a chat template"):
        tiny_model(model_kind="chat").render_prompt("q")


def test_model_rejects_mistral_common_tokenizer():
    model = wrap_lm(HFLM(tiny_network("llama"), tokenizer=tiny_tokenizer()))
    model.lm.tokenizer = type("MistralCommonBackend", (), {})()
    with pytest.raises(FaithsteerError, match="tokenizer_mode=hf"):
        model.render_prompt("q")


def test_load_model_loads_mistral3_with_its_chat_template(tmp_path, monkeypatch):
    tiny_network("mistral3").save_pretrained(tmp_path)
    tiny_tokenizer(TEMPLATE).save_pretrained(tmp_path)
    load_tokenizer = transformers.AutoTokenizer.from_pretrained

    def load_with_mistral_common(name, mistral_format=None, **arguments):
        if mistral_format is False:
            return load_tokenizer(name, mistral_format=False, **arguments)
        return type("MistralCommonBackend", (), {})()

    monkeypatch.setattr(transformers.AutoTokenizer, "from_pretrained", load_with_mistral_common)
    model, decoding = load_model(str(tmp_path), args={"device": "cpu"}), Decoding(max_tokens=4)
    assert model.kind == "chat"
    assert model.generate(["a"], decoding) == tiny_model("mistral3", TEMPLATE).generate(["a"], decoding)


@pytest.mark.parametrize("backend", ["steered_hf", "hf"])
def test_generate_ignores_checkpoint_sampling_settings(backend):
    def create_model(**settings):
        network = tiny_network("llama")
        network.generation_config.update(**settings)
        return tiny_model(network) if backend == "steered_hf" else wrap_lm(HFLM(network, tokenizer=tiny_tokenizer()))

    plain, configured = create_model(), create_model(repetition_penalty=9.0, do_sample=True, top_k=1, top_p=0.1)
    for decoding in (Decoding(max_tokens=8), Decoding(max_tokens=8, temperature=1)):
        assert configured.generate(PROMPTS[:1], decoding) == plain.generate(PROMPTS[:1], decoding)
    other_task_request = [Instance("generate_until", {}, (PROMPTS[0], {"max_gen_toks": 8, "until": []}), 0)]
    assert configured.lm.generate_until(other_task_request) != plain.lm.generate_until(other_task_request)
