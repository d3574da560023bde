"""The adapter for lm-eval's API backends. Those that are OpenAI-compatible use the subclass in `openai_api`."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from faithsteer.errors import FaithsteerError
from faithsteer.models.backends.generic import BackendRequest, GenericModel
from faithsteer.models.base import ModelKind
from faithsteer.models.outputs import RawOutput
from faithsteer.models.tokenization import truncate_prompt
from faithsteer.utils.redaction import redact_text, register_secrets


class APIModel(GenericModel):
    """A `TemplateAPI`. Creating the adapter removes the backend's keys from lm-eval's log."""

    model_argument = "model"

    def __init__(self, lm: Any, arguments: Mapping[str, Any]) -> None:
        super().__init__(lm, arguments)
        register_secrets([lm.base_url, lm.auth_token])
        with suppress(ValueError):  # No key is set, and a fully cached run needs none.
            register_secrets([lm.header])

    @property
    def kind(self) -> ModelKind:
        return "chat" if self._has_chat_route else super().kind

    @property
    def _has_chat_route(self) -> bool:
        from lm_eval.models.openai_completions import LocalChatCompletion

        return isinstance(self.lm, LocalChatCompletion) or "Chat" in type(self.lm).__name__

    def _identify_unnamed_model(self) -> tuple[str, dict[str, Any]]:
        """A server with one model needs no model name, and its URL is in the identity."""
        return type(self.lm).__name__, {}

    def _check_prompt_length(self, context: Any, max_tokens: int) -> None:
        if self.lm.tokenized_requests:
            truncate_prompt(self.lm, self.lm.tok_encode(context), max_tokens)

    def _generate_chunk(self, requests: list[BackendRequest], seed: int) -> Sequence[RawOutput | None]:
        from lm_eval.models.api_models import LMEVAL_MODEL_NONE_ANSWER_PLACEHOLDER

        try:
            outputs = super()._generate_chunk(requests, seed)
        except Exception as error:  # lm-eval propagates the errors of requests and aiohttp, which hold the headers.
            response_text = getattr(getattr(error, "response", None), "text", "")
            detail = redact_text(f"{type(error).__name__}: {error} {response_text}")
            raise FaithsteerError(
                f"A request to the model {self.lm.model} failed ({' '.join(detail.split())[:500]}). "
                "Check the server, base_url and the key, then run again."
            ) from None
        # lm-eval returns a failed reply as an empty string or as its placeholder.
        return [None if output in ("", LMEVAL_MODEL_NONE_ANSWER_PLACEHOLDER) else output for output in outputs]
