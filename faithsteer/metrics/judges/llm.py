"""A judge that prompts a language model."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Protocol

from faithsteer.cache import get_cached_values
from faithsteer.metrics.judges.base import Criterion, Judge, grade_with_cache
from faithsteer.metrics.judges.criteria import PROMPT_VERSION
from faithsteer.models.openai_client.completions import Reply
from faithsteer.models.openai_client.probes import Probe
from faithsteer.models.openai_client.served_model import ServedModel
from faithsteer.schemas.usage import ModelUsage

if TYPE_CHECKING:
    from faithsteer.models.openai_client.client import OpenAIClient


class ChatClient(Protocol):
    """The interface of `OpenAIClient` and `BackendClient` that a judge uses."""

    name: str
    refusal: str | None

    @property
    def usage(self) -> ModelUsage: ...

    def complete_chats[Value](
        self, system: str, texts: Sequence[str], parse: Callable[[Reply], Value | None], reply_tokens: int, /
    ) -> Iterator[tuple[int, Value | None]]: ...


class LLMJudge(Judge):
    """Sends a criterion's system prompt and one serialised input per request. The client's model caches them."""

    def __init__(self, client: ChatClient) -> None:
        self._client = client

    @property
    def name(self) -> str:
        return f"{self._client.name}/{PROMPT_VERSION}"

    @property
    def usage(self) -> ModelUsage:
        return self._client.usage

    @property
    def rejection_message(self) -> str | None:
        return self._client.refusal

    def get_versioned_name(self, criterion: Criterion[Any, Any]) -> str:
        return f"{self._client.name}/{criterion.version}"

    def grade[Input, Value](self, criterion: Criterion[Input, Value], inputs: Sequence[Input]) -> list[Value | None]:
        values = dict(self._request_values(criterion, inputs)) if inputs else {}
        return [values[index] for index in range(len(inputs))]

    def _request_values[Input, Value](
        self, criterion: Criterion[Input, Value], inputs: Sequence[Input]
    ) -> Iterator[tuple[int, Value | None]]:
        texts = [criterion.serialize_input(judge_input) for judge_input in inputs]
        token_count = max(map(criterion.get_reply_token_count, inputs))
        replies = self._client.complete_chats(criterion.system_prompt, texts, criterion.parse_reply, token_count)
        for index, value in replies:
            yield index, value if value is not None and criterion.is_valid_value(inputs[index], value) else None


class RemoteJudge(LLMJudge):
    """An `LLMJudge` on an OpenAI-compatible server. It caches the parsed replies of each served model."""

    _client: OpenAIClient

    def __init__(self, client: OpenAIClient, is_offline: bool) -> None:
        super().__init__(client)
        self._served_model = ServedModel(client.name, client.scope, lambda: client, is_offline)

    def grade[Input, Value](self, criterion: Criterion[Input, Value], inputs: Sequence[Input]) -> list[Value | None]:
        scope, keys = (self._client.scope, *criterion.cache_scope), list(map(criterion.get_cache_key, inputs))

        def is_fully_cached(served_scope: object) -> bool:
            return None not in get_cached_values(served_scope, keys)

        def list_cached_probes() -> Iterator[Probe]:
            for judge_input, value in zip(inputs, get_cached_values(scope, keys), strict=True):
                if value is not None:
                    text = criterion.serialize_input(judge_input)
                    payload, adaptable = self._client.create_chat_request(criterion.system_prompt, text)
                    yield Probe(payload=payload, adaptable=adaptable, text=_format_value(value), model=None)

        if not inputs:
            return []
        with self._served_model.open_scope(
            scope, is_fully_cached, list_cached_probes, lambda reply: _format_value(criterion.parse_reply(reply))
        ) as served_scope:
            return grade_with_cache(
                served_scope, inputs, criterion.get_cache_key, lambda missing: self._request_values(criterion, missing)
            )


def _format_value(value: object) -> str:
    """Format a parsed reply for comparison. A score is rounded to tens, because log-probabilities vary slightly."""
    return str(round(value, -1) if isinstance(value, float) else value)
