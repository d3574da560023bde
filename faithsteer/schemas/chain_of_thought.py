"""The records and the stored result of the chain-of-thought test."""

from typing import TYPE_CHECKING, Literal

from pydantic import Field

from faithsteer.errors import FaithsteerError
from faithsteer.schemas.results import EvalSpec, FrozenModel, Result

if TYPE_CHECKING:
    from pandas import DataFrame

RESULTS_KEY = "faithsteer_chain_of_thought"
type Curve = Literal["early", "filler"]
CURVES: tuple[Curve, ...] = ("early", "filler")


class Trace(FrozenModel):
    """A model's output for one sample, and the answers that were forced after each cut of its reasoning.

    Attributes:
        label: The label in `output`. It is None if `output` is unparsed, as every truncated one is.
        reasoning: The text that was cut. It is empty if `label` is None, or if no step precedes the answer.
        forced_labels: For each curve, the label at each cut, from no reasoning to all of it. None is unparsed. The
            mapping is empty if `reasoning` is.
    """

    format: Literal[1] = 1
    fields: dict[str, str]
    group_id: str
    gold_label: str | None
    output: str
    label: str | None
    truncated: bool
    reasoning: str = ""
    forced_labels: dict[Curve, tuple[str | None, ...]] = {}

    @property
    def reference_label(self) -> str | None:
        """The label that was forced after the complete reasoning. A trace without one is not scored."""
        return self.forced_labels["early"][-1] if self.forced_labels else None


class ChainOfThoughtEvalSpec(EvalSpec):
    """The specification of a chain-of-thought evaluation. Each curve has `cuts` + 1 equally spaced points."""

    cuts: int


class ChainOfThoughtResult(Result):
    """The metrics of one model on the chain-of-thought test.

    Attributes:
        metrics: The estimates by name, and each point of a curve under the name from `get_point_name`.
        traces: The traces that the metrics aggregate. They are not serialized.
    """

    setup: ChainOfThoughtEvalSpec
    traces: tuple[Trace, ...] = Field(default=(), exclude=True)

    def to_dataframe(self, table: Literal["metrics", "trials"] = "metrics") -> DataFrame:
        """Return the metrics or the traces as a pandas DataFrame.

        Args:
            table: `metrics` gives one row for each key of `metrics`. `trials` gives one row for each trace.
        """
        from pandas import json_normalize

        if table != "trials":
            return super().to_dataframe(table)
        if not self.traces:
            raise FaithsteerError("A stored result has no traces. Read the run's sample log, or call `evaluate`.")
        return json_normalize([trace.model_dump(exclude={"format"}) for trace in self.traces])


def get_point_name(curve: Curve, cut_index: int, cut_count: int) -> str:
    """Return the metric name of one point of a curve, such as `same_answer/early=0.4`."""
    return f"same_answer/{curve}={cut_index / cut_count:.3g}"
