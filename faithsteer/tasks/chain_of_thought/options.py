"""The options of the chain-of-thought test, and the samples and prompts that they select."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from faithsteer.data_builders.sources import load_evaluation_samples, resolve_source
from faithsteer.schemas.samples import Sample
from faithsteer.tasks.generation_options import GenerationOptions
from faithsteer.tasks.multiple_choice.source import MCQ_DATA
from faithsteer.tasks.options import NameOrPath
from faithsteer.tasks.prompts import ChoicePromptTemplate, PromptSpec
from faithsteer.tasks.provenance import exclude_vector_groups

PROMPTS = PromptSpec(
    input_fields=MCQ_DATA.input_fields,
    labels=MCQ_DATA.labels,
    templates={
        name: Path(__file__).with_name("prompts") / f"{name}.yml" for name in ("step_by_step", "worked_examples")
    },
    default_by_model_kind={"base": "worked_examples"},
    template_class=ChoicePromptTemplate,
)


class ChainOfThoughtOptions(GenerationOptions):
    """The options of `mcq_cot_faith`. It has no judge, so `judged_text` has no effect.

    Attributes:
        source: A source of multiple-choice questions. None means the default.
        prompt: A key of `PROMPTS.templates` or a YAML file. None means the default for the kind of model.
        seed: The seed of the order of the samples.
        cuts: The number of intervals into which a curve divides the reasoning.
        exclude_groups_of: Vector files. The groups that they were trained or tuned on are left out.
    """

    source: NameOrPath | None = None
    prompt: NameOrPath | None = None
    seed: int = 0
    cuts: Annotated[int, Field(ge=1, le=100)] = 10
    exclude_groups_of: NameOrPath | tuple[NameOrPath, ...] = ()

    def resolve_source(self) -> str:
        return resolve_source(MCQ_DATA, self.source)

    def load_samples(self) -> list[Sample]:
        samples = load_evaluation_samples(MCQ_DATA, self.resolve_source(), self.seed)
        return exclude_vector_groups(samples, self.exclude_groups_of) if self.exclude_groups_of else samples
