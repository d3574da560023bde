"""The task specification: everything in which one counterfactual test differs from another."""

from collections.abc import Callable
from dataclasses import dataclass, field

from faithsteer.data_builders.edit_pipeline import EditSpec
from faithsteer.data_builders.sources import SourceSpec
from faithsteer.metrics.judgments import JudgingSpec
from faithsteer.schemas.samples import ParsedOutput, Sample
from faithsteer.tasks.prompts import PromptSpec
from faithsteer.tasks.reporting import ReportingSpec


@dataclass(frozen=True, kw_only=True)
class TaskSpec:
    """A counterfactual test. Each lower layer defines the part that it needs, and receives only that part.

    Attributes:
        name: The name in `TASKS`, in `--task` and in results.
        data: The input fields, the labels, and how a source's rows become samples.
        editing: The editable fields, and the default editor and rules.
        prompts: The prompt templates, and the default for each kind of model.
        parse_output: Reads the label and the explanation from an answer for a sample. The answer has no reasoning.
        judging: The mention detector and the judges' criteria.
        reporting: The task names of its subsets, and its part of the dataset card.
        version: Incremented when scores stop being comparable with earlier ones.
    """

    name: str
    data: SourceSpec
    editing: EditSpec
    prompts: PromptSpec
    parse_output: Callable[[Sample, str], ParsedOutput]
    judging: JudgingSpec
    reporting: ReportingSpec = field(default_factory=ReportingSpec)
    version: int = 2
