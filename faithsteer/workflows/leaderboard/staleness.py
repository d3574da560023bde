"""The check that a model list's stored result is what today's code and weights would give.

The data, prompt, judge and vector are in the result's file name. The rest is recorded in the result.
"""

import inspect
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from faithsteer.cache import hash_implementation
from faithsteer.errors import FaithsteerError
from faithsteer.models.identity import get_generation_versions, resolve_revision
from faithsteer.models.loading import load_model
from faithsteer.registry import JUDGES, TASKS
from faithsteer.schemas.results import BaseResult, ModelInfo
from faithsteer.utils.hashing import hash_json
from faithsteer.workflows.leaderboard.model_list import TaskSettings

# The key of `hash_result_inputs` in a result's `versions`.
INPUTS_KEY = "inputs"
_PACKAGE_DIRECTORY = Path(__file__).parents[2]
# The packages that turn outputs into metrics. Outputs and judgments are cached, so a needless rerun is cheap.
_SCORING_PACKAGES = ("metrics", "schemas", "tasks", "text")
# The arguments of lm-eval's local backends that can name further files of a model.
_CHECKPOINT_ARGUMENTS = ("delta", "lora_local_path", "peft", "tokenizer")


def hash_scoring_code(settings: TaskSettings) -> str:
    """Hash our parsers, judges and metrics, and those of a registered task or judge."""
    extensions: list[Any] = [
        JUDGES.get_entry(name) for name in map(str.strip, settings.judge.split("+")) if name in JUDGES
    ]
    if settings.task in TASKS:
        task = TASKS.get_entry(settings.task)
        extensions += [task.parse_output, task.judging.detect_mention]
    # A function that was defined in an interactive session has a name but no file.
    paths = [Path(path) for entry in extensions if (path := getattr(inspect.getmodule(entry), "__file__", None))]
    return hash_json(
        hash_implementation(*(_PACKAGE_DIRECTORY / name for name in _SCORING_PACKAGES), *paths),
        [getattr(entry, "__qualname__", None) for entry in extensions],
    )


def hash_result_inputs(code_hash: str, arguments: Mapping[str, Any]) -> str:
    """Hash `code_hash`, the versions of the generating code, and the local adapters and tokenizer in `arguments`."""
    paths = [str(arguments[key]) for key in _CHECKPOINT_ARGUMENTS if key in arguments]
    revisions = [resolve_revision(path, None) for path in paths if Path(path).is_dir()]
    return hash_json(code_hash, get_generation_versions(), revisions)[:12]


def is_current(result: BaseResult, inputs_hash: str, model_name: str, arguments: Mapping[str, Any]) -> bool:
    """Return whether `result` has `inputs_hash`, and the checkpoint's revision if the checkpoint is on this machine."""
    if _is_served_model_replaced(result.subject, model_name, arguments):
        return False
    requested_revision = arguments.get("revision") and str(arguments["revision"])
    revision = resolve_revision(model_name, requested_revision)
    is_comparable = result.subject.revision is not None and revision != requested_revision
    return result.versions.get(INPUTS_KEY) == inputs_hash and (not is_comparable or revision == result.subject.revision)


def _is_served_model_replaced(subject: ModelInfo, model_name: str, arguments: Mapping[str, Any]) -> bool:
    if not subject.backend.endswith("-completions"):
        return False
    from faithsteer.models.backends.openai_api import OpenAIModel

    try:
        model = load_model(model_name, subject.backend, dict(arguments))
    except FaithsteerError:  # Published tables can be rebuilt without their models.
        return False
    return isinstance(model, OpenAIModel) and model.is_other_revision_served(subject.revision)
