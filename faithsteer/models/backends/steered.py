"""The adapter for `steered_hf`."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from faithsteer.models.base import (
    NEUTRAL_SETTINGS,
    Decoding,
    Generation,
    IndexedPrompt,
    Model,
    OutputCheck,
    RequestArguments,
    parse_model_kind,
)
from faithsteer.models.generation_cache import GenerationRequest, IndexedRequest, generate_with_cache
from faithsteer.models.outputs import RawOutput, check_first_outputs, create_generation
from faithsteer.models.tied_embeddings import check_output_layer
from faithsteer.schemas.results import ModelInfo, SteeringInfo
from faithsteer.schemas.samples import Turns

if TYPE_CHECKING:
    from faithsteer.models.steering import Steering


class SteerableModel(Model):
    """A `steered_hf` model whose weights may be in another process.

    The cache is read and written here, and the weights are reached only through `call` and `map_batches`. A subclass
    without an `lm` overrides those two, the abstract properties, and what reads the tokenizer.
    """

    default_settings = NEUTRAL_SETTINGS

    @property
    @abstractmethod
    def checkpoint(self) -> dict[str, Any]:
        """The identity of the unsteered model."""

    @property
    @abstractmethod
    def steering(self) -> Steering | None:
        """The steering that the model was loaded with."""

    @property
    @abstractmethod
    def steering_info(self) -> SteeringInfo | None:
        """The description of `steering` that results record."""

    @property
    def identity(self) -> dict[str, Any]:
        return {**self.checkpoint, "steering": self.steering and self.steering.digest}

    @property
    def info(self) -> ModelInfo:
        return super().info.model_copy(update={"steering": self.steering_info})

    def generate_steered(
        self,
        prompts: Sequence[Turns],
        decoding: Decoding,
        steerings: Sequence[Steering | None],
        check: OutputCheck | None = None,
    ) -> list[list[Generation]]:
        indexed_prompts = [IndexedPrompt(prompt, 0) for prompt in prompts]
        outputs = self._generate_for_steerings(indexed_prompts, decoding, steerings, check, None)
        groups = [outputs[index * len(prompts) : (index + 1) * len(prompts)] for index in range(len(steerings))]
        if check and None in steerings:
            check(list(zip(prompts, groups[steerings.index(None)], strict=True)))
        return groups

    def require_steered_hf(self, operation: str) -> None:
        pass

    def create_request(self, prompt: Turns, decoding: Decoding, sample_index: int = 0) -> RequestArguments:
        # The backend derives each sample's seed from this seed and the request's repeat count.
        seed = {"seed": decoding.seed} if decoding.temperature > 0 else {}
        return self.render_prompt(prompt, decoding.thinking), self._build_settings(decoding) | seed

    def _generate(
        self, prompts: Sequence[IndexedPrompt], decoding: Decoding, check: OutputCheck | None
    ) -> list[Generation]:
        return self._generate_for_steerings(prompts, decoding, [self.steering], check, self.steering)

    def _generate_for_steerings(
        self,
        prompts: Sequence[IndexedPrompt],
        decoding: Decoding,
        steerings: Sequence[Steering | None],
        check: OutputCheck | None,
        checked_steering: Steering | None,
    ) -> list[Generation]:
        arguments = self.call(_prepare_requests, {prompt for prompt, _ in prompts}, decoding, set(steerings))
        requests = [
            GenerationRequest(*arguments[prompt], steering, sample_index)
            for steering in steerings
            for prompt, sample_index in prompts
        ]
        prompt_by_context = {context: prompt for prompt, (context, _) in arguments.items()}

        def generate_missing(missing: list[IndexedRequest]) -> Iterator[tuple[int, Any]]:
            def check_outputs(outputs: list[tuple[int, RawOutput]]) -> None:
                if check:
                    pairs = [(missing[index][1].context, output) for index, output in outputs]
                    generations = self.call(_create_generations, pairs, decoding)
                    check([(prompt_by_context[c], g) for (c, _), g in zip(pairs, generations, strict=True)])

            outputs = self.map_batches(_generate_uncached, missing, lambda indexed: indexed[1].context)
            return check_first_outputs(outputs, lambda i: missing[i][1].steering is checked_steering, check_outputs)

        outputs = generate_with_cache(self.checkpoint, requests, generate_missing)
        return self.call(
            _create_generations, [(r.context, o) for r, o in zip(requests, outputs, strict=True)], decoding
        )


class SteeredHFModel(SteerableModel):
    """A `SteeredHFLM` in this process."""

    def __init__(self, lm: Any, arguments: Mapping[str, Any]) -> None:
        check_output_layer(lm)
        self.lm, self.declared_kind = lm, parse_model_kind(arguments.get("model_kind")) or lm.model_kind

    @property
    def checkpoint(self) -> dict[str, Any]:
        return self.lm.checkpoint

    @property
    def steering(self) -> Steering | None:
        return self.lm.steering

    @property
    def steering_info(self) -> SteeringInfo | None:
        return self.lm.steering_info


def _prepare_requests(
    model: Model, prompts: set[Turns], decoding: Decoding, steerings: set[Steering | None]
) -> dict[Turns, RequestArguments]:
    """Validate the steerings, and return each prompt's context and normalized settings."""
    for steering in filter(None, steerings):
        steering.check_model(model.lm.model)
    requests = {prompt: model.create_request(prompt, decoding) for prompt in prompts}
    return {
        prompt: (context, model.lm.normalize_settings(settings)) for prompt, (context, settings) in requests.items()
    }


def _create_generations(model: Model, outputs: Sequence[tuple[str, RawOutput]], decoding: Decoding) -> list[Generation]:
    """Convert (context, output) tuples."""
    return [create_generation(model.lm, *output, decoding.until, decoding.max_tokens) for output in outputs]


def _generate_uncached(model: Model, requests: Sequence[IndexedRequest]) -> Iterator[tuple[int, RawOutput]]:
    return model.lm.generate_uncached(requests)
