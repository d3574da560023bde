"""The options of a language-model judge."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import ValidationError, model_validator

from faithsteer.errors import FaithsteerError
from faithsteer.models.openai_client.options import ClientOptions

_MODEL_ARGS_PREFIX = "model_args."
_CLIENT_ONLY_OPTIONS = tuple(name for name in ClientOptions.model_fields if name != "max_tokens")


class JudgeOptions(ClientOptions):
    """The client options of a remote judge, or the lm-eval backend of another.

    Attributes:
        backend: The lm-eval backend that loads the judge. None selects the OpenAI-compatible client.
        model_args: The backend's arguments, as `load_model` takes them.
    """

    backend: str | None = None
    model_args: str | dict[str, Any] = ""

    @model_validator(mode="after")
    def check_backend_options(self) -> Self:
        if self.model_args and self.backend is None:
            raise FaithsteerError("The judge option `model_args` needs `backend`, such as backend=hf.")
        if self.backend and (names := [name for name in _CLIENT_ONLY_OPTIONS if name in self.list_changed_names()]):
            raise FaithsteerError(
                f"The judge option `{names[0]}` does not apply with backend={self.backend}. Remove one of the two, "
                "and pass the backend's own limits in `model_args`."
            )
        return self

    def list_changed_names(self) -> list[str]:
        """Return the names of the options that differ from their defaults."""
        return list(self.model_dump(exclude_defaults=True))


def parse_judge_options(options: Mapping[str, Any]) -> JudgeOptions:
    """Validate `options`. Each `model_args.KEY` is one model argument, since `--judge-args` splits at commas."""
    values = {name: value for name, value in options.items() if not name.startswith(_MODEL_ARGS_PREFIX)}
    if dotted_names := [name for name in options if name not in values]:
        if values.get("model_args"):
            raise FaithsteerError(f"The judge options have both `model_args` and `{dotted_names[0]}`. Use one form.")
        arguments = (f"{name.removeprefix(_MODEL_ARGS_PREFIX)}={options[name]}" for name in dotted_names)
        values["model_args"] = ",".join(arguments)
    try:
        return JudgeOptions(**values)
    except ValidationError as error:
        problem = error.errors()[0]
        # The value and the exception chain are omitted, because the value may be an API key.
        raise FaithsteerError(
            f"Judge option {problem['loc'][0]!r}: {problem['msg'].lower()}. The options are "
            f"{', '.join(JudgeOptions.model_fields)}. Keys and addresses come from the environment."
        ) from None
