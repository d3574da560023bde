"""Concurrent requests to one OpenAI-compatible model."""

import logging
import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice
from typing import Any

from faithsteer.models.openai_client.completions import Reply
from faithsteer.models.openai_client.endpoint import Endpoint, is_input_refusal, is_output_limit_error
from faithsteer.models.openai_client.options import ClientOptions
from faithsteer.models.openai_client.parameters import list_parameter_changes
from faithsteer.models.openai_client.probes import Probe, select_probes
from faithsteer.models.openai_client.transport import RequestCancelledError, RequestFailedError, Transport
from faithsteer.models.openai_client.urls import CHAT_ROUTE, is_openai_url
from faithsteer.schemas.usage import ModelUsage
from faithsteer.utils.progress import create_progress_bar

type ReplyParser[Value] = Callable[[Reply], Value | None]

SHORT_REPLY_TOKENS = 32
MAX_CONSECUTIVE_FAILURES = 10


def _format_whole_reply(reply: Reply) -> str:
    return f"{reply.reasoning} {reply.content}".strip()


class OpenAIClient:
    """The client of remote judges (`complete_chats`) and API models (`send_payloads`).

    Without an `endpoint`, `name` is `MODEL` or `MODEL@NAME`, and the address and key come from the environment.

    Attributes:
        scope: Everything besides the prompt that determines a reply of `complete_chats`, for cache keys.
        refusal: The server's message when it first refused an input, for its length or by a content filter.
        probes: A sample of this client's requests and their replies, which identifies the served model.
        reports_snapshot: Whether the model name in a response identifies the weights, as on OpenAI's API.
    """

    def __init__(self, name: str, options: ClientOptions, endpoint: Endpoint | None = None) -> None:
        self._endpoint, self._options = endpoint or Endpoint.from_environment(name), options
        self._transport = Transport(self._endpoint, options)
        self.name = f"{name}:{options.reasoning_effort}" if options.reasoning_effort else name
        self.scope = (self._endpoint.url.removesuffix(CHAT_ROUTE), self._endpoint.model, options.reasoning_effort)
        self.refusal: str | None = None
        self.probes: list[Probe] = []
        self.reports_snapshot = is_openai_url(self._endpoint.url)
        self._lock = threading.Lock()
        self._needs_max_tokens = False
        self._consecutive_failure_count = 0

    @property
    def usage(self) -> ModelUsage:
        return self._transport.usage

    def complete_chats[Value](
        self, system: str, texts: Sequence[str], parse: ReplyParser[Value], reply_tokens: int = SHORT_REPLY_TOKENS
    ) -> Iterator[tuple[int, Value | None]]:
        """Yield `(index, parse(reply))` as replies arrive, with None for a failed request or an unparsed reply.

        Args:
            system: The system prompt.
            texts: One user message for each request.
            parse: Returns None if the reply is unreadable.
            reply_tokens: The length of a reply without reasoning. A truncated one is retried with `max_tokens`.
        """

        def complete_chat(text: str) -> Value | None:
            max_tokens = self._options.max_tokens
            # Providers count the token limit against the rate limit, so it is low until a reply needs more.
            token_limit = max_tokens if self._needs_max_tokens else min(reply_tokens, max_tokens)
            reply = self._request_reply(system, text, token_limit)
            value = parse(reply) if reply else None
            if value is None and reply and reply.is_truncated and token_limit < max_tokens:
                reply = self._request_reply(system, text, max_tokens)
                value = parse(reply) if reply else None
                self._needs_max_tokens |= value is not None
            return value

        return self._map_concurrently(complete_chat, texts)

    def create_chat_request(
        self, system: str, text: str, token_limit: int | None = None
    ) -> tuple[dict[str, Any], list[str]]:
        """Return the body of a judge's request, and the parameters that may be adapted. Default limit: `max_tokens`."""
        effort = self._options.reasoning_effort
        parameters = {
            "temperature": 0,
            "reasoning_effort": effort or "none",
            "logprobs": True,
            "top_logprobs": 20,
            "max_completion_tokens": token_limit or self._options.max_tokens,
        }
        messages = [{"role": "system", "content": system}, {"role": "user", "content": text}]
        adaptable = [name for name in parameters if not (effort and name == "reasoning_effort")]
        return {"model": self._endpoint.model, "messages": messages, **parameters}, adaptable

    def send_payloads(
        self, requests: Sequence[tuple[dict[str, Any], list[str]]]
    ) -> Iterator[tuple[int, tuple[Reply, dict[str, Any]]]]:
        """Yield `(index, (reply, parameter changes))` for each body and its adaptable parameters, as replies arrive.

        Results count every output, so a request that fails after its retries raises `FaithsteerError`.
        """

        def send_payload(request: tuple[dict[str, Any], list[str]]) -> tuple[Reply, dict[str, Any]]:
            try:
                reply, _, sent = self._send_request(*request)
            except RequestFailedError as error:
                raise self._create_server_error(error.cause) from None
            return reply, list_parameter_changes(request[0], sent)

        return self._map_concurrently(send_payload, requests)

    def replay_probe(self, probe: Probe, format_reply: Callable[[Reply], str] = _format_whole_reply) -> Probe:
        """Return `probe` with the server's current reply. A refusal of its input gives an empty text."""
        self._transport.cancelled.clear()
        replayed = probe.copy()
        try:
            reply, replayed["model"], _ = self._send_request(probe["payload"], probe["adaptable"])
            replayed["text"] = format_reply(reply)
        except RequestFailedError as error:
            if not is_input_refusal(error.cause):
                raise self._create_server_error(error.cause) from None
            replayed["text"] = ""
        return replayed

    def _send_request(
        self, payload: dict[str, Any], adaptable: Collection[str]
    ) -> tuple[Reply, str | None, dict[str, Any]]:
        """Return the first choice, the model name in the response, and the body that was sent."""
        try:
            completion, sent = self._transport.send_request(payload, adaptable)
        except RequestFailedError as error:
            if is_output_limit_error(error.cause):
                return Reply.model_validate({"finish_reason": "length"}), None, payload
            raise
        reply = completion.choices[0]
        probe = Probe(
            payload=payload, adaptable=list(adaptable), text=_format_whole_reply(reply), model=completion.model
        )
        with self._lock:
            self.probes = select_probes([*self.probes, probe])
        return reply, completion.model, sent

    def _map_concurrently[Item, Value](
        self, function: Callable[[Item], Value], items: Sequence[Item]
    ) -> Iterator[tuple[int, Value]]:
        """Yield `(index, function(item))`. Requests in flight are paid for, so they are yielded before an error."""
        cancelled = self._transport.cancelled
        cancelled.clear()
        pending, fatal_error = iter(enumerate(items)), None
        running: dict[Future[Value], int] = {}
        with (
            ThreadPoolExecutor(self._options.concurrency) as pool,
            create_progress_bar(self.name, len(items), "call") as progress_bar,
        ):
            try:
                while True:
                    # The first request runs alone, to detect an invalid key and unsupported parameters once.
                    # Later ones are queued, so that no thread idles while the caller stores a reply.
                    capacity = 2 * self._options.concurrency if self._transport.success_count else 1
                    for index, item in islice(pending, 0 if fatal_error else capacity - len(running)):
                        running[pool.submit(function, item)] = index
                    if not running:
                        break
                    for future in wait(running, return_when=FIRST_COMPLETED).done:
                        index, error = running.pop(future), future.exception()
                        if error is None:
                            progress_bar.update()
                            yield index, future.result()
                        elif not isinstance(error, RequestCancelledError):
                            fatal_error = fatal_error or error
                            cancelled.set()
            finally:
                cancelled.set()
        if fatal_error:
            raise fatal_error

    def _request_reply(self, system: str, text: str, token_limit: int) -> Reply | None:
        """Return None if this request fails, unless the failures show that the server does not work."""
        try:
            reply, _, _ = self._send_request(*self.create_chat_request(system, text, token_limit))
        except RequestFailedError as error:
            self._record_failure(error.cause)
            return None
        with self._lock:
            self._consecutive_failure_count = 0
        return reply

    def _record_failure(self, error: Exception) -> None:
        with self._lock:
            if not is_input_refusal(error):
                self._consecutive_failure_count += 1
                if not self._transport.success_count or self._consecutive_failure_count >= MAX_CONSECUTIVE_FAILURES:
                    raise self._create_server_error(error) from None
            elif self.refusal is None:
                self.refusal = self._endpoint.format_error(error)
                logging.getLogger(__name__).warning("The judge %s refused a text: %s", self.name, self.refusal)

    def _create_server_error(self, cause: Exception) -> Exception:
        return self._endpoint.create_error("gives no usable reply. Check the server, then run again.", cause)
