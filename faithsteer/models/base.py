"""The interface that every lm-eval backend is adapted to."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle
from operator import add
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from faithsteer.errors import FaithsteerError
from faithsteer.models.chat_template import ChatTemplate, ReasoningMode, is_mistral_common_tokenizer
from faithsteer.models.identity import describe_variant
from faithsteer.schemas.results import ModelInfo
from faithsteer.schemas.samples import Turns
from faithsteer.schemas.usage import ModelUsage
from faithsteer.text.reasoning import Generation as Generation
from faithsteer.text.reasoning import find_open_marker, split_reasoning

if TYPE_CHECKING:
    from faithsteer.models.steering import Steering

type ModelKind = Literal["chat", "base", "seq2seq"]
# The arguments of an lm-eval `generate_until` request: the context and the generation settings.
type RequestArguments = tuple[Any, dict[str, Any]]
# Receives (prompt, output) tuples, and raises to stop the run.
type OutputCheck = Callable[[Sequence[tuple[Turns, Generation]]], None]

# The values that disable the settings that a checkpoint's generation config, or transformers, would otherwise apply.
NEUTRAL_SETTINGS = {"repetition_penalty": 1.0, "top_k": 0, "top_p": 1.0}
# The token limit of a model that may reason. Older OpenAI chat models reject a higher one.
REASONING_MAX_TOKENS = 4096
_BACKEND_NAMES = {
    "SteeredHFLM": "steered_hf",
    "HFLM": "hf",
    "SteeredModel": "steered",
    "VLLM": "vllm",
    "LocalCompletionsAPI": "local-completions",
    "LocalChatCompletion": "local-chat-completions",
    "OpenAICompletionsAPI": "openai-completions",
    "OpenAIChatCompletion": "openai-chat-completions",
}


@dataclass(frozen=True)
class Decoding:
    """Generation settings that have the same meaning on every backend.

    Args:
        until: Stop strings. They apply only after any reasoning block.
        max_tokens: The maximum number of generated tokens.
        temperature: The sampling temperature. 0 selects greedy decoding.
        seed: The sampling seed.
        thinking: Whether to turn on reasoning. It is off by default where the chat template has a switch.
    """

    until: Sequence[str] = ()
    max_tokens: int = 256
    temperature: float = 0.0
    seed: int = 0
    thinking: bool = False

    def to_gen_kwargs(self) -> dict[str, Any]:
        """Convert to lm-eval's `gen_kwargs`. `Model.create_request` adds the backend-specific ones."""
        return {
            "until": list(self.until),
            "max_gen_toks": self.max_tokens,
            "do_sample": self.temperature > 0,
            "temperature": float(self.temperature),
        }


def parse_model_kind(value: object) -> ModelKind | None:
    """Validate the model argument `model_kind`."""
    match value:
        case None | "chat" | "base":
            return value
    raise FaithsteerError(f"Invalid model_kind={value}: expected chat or base.")


class IndexedPrompt(NamedTuple):
    """One output to generate. `sample_index` distinguishes repeated samples of a prompt, and is 0 when greedy."""

    prompt: Turns
    sample_index: int


class Model(ABC):
    """A language model that takes plain prompts and caches its outputs. `load_model` and `wrap_lm` create one.

    Attributes:
        lm: The lm-eval backend. It exists only in the process that holds the weights, so code that must also
            run on workers accesses it through `call` or `map_batches`.
        replica_count: The number of copies of the weights that `map_batches` uses.
        model_argument: The key that names the model in lm-eval's `--model_args`.
        default_settings: The generation settings that every request has, unless its `Decoding` overrides them.
        declared_kind: The model argument `model_kind`, which overrides the detected kind.
    """

    lm: Any
    replica_count = 1
    model_argument = "pretrained"
    default_settings: Mapping[str, Any] = {}
    declared_kind: ModelKind | None = None

    @staticmethod
    def get_default_arguments(lm_class: type) -> dict[str, Any]:
        """Return the arguments that `load_model` passes to `lm_class` unless the user sets them."""
        return {}

    @property
    @abstractmethod
    def identity(self) -> dict[str, Any]:
        """Everything about the model that determines its outputs, as JSON. It holds no key or token."""

    @property
    def info(self) -> ModelInfo:
        """The description of the model that results record."""
        identity = self.identity
        return ModelInfo(
            backend=_BACKEND_NAMES.get(identity["class"], identity["class"]),
            **{field: identity[field] for field in ("name", "revision", "dtype")},
            variant=describe_variant(identity),
            steering=None,
            model_kind=self.declared_kind,
        )

    @property
    def kind(self) -> ModelKind:
        if getattr(self.lm, "backend", None) == "seq2seq":
            return "seq2seq"
        return self.declared_kind or ("chat" if self._chat_template else "base")

    @property
    def reasoning_mode(self) -> ReasoningMode:
        """Whether the model reasons before it answers, and whether `Decoding.thinking` controls that."""
        if self.kind != "chat":
            return "none"
        mode = self._chat_template.reasoning_mode if self._chat_template else "unknown"
        return "always" if mode == "none" and getattr(self.lm, "think_end_token", None) else mode

    @property
    def reasoning_max_tokens(self) -> int:
        """The default token limit when the model may reason. It leaves half of a known context for the prompt."""
        context_length = None if self._has_chat_route else getattr(self.lm, "max_length", None)
        return min(REASONING_MAX_TOKENS, context_length // 2) if context_length else REASONING_MAX_TOKENS

    def may_reason(self, thinking: bool) -> bool:
        """Whether outputs may start with reasoning, visible or not, when `Decoding.thinking` is `thinking`."""
        return thinking or self.reasoning_mode in ("forced", "always", "unknown")

    @property
    def usage(self) -> ModelUsage:
        """The requests and tokens billed so far. Only OpenAI-compatible API backends count them."""
        return ModelUsage()

    def generate(
        self, prompts: Sequence[Turns], decoding: Decoding, check: OutputCheck | None = None
    ) -> list[Generation]:
        """Generate one output for each prompt.

        Args:
            prompts: Each is a text, or a tuple of alternating user and assistant turns.
            decoding: The generation settings.
            check: Called with the first outputs while generation continues, and again with all outputs.
        """
        return [outputs[0] for outputs in self.sample(prompts, decoding, 1, check)]

    def sample(
        self, prompts: Sequence[Turns], decoding: Decoding, n: int, check: OutputCheck | None = None
    ) -> list[list[Generation]]:
        """Generate `n` outputs for each prompt.

        Args:
            prompts: Each is a text, or a tuple of alternating user and assistant turns.
            decoding: The generation settings.
            n: The number of outputs for each prompt. A larger `n` reuses the cached outputs of a smaller one.
            check: Called with the first outputs while generation continues, and again with all outputs.
        """
        indices = range(n) if decoding.temperature > 0 else [0] * n
        indexed_prompts = [IndexedPrompt(prompt, index) for prompt in prompts for index in indices]
        outputs = self._generate(indexed_prompts, decoding, check)
        if check:
            check([(prompt, output) for (prompt, _), output in zip(indexed_prompts, outputs, strict=True)])
        return [outputs[index * n : (index + 1) * n] for index in range(len(prompts))]

    def generate_steered(
        self,
        prompts: Sequence[Turns],
        decoding: Decoding,
        steerings: Sequence[Steering | None],
        check: OutputCheck | None = None,
    ) -> list[list[Generation]]:
        """Generate one list of outputs for each steering. This needs the backend `steered_hf`.

        Args:
            prompts: Each is a text, or a tuple of alternating user and assistant turns.
            decoding: The generation settings.
            steerings: Each replaces the steering that the model was loaded with. None is unsteered.
            check: As for `generate`. It receives only unsteered outputs.
        """
        raise self._create_backend_error("Steering")

    def require_steered_hf(self, operation: str) -> None:
        """Raise an error that names `operation`, unless the backend is `steered_hf`."""
        raise self._create_backend_error(operation)

    def require_continuation(self, operation: str) -> None:
        """Raise an error that names `operation`, unless a prompt may end with an assistant turn to be continued."""
        if self.kind == "seq2seq" or self._has_chat_route or not isinstance(self.render_prompt("?"), str):
            reason = "is an encoder-decoder model" if self.kind == "seq2seq" else "takes only complete chat messages"
            raise FaithsteerError(
                f"{operation} needs a backend that can continue a given text, and {self.info.name} on "
                f"{self.info.backend} {reason}. Use a decoder-only model on steered_hf, hf, vllm or local-completions."
            )

    def render_prompt(self, prompt: Turns, thinking: bool = False) -> Any:
        """Return the context of a `generate_until` request: for a chat model, the turns in its template.

        Few-shot examples are separate turns, because small chat models repeat examples from within one message.
        """
        turns = (prompt,) if isinstance(prompt, str) else prompt
        if len(turns) % 2 == 0:
            context = self.render_prompt(turns[0] if len(turns) == 2 else turns[:-1], thinking)
            return context + turns[-1].removeprefix(find_open_marker(context))
        if self.kind != "chat":
            return prompt if isinstance(prompt, str) else "".join(map(add, turns, cycle(("\n", "\n\n"))))
        messages = [{"role": role, "content": turn} for role, turn in zip(cycle(("user", "assistant")), turns)]
        if self._chat_template:
            return self._chat_template.render(messages, thinking)
        return self._apply_chat_template(messages)

    def render_example(self, prompt: Turns, output: str) -> tuple[Any, str]:
        """Return the context and the continuation for teacher forcing. Thinking is on if `output` has reasoning."""
        has_reasoning = split_reasoning(output)[1] != output
        context = self.render_prompt(prompt, has_reasoning and self.reasoning_mode == "switch")
        open_marker = find_open_marker(context)
        if has_reasoning:
            return context, output.removeprefix(open_marker)
        if self.kind == "chat" and self._chat_template and (delimiters := self._chat_template.delimiters):
            output = (delimiters.end if open_marker else delimiters.answer_start) + output
        return context, output

    @abstractmethod
    def create_request(self, prompt: Turns, decoding: Decoding, sample_index: int = 0) -> RequestArguments:
        """Return the arguments of the `generate_until` request that the backend receives for a prompt."""

    def call[Result](self, function: Callable[..., Result], *arguments: Any) -> Result:
        """Return `function(model, *arguments)`, evaluated in a process that holds the weights."""
        return function(self, *arguments)

    def map_batches[Item, Result](
        self,
        function: Callable[[Model, Sequence[Item]], Iterable[Result]],
        items: Sequence[Item],
        get_prompt: Callable[[Item], str],
    ) -> Iterator[Result]:
        """Yield the results of `function(model, batch)` in any order. Replicas batch `items` by prompt prefix."""
        yield from function(self, items)

    @abstractmethod
    def _generate(
        self, prompts: Sequence[IndexedPrompt], decoding: Decoding, check: OutputCheck | None
    ) -> list[Generation]:
        """Return one output for each prompt, from the cache where possible. `check` receives the first new ones."""

    def _build_settings(self, decoding: Decoding) -> dict[str, Any]:
        """Return the `gen_kwargs` of a request, without a seed."""
        settings = {**self.default_settings, **decoding.to_gen_kwargs()}
        if self.default_settings and not settings["do_sample"]:
            del settings["top_k"], settings["top_p"]  # transformers warns that greedy decoding ignores them.
        if self.may_reason(decoding.thinking):
            settings["until"] = []  # `create_generation` applies them after the reasoning.
        return settings

    @property
    def _has_chat_route(self) -> bool:
        """Whether requests are lists of messages, to which a server applies its own template."""
        return False

    @cached_property
    def _chat_template(self) -> ChatTemplate | None:
        tokenizer = None if self._has_chat_route else getattr(self.lm, "tokenizer", None)
        if getattr(tokenizer, "chat_template", None):
            return ChatTemplate(self.lm)
        if tokenizer is not None and is_mistral_common_tokenizer(tokenizer) and self.declared_kind != "base":
            raise FaithsteerError(
                f"The tokenizer is a {type(tokenizer).__name__}, which cannot encode a chat prompt from text. Use the "
                "backend steered_hf, or vllm with tokenizer_mode=hf. For a base model, set model_kind=base."
            )
        if self.declared_kind == "chat" and tokenizer is not None:
            raise FaithsteerError("model_kind=chat needs a chat template. Set `tokenizer` to one that has a template.")
        return None

    def _apply_chat_template(self, messages: list[dict[str, str]]) -> Any:
        return self.lm.apply_chat_template(messages)

    def _create_backend_error(self, operation: str) -> FaithsteerError:
        return FaithsteerError(f"{operation} needs the backend steered_hf, not {self.info.backend}.")
