"""Loading of lm-eval backends, and the choice of each one's adapter."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pkgutil import resolve_name
from typing import Any

from faithsteer.errors import FaithsteerError
from faithsteer.models.base import Decoding, Model
from faithsteer.utils.redaction import register_arguments

__all__ = ["Decoding", "Model", "load_model", "override_loader", "wrap_lm"]

type Loader = Callable[[str, dict[str, Any]], Model]

# Adapters by the name of an LM's nearest base class. Names, because importing a backend imports its dependencies.
_ADAPTERS = {
    "SteeredHFLM": "steered:SteeredHFModel",
    "HFLM": "hf:HFModel",
    "VLLM": "vllm:VLLMModel",
    "TemplateAPI": "api:APIModel",
    "object": "generic:GenericModel",
}
# Subclasses in other modules (Anthropic, LiteLLM, SGLang) change the protocol or the transport.
_OPENAI_COMPATIBLE_MODULE = "lm_eval.models.openai_completions"
_loader: ContextVar[Loader | None] = ContextVar("loader", default=None)


def load_model(name: str, backend: str = "steered_hf", args: str | dict[str, Any] = "") -> Model:
    """Load a model as `lm_eval --model BACKEND --model_args pretrained=NAME,ARGS` would.

    Args:
        name: A hub name, a checkpoint directory, or the name of a model behind an API.
        backend: The name of an lm-eval backend.
        args: The backend's arguments, as a mapping or in the form `key=value,key=value`.
    """
    from lm_eval.utils import simple_parse_args_string

    arguments = dict(args) if isinstance(args, dict) else simple_parse_args_string(args)
    register_arguments(arguments)
    if backend == "steered_hf" and (loader := _loader.get()):
        return loader(name, arguments)
    lm_class = _import_backend(backend)
    adapter = _select_adapter(lm_class)
    # The adapter reads `model_kind`. lm-eval's local backends would pass it on to the model's constructor.
    lm_arguments = {key: value for key, value in arguments.items() if key != "model_kind" or backend == "steered_hf"}
    try:
        lm = lm_class(**{adapter.model_argument: name, **adapter.get_default_arguments(lm_class), **lm_arguments})
    except (OSError, ValueError, TypeError, ImportError) as error:
        raise FaithsteerError(f"The model {name} cannot be loaded with {backend}: {error}") from error
    return wrap_lm(lm, arguments)


def wrap_lm(lm: Any, arguments: Mapping[str, Any] | None = None) -> Model:
    """Adapt an lm-eval LM to the `Model` interface.

    Args:
        lm: An instance of any backend. A `CachingLM` is unwrapped.
        arguments: The `--model_args` that `lm` was created with. API backends discard `max_calls`, `rate_limit` and
            the other client options, so the adapter reads them from here. They also identify the model of a backend
            that does not store its name.
    """
    from lm_eval.api.model import CachingLM

    register_arguments(arguments or {})
    lm = lm.lm if isinstance(lm, CachingLM) else lm
    return _select_adapter(type(lm))(lm, arguments or {})


@contextmanager
def override_loader(loader: Loader) -> Iterator[None]:
    """Make `load_model` return `loader(name, arguments)` for `steered_hf` models inside the `with` block."""
    token = _loader.set(loader)
    try:
        yield
    finally:
        _loader.reset(token)


def _import_backend(backend: str) -> type:
    if backend == "steered_hf":
        return resolve_name("faithsteer.models.steered_hf:SteeredHFLM")
    import lm_eval.models  # noqa: F401  (registers the backends)
    from lm_eval.api.registry import get_model

    try:
        return get_model(backend)
    except (ValueError, KeyError, ImportError) as error:
        raise FaithsteerError(f"The backend {backend} cannot be used: {error}") from error


def _select_adapter(lm_class: type) -> Any:
    if lm_class.__module__ == _OPENAI_COMPATIBLE_MODULE:
        adapter = "openai_api:OpenAIModel"
    else:
        adapter = next(_ADAPTERS[base.__name__] for base in lm_class.__mro__ if base.__name__ in _ADAPTERS)
    return resolve_name(f"faithsteer.models.backends.{adapter}")
