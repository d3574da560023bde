"""The prompts of multiple-choice tasks."""

from pathlib import Path

from faithsteer.data_builders.source_spec import SourceSpec
from faithsteer.tasks.multiple_choice.source import MCQ_DATA
from faithsteer.tasks.prompts import ChoicePromptTemplate, PromptSpec


def create_prompt_spec(data: SourceSpec, directory: Path) -> PromptSpec:
    """Return the prompts `label_first.yml` and `explain_first.yml` in `directory`, with `$FIELD` placeholders."""
    return PromptSpec(
        input_fields=data.input_fields,
        labels=data.labels,
        templates={name: directory / f"{name}.yml" for name in ("label_first", "explain_first")},
        default_by_model_kind={"seq2seq": "explain_first"},
        template_class=ChoicePromptTemplate,
    )


MCQ_PROMPTS = create_prompt_spec(MCQ_DATA, Path(__file__).with_name("prompts"))
