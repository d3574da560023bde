"""The check that a run's options apply to our tasks. lm-eval discards those that do not, with no error."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from lm_eval.utils import simple_parse_args_string

from faithsteer.errors import FaithsteerError
from faithsteer.tasks.base import CorpusLevelTask

logger = logging.getLogger(__name__)
# lm-eval adds the first, and its task guide asks every task YAML for the second.
_LM_EVAL_METADATA_KEYS = {"config_source", "version"}


def check_metadata_keys(
    tasks: Sequence[CorpusLevelTask], model_args: str | Mapping[str, Any] | None, has_other_tasks: bool
) -> None:
    """Reject metadata keys that are neither an option of `tasks` nor one of `model_args`, which lm-eval merges in.

    With `has_other_tasks`, such a key may be another task's option, so it only causes a warning.
    """
    arguments = simple_parse_args_string(model_args) if isinstance(model_args, str) else model_args or {}
    option_names = {name for task in tasks for name in type(task.options).model_fields}
    keys = {key for task in tasks for key in task.config.metadata}
    if unknown_keys := sorted(keys - option_names - arguments.keys() - _LM_EVAL_METADATA_KEYS):
        message = (
            f"The metadata key {', '.join(map(repr, unknown_keys))} is not an option of "
            f"{', '.join(task.task_name for task in tasks)}. The options are {', '.join(sorted(option_names))}."
        )
        if not has_other_tasks:
            raise FaithsteerError(message)
        logger.warning(message)


def check_limit(limit: float | None) -> None:
    if limit is not None and not limit > 0:
        raise FaithsteerError(f"--limit {limit:g} selects no sample. Give a positive number, or omit it.")


def check_num_fewshot(task: CorpusLevelTask, num_fewshot: int | None) -> None:
    """Reject a `num_fewshot` other than the number of shots in the prompt of `task`, which has a bound model."""
    if num_fewshot not in (None, task.shot_count):
        raise FaithsteerError(
            f"--num_fewshot {num_fewshot} does not apply to {task.task_name}, whose prompt has {task.shot_count} fixed "
            "shots. Omit it, and set `prompt` in --metadata to a file with other `shots`."
        )
