"""The adapter for any lm-eval LM, and the base of the adapters for lm-eval's own backend families."""

import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import batched
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from faithsteer.cache import get_or_compute
from faithsteer.models.base import (
    Decoding,
    Generation,
    IndexedPrompt,
    Model,
    OutputCheck,
    RequestArguments,
    parse_model_kind,
)
from faithsteer.models.identity import build_identity, resolve_revision
from faithsteer.models.outputs import RawOutput, check_first_outputs, create_generation
from faithsteer.schemas.samples import Turns
from faithsteer.utils.hashing import hash_json, hash_to_unit_interval
from faithsteer.utils.progress import create_progress_bar

# lm-eval's backends return only text. An adapter that sees the finish reason appends this to a truncated output, and
# lm-eval removes it together with the rest of the text if there is a stop string before it.
TRUNCATION_SUFFIX = "\ue000\ue001"
# The arguments by which lm-eval's backends take a model's name or path.
_NAME_ARGUMENTS = ("pretrained", "model", "model_id", "model_path", "path", "engine")


class BackendRequest(NamedTuple):
    """One output to generate. It is a cache key, so the order of the fields is fixed."""

    context: Any
    settings: dict[str, Any]
    sample_index: int


class GenericModel(Model):
    """An LM that generates through its own `generate_until`."""

    # `generate_until` returns all outputs at once, so an interruption loses at most this many.
    chunk_size = 64

    def __init__(self, lm: Any, arguments: Mapping[str, Any]) -> None:
        self.lm, self.declared_kind = lm, parse_model_kind(arguments.get("model_kind"))
        self._arguments = dict(arguments)

    @cached_property
    def identity(self) -> dict[str, Any]:
        lm = self.lm
        url = urlsplit(getattr(lm, "base_url", None) or "")
        arguments = getattr(lm, "model_args", {})  # vLLM and SGLang
        names = (arguments.get("model"), arguments.get("model_path"), getattr(lm, "model", None))
        name = next((name for name in names if isinstance(name, str)), None)
        if name is None:
            name, arguments = self._identify_unnamed_model()
        lora_path = getattr(getattr(lm, "lora_request", None), "lora_path", None)
        fields = {
            "name": name,
            "revision": resolve_revision(name, arguments.get("revision")) if arguments else None,
            "dtype": arguments.get("dtype"),
            "url": url.netloc.rpartition("@")[2] + url.path,
            "arguments": hash_json(repr(sorted(item for item in arguments.items() if item[0] != "hf_token"))),
            "adapter": lora_path and (lora_path, resolve_revision(lora_path, None)),
        }
        return build_identity(lm, fields)

    def _identify_unnamed_model(self) -> tuple[str, dict[str, Any]]:
        """Return the name and the arguments that identify an `lm` whose attributes do not name its model.

        If its arguments do not name it either, they are unique, so that no other model's cached outputs are reused.
        """
        names = (self._arguments.get(key) for key in _NAME_ARGUMENTS)
        if name := next((name for name in names if isinstance(name, str)), None):
            return name, self._arguments
        return type(self.lm).__name__, {"nonce": uuid.uuid4().hex}

    def create_request(self, prompt: Turns, decoding: Decoding, sample_index: int = 0) -> RequestArguments:
        context, settings = self.render_prompt(prompt, decoding.thinking), self._build_settings(decoding)
        if settings["do_sample"]:
            settings |= self._get_seed_settings(decoding.seed, sample_index)
        if self.kind == "seq2seq":
            # lm-eval would add the length of the batch's longest prompt to the limit.
            settings["max_length"] = decoding.max_tokens + 1
        self._check_prompt_length(context, decoding.max_tokens)
        return context, settings

    def _generate(
        self, prompts: Sequence[IndexedPrompt], decoding: Decoding, check: OutputCheck | None
    ) -> list[Generation]:
        requests = [BackendRequest(*self.create_request(prompt, decoding, index), index) for prompt, index in prompts]
        prompt_by_context = {repr(request.context): p.prompt for request, p in zip(requests, prompts, strict=True)}

        def parse_output(request: BackendRequest, output: RawOutput | None) -> Generation:
            return create_generation(self.lm, request.context, output or "", decoding.until, decoding.max_tokens)

        def generate_missing(missing: list[BackendRequest]) -> Iterator[tuple[int, RawOutput | None]]:
            def check_outputs(outputs: list[tuple[int, RawOutput]]) -> None:
                if check:
                    check(
                        [(prompt_by_context[repr(missing[i].context)], parse_output(missing[i], o)) for i, o in outputs]
                    )

            return check_first_outputs(self._generate_uncached(missing, decoding.seed), lambda _: True, check_outputs)

        scope = ("generate", self.identity, decoding.seed if decoding.temperature > 0 else None)
        return list(map(parse_output, requests, self._get_or_generate(scope, requests, generate_missing), strict=True))

    def _get_or_generate(
        self,
        scope: object,
        requests: list[BackendRequest],
        generate: Callable[[list[BackendRequest]], Iterator[tuple[int, RawOutput | None]]],
    ) -> list[RawOutput | None]:
        """Return each request's output from the cache, or else from `generate`."""
        return get_or_compute(scope, requests, generate)

    def _generate_uncached(self, requests: list[BackendRequest], seed: int) -> Iterator[tuple[int, RawOutput | None]]:
        """Yield each request's index and raw output, in any order. A failed request's None is not cached."""
        # Backends batch only requests with equal settings, and each sample index has its own seed.
        order = sorted(range(len(requests)), key=lambda index: requests[index].sample_index)
        with create_progress_bar("Generating", len(requests), "output") as progress_bar:
            for indices in batched(order, self.chunk_size, strict=False):
                yield from zip(indices, self._generate_chunk([requests[i] for i in indices], seed), strict=True)
                progress_bar.update(len(indices))

    def _generate_chunk(self, requests: list[BackendRequest], seed: int) -> Sequence[RawOutput | None]:
        from lm_eval.api.instance import Instance

        instances = [Instance("generate_until", {}, (context, settings), 0) for context, settings, _ in requests]
        if (lm := self._create_instrumented_lm()) is None:
            return self.lm.generate_until(instances, disable_tqdm=True)
        return [
            {"text": text.removesuffix(TRUNCATION_SUFFIX), "truncated": text.endswith(TRUNCATION_SUFFIX)}
            for text in lm.generate_until(instances, disable_tqdm=True)
        ]

    def _create_instrumented_lm(self) -> Any:
        """Return a shallow copy of `lm` whose outputs keep their reasoning and have `TRUNCATION_SUFFIX`, or None."""
        return None

    def _get_seed_settings(self, seed: int, sample_index: int) -> dict[str, int]:
        return {"seed": int(hash_to_unit_interval(seed, sample_index) * 2**31)}

    def _check_prompt_length(self, context: Any, max_tokens: int) -> None:
        """Reject a prompt that lm-eval would silently truncate. An unknown backend's limit cannot be checked."""
