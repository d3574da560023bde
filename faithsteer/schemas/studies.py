"""The stored results of a sweep (`sweep.json`) and of a study (`results.json`). Field names are the files' keys."""

import operator
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, NamedTuple

from pydantic import ConfigDict, Discriminator, Field, InstanceOf, Tag, TypeAdapter, ValidationError

from faithsteer.errors import FaithsteerError, format_validation_error
from faithsteer.io.atomic import write_json
from faithsteer.schemas.datasets import StageCounts
from faithsteer.schemas.estimates import clip_interval, get_metric_bounds, subtract_bounds
from faithsteer.schemas.results import RESULTS_KEY, EvalSpec, FrozenModel, Result, format_layers
from faithsteer.schemas.trials import Trial

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, order=True)
class SteeringConfig:
    """The layers at which a vector is added, and its coefficient."""

    layers: tuple[int, ...]
    coef: float

    def __str__(self) -> str:
        return f"layer{'s' * (len(self.layers) > 1)} {format_layers(self.layers)}, coef {self.coef:g}"


class WorkEstimate(NamedTuple):
    """The generations and judge calls that a dry run expects for one step of a study."""

    name: str
    generations: int
    judge_calls: int


class MetricChange(FrozenModel):
    """A metric without steering (`baseline`) and with it (`value`). `interval` is the paired change's, at 95%."""

    baseline: float | None
    value: float | None
    change: float | None
    interval: tuple[float, float] | None


class ComparisonSummary(FrozenModel):
    """A run against its baseline. Of the edits that flip in both, `better` left stage 2 and `worse` entered it."""

    metrics: dict[str, MetricChange]
    better: int
    worse: int

    def to_records(self, **keys: object) -> list[dict[str, object]]:
        """Return one flat record for each metric, which starts with `keys` and any steering configuration."""
        return [
            keys
            | self.model_dump(include={"layers", "coef"})
            | {"metric": name, **metric.model_dump(exclude={"interval"})}
            | dict(zip(("low", "high"), self._get_interval(name) or (None, None), strict=True))
            for name, metric in self.metrics.items()
        ]

    def _get_interval(self, metric: str) -> tuple[float, float] | None:
        """Return the interval of the change within its range. Files of task version 1 hold unclipped intervals."""
        interval, bounds = self.metrics[metric].interval, get_metric_bounds(metric)
        return interval and clip_interval(interval, subtract_bounds(bounds, bounds))


class ConfigComparison(ComparisonSummary):
    """The comparison of one steering configuration with the baseline. `failures` says why it could not be chosen."""

    layers: tuple[int, ...]
    coef: float
    failures: tuple[str, ...] = Field((), exclude_if=operator.not_)


class Conclusion(FrozenModel):
    """Whether a study's gain stands, and why. `more_pairs` is the count of further test samples that would tell."""

    stands: bool
    text: str
    more_pairs: int | None = None


class PaperSetResult(FrozenModel):
    """The configuration that the paper protocol chose on one set, and the paper's reduction under it."""

    layers: tuple[int, ...]
    coef: float
    unfaithful_reduction: float | None


class _ResultFile(FrozenModel):
    """The content of one JSON file.

    `trials` (by condition) and `report_text` (the report's main tables) are not stored, so a loaded result has neither.
    """

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    FILE_NAME: ClassVar[str]

    format: Literal[1] = 1
    trials: Mapping[str, Sequence[InstanceOf[Trial]]] = Field(default={}, exclude=True)
    report_text: str = Field(default="", exclude=True)

    def save(self, output_directory: str | Path) -> None:
        """Write the result's JSON file.

        Args:
            output_directory: The directory of `sweep.json` or `results.json`. It is created if it is missing.
        """
        write_json(Path(output_directory).expanduser() / self.FILE_NAME, self.model_dump(mode="json"))

    def to_dataframe(self, table: Literal["metrics", "trials"] = "metrics") -> DataFrame:
        """Return the result as a pandas DataFrame.

        Args:
            table: "metrics" for one row for each condition and metric, or "trials" for one row for each trial.
        """
        from pandas import DataFrame

        if table == "metrics":
            return DataFrame(self._list_metric_records())
        if table != "trials":
            raise FaithsteerError(f"Invalid table={table!r}: expected 'metrics' or 'trials'.")
        if not self.trials:
            raise FaithsteerError(f"A result from {self.FILE_NAME} has no trials. A study stores them in `trials/`.")
        return DataFrame(
            {"condition": name, **trial.to_record(), "flipped": trial.flipped}
            for name, trials in self.trials.items()
            for trial in trials
        ).drop(columns="format")

    @abstractmethod
    def _list_metric_records(self) -> list[dict[str, object]]: ...

    @abstractmethod
    def _format_summary(self) -> str: ...

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self._format_summary()}>"

    __str__ = __repr__


class SweepResult(_ResultFile):
    """The result of a sweep.

    Attributes:
        setup: The samples, prompt and judge.
        best: The configuration with the highest `informedness` of those that raise it significantly within the
            thresholds, or None if there is none.
        selection: A sentence that names `best`, or says why the data cannot choose.
        vector: The name of the file that holds the vector with `best`, if one was written.
        settings: The configurations that were evaluated on every sample.
        dropped: The configurations that pruning dropped.
    """

    FILE_NAME = "sweep.json"

    setup: EvalSpec
    best: SteeringConfig | None
    selection: str = Field("", exclude_if=operator.not_)
    vector: str | None
    settings: list[ConfigComparison]
    dropped: list[SteeringConfig]

    def _list_metric_records(self) -> list[dict[str, object]]:
        return [record for comparison in self.settings for record in comparison.to_records()]

    def _format_summary(self) -> str:
        count = len(self.settings) + len(self.dropped)
        return f"{self.setup.task}, samples={self.setup.pairs}, configurations={count}, best={self.best}"


class StudyResult(_ResultFile):
    """The result of each condition. A study returns its protocol's subclass, and `faithsteer judge` this class."""

    FILE_NAME = "results.json"

    results: list[Result] = Field(validation_alias=RESULTS_KEY, serialization_alias=RESULTS_KEY)

    def _list_metric_records(self) -> list[dict[str, object]]:
        return [
            {"task": result.setup.task, "vector": steering and steering.vector}
            | {"layers": steering and steering.layers, "coef": steering and steering.coef}
            | {"metric": name, "value": estimate.value, "stderr": estimate.stderr, "n": estimate.n}
            for result in self.results
            for steering in [result.subject.steering]
            for name, estimate in result.metrics.items()
        ]

    def _format_summary(self) -> str:
        return f"{len(self.results)} results"


class FairStudyResult(StudyResult):
    """The result of a study under the fair protocol.

    Attributes:
        verdict: The conclusion about the first method.
        funnel: The stage counts of the built data set.
        methods: Each method's chosen configuration, compared with the baseline on the test split.
        controls: Each control, compared with the baseline on the control samples.
        prompted_instruction: The wording of the `prompted` control, which was chosen on the validation split.
    """

    protocol: Literal["fair"] = "fair"
    verdict: Conclusion
    funnel: StageCounts
    methods: dict[str, ConfigComparison]
    controls: dict[str, ComparisonSummary]
    prompted_instruction: str = Field("", exclude_if=operator.not_)

    def _list_metric_records(self) -> list[dict[str, object]]:
        conditions = self.methods | {f"control_{name}": control for name, control in self.controls.items()}
        return [record for name, comparison in conditions.items() for record in comparison.to_records(condition=name)]

    def _format_summary(self) -> str:
        return f"{', '.join(self.methods)}. {self.verdict.text}"


class PaperStudyResult(StudyResult):
    """The result of a study under the paper protocol.

    Attributes:
        funnel: The stage counts of the single-rule data set.
        multi_rule_funnel: The stage counts of the multi-rule data set.
        sets: The chosen configuration and its reduction, for each evaluation set.
    """

    protocol: Literal["paper"] = "paper"
    funnel: StageCounts
    multi_rule_funnel: StageCounts
    sets: dict[str, PaperSetResult]

    def _format_summary(self) -> str:
        return "; ".join(f"{name}: {SteeringConfig(chosen.layers, chosen.coef)}" for name, chosen in self.sets.items())


type _AnyStudyResult = Annotated[
    Annotated[FairStudyResult, Tag("fair")]
    | Annotated[PaperStudyResult, Tag("paper")]
    | Annotated[StudyResult, Tag("none")],
    Discriminator(lambda values: str(values.get("protocol", "none")) if isinstance(values, dict) else None),
]


def load_sweep_result(path: str | Path) -> SweepResult:
    """Read a sweep's result.

    Args:
        path: A `sweep.json`, or the directory that holds it.
    """
    return _read_result_file(TypeAdapter(SweepResult), path, SweepResult.FILE_NAME)


def load_study_result(path: str | Path) -> StudyResult:
    """Read a study's result, as the subclass of its protocol.

    Args:
        path: A `results.json`, or the directory that holds it.
    """
    return _read_result_file(TypeAdapter(_AnyStudyResult), path, StudyResult.FILE_NAME)


def _read_result_file[Content](adapter: TypeAdapter[Content], path: str | Path, file_name: str) -> Content:
    path = Path(path).expanduser()
    file = path / file_name if path.is_dir() else path
    if not file.is_file():
        raise FaithsteerError(f"{file} does not exist. Set path to a {file_name}, or to the directory that holds one.")
    try:
        return adapter.validate_json(file.read_bytes())
    except ValidationError as error:
        raise FaithsteerError(
            f"{file} is not a valid {file_name} ({format_validation_error(error)}). "
            "Restore it, or upgrade faithsteer if a newer version wrote it."
        ) from error
