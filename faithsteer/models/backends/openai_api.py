"""The adapter for lm-eval's OpenAI-compatible backends, on the chat route and the completions route."""

import logging
import os
from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from functools import cached_property
from typing import TYPE_CHECKING, Any

from lm_eval.models.openai_completions import LocalChatCompletion, OpenAIChatCompletion
from pydantic import ValidationError

from faithsteer.cache import get_or_compute
from faithsteer.errors import FaithsteerError, format_validation_error
from faithsteer.models.backends.api import APIModel
from faithsteer.models.backends.generic import BackendRequest
from faithsteer.models.backends.reusable_outputs import find_cached_outputs
from faithsteer.models.base import Decoding, Generation
from faithsteer.models.openai_client.options import ClientOptions
from faithsteer.models.openai_client.probes import Probe
from faithsteer.models.openai_client.served_model import ServedModel
from faithsteer.models.openai_client.urls import CHAT_ROUTE, accepts_openai_key, append_route
from faithsteer.models.outputs import OutputRecord, RawOutput
from faithsteer.schemas.results import ModelInfo
from faithsteer.schemas.usage import ModelUsage

if TYPE_CHECKING:
    from faithsteer.models.openai_client.client import OpenAIClient

logger = logging.getLogger(__name__)

# The `ClientOptions` that a model's arguments may set. lm-eval's backends accept and discard them.
_CLIENT_ARGUMENTS = ("concurrency", "rate_limit", "max_calls", "retries", "reasoning_effort")
_ADAPTABLE_PARAMETERS = ("max_completion_tokens", "max_tokens", "seed", "stop", "temperature")
_THINKING_EFFORT = "medium"


class OpenAIModel(APIModel):
    """A backend that builds the payloads, while `OpenAIClient` sends them and parses the replies."""

    def __init__(self, lm: Any, arguments: Mapping[str, Any]) -> None:
        super().__init__(lm, arguments)
        # lm-eval's `max_retries` counts the first attempt.
        options = {"concurrency": max(lm._concurrent, 1), "retries": max(lm.max_retries - 1, 0), "timeout": lm.timeout}
        if "reasoning_effort" in arguments and arguments["reasoning_effort"] is None:
            arguments = {**arguments, "reasoning_effort": "none"}  # lm-eval parses the text "none" as None.
        try:
            self._options = ClientOptions.model_validate(
                options | {name: arguments[name] for name in _CLIENT_ARGUMENTS if name in arguments}
            )
        except ValidationError as error:
            raise FaithsteerError(f"Invalid argument for {lm.model}: {format_validation_error(error)}") from None
        self._client: OpenAIClient | None = None
        self._parameter_changes: dict[str, Any] = {}

    @staticmethod
    def get_default_arguments(lm_class: type) -> dict[str, Any]:
        """Use OPENAI_BASE_URL. lm-eval reads only OPENAI_API_KEY, and would send another provider's key to OpenAI."""
        base_url = os.environ.get("OPENAI_BASE_URL", "").strip().rstrip("/")
        route = CHAT_ROUTE if issubclass(lm_class, LocalChatCompletion) else "/completions"
        # Azure has its own environment variables, and appends the route itself.
        return {"base_url": append_route(base_url, route)} if base_url and "Azure" not in lm_class.__name__ else {}

    @property
    def usage(self) -> ModelUsage:
        return self._client.usage if self._client else ModelUsage()

    @property
    def info(self) -> ModelInfo:
        """It describes the outputs so far, so it is complete only after generation."""
        index = self._served_model.index
        revision = f"served-{index + 1}" if index else None
        effort = {"reasoning_effort": self._options.reasoning_effort} if self._options.reasoning_effort else {}
        changes = dict(sorted((effort | self._parameter_changes).items()))
        return super().info.model_copy(update={"revision": revision, "parameter_changes": changes})

    def is_other_revision_served(self, revision: str | None) -> bool:
        """Whether the cache's probes show that the server has another model than a result's `revision`."""
        return self._served_model.identify_if_known() and self.info.revision != revision

    @cached_property
    def _served_model(self) -> ServedModel:
        address = (self.identity["url"], self.identity["name"])
        return ServedModel(self.lm.model, address, self._get_client, is_offline=self._options.max_calls == 0)

    def _build_settings(self, decoding: Decoding) -> dict[str, Any]:
        settings = super()._build_settings(decoding)
        if self._options.reasoning_effort:
            return {"reasoning_effort": self._options.reasoning_effort} | settings
        if decoding.thinking and isinstance(self.lm, OpenAIChatCompletion):
            return {"reasoning_effort": _THINKING_EFFORT} | settings
        if decoding.thinking and self._has_chat_route:
            return {"chat_template_kwargs": {"enable_thinking": True}} | settings
        return settings

    def _get_or_generate(
        self,
        scope: object,
        requests: list[BackendRequest],
        generate: Callable[[list[BackendRequest]], Iterator[tuple[int, RawOutput | None]]],
    ) -> list[RawOutput | None]:
        def is_fully_cached(served_scope: object) -> bool:
            return len(find_cached_outputs(served_scope, requests)) == len(requests)

        def list_cached_probes() -> Iterator[Probe]:
            for request, output in find_cached_outputs(scope, requests).values():
                payload, adaptable = self._create_client_request(request)
                answer = Generation.from_text(output if isinstance(output, str) else output["text"]).answer
                yield Probe(payload=payload, adaptable=adaptable, text=answer, model=None)

        if not requests:
            return []
        with self._served_model.open_scope(
            scope, is_fully_cached, list_cached_probes, lambda reply: reply.text
        ) as served_scope:
            cached = find_cached_outputs(served_scope, requests)
            missing = [request for index, request in enumerate(requests) if index not in cached]
            generated = iter(get_or_compute(served_scope, missing, generate))
        outputs = [cached[index][1] if index in cached else next(generated) for index in range(len(requests))]
        self._record_parameter_changes(outputs)
        return outputs

    def _record_parameter_changes(self, outputs: list[RawOutput | None]) -> None:
        for output in outputs:
            changes = output.get("parameter_changes", {}) if isinstance(output, dict) else {}
            if "temperature" in changes and "temperature" not in self._parameter_changes:
                logger.warning("%s refuses a temperature, so its outputs are samples at its default.", self.lm.model)
            self._parameter_changes |= changes

    def _generate_uncached(self, requests: list[BackendRequest], seed: int) -> Iterator[tuple[int, RawOutput | None]]:
        replies = self._get_client().send_payloads([self._create_client_request(request) for request in requests])
        for index, (reply, changes) in replies:
            output = OutputRecord(
                text=reply.content, truncated=reply.is_truncated, reasoning=reply.reasoning, parameter_changes=changes
            )
            yield index, output if reply.content or reply.reasoning or reply.is_truncated else None

    def _create_client_request(self, request: BackendRequest) -> tuple[dict[str, Any], list[str]]:
        """Return the request's body, and the parameters that may be adapted."""
        lm, contexts = self.lm, [request.context]
        if lm.tokenized_requests:
            contexts = lm.tok_encode(contexts, add_special_tokens=lm.add_bos_token)
        payload = lm._create_payload(
            lm.create_message(contexts),
            generate=True,
            gen_kwargs=deepcopy(request.settings),
            seed=lm._seed,
            eos=lm.eos_string,
        )
        # lm-eval sets temperature=1 for any model with "5", "o1", "o3" or "o4" in its name.
        payload["temperature"] = request.settings.get("temperature", 0)
        if not payload.get("stop"):
            payload.pop("stop", None)
        may_set_effort = self._has_chat_route and not payload.keys() & {"reasoning_effort", "chat_template_kwargs"}
        return payload, [*_ADAPTABLE_PARAMETERS, *["reasoning_effort"] * may_set_effort]

    def _get_client(self) -> OpenAIClient:
        from faithsteer.models.openai_client.client import OpenAIClient
        from faithsteer.models.openai_client.endpoint import Endpoint

        if self._client is None:
            endpoint = Endpoint(
                role="model",
                model=self.lm.model,
                url=self.lm.base_url or "",
                url_setting="base_url",
                key_setting="`auth_token`, `header` or the API key (OPENAI_API_KEY goes only to the server of "
                "OPENAI_BASE_URL, or to OpenAI if that is unset)",
                headers={"Authorization": None, **self._create_headers()},
                verify_certificate=self.lm.verify_certificate,
            )
            self._client = OpenAIClient(self.lm.model, self._options, endpoint)
        return self._client

    def _create_headers(self) -> dict[str, str]:
        """Return the backend's headers, unless lm-eval would send OPENAI_API_KEY to another server."""
        lm = self.lm
        if not lm._header and "Azure" not in type(lm).__name__:
            if lm.auth_token:
                return {"Authorization": f"Bearer {lm.auth_token}"}
            if not accepts_openai_key(lm.base_url or ""):
                return {}
        try:
            return {name.title(): str(value).strip() for name, value in lm.header.items()}
        except ValueError as error:
            raise FaithsteerError(f"The model {lm.model} cannot be called: {error}") from None
