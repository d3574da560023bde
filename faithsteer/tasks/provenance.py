"""The prompt and the groups that a data set or a vector records, and the checks that an evaluation makes with them."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from faithsteer import DEFAULT_TASK
from faithsteer.data_builders.splits import normalize_group_id
from faithsteer.errors import FaithsteerError, format_validation_error
from faithsteer.models.base import Model
from faithsteer.schemas.samples import Sample
from faithsteer.tasks.prompts import PromptTemplate, load_prompt
from faithsteer.tasks.spec import TaskSpec
from faithsteer.utils.hashing import hash_json

if TYPE_CHECKING:
    from faithsteer.models.vectors import VectorInfo

logger = logging.getLogger(__name__)
REASONING_KEYS = {"thinking", "judged_text"}
_PROMPT_KEYS_BY_OPTION = {"prompt": "name"} | {key: key for key in ("thinking", "judged_text", "max_tokens")}


def get_vector_info(model: Model) -> VectorInfo | None:
    """Return the metadata of the vector that `model` was loaded with, if any."""
    steering = getattr(model, "steering", None)
    return steering.vector_info if steering else None


def restore_prompt(task: TaskSpec, name: str, template: Mapping[str, Any] | None, owner: str) -> PromptTemplate:
    """Return the prompt that `owner` records. Release 0.1.0 stored only its `name`, and no `template`."""
    if template is not None:
        try:
            return task.prompts.template_class.model_validate({**template, "allow_unparsed": False})
        except ValidationError as error:
            raise FaithsteerError(
                f"The prompt of {owner} is not valid ({format_validation_error(error)}). Upgrade, or set `prompt`."
            ) from error
    if name not in task.prompts.templates:
        raise FaithsteerError(
            f"The prompt of {owner} is {name}, a file whose content it does not record. Set `prompt` to that file."
        )
    return load_prompt(task.prompts, name)


def inherit_reasoning(prompt: PromptTemplate, template: Mapping[str, Any] | None) -> PromptTemplate:
    """Return `prompt` with the `thinking` and `judged_text` of the recorded `template`, unless it sets its own."""
    inherited_keys = REASONING_KEYS - prompt.model_fields_set
    return prompt.model_copy(update={key: value for key, value in (template or {}).items() if key in inherited_keys})


def load_vector_prompt(task: TaskSpec, name: str | None, model_kind: str, info: VectorInfo | None) -> PromptTemplate:
    """Load the prompt `name`. For None, load the vector's prompt if it is for `task`, or else the task's default."""
    default_prompt = load_prompt(task.prompts, name, model_kind)
    if info is None or (recorded_name := _get_prompt_name(info, task.name)) is None:
        return default_prompt
    if name:
        if default_prompt.name != recorded_name:
            logger.warning("The vector was extracted with the prompt %s, and is used with %s.", recorded_name, name)
        prompt = inherit_reasoning(default_prompt, info.prompt)
    else:
        prompt = restore_prompt(task, recorded_name, info.prompt, "the vector")
    if changes := [
        f"{option}={getattr(prompt, key)}"
        for option, key in _PROMPT_KEYS_BY_OPTION.items()
        if getattr(prompt, key) != getattr(default_prompt, key)
    ]:
        logger.warning("The vector changes the defaults to %s. Set the same for its baseline.", ", ".join(changes))
    return prompt


def hash_group(group_id: str) -> str:
    """Return the form in which a vector records a group. It holds none of the data's text."""
    return hash_json("group", normalize_group_id(group_id))[:12]


def hash_groups(samples: Iterable[Sample]) -> tuple[str, ...]:
    """Return the sorted, distinct hashes of the samples' groups."""
    return tuple(sorted({hash_group(group_id) for group_id in {sample.group_id for sample in samples}}))


def check_held_out(info: VectorInfo | None, samples: Sequence[Sample]) -> None:
    """Raise `FaithsteerError` if the vector was trained on, or its setting was chosen on, a group of `samples`."""
    if info is None or not (used_groups := _get_used_groups(info)):
        return
    if overlap_count := sum(hash_group(sample.group_id) in used_groups for sample in samples):
        raise FaithsteerError(
            f"{overlap_count:,} of the {len(samples):,} evaluated samples are in groups that the vector was trained or "
            "tuned on, which would bias its score. Set `source` to the vector's built data set, whose test split is "
            'held out. Or leave those groups out with the option "exclude_groups_of": "VECTOR_FILE", for the '
            "baseline too."
        )


def exclude_vector_groups(samples: Sequence[Sample], vector_paths: str | Sequence[str]) -> list[Sample]:
    """Return the samples whose group none of the vectors was trained or tuned on, and log the number of the others."""
    from faithsteer.models.vectors import load_vector

    used_groups: set[str] = set()
    for path in [vector_paths] if isinstance(vector_paths, str) else vector_paths:
        if not (groups := _get_used_groups(load_vector(Path(path)).info)):
            raise FaithsteerError(f"exclude_groups_of={path}: the vector records no groups. Extract it again.")
        used_groups |= groups
    held_out = [sample for sample in samples if hash_group(sample.group_id) not in used_groups]
    if samples and not held_out:
        raise FaithsteerError(f"exclude_groups_of excludes all {len(samples):,} samples. Use another source.")
    logger.warning("exclude_groups_of: left out %d of %d samples.", len(samples) - len(held_out), len(samples))
    return held_out


def _get_prompt_name(info: VectorInfo, task_name: str) -> str | None:
    """Return the name of the vector's prompt, or None if it records none or is for another task."""
    name = info.prompt.get("name") if info.prompt else info.details.get("prompt")
    return name if isinstance(name, str) and (info.task or DEFAULT_TASK) == task_name else None


def _get_used_groups(info: VectorInfo) -> set[str]:
    return {*info.training_groups, *info.selection_groups}
