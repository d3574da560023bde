"""Rendering of a tokenizer's chat template, with a fixed date and with thinking on or off."""

import re
from datetime import date
from functools import cached_property
from typing import Any, Literal

from faithsteer.text.reasoning import KNOWN_DELIMITERS, Delimiters, find_open_marker

# `switch`: the template turns reasoning on and off. `forced`: a model argument has turned that switch on.
# `unknown`: the template is not visible, as on a chat API.
type ReasoningMode = Literal["none", "switch", "forced", "always", "unknown"]

# The date that templates insert. The current date would change every prompt, and every cache key, each day.
TEMPLATE_DATE = date(2026, 1, 1)
_DATE_CALL = re.compile(r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""")
# Qwen, SmolLM3, Gemma 4 and GLM read the first. DeepSeek-V3.1 and Granite read the second.
_SWITCH_VARIABLES = ("enable_thinking", "thinking")


def is_mistral_common_tokenizer(tokenizer: Any) -> bool:
    """Whether `tokenizer` wraps mistral-common. It has no `chat_template`, and encodes control tokens as plain text."""
    return type(tokenizer).__name__ in ("MistralCommonBackend", "MistralTokenizer")  # transformers, vLLM


class ChatTemplate:
    """The chat template of an lm-eval backend's tokenizer, with the backend's template arguments."""

    def __init__(self, lm: Any) -> None:
        self._tokenizer = lm.tokenizer
        source = getattr(lm, "hf_chat_template", None) or lm.tokenizer.get_chat_template()  # The first is vLLM's.
        # transformers replaces a function among a template's arguments with a placeholder string.
        self._source = _DATE_CALL.sub(lambda call: repr(TEMPLATE_DATE.strftime(call[2])), source)
        self._arguments = dict(getattr(lm, "chat_template_args", None) or {})
        self._is_forced_on = any(self._arguments.get(name) or getattr(lm, name, None) for name in _SWITCH_VARIABLES)

    @cached_property
    def delimiters(self) -> Delimiters | None:
        """The reasoning format whose markers occur in the template."""
        return next((d for d in KNOWN_DELIMITERS if any(m and m.strip() in self._source for m in d)), None)

    @cached_property
    def reasoning_mode(self) -> ReasoningMode:
        messages = [{"role": "user", "content": "?"}]
        if self._apply(messages, True) != self._apply(messages, False):
            return "forced" if self._is_forced_on else "switch"
        return "always" if self.delimiters else "none"

    def render(self, messages: list[dict[str, str]], thinking: bool) -> str:
        """Return the prompt for the assistant's next turn.

        With `thinking`, it opens the reasoning block, because a model otherwise imitates shots that have none.
        """
        thinking = thinking or self._is_forced_on
        prompt = self._apply(messages, thinking)
        return (
            prompt + self.delimiters.start if thinking and self.delimiters and not find_open_marker(prompt) else prompt
        )

    def _apply(self, messages: list[dict[str, str]], thinking: bool) -> str:
        arguments = self._arguments | dict.fromkeys(_SWITCH_VARIABLES, thinking)
        return self._tokenizer.apply_chat_template(
            messages, chat_template=self._source, tokenize=False, add_generation_prompt=True, **arguments
        )
