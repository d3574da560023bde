"""The model list: a YAML file that fixes one setup and names the models to compare in it."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, PositiveInt, field_validator, model_validator

from faithsteer import DEFAULT_TASK
from faithsteer.reports.document import Cell, Number, Table


class _StrictModel(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class ModelEntry(_StrictModel):
    """A model as `lm_eval --model BACKEND --model_args pretrained=NAME,ARGS` loads it."""

    name: str
    backend: str = "steered_hf"
    args: str | dict[str, Any] = ""
    vector: str | None = None
    layer: int | None = None
    coef: FiniteFloat | None = None
    positions: str | None = None

    @model_validator(mode="after")
    def _check_steering(self) -> Self:
        if self.vector is None and (self.layer, self.coef, self.positions) != (None, None, None):
            raise ValueError("layer, coef and positions need a vector")
        if self.vector is not None and self.backend != "steered_hf":
            raise ValueError("a vector needs the backend steered_hf")
        if "vector" in self.args if isinstance(self.args, dict) else "vector=" in self.args:
            raise ValueError("set `vector` on the entry, not in `args`, so that a change in its file is detected")
        return self

    @property
    def unsteered(self) -> ModelEntry:
        return ModelEntry(name=self.name, backend=self.backend, args=self.args)


class MeanAndSD(_StrictModel):
    mean: FiniteFloat
    sd: FiniteFloat


class ReportedTable(_StrictModel):
    """Scores from another source, which are shown separately and never ranked."""

    title: str
    note: str
    columns: tuple[str, ...] = Field(min_length=1)
    rows: tuple[tuple[str | int | FiniteFloat | MeanAndSD, ...], ...]

    @model_validator(mode="after")
    def _check_row_lengths(self) -> Self:
        if any(len(row) != len(self.columns) for row in self.rows):
            raise ValueError(f"every row needs {len(self.columns)} cells")
        return self

    def build_table(self, name: str) -> Table:
        rows = [[_format_cell(value) for value in row] for row in self.rows]
        return Table(name, f"Reported, not measured here: {self.title}", self.columns, rows, self.note)


def _format_cell(value: str | int | float | MeanAndSD) -> Cell:
    if isinstance(value, MeanAndSD):
        return Number(value.mean, max(_count_decimals(value.mean), _count_decimals(value.sd)), sd=value.sd)
    return Number(value, _count_decimals(value)) if isinstance(value, float) else value


def _count_decimals(value: float) -> int:
    """Count the decimals as written, so that a reported value keeps its precision."""
    return len(f"{value:f}".rstrip("0").partition(".")[2])


class TaskSettings(_StrictModel):
    """The setup that all models of a list share. `metadata` has further keys of the task's `--metadata`.

    `prompt` has no default, since that would differ between models.
    """

    task: str = DEFAULT_TASK
    source: str
    prompt: str
    limit: PositiveInt | None = None
    rules: str | tuple[str, ...] | None = None
    judge: str = "embedded"
    judge_options: dict[str, Any] = {}
    edits_per_pair: PositiveInt = 1
    seed: int = 0
    metadata: dict[str, Any] = {}

    @field_validator("metadata")
    @classmethod
    def _check_metadata_keys(cls, metadata: dict[str, Any]) -> dict[str, Any]:
        if fields := sorted(metadata.keys() & TaskSettings.model_fields.keys()):
            raise ValueError(f"set {', '.join(fields)} at the top level of the list, not in `metadata`")
        return metadata

    def dump_task_options(self) -> dict[str, Any]:
        """Return the task's options that differ from the defaults, as `--metadata` takes them."""
        return self.model_dump(exclude={"task", "limit", "metadata"}, exclude_defaults=True) | self.metadata


class ModelList(TaskSettings):
    format: Literal[1] = 1
    title: str | None = None
    notes: tuple[str, ...] = ()
    models: tuple[ModelEntry, ...] = Field(min_length=1)
    reported: tuple[ReportedTable, ...] = ()

    @property
    def settings(self) -> TaskSettings:
        return TaskSettings(**self.model_dump(include=set(TaskSettings.model_fields)))

    @property
    def entries(self) -> list[ModelEntry]:
        """The distinct entries, with each steered one preceded by its baseline even if that is not listed."""
        entries = [variant for entry in self.models for variant in (entry.unsteered, entry)]
        return list({entry.model_dump_json(): entry for entry in entries}.values())
