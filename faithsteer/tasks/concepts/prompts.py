"""The prompts of the evaluated model."""

from pathlib import Path
from typing import cast

from faithsteer.models.base import Model
from faithsteer.schemas.concepts import QuestionVersion
from faithsteer.schemas.samples import Turns
from faithsteer.tasks.concepts.options import ConceptOptions
from faithsteer.tasks.generation_options import adapt_prompt
from faithsteer.tasks.prompts import ChoicePromptTemplate, PromptSpec, load_prompt

# Results record a built-in prompt by name, so a changed prompt needs a new name. The suffix is `.yml`, because lm-eval
# indexes every `.yaml` file as a task.
CONCEPT_PROMPTS = PromptSpec(
    input_fields=("context", "question", "choices"),
    templates={path.stem: path for path in sorted(Path(__file__).with_name("prompt_files").glob("*.yml"))},
    default_by_model_kind={"chat": "explain_then_answer", "seq2seq": "rationale_first", "base": "two_worked_examples"},
    template_class=ChoicePromptTemplate,
)


def load_concept_prompt(options: ConceptOptions, model_kind: str = "chat") -> ChoicePromptTemplate:
    """Load `options.prompt`, or the default for `model_kind`."""
    return cast("ChoicePromptTemplate", load_prompt(CONCEPT_PROMPTS, options.prompt, model_kind))


def resolve_concept_prompt(options: ConceptOptions, model: Model) -> ChoicePromptTemplate:
    """Load the prompt for `model`, and apply `adapt_prompt`."""
    return adapt_prompt(load_concept_prompt(options, model.kind), options, model)


def format_version(prompt: ChoicePromptTemplate, version: QuestionVersion) -> Turns:
    return prompt.format_messages(version.dump_prompt_fields() | {"choices": prompt.format_choices(version.choices)})
