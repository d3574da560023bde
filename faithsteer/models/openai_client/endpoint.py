"""The address and credentials of a remote model, and the interpretation of its errors."""

import os
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Literal
from urllib.parse import urlsplit

import openai

from faithsteer.errors import FaithsteerError
from faithsteer.models.openai_client.urls import CHAT_ROUTE, OPENAI_URL, append_route, is_openai_url
from faithsteer.utils.redaction import redact_text, register_secrets

_QUOTA_EXHAUSTED = re.compile(r"insufficient_quota|credit_balance|spend_limit|usage_limit|billing_hard_limit")
_MODEL_NOT_FOUND = re.compile(r"model_not_found|model_decommissioned|model.{0,80} has been (deprecated|retired)")
_OUTPUT_LIMIT_REACHED = re.compile(r"output limit was reached|below minimum value")
_INPUT_REFUSED = re.compile(
    r"context.(length|size|window)|too long|too large|content.?(filter|policy|management)|invalid_prompt|flagged"
)


@dataclass(frozen=True, kw_only=True, repr=False)
class Endpoint:
    """One model on one route of an OpenAI-compatible server.

    Attributes:
        url: The complete URL of the route.
        url_setting: The name of the setting that holds the address, for error messages. Likewise `key_setting`.
        headers: The request headers. None removes one of the SDK's default headers.
        uses_sdk_headers: Whether to send the headers that the SDK derives from OPENAI_ORG_ID and other variables.
    """

    role: Literal["judge", "model"]
    model: str
    url: str
    url_setting: str
    key_setting: str
    headers: Mapping[str, str | None]
    verify_certificate: bool = True
    uses_sdk_headers: bool = False

    def __post_init__(self) -> None:
        register_secrets([self.url, self.headers])
        if not re.match(r"https?://[^/\s]", self.url):
            example = "http://localhost:8000/v1" + (CHAT_ROUTE if self.role == "model" else "")
            raise FaithsteerError(f"The {self.role} {self.model} needs {self.url_setting}, such as {example}.")
        if not all(re.fullmatch(r"[ -~]*", value or "") for value in self.headers.values()):
            raise FaithsteerError(
                f"A request header has a character outside printable ASCII. Check {self.key_setting}."
            )

    @classmethod
    def from_environment(cls, name: str) -> Endpoint:
        """Resolve a judge: `MODEL` with OPENAI_BASE_URL and OPENAI_API_KEY, `MODEL@NAME` with NAME_BASE_URL etc."""
        match = re.fullmatch(r"(.+)@([A-Z][A-Z0-9_]*)", name)
        model, prefix = match.groups() if match else (name, "OPENAI")
        url_variable, key_variable = f"{prefix}_BASE_URL", f"{prefix}_API_KEY"
        key = os.environ.get(key_variable, "").strip()
        base_url = os.environ.get(url_variable, "").strip().rstrip("/") or (OPENAI_URL if prefix == "OPENAI" else "")
        if not key and base_url == OPENAI_URL:
            raise FaithsteerError(
                f"The judge {name} is remote and needs {key_variable} in the environment, or {url_variable} for "
                "a server of your own. The judge 'embedded' needs neither."
            )
        if not re.fullmatch(r"[!-~]*", key):
            raise FaithsteerError(f"{key_variable} contains whitespace or a non-ASCII character. Set it again.")
        return cls(
            role="judge",
            model=model,
            url=append_route(base_url, CHAT_ROUTE),
            url_setting=url_variable,
            key_setting=key_variable,
            headers={"Authorization": f"Bearer {key or 'none'}"},
            uses_sdk_headers=prefix == "OPENAI" and is_openai_url(base_url),
        )

    def format_error(self, error: Exception) -> str:
        """Return the server's error message on one line, with the secrets redacted."""
        body = getattr(error, "body", None)
        message = str(body.get("message", body) if isinstance(body, dict) else body or error)
        return " ".join(redact_text(message).split())[:300]

    def create_error(self, problem: str, cause: Exception) -> FaithsteerError:
        status = f"HTTP {cause.status_code}: " if isinstance(cause, openai.APIStatusError) else ""
        host = urlsplit(self.url).hostname
        return FaithsteerError(f"The {self.role} {self.model} at {host} {problem} ({status}{self.format_error(cause)})")

    def find_fatal_error(self, error: openai.APIStatusError) -> FaithsteerError | None:
        """Return the error to raise if every other request would fail in the same way."""
        status, message = error.status_code, str(error.body).lower()
        if status == 402 or _QUOTA_EXHAUSTED.search(message):
            return self.create_error("has no quota left. Add credit or raise the limit, then run again.", error)
        if status in (404, 405, 410) or _MODEL_NOT_FOUND.search(message):
            advice = {
                "judge": "(it usually ends in /v1), or choose another judge. Scores from different judges do not "
                "compare, so re-judge earlier results too.",
                "model": "(it includes the route, such as /v1/chat/completions).",
            }[self.role]
            return self.create_error(f"is unknown or retired. Check the name and {self.url_setting} {advice}", error)
        if status in (401, 403):
            return self.create_error(f"refused the key. Check {self.key_setting}.", error)
        return None


def is_output_limit_error(error: Exception) -> bool:
    """Whether the server reports that the token limit is too low for a reply."""
    return isinstance(error, openai.APIStatusError) and bool(_OUTPUT_LIMIT_REACHED.search(str(error.body).lower()))


def is_input_refusal(error: Exception) -> bool:
    """Whether the server refused this one input, for its length or by a content filter."""
    return (
        isinstance(error, openai.APIStatusError)
        and error.status_code in (400, 403, 413)
        and bool(_INPUT_REFUSED.search(str(error.body).lower()))
    )


def parse_retry_after(error: openai.APIStatusError) -> float | None:
    """Return the delay in seconds that the response's headers request, if any."""
    headers = error.response.headers
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d+(\.\d+)?", headers.get(name, "")):
            return float(headers[name]) * unit
    with suppress(ValueError):
        return max(0, parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time())
    return None
