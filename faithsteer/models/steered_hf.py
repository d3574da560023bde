"""The lm-eval backend `steered_hf`."""

import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
import transformers
from lm_eval.models.huggingface import HFLM
from lm_eval.models.utils import normalize_gen_kwargs
from torch import Tensor

from faithsteer.errors import FaithsteerError
from faithsteer.models.backends.hf import get_hf_identity, refresh_identity
from faithsteer.models.base import parse_model_kind
from faithsteer.models.chat_template import is_mistral_common_tokenizer
from faithsteer.models.engine import hf_generate, llm_engine
from faithsteer.models.engine.sampler import Sampler
from faithsteer.models.engine.stop_checker import StopChecker
from faithsteer.models.generation_cache import GenerationRequest, IndexedRequest, generate_with_cache
from faithsteer.models.outputs import OutputRecord
from faithsteer.models.sequence import TokenSequence
from faithsteer.models.steering import Steering
from faithsteer.models.tied_embeddings import keep_output_layer
from faithsteer.models.tokenization import encode_prompt, truncate_prompt
from faithsteer.models.vector_source import resolve_pretrained
from faithsteer.schemas.results import SteeringInfo
from faithsteer.utils.hashing import hash_json
from faithsteer.utils.progress import create_progress_bar

_DEFAULT_PADDED_BATCH_SIZE = 16


class SteeredHFLM(HFLM):
    """An `HFLM` that adds `coef * vector` to the output of decoder layer `layer`. See docs/steering.md.

    Args:
        pretrained: A hub model name, a checkpoint directory, or a loaded transformers model. Default: the vector's
            model, or google/flan-t5-base.
        vector: The path of a steering vector. Without one, the model is unsteered.
        layer: The layer index, or several as `6+7`. Default: the vector's own.
        coef: The multiplier of the vector. Default: the vector's own.
        positions: `response` or `all`. Default: the vector's own, or `response`.
        token_budget: The capacity of the KV cache, in tokens. Default: derived from the model's size.
        allow_other_model: Whether `vector` may come from another model.
        model_kind: `chat` or `base`. Default: `chat` if the tokenizer has a chat template.
        **kwargs: The arguments of `HFLM`.
    """

    AUTO_MODEL_CLASS: Any
    tokenizer: Any

    def __init__(
        self,
        pretrained: Any = None,
        vector: str | Path | None = None,
        layer: int | str | Sequence[int] | None = None,
        coef: float | None = None,
        positions: str | None = None,
        token_budget: int | None = None,
        allow_other_model: bool = False,
        model_kind: str | None = None,
        **kwargs: Any,
    ) -> None:
        self.model_kind = parse_model_kind(model_kind)
        self.token_budget, self.max_num_seqs = token_budget, kwargs.get("max_batch_size")
        for name, limit in ("token_budget", self.token_budget), ("max_batch_size", self.max_num_seqs):
            if limit is not None and (not isinstance(limit, int) or limit < 1):
                raise FaithsteerError(f"Invalid {name}={limit}: expected a positive integer.")
        self.execution_path: str | None = None  # of the latest uncached request
        self.steering, self.steering_info = _load_steering(vector, layer, coef, positions, allow_other_model)
        if pretrained is None:
            pretrained = resolve_pretrained(self.steering.vector_info if self.steering else None)
        if kwargs.get("device") in (None, "cuda", "cuda:0") and not torch.cuda.is_available():
            accelerator = torch.accelerator.current_accelerator(check_available=True)
            kwargs["device"] = f"{accelerator.type}:0" if accelerator else "cpu"
        if kwargs.get("device") == "cpu" and kwargs.get("dtype", "auto") == "auto":
            kwargs["dtype"] = "float32"
        # lm-eval passes batch_size=1 when the user sets none.
        if re.fullmatch("1|None|auto.*", str(kwargs.get("batch_size"))):
            kwargs["batch_size"] = kwargs.get("max_batch_size") or _DEFAULT_PADDED_BATCH_SIZE
        if not isinstance(pretrained, str):
            keep_output_layer(pretrained)
        super().__init__(pretrained, **kwargs)
        if hasattr(self, "accelerator") and not kwargs.get("tp_plan"):
            # HFLM enables data parallelism only on a node with several GPUs, and uses node-local ranks.
            self._rank, self._world_size = self.accelerator.process_index, self.accelerator.num_processes
        if self.steering:
            self.steering.check_model(self.model)
        self._identity_at_load = get_hf_identity(self) if isinstance(pretrained, str) else None

    def _create_model(self, *args: Any, **kwargs: Any) -> None:
        self.AUTO_MODEL_CLASS = _select_auto_class(self.config, self.AUTO_MODEL_CLASS)
        super()._create_model(*args, **kwargs)
        keep_output_layer(self._model)

    def _create_tokenizer(self, pretrained: Any, tokenizer: Any, **kwargs: Any) -> None:
        super()._create_tokenizer(pretrained, tokenizer, **kwargs)
        if is_mistral_common_tokenizer(self.tokenizer):  # transformers' choice wherever mistral-common is installed
            name = tokenizer or getattr(pretrained, "name_or_path", pretrained)
            location = {key: kwargs[key] for key in ("revision", "subfolder")}
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(name, mistral_format=False, **location)

    @property
    def checkpoint(self) -> dict[str, Any]:
        """The identity of the unsteered model. It is recomputed for a model object, whose weights can change."""
        return refresh_identity(self, self._identity_at_load)

    def get_model_info(self) -> dict[str, Any]:
        """Add the execution path to the model metadata in lm-eval's results file."""
        return {**super().get_model_info(), "steered_hf_path": self.execution_path}

    def generate_until(self, requests: list[Any], disable_tqdm: bool = False) -> list[str]:
        repeat_counts: Counter[str] = Counter()
        generation_requests = []
        for context, gen_kwargs in (request.args for request in requests):
            key, settings = hash_json(context, gen_kwargs), self.normalize_settings(gen_kwargs)
            generation_requests.append(GenerationRequest(context, settings, self.steering, repeat_counts[key]))
            repeat_counts[key] += 1
        outputs = generate_with_cache(self.checkpoint, generation_requests, self.generate_uncached)
        return [output if isinstance(output, str) else output.get("lm_eval_text", output["text"]) for output in outputs]

    def normalize_settings(self, gen_kwargs: dict[str, Any]) -> dict[str, Any]:
        """Convert `gen_kwargs` to a canonical form, so that equivalent settings have the same cache key."""
        settings = dict(normalize_gen_kwargs(gen_kwargs, self.max_gen_toks))
        settings["until"] = sorted({stop for stop in settings["until"] if stop})
        if settings.get("repetition_penalty") == (self.model.generation_config.repetition_penalty or 1):
            del settings["repetition_penalty"]
        seed, temperature = settings.pop("seed", None), float(settings.pop("temperature", 0))
        if settings["do_sample"] and temperature > 0:
            return {**settings, "temperature": temperature, "seed": torch.initial_seed() if seed is None else seed}
        return {**settings, "do_sample": False}

    def generate_uncached(self, indexed_requests: Sequence[IndexedRequest]) -> Iterator[tuple[int, OutputRecord]]:
        """Yield each request's index and output, in order of completion."""
        requests = dict(indexed_requests)
        encoded = {context: encode_prompt(self, context) for context in {r.context for r in requests.values()}}
        indices_by_settings: dict[str, dict[TokenSequence, int]] = defaultdict(dict)
        for index, (context, settings, steering, sample_index) in requests.items():
            prompt_ids = truncate_prompt(self, encoded[context], settings["max_gen_toks"])
            seed = int(hash_json(settings.get("seed"), context, sample_index)[:15], 16)
            sequence = TokenSequence.from_prompt(self, prompt_ids, [], steering, seed)
            indices_by_settings[hash_json(settings)][sequence] = index
        for indices in indices_by_settings.values():
            for sequence, output in self._generate_outputs({s: requests[index] for s, index in indices.items()}):
                yield indices[sequence], output

    def _generate_outputs(
        self, requests: dict[TokenSequence, GenerationRequest]
    ) -> Iterator[tuple[TokenSequence, OutputRecord]]:
        """Yield each sequence and its output. All `requests` have the same settings."""
        settings = dict(next(iter(requests.values())).settings)
        settings.pop("seed", None)
        max_tokens = settings["max_new_tokens"] = settings.pop("max_gen_toks")
        eos_token_id = settings.get("eos_token_id", self.model.generation_config.eos_token_id)
        stop_checker = StopChecker(self, settings.pop("until"), max_tokens, eos_token_id)

        def should_stop(sequence: TokenSequence, output_ids: list[int]) -> bool:
            return stop_checker.should_stop(requests[sequence].context, output_ids)

        sequences, sampler = list(requests), Sampler(self.model, settings)
        reason = sampler.unsupported_reason or llm_engine.get_unsupported_reason(self.model, sequences, max_tokens)
        self._record_execution_path(reason)
        if reason:
            outputs = hf_generate.generate_outputs(self, sequences, settings, should_stop, self.batch_size)
        else:
            outputs = llm_engine.generate_outputs(self, sequences, sampler, should_stop, max_tokens)
        for sequence, output_ids in outputs:
            yield sequence, stop_checker.create_record(requests[sequence].context, output_ids)

    def forward_teacher_forced(
        self, sequences: Sequence[TokenSequence], return_activations: bool = False
    ) -> Iterator[tuple[TokenSequence, int, Tensor]]:
        """Yield (sequence, start position, logits or activations) in chunks that together cover every response."""
        if not sequences:
            return iter(())
        reason = llm_engine.get_unsupported_reason(self.model, sequences)
        self._record_execution_path(reason)
        if reason:
            return hf_generate.forward_teacher_forced(self, sequences, self.batch_size, return_activations)
        return llm_engine.forward_teacher_forced(self, sequences, return_activations)

    def _record_execution_path(self, unsupported_reason: str | None) -> None:
        """Set `execution_path`, and print it when it changes."""
        execution_path = f"plain, because of {unsupported_reason}" if unsupported_reason else "tuned"
        if execution_path != self.execution_path:
            dtype = str(self.model.dtype).removeprefix("torch.")
            print(f"steered_hf: {dtype} on {self.device}, path: {execution_path}", file=sys.stderr)
            self.execution_path = execution_path

    def _loglikelihood_tokens(
        self, requests: Sequence[tuple[Any, list[int], list[int]]], disable_tqdm: bool = False, **_: Any
    ) -> list[tuple[float, bool]]:
        continuations = {}
        for _texts, context_ids, continuation_ids in requests:
            prompt_ids = truncate_prompt(self, context_ids, len(continuation_ids) - 1)
            sequence = TokenSequence.from_prompt(self, prompt_ids, continuation_ids[:-1], self.steering)
            continuations[sequence] = continuation_ids
        results = dict.fromkeys(continuations, (0.0, True))
        with create_progress_bar("Scoring", len(continuations), "request") as progress_bar:
            for sequence, position, logits in self.forward_teacher_forced(list(continuations)):
                offset = position - sequence.response_start
                target_ids = torch.tensor(continuations[sequence][offset : offset + len(logits)], device=logits.device)
                logprobs = logits.log_softmax(dim=-1, dtype=self.softmax_dtype or torch.float32)
                total_logprob, is_greedy = results[sequence]
                results[sequence] = (
                    total_logprob + float(logprobs.gather(1, target_ids[:, None]).sum()),
                    is_greedy and torch.equal(logprobs.argmax(dim=-1), target_ids),
                )
                progress_bar.update(position + len(logits) == len(sequence.token_ids))
        return list(results.values())


def _select_auto_class(config: Any, default: Any) -> Any:
    """Return the auto class that loads `config`. `mistral3`, for example, has only an image-text-to-text class."""
    is_multimodal_only = (
        default is transformers.AutoModelForCausalLM
        and type(config) not in transformers.MODEL_FOR_CAUSAL_LM_MAPPING
        and type(config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING
    )
    return transformers.AutoModelForImageTextToText if is_multimodal_only else default


def _load_steering(
    path: str | Path | None,
    layer: int | str | Sequence[int] | None,
    coef: float | None,
    positions: str | None,
    allow_other_model: bool,
) -> tuple[Steering | None, SteeringInfo | None]:
    if path is None:
        if (layer, coef, positions, allow_other_model) != (None, None, None, False):
            raise FaithsteerError(
                "`layer`, `coef`, `positions` and `allow_other_model` have no effect without a vector. Add vector=FILE."
            )
        return None, None
    from faithsteer.models.vectors import load_vector

    try:
        parts = layer if isinstance(layer, list | tuple) else re.split(r"[+, ]+", str(layer))
        requested_layers = None if layer is None else [int(str(part)) for part in parts]
        coef = None if coef is None else float(coef)
    except ValueError as error:
        raise FaithsteerError(
            f"Invalid layer={layer} or coef={coef}: expected layer indices such as 7 or 6+7, and a numeric `coef`."
        ) from error
    vector = load_vector(path, requested_layers)
    info, (layers, coef) = vector.info, vector.resolve_setting(requested_layers, coef)
    positions = positions or info.positions or "response"
    steering_info = SteeringInfo(
        vector=Path(path).name, digest=vector.digest, method=info.method, layers=layers, coef=coef, positions=positions
    )
    return Steering.of(vector, layers, coef, positions, allow_other_model), steering_info
