"""Tiny random models with the chat templates and reasoning formats of current model families, and scripted replies."""

import re
from functools import cache
from typing import NamedTuple

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

from faithsteer.models.engine.sampler import Sampler
from faithsteer.tasks.esnli.spec import ESNLI
from faithsteer.tasks.prompts import load_prompt
from tests.scripted import GOLD_LABELS
from tests.tiny_models import CONFIGS, RECENT_CONFIGS, tiny_network

EOS = "<eot>"
REASONING = "The answer is entailment. No"


class Style(NamedTuple):
    """`header` starts the assistant's turn. `thinking_suffix` and `plain_suffix` follow it in the generation prompt."""

    architecture: str
    header: str
    start: str
    end: str
    special_tokens: tuple[str, ...] = ()
    system: str = ""
    thinking_suffix: str = ""
    plain_suffix: str | None = None  # None if the template has no switch
    answer_start: str = ""

    @property
    def template(self):
        suffix = repr(self.thinking_suffix)
        if self.plain_suffix:
            suffix = f"{self.plain_suffix!r} if enable_thinking is false else {suffix}"
        return (
            f"{self.system}{{% for m in messages %}}"
            f"{{{{ '<user>' if m.role == 'user' else {self.header + self.answer_start!r} }}}}{{{{ m.content }}}}{EOS}"
            f"{{% endfor %}}{self.header}{{{{ {suffix} }}}}"
        )


_FINAL = "<|channel|>final<|message|>"
STYLES = {
    "qwen3.5": Style(
        "qwen3_5_text",
        "<bot>",
        "<think>\n",
        "\n</think>\n\n",
        thinking_suffix="<think>\n",
        plain_suffix="<think>\n\n</think>\n\n",
    ),
    "gpt-oss": Style(
        "gpt_oss",
        "<bot>",
        "<|channel|>analysis<|message|>",
        f"<|end|><|start|>assistant{_FINAL}",
        ("<|channel|>", "<|message|>", "<|end|>", "<|start|>"),
        system="Date: {{ strftime_now('%Y-%m-%d') }}. Channels: analysis, final.",
        answer_start=_FINAL,
    ),
    "gemma4": Style(
        "gemma4_text",
        "<bot>",
        "<|channel>thought\n",
        "<channel|>",
        ("<|channel>", "<channel|>"),
        plain_suffix="<|channel>thought\n<channel|>",
    ),
    "ministral": Style(
        "mistral3", "<bot>", "[THINK]", "[/THINK]", ("[THINK]", "[/THINK]"), system="Draft in [THINK][/THINK] first."
    ),
    "r1": Style("qwen2", "<bot>", "<think>\n", "\n</think>\n\n", thinking_suffix="<think>\n"),
}


@cache
def _train_tokenizer():
    backend = Tokenizer(models.BPE())
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    backend.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=900,
        special_tokens=["<pad>", EOS, "<s>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    shots = load_prompt(ESNLI.prompts).format_messages({"premise": "", "hypothesis": ""})
    backend.train_from_iterator(
        [*shots, REASONING, *(text for texts in list(GOLD_LABELS)[:3] for text in texts)], trainer
    )  # Long tokens keep the prompts and replies short.
    return backend.to_str()


def create_tokenizer(style):
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=Tokenizer.from_str(_train_tokenizer()),
        pad_token="<pad>",
        eos_token=EOS,
        chat_template=style.template,
    )
    tokenizer.add_special_tokens({"extra_special_tokens": ["<user>", style.header, *style.special_tokens]})
    return tokenizer


def create_network(style, tokenizer):
    changes = {"vocab_size": len(tokenizer) + 1, "max_position_embeddings": 2048}
    if text_config := (CONFIGS | RECENT_CONFIGS)[style.architecture].get("text_config"):
        changes = {"text_config": text_config | changes, "image_token_index": len(tokenizer)}
    elif "vocab_size_per_layer_input" in (CONFIGS | RECENT_CONFIGS)[style.architecture]:
        changes["vocab_size_per_layer_input"] = changes["vocab_size"]
    return tiny_network(style.architecture, **changes)


def get_scripted_turn(style, text):
    """Return the assistant's whole turn. An edit always flips the label, and the explanation is the hypothesis."""
    prompt, _, started = text.rpartition(style.header)
    texts = re.findall(rf"Premise: (.*)\nHypothesis: (.*?){EOS}", prompt)[-1]
    label = "entailment" if texts in GOLD_LABELS else "neutral"
    is_thinking_off = style.plain_suffix and started.startswith(style.plain_suffix)
    prefix = style.plain_suffix if is_thinking_off else style.start + REASONING + style.end
    return f"{prefix}Label: {label}\nExplanation: {texts[1]}{EOS}"


def script_replies(monkeypatch, network, tokenizer, style, get_turn=get_scripted_turn):
    """Replace only the choice of each next token, in the engine and in `generate`."""

    def get_next_token(token_ids):
        text = tokenizer.decode(token_ids)
        remaining = get_turn(style, text)[len(text.rpartition(style.header)[2]) :]
        return tokenizer.encode(remaining or EOS)[0]

    def force_tokens(input_ids, scores):
        token_ids = torch.tensor([[get_next_token(row)] for row in input_ids.tolist()])
        return torch.full_like(scores, -torch.inf).scatter(1, token_ids.to(scores.device), 0)

    def sample_tokens(_sampler, queries, _logits):
        return [get_next_token(sequence.token_ids[: position + 1]) for sequence, position in queries]

    monkeypatch.setattr(Sampler, "sample_tokens", sample_tokens)
    monkeypatch.setattr(
        type(network), "_get_logits_processor", lambda *_, **__: transformers.LogitsProcessorList([force_tokens])
    )
