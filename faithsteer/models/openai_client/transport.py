"""Single requests to an endpoint, with the rate limit, the call cap, retries and usage counts. Thread-safe."""

import logging
import random
import threading
import time
from collections.abc import Collection
from typing import Any

import openai
from pydantic import ValidationError

from faithsteer.errors import FaithsteerError
from faithsteer.models.openai_client.completions import Completion
from faithsteer.models.openai_client.endpoint import (
    Endpoint,
    is_input_refusal,
    is_output_limit_error,
    parse_retry_after,
)
from faithsteer.models.openai_client.options import ClientOptions
from faithsteer.models.openai_client.parameters import adapt_payload, find_rejected_parameter
from faithsteer.schemas.usage import ModelUsage

INITIAL_BACKOFF_SECONDS, MAX_BACKOFF_SECONDS, MAX_RETRY_AFTER_SECONDS = 0.5, 30.0, 600.0
_STANDARD_HEADERS = {"Accept": "application/json", "Content-Type": "application/json", "User-Agent": "faithsteer"}


class RequestCancelledError(Exception):
    """`Transport.cancelled` was set before the request was sent."""


class RequestFailedError(Exception):
    """One request failed, and others may still succeed. `cause` is the last error, and may contain secrets."""

    def __init__(self, cause: Exception) -> None:
        self.cause = cause


class Transport:
    """The connection to one endpoint.

    Attributes:
        usage: The requests sent and the tokens that the server counted.
        success_count: The number of requests that received a valid response.
        cancelled: While it is set, no request is sent.
    """

    def __init__(self, endpoint: Endpoint, options: ClientOptions) -> None:
        self._endpoint, self._options = endpoint, options
        self.usage, self.success_count, self.cancelled = ModelUsage(), 0, threading.Event()
        self._lock, self._next_request_time = threading.Lock(), 0.0
        self._rejected_parameters: frozenset[str] = frozenset()
        # The SDK requires a key, which `endpoint.headers` overrides. Its retries would be neither paced nor counted.
        self._sdk = openai.OpenAI(
            base_url=endpoint.url,
            api_key="none",
            timeout=openai.Timeout(options.timeout, connect=min(options.timeout, 10)),
            max_retries=0,
            http_client=openai.DefaultHttpxClient(verify=endpoint.verify_certificate),
        )
        headers: dict[str, str | None] = {}
        if not endpoint.uses_sdk_headers:
            # The SDK's defaults include OPENAI_ORG_ID, OPENAI_PROJECT_ID and OPENAI_CUSTOM_HEADERS.
            headers = {name.title(): None for name in self._sdk.default_headers} | _STANDARD_HEADERS
        self._headers: dict[str, str | openai.Omit] = {
            name: openai.omit if value is None else value for name, value in {**headers, **endpoint.headers}.items()
        }
        # lm-eval logs at INFO, where the HTTP library would print each request's URL.
        logging.getLogger("httpx2").setLevel(logging.WARNING)

    def send_request(self, payload: dict[str, Any], adaptable: Collection[str]) -> tuple[Completion, dict[str, Any]]:
        """Return the response and the body that was sent. `adaptable` parameters are adapted if they are rejected.

        Raises:
            RequestFailedError: This request failed, after any retries.
            FaithsteerError: No further request can succeed.
        """
        retry_count = 0
        while True:
            rejected = self._rejected_parameters
            adapted, retry_after = adapt_payload(payload, adaptable, rejected), None
            try:
                return self._post(adapted), adapted
            except (openai.APIConnectionError, ValidationError) as error:
                last_error: Exception = error
            except openai.APIStatusError as error:
                if is_output_limit_error(error) or is_input_refusal(error):
                    raise RequestFailedError(error) from None
                if parameter := find_rejected_parameter(adapted, error, adaptable, rejected):
                    with self._lock:
                        self._rejected_parameters |= {parameter}
                    continue
                if fatal_error := self._endpoint.find_fatal_error(error):
                    raise fatal_error from None
                if error.status_code < 500 and error.status_code not in (408, 409, 429):
                    raise RequestFailedError(error) from None
                last_error, retry_after = error, parse_retry_after(error)
            if retry_after is not None:
                self._delay_requests(retry_after, last_error)
            if retry_count == self._options.retries:
                raise RequestFailedError(last_error)
            if retry_after is None:
                backoff = min(INITIAL_BACKOFF_SECONDS * 2**retry_count, MAX_BACKOFF_SECONDS)
                self.cancelled.wait(backoff * random.uniform(0.5, 1))
            retry_count += 1

    def _post(self, payload: dict[str, Any]) -> Completion:
        self._acquire_request_slot()
        body = self._sdk.post(self._endpoint.url, cast_to=bytes, body=payload, options={"headers": self._headers})
        completion = Completion.model_validate_json(body)
        with self._lock:
            self.success_count += 1
            if counts := completion.usage:
                self.usage += ModelUsage(0, counts.prompt_tokens or 0, counts.completion_tokens or 0)
        return completion

    def _acquire_request_slot(self) -> None:
        """Wait until the rate limit allows a request, and count it."""
        options = self._options
        while not self.cancelled.is_set():
            with self._lock:
                if options.max_calls is not None and self.usage.calls >= options.max_calls:
                    raise FaithsteerError(
                        f"The {self._endpoint.role} {self._endpoint.model} reached max_calls={options.max_calls} "
                        f"({self.usage}). The replies so far are cached: run again to continue, or raise max_calls."
                    )
                now = time.monotonic()
                if (delay := self._next_request_time - now) <= 0:
                    self._next_request_time = now + (60 / options.rate_limit if options.rate_limit else 0)
                    self.usage += ModelUsage(calls=1)
                    return
            self.cancelled.wait(delay)
        raise RequestCancelledError

    def _delay_requests(self, seconds: float, error: Exception) -> None:
        """Delay every request, because `Retry-After` applies to the account."""
        if seconds > MAX_RETRY_AFTER_SECONDS:
            problem = f"requests a delay of {seconds / 60:.0f} minutes. Run again then."
            raise self._endpoint.create_error(problem, error) from None
        with self._lock:
            self._next_request_time = max(self._next_request_time, time.monotonic() + seconds)
