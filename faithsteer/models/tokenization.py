"""Prompt tokenization, and the check against a model's context length."""

from typing import Any

from faithsteer.errors import FaithsteerError


def encode_prompt(lm: Any, text: str) -> list[int]:
    """Encode `text` as `HFLM.generate_until` does. If it starts with the BOS token, no second one is added."""
    options = {}
    if lm.backend == "causal":
        if lm.tokenizer.bos_token and text.startswith(lm.tokenizer.bos_token):
            options["add_special_tokens"] = False
        elif lm.add_bos_token is not None:
            options["add_special_tokens"] = lm.add_bos_token
    return lm.tokenizer.encode(text, verbose=False, **options) or [lm.prefix_token_id]


def truncate_prompt(lm: Any, prompt_ids: list[int], max_new_tokens: int) -> list[int]:
    """Fit `prompt_ids` and `max_new_tokens` in `lm.max_length`: truncate on the left if `lm.truncation`, else raise."""
    max_prompt_length = lm.max_length - (0 if lm.backend == "seq2seq" else max_new_tokens)
    if len(prompt_ids) <= max_prompt_length:
        return prompt_ids
    if max_prompt_length > 0 and getattr(lm, "truncation", False):
        return prompt_ids[-max_prompt_length:]
    output_clause = "" if lm.backend == "seq2seq" else f" plus up to {max_new_tokens} output tokens"
    raise FaithsteerError(
        f"A prompt of {len(prompt_ids)} tokens{output_clause} exceeds max_length={lm.max_length}. Shorten the prompt, "
        "or increase `max_length` in the model's arguments if the model supports a longer context."
    )
