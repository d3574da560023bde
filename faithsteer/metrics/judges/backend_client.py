"""Any lm-eval backend as the chat client of a judge."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from faithsteer.errors import FaithsteerError
from faithsteer.models.loading import Decoding, Model, load_model
from faithsteer.models.openai_client.completions import Reply
from faithsteer.schemas.usage import ModelUsage


class BackendClient:
    """Loads the model on first use, and caches its greedy replies. The system prompt starts the user's turn."""

    refusal: str | None = None

    def __init__(self, name: str, backend: str, model_args: str | dict[str, Any], max_tokens: int) -> None:
        # The backend is in the name because its scores, which no log-probability weights, differ from a server's.
        self.name = f"{Path(name).resolve().name if Path(name).is_dir() else name}:{backend}"
        self.usage = ModelUsage()
        self._load_arguments = (name, backend, model_args)
        self._max_tokens = max_tokens

    @cached_property
    def _model(self) -> Model:
        return load_model(*self._load_arguments)

    def complete_chats[Value](
        self, system: str, texts: Sequence[str], parse: Callable[[Reply], Value | None], reply_tokens: int
    ) -> Iterator[tuple[int, Value | None]]:
        """Yield `(index, parse(reply))`. An unreadable reply that may be truncated is retried with `max_tokens`."""
        pending = {index: f"{system}\n\n{text}" for index, text in enumerate(texts)}
        for token_limit in sorted({min(reply_tokens, self._max_tokens), self._max_tokens}):
            for index, reply in zip(list(pending), self._generate_replies(pending, token_limit), strict=True):
                value = parse(reply)
                if value is not None or not reply.is_truncated or token_limit == self._max_tokens:
                    del pending[index]
                    yield index, value

    def _generate_replies(self, prompts: dict[int, str], token_limit: int) -> list[Reply]:
        if not prompts:
            return []
        try:
            outputs = self._model.generate(list(prompts.values()), Decoding(max_tokens=token_limit))
        except FaithsteerError as error:
            raise FaithsteerError(f"The judge {self.name} failed with max_tokens={token_limit}. {error}") from error
        self.usage = self._model.usage
        # Some backends report no finish reason. A token has at least one byte, so a shorter output is complete.
        return [
            Reply.model_validate(
                {
                    "message": {"content": text.answer},
                    "finish_reason": "length" if text.truncated or len(text.encode()) >= token_limit else "stop",
                }
            )
            for text in outputs
        ]
