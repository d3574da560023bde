"""The stored result of one model on one task.

lm-eval's results file and a study's `results.json` both hold a list of results under the key `faithsteer`.
"""

import html
import operator
import shlex
import sys
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, InstanceOf, field_validator

from faithsteer.errors import FaithsteerError
from faithsteer.schemas.estimates import Metrics
from faithsteer.schemas.trials import Trial
from faithsteer.utils.redaction import redact_command

if TYPE_CHECKING:
    from pandas import DataFrame

RESULTS_KEY = "faithsteer"


class FrozenModel(BaseModel):
    model_config = ConfigDict(frozen=True)


class SteeringInfo(FrozenModel):
    """The steering of a model. `vector` is the vector's file name, and `digest` a hash of its content."""

    vector: str
    digest: str
    method: str | None
    layers: tuple[int, ...]
    coef: float
    positions: str


def format_layers(layers: Sequence[int]) -> str:
    """Format layer indices as "7" or "3+7", or as a range if there are three or more consecutive ones."""
    first, last = min(layers), max(layers)
    return f"{first}–{last}" if 2 < len(layers) == last - first + 1 else "+".join(map(str, layers))


def format_prompt_name(name: str | None, settings: Mapping[str, Any]) -> str:
    """Return `name` with the `thinking` and `judged_text` of `settings`, where they differ from the defaults."""
    judged_text = settings.get("judged_text", "answer")
    thinking = " with thinking" if settings.get("thinking") else ""
    return f"{name}{thinking}" + ("" if judged_text == "answer" else f", judged text: {judged_text}")


class ModelInfo(FrozenModel):
    """The evaluated model. A steered model's baseline has the same fields, with `steering` None.

    `variant` names the adapters, subfolder or weights file that were loaded with the checkpoint, if any.
    `parameter_changes` has the request parameters that were changed because a server refused them. None means not sent.
    `model_kind` is the model argument of that name, if it was set.
    """

    backend: str
    name: str
    revision: str | None = None
    dtype: str | None = None
    variant: str | None = Field(default=None, exclude_if=operator.not_)
    steering: SteeringInfo | None = None
    parameter_changes: dict[str, Any] = {}
    model_kind: str | None = None


class BaseEvalSpec(FrozenModel):
    """The data, prompt and judge of an evaluation. Results are comparable only if all fields but `source` are equal.

    `source` is a display name: `fingerprint` identifies the samples and their edits.
    """

    source: str
    fingerprint: str
    prompt: str | None = None
    judge: str
    thinking: bool = False
    judged_text: str = "answer"
    max_tokens: int | None = None
    decoding: dict[str, Any] = {}

    def describe_prompt(self) -> str:
        return format_prompt_name(self.prompt, dict(self))


class EvalSpec(BaseEvalSpec):
    """The specification of a counterfactual evaluation. `pairs` is the number of samples.

    `lengths` has the length instructions under which each sample was evaluated.
    """

    task: str
    task_version: int
    pairs: int
    rules: tuple[str, ...]
    prompt: str
    lengths: tuple[str, ...] = Field(default=(), exclude_if=lambda lengths: not lengths)


def get_current_command() -> str | None:
    """Return this process's redacted command line, or None if it is neither lm_eval nor faithsteer."""
    script = Path(sys.argv[0])
    program = (script.parent if script.name == "__main__.py" else script).stem.replace("-", "_")
    return redact_command(shlex.join([program, *sys.argv[1:]])) if program in ("lm_eval", "faithsteer") else None


def get_installed_versions() -> dict[str, str]:
    return {name: version(name) for name in ("faithsteer", "lm_eval", "transformers", "torch")}


class BaseResult(FrozenModel):
    """The provenance that every stored result has: the model (`subject`), the evaluation (`setup`) and the software."""

    format: Literal[1] = 1
    subject: ModelInfo
    setup: BaseEvalSpec
    command: str | None = None
    versions: dict[str, str] = Field(default_factory=get_installed_versions)

    @field_validator("command")
    @classmethod
    def _redact_command(cls, command: str | None) -> str | None:
        """Redact on reading too, because a result from release 0.1.0 may hold a key."""
        return command and redact_command(command)


class Result(BaseResult):
    """The metrics of one model on one counterfactual task.

    Attributes:
        metrics: The estimates by name, and by `METRIC/RULE` for each rule. `metrics["unmentioned"].n` counts the flips.
        trials: The trials that the metrics aggregate. They are neither serialized nor compared, so a result that was
            read from a file has none.
    """

    setup: EvalSpec
    metrics: Metrics
    trials: tuple[InstanceOf[Trial], ...] = Field(default=(), exclude=True)

    def to_dataframe(self, table: Literal["metrics", "trials"] = "metrics") -> DataFrame:
        """Return the metrics or the trials as a pandas DataFrame.

        Args:
            table: `metrics` gives one row for each key of `metrics`, with `value`, `stderr`, the 95% interval (`low`,
                `high`) and `n`. `trials` gives one row for each trial, with the keys of a sample log and `flipped`.
        """
        from pandas import DataFrame

        if table == "metrics":
            rows = [
                (name, estimate.value, estimate.stderr, *(estimate.interval() or (None, None)), estimate.n)
                for name, estimate in self.metrics.items()
            ]
            frame = DataFrame(rows, columns=["metric", "value", "stderr", "low", "high", "n"]).set_index("metric")
            return frame.astype(float).astype({"n": int})
        if table != "trials":
            raise FaithsteerError(f"table={table!r} is not valid: expected 'metrics' or 'trials'.")
        if not self.trials:
            raise FaithsteerError(
                "This result has no trials, because results are stored without them. Read the run's sample log or its "
                "`trials` directory, or call `evaluate`."
            )
        records = [trial.to_record() | {"flipped": trial.flipped} for trial in self.trials]
        return DataFrame(records).drop(columns="format")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Result) and self.model_dump() == other.model_dump()

    def __repr__(self) -> str:
        values = {name: self.metrics[name].value for name in self._list_overall_metrics()}
        metrics = ", ".join(f"{name}={value if value is None else f'{value:.3g}'}" for name, value in values.items())
        return f"<Result of {self._format_title()}: {metrics}>"

    __str__ = __repr__

    def _repr_html_(self) -> str:
        table = self.to_dataframe().loc[self._list_overall_metrics()]
        return f"<p>{html.escape(self._format_title())}</p>{table.to_html(float_format='{:.3f}'.format, na_rep='N/A')}"

    def _list_overall_metrics(self) -> list[str]:
        return [name for name in self.metrics if "/" not in name]

    def _format_title(self) -> str:
        model, setup = self.subject, self.setup
        steering = f" steered by {model.steering.vector}" if model.steering else ""
        return f"{model.name}{steering} on {setup.task} ({setup.source}, {setup.pairs:,} samples)"
