"""The options that select a task, its data, its prompt and its judge."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ValidationError

from faithsteer import DEFAULT_TASK
from faithsteer.data_builders.dataset_store import read_build_info
from faithsteer.data_builders.edit_pipeline import EditOptions
from faithsteer.data_builders.sources import is_built_dataset, is_named_source, resolve_source
from faithsteer.errors import FaithsteerError, format_validation_error
from faithsteer.metrics.judges import Judge, load_judge
from faithsteer.registry import TASKS
from faithsteer.tasks.generation_options import GenerationOptions
from faithsteer.tasks.lengths import Lengths
from faithsteer.tasks.spec import TaskSpec

SubsetName = Literal["edits", "originals", "original_1k", "ten_per_rule", "stage1", "stage2"]
NameOrPath = Annotated[str, BeforeValidator(lambda value: os.fspath(value) if isinstance(value, Path) else value)]


class RunOptions(EditOptions, GenerationOptions):
    """The options that an evaluation and a build share, in addition to those of its base classes.

    Attributes:
        task: A name in `TASKS`. None means the task that built `source`, or else `DEFAULT_TASK`.
        source: A registered source, `sample`, a file or a directory. None means the task's default.
        prompt: A built-in prompt or a YAML file. None means the task's default for the kind of model.
        judge: The name that `load_judge` takes.
        judge_options: The options that `load_judge` takes.
    """

    task: str | None = None
    source: NameOrPath | None = None
    prompt: NameOrPath | None = None
    judge: str = "embedded"
    judge_options: dict[str, Any] = {}

    def load_task(self) -> TaskSpec:
        return load_task(self.task, self.source)

    def resolve_source(self) -> str:
        """Return `source`, or the task's default source."""
        return resolve_source(self.load_task().data, self.source)

    def load_judge(self) -> Judge:
        return load_judge(self.judge, **self.judge_options)


class TaskOptions(RunOptions):
    """The options of `evaluate`, which are also the keys of lm-eval's `--metadata`.

    Attributes:
        subset: The samples and interventions to evaluate. Each lm-eval task sets its own.
        exclude_groups_of: Vector files. The groups that they were trained or tuned on are left out.
        length: The length instructions to evaluate each sample under: `all`, or keys of `LENGTH_INSTRUCTIONS`.
    """

    subset: SubsetName = "edits"
    exclude_groups_of: NameOrPath | tuple[NameOrPath, ...] = ()
    length: Lengths = ()


def load_task(name: str | None, source: str | Path | None = None) -> TaskSpec:
    """Return the task `name`. For None, return the task that built `source`, or else the default task.

    Raises:
        FaithsteerError: `name` is not registered, or another task built `source`.
    """
    if source is None or is_named_source(str(source)) or not is_built_dataset(source):
        return TASKS.get_entry(name or DEFAULT_TASK)
    recorded_name = read_build_info(Path(source).expanduser()).task
    if name not in (None, recorded_name):
        raise FaithsteerError(
            f"{source} was built for the task {recorded_name}, not {name}. Use that task, or build with {name}."
        )
    return TASKS.get_entry(recorded_name)


def merge_options[Options: BaseModel](
    options_class: type[Options], options: Options | None, overrides: Mapping[str, Any]
) -> Options:
    """Return `options`, or the defaults of `options_class` for None, with the validated `overrides` applied."""
    if options is not None and not isinstance(options, options_class):
        raise FaithsteerError(
            f"`options` has the type {type(options).__name__}, expected {options_class.__name__}. "
            "Pass that, or pass its fields as keyword arguments."
        )
    if options is not None and not overrides:
        return options
    values = {} if options is None else options.model_dump(include=set(options_class.model_fields), exclude_unset=True)
    try:
        return options_class(**values | dict(overrides))
    except ValidationError as error:
        raise FaithsteerError(
            f"Correct these options: {format_validation_error(error)}. "
            f"The options are {', '.join(options_class.model_fields)}."
        ) from error
