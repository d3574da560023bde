"""The backend-independent part of a model's identity, which stands for the model in cache keys."""

import json
import sys
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from faithsteer.utils.hashing import hash_json

# Increment with any change to our code that changes a local model's output for the same request. It is not a hash of
# the source, so that a refactoring keeps users' cached outputs.
GENERATION_VERSION = 1
# The package that generates, by the name of a local backend's class. A paid backend's identity has no version.
_ENGINE_PACKAGES = {"HFLM": "transformers", "VLLM": "vllm", "SGLangLM": "sglang"}
# Attributes of lm-eval's backends that change outputs. Keys and headers are not among them.
_OUTPUT_SETTINGS = (
    "add_bos_token",
    "chat_template_args",
    "custom_prefix_token_id",
    "enable_thinking",
    "mixed_precision_dtype",
    "model_kind",
    "softmax_dtype",
    "think_end_token",
    "tokenized_requests",
    "weights_choice",  # set by faithsteer.plugin.patches
)


def resolve_revision(name: str, revision: str | None, extra_files: Iterable[str] = ()) -> str | None:
    """Return a downloaded checkpoint's commit, or for a directory a hash of its files' names, sizes and mtimes.

    `extra_files` are looked up in a repository that has no configuration file at its root.
    """
    from huggingface_hub import try_to_load_from_cache
    from huggingface_hub.errors import HFValidationError

    if Path(name).is_dir():
        files = sorted(path for path in Path(name).rglob("*.*") if path.is_file() and ".git" not in path.parts)
        return "files-" + hash_json([(f.name, f.stat().st_size, f.stat().st_mtime_ns) for f in files])[:16]
    for file in ("config.json", "adapter_config.json", "tokenizer_config.json", *extra_files):
        try:
            if isinstance(path := try_to_load_from_cache(name, file, revision=revision), str):
                return Path(path).parents[len(Path(file).parts) - 1].name
        except HFValidationError:
            break
    return revision


def get_generation_versions() -> dict[str, Any]:
    """Return the versions of the code that every local backend generates with."""
    return {"faithsteer": GENERATION_VERSION, **{name: version(name) for name in ("lm_eval", "transformers")}}


def build_identity(lm: Any, backend_fields: dict[str, Any]) -> dict[str, Any]:
    """Return an LM's identity as JSON. `backend_fields` holds at least `name`, `revision` and `dtype`."""
    tokenizer_name = getattr(getattr(lm, "tokenizer", None), "name_or_path", None)
    identity = {
        "class": type(lm).__name__,
        **backend_fields,
        "tokenizer": tokenizer_name
        and (tokenizer_name, resolve_revision(tokenizer_name, getattr(lm, "revision", None))),
        **{name: value for name in _OUTPUT_SETTINGS if (value := getattr(lm, name, None)) not in (None, {})},
    }
    if package := next(filter(None, (_ENGINE_PACKAGES.get(base.__name__) for base in type(lm).__mro__)), None):
        identity["versions"] = get_generation_versions() | {
            "engine": getattr(sys.modules.get(package), "__version__", None)
        }
    return json.loads(json.dumps(identity, default=str))


def describe_variant(identity: dict[str, Any]) -> str | None:
    """Name the adapters and weight files that make a model differ from its checkpoint, with a hash of their content."""
    adapters = [*identity.get("adapters", ()), *filter(None, [identity.get("adapter")])]
    choice = identity.get("weights_choice", {})
    names = [*(Path(name).name for name, _ in adapters), *map(str, choice.values())]
    return f"{'+'.join(names)} {hash_json(adapters, choice)[:6]}" if names else None
