"""A study's configuration: its schema, its presets and its validation."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    FiniteFloat,
    NonNegativeInt,
    PositiveInt,
    ValidationError,
    field_validator,
)

from faithsteer import DEFAULT_MODEL
from faithsteer.data_builders.edit_pipeline import EditPipeline
from faithsteer.data_builders.sources import is_named_source, split_source
from faithsteer.errors import FaithsteerError, format_validation_error
from faithsteer.io.yaml_files import read_yaml
from faithsteer.metrics.comparison import RegressionThresholds
from faithsteer.metrics.judges import parse_judge_options
from faithsteer.models.base import Model
from faithsteer.models.loading import load_model
from faithsteer.registry import METHODS
from faithsteer.schemas.samples import Sample, Split
from faithsteer.tasks.generation_options import GenerationOptions
from faithsteer.tasks.prompts import load_prompt
from faithsteer.utils.redaction import PLACEHOLDER, redact_arguments, register_arguments
from faithsteer.workflows.build import BuildOptions, select_samples
from faithsteer.workflows.extract import ExtractOptions

PRESETS = {path.stem: path for path in sorted((Path(__file__).parent / "presets").glob("*.yaml"))}
Layers = tuple[NonNegativeInt, ...]
# The fields that pass arguments to a backend, and so may hold a key.
_ARGUMENT_FIELDS = ("model_args", "builder_args", "editor_args", "judge_options")
_PROTOCOL_FIELDS = {"fair": ("methods", "stage", "held_out_rules", "limits", "controls"), "paper": ("single_rule",)}

logger = logging.getLogger(__name__)


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class PaperLayers(_Section):
    single_rule: Layers = Field(min_length=1)
    multi_rule: Layers = Field(min_length=1)


class Controls(_Section):
    random: PositiveInt = 3
    pairs: PositiveInt | None = None


class StudyConfig(BuildOptions):
    """The configuration of a study. docs/studies.md describes every field."""

    model: str = DEFAULT_MODEL
    model_args: str | dict[str, Any] = ""
    builder: str | None = None
    builder_backend: str = "steered_hf"
    builder_args: str | dict[str, Any] = ""
    layers: Layers | PaperLayers | None = None
    coefs: tuple[FiniteFloat, ...] = Field((0.5, 1, 2), min_length=1)
    # Fair protocol only.
    methods: tuple[str, ...] = Field(("trained", "caa"), min_length=1)
    stage: Literal[1, 2] = 2
    held_out_rules: tuple[str, ...] = ()
    limits: RegressionThresholds = RegressionThresholds()
    controls: Controls = Controls()
    # Paper protocol only.
    single_rule: str = "AM"

    @field_validator("layers", "coefs", "methods", "held_out_rules", mode="before")
    @classmethod
    def _split_on_commas(cls, value: object) -> object:
        return [part.strip() for part in str(value).split(",")] if isinstance(value, str | int | float) else value

    @field_validator("methods")
    @classmethod
    def _check_methods(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if unknown := [name for name in names if name not in METHODS]:
            raise ValueError(f"unknown method {unknown[0]!r}, expected one of {', '.join(METHODS.list_names())}")
        return names

    def to_plan(self) -> dict[str, Any]:
        """Return every field as redacted JSON, with the task's defaults resolved. Equal studies have equal plans."""
        task = self.load_task()
        editor = self.editor or task.editing.default_editor
        plan = self.model_dump(mode="json")
        plan |= {name: redact_arguments(plan[name]) for name in _ARGUMENT_FIELDS}
        return plan | {"task": task.name, "source": self.resolve_source(), "editor": editor}

    def get_layers(self, dataset: Literal["single_rule", "multi_rule"]) -> Layers | None:
        return getattr(self.layers, dataset) if isinstance(self.layers, PaperLayers) else self.layers

    def to_build_options(self, **changes: Any) -> BuildOptions:
        return BuildOptions(**{name: getattr(self, name) for name in BuildOptions.model_fields} | changes)

    def to_extract_options(self, **changes: Any) -> ExtractOptions:
        shared = {name: getattr(self, name) for name in ("stage", "prompt", "seed", *GenerationOptions.model_fields)}
        return ExtractOptions(**shared | changes)

    def load_model(self) -> Model:
        return load_model(self.model, args=self.model_args)

    def load_builder(self) -> Model:
        return load_model(self.builder, self.builder_backend, self.builder_args) if self.builder else self.load_model()


def load_study(name: str | Path, overrides: Mapping[str, Any] | None = None) -> StudyConfig:
    """Read and validate a study's configuration.

    Args:
        name: A YAML file, or the preset `demo` or `paper`.
        overrides: Values that replace the file's. A key may be dotted, as in `controls.random`.
    """
    path = PRESETS.get(str(name), Path(name).expanduser())
    if not path.is_file():
        raise FaithsteerError(f"{name} is neither a study file nor a preset ({', '.join(PRESETS)}).")
    fields = read_yaml(path, dict[str, Any])
    for key in ("source", "prompt", "rules", "model", "builder"):
        # Relative paths in the file are resolved against its directory.
        value = fields.get(key)
        if isinstance(value, str) and not is_named_source(value) and (path.parent / split_source(value)[0]).exists():
            fields[key] = str(path.parent / value)
    if (protocol := (overrides or {}).get("protocol")) and protocol != fields.get("protocol", "fair"):
        fields = {key: value for key, value in fields.items() if key not in _list_unused_fields(protocol)}
    for key, value in (overrides or {}).items():
        outer, _, inner = key.partition(".")
        nested = fields.get(outer)
        fields[outer] = (nested if isinstance(nested, dict) else {}) | {inner: value} if inner else value
    try:
        study = StudyConfig(**fields)
    except ValidationError as error:
        raise FaithsteerError(f"Invalid fields in the study {name}: {format_validation_error(error)}.") from None
    check_study(study)
    return study


def parse_override(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    try:
        if equals:
            return key.strip(), yaml.safe_load(value)
    except yaml.YAMLError:
        pass
    problem = f"the value of {key.strip()} is not valid YAML" if equals else "one argument has no `=`"
    raise FaithsteerError(f"--set takes FIELD=VALUE with a YAML value, such as limit=500, but {problem}.")


def check_study(study: StudyConfig) -> None:
    """Raise `FaithsteerError` for an unused field, or an invalid rule, prompt or judge option. No model is loaded."""
    for name in _ARGUMENT_FIELDS:
        if PLACEHOLDER in str(getattr(study, name)):
            raise FaithsteerError(f"`{name}` has a value that was redacted to {PLACEHOLDER}. Give it again with --set.")
        register_arguments(getattr(study, name))
    _check_unused_fields(study)
    task = study.load_task()
    pipeline = EditPipeline(task.editing, study)
    pipeline.check_rules()
    load_prompt(task.prompts, study.prompt)
    parse_judge_options(study.judge_options)
    rule_names = [rule.name for rule in pipeline.rules]
    if not set(study.held_out_rules) < set(rule_names):
        raise FaithsteerError(f"`held_out_rules` must be a proper subset of `rules`: {', '.join(rule_names)}.")
    if study.protocol == "paper":
        EditPipeline(task.editing, study.to_build_options(rules=study.single_rule)).check_rules()
    elif isinstance(study.layers, PaperLayers):
        raise FaithsteerError("Under the fair protocol `layers` is one list, such as [2, 5, 8].")


def _list_unused_fields(protocol: str) -> list[str]:
    return [name for other, names in _PROTOCOL_FIELDS.items() if other != protocol for name in names]


def _check_unused_fields(study: StudyConfig) -> None:
    # A plan lists every field, so a default value does not count as set.
    changed_fields = study.model_dump(exclude_defaults=True)
    if names := [name for name in _list_unused_fields(study.protocol) if name in changed_fields]:
        raise FaithsteerError(f"`{names[0]}` does not apply to the {study.protocol} protocol. Remove it.")
    if not study.builder and changed_fields.keys() & {"builder_backend", "builder_args"}:
        raise FaithsteerError("`builder_backend` and `builder_args` need `builder`. For `model`, set `model_args`.")
    ignores_layers = study.protocol == "fair" and all(METHODS.get_entry(m).steers_all_layers for m in study.methods)
    if study.layers and ignores_layers:
        logger.warning("`layers` has no effect, because %s steers all layers together.", " and ".join(study.methods))


def load_study_samples(study: StudyConfig) -> dict[Split, list[Sample]]:
    samples = select_samples(study)
    uses_caa = study.protocol == "paper" or "caa" in study.methods
    train = samples["train"]
    if uses_caa and train and not any(sample.gold_label and sample.human_explanation for sample in train):
        raise FaithsteerError(
            f"`caa` needs labels and explanations, and the train split of {study.resolve_source()} has none. "
            "Add those columns, or set `methods: [trained]` under the fair protocol."
        )
    return samples
