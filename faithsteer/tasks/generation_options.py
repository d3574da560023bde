"""The options that control generation, and their resolution against a model."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict, PositiveInt

from faithsteer.errors import FaithsteerError
from faithsteer.models.base import Model
from faithsteer.tasks.prompts import JudgedText, PromptSpec, PromptTemplate, load_prompt
from faithsteer.utils.hashing import hash_json

# The names of the token limit in `--gen_kwargs`, in lm-eval's order of precedence.
_MAX_TOKENS_KEYS = ("max_gen_toks", "max_new_tokens", "max_tokens", "max_completion_tokens")


class GenerationOptions(BaseModel):
    """The options of every command that generates outputs. None means the prompt's own value.

    Attributes:
        thinking: Whether to turn on the model's reasoning. It is off by default where the template has a switch.
        judged_text: The text that judges read: `answer` (the default), `reasoning` or `both`.
        max_tokens: The token limit. The default is raised for a model that may reason.
        allow_unparsed: Whether to continue when most outputs are truncated or unparsed.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    thinking: bool | None = None
    judged_text: JudgedText | None = None
    max_tokens: PositiveInt | None = None
    allow_unparsed: bool | None = None


def resolve_prompt(
    spec: PromptSpec,
    name: str | None,
    options: GenerationOptions,
    model: Model,
    gen_kwargs: Mapping[str, Any] | None = None,
) -> PromptTemplate:
    """Load the prompt `name`, or the default for the model's kind, and apply `adapt_prompt`."""
    return adapt_prompt(load_prompt(spec, name, model.kind), options, model, gen_kwargs)


def adapt_prompt[Prompt: PromptTemplate](
    prompt: Prompt, options: GenerationOptions, model: Model, gen_kwargs: Mapping[str, Any] | None = None
) -> Prompt:
    """Return `prompt` with `options` and lm-eval's `gen_kwargs` applied, and with a `decoding` that fits `model`."""
    prompt = prompt.model_copy(
        update=options.model_dump(include=set(GenerationOptions.model_fields), exclude_none=True)
    )
    if model.reasoning_mode == "forced":
        if options.thinking is False:
            raise FaithsteerError("thinking=False conflicts with the model argument enable_thinking. Remove one.")
        prompt = prompt.model_copy(update={"thinking": True})
    _check_reasoning_options(prompt, model)
    overrides = dict(gen_kwargs or {})
    limits = [*(overrides.pop(key, None) for key in _MAX_TOKENS_KEYS), options.max_tokens]
    default_limit = max(prompt.max_tokens, model.reasoning_max_tokens if model.may_reason(prompt.thinking) else 0)
    # A stop string that starts the question marks a further example. A chat model ends its turn without one, and
    # may restate the question before it answers.
    until = tuple(
        stop
        for stop in prompt.until
        if not (model.kind == "chat" and stop.strip() and prompt.template.startswith(stop.strip()))
    )
    prompt = prompt.model_copy(
        update={
            "name": f"{prompt.name}+{hash_json(overrides)[:8]}" if overrides else prompt.name,
            "until": until,
            "max_tokens": int(next(filter(None, limits), default_limit)),
            "gen_kwargs": {**model.default_settings, **prompt.gen_kwargs, **overrides},
        }
    )
    if (decoding := prompt.decoding).temperature > 0:
        # The default seed is torch's global seed, which generation changes before the result records it.
        prompt = prompt.model_copy(update={"gen_kwargs": prompt.gen_kwargs | {"seed": decoding.seed}})
    return prompt


def _check_reasoning_options(prompt: PromptTemplate, model: Model) -> None:
    if prompt.thinking and model.reasoning_mode == "none":
        raise FaithsteerError(
            f"thinking=True needs a chat template with a thinking switch or reasoning markers, and {model.info.name} "
            "has none. Remove `thinking`. If the model reasons regardless, raise `max_tokens`."
        )
    if prompt.judged_text != "answer" and model.reasoning_mode == "switch" and not prompt.thinking:
        raise FaithsteerError(
            f"judged_text={prompt.judged_text} needs reasoning, which is off for {model.info.name}. Set `thinking`."
        )
