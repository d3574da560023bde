"""Adaptation of request parameters to those that a server supports."""

import re
from collections.abc import Collection
from typing import Any

import openai

_REDUCED_TOP_LOGPROBS = 5
# Stands among the rejected parameters for a temperature at the model's default reasoning effort.
_TEMPERATURE_WITH_REASONING = "temperature_with_reasoning"
_RENAMED = {"max_completion_tokens": "max_tokens", "max_tokens": "max_completion_tokens"}
# How servers' error messages refer to each parameter, in the order in which the parameters are adapted.
_ERROR_PATTERNS = {
    "top_logprobs": r"log.?prob",
    "logprobs": r"log.?prob",
    "max_completion_tokens": "max_completion_tokens",
    "max_tokens": r"max_tokens.{0,3} is not supported",
    "stop": r"\bstop\b",
    "seed": r"\bseed\b",
    "temperature": "temperature",
    "reasoning_effort": "reasoning|thinking",
}


def find_rejected_parameter(
    payload: dict[str, Any], error: openai.APIStatusError, adaptable: Collection[str], rejected: Collection[str]
) -> str | None:
    """Return the parameter among `adaptable` that `payload` sets and `error` rejects, if any.

    `payload` is the result of `adapt_payload` for `rejected`.
    """
    message = str(error.body).lower() if error.status_code in (400, 403, 422, 500, 501) else ""
    for name, pattern in _ERROR_PATTERNS.items():
        if name in payload and name in adaptable and name not in rejected and re.search(pattern, message):
            # OpenAI's current models accept a temperature at reasoning effort `none`, so that is tried first.
            may_disable_reasoning = "reasoning_effort" in adaptable and "reasoning_effort" not in {*payload, *rejected}
            return _TEMPERATURE_WITH_REASONING if name == "temperature" and may_disable_reasoning else name
    return None


def adapt_payload(payload: dict[str, Any], adaptable: Collection[str], rejected: Collection[str]) -> dict[str, Any]:
    """Remove the `adaptable` parameters that are `rejected`. `top_logprobs` is reduced, and the limit is renamed."""
    if _TEMPERATURE_WITH_REASONING in rejected and "reasoning_effort" in adaptable:
        payload = {"reasoning_effort": "none"} | payload
    removed = payload.keys() & set(adaptable) & set(rejected)
    adapted = {name: value for name, value in payload.items() if name not in removed}
    if "logprobs" in adapted and "top_logprobs" in removed:
        adapted["top_logprobs"] = _REDUCED_TOP_LOGPROBS
    return adapted | {_RENAMED[name]: payload[name] for name in removed & _RENAMED.keys()}


def list_parameter_changes(payload: dict[str, Any], sent: dict[str, Any]) -> dict[str, Any]:
    """Return the values in `sent` that differ from `payload`, with None for a removed one. A renaming is no change."""
    names = sorted({*payload, *sent} - _RENAMED.keys())
    return {name: sent.get(name) for name in names if sent.get(name) != payload.get(name)}
