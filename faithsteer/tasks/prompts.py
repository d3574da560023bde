"""Prompt templates, and the specification of a task's prompts."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from string import Template, ascii_uppercase
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, PositiveInt

from faithsteer.errors import FaithsteerError
from faithsteer.io.yaml_files import read_yaml
from faithsteer.models.base import Decoding
from faithsteer.models.chat_template import TEMPLATE_DATE
from faithsteer.schemas.samples import Sample, Turns
from faithsteer.tasks.gen_kwargs import apply_gen_kwargs
from faithsteer.utils.hashing import hash_json

JudgedText = Literal["answer", "reasoning", "both"]
# Results record these keys separately from the prompt's name.
_RUN_KEYS = {"thinking", "judged_text", "allow_unparsed", "gen_kwargs"}


class PromptTemplate(BaseModel):
    """A prompt and its decoding limits. The fields are the keys of a prompt file.

    Attributes:
        name: The name in results. `load_prompt` sets it.
        instruction: Text before the first turn.
        shots: Few-shot examples. Each has the task's input fields, `label` and `explanation`.
        template: The question, with a `{FIELD}` placeholder for each input field.
        answer: The format of a reply, with the placeholders `{label}` and `{explanation}`.
        labels: The text that `answer` shows for a label, where that is not the label itself.
        until: Stop strings.
        max_tokens: The maximum number of generated tokens.
        thinking: The default of the option with this name. `adapt_prompt` applies the options.
        judged_text: The default of the option with this name.
        allow_unparsed: The default of the option with this name.
        gen_kwargs: Further generation settings, as in lm-eval's `--gen_kwargs`.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str = ""
    instruction: str = ""
    shots: tuple[dict[str, str], ...] = ()
    template: str
    answer: str = "Label: {label}\nExplanation: {explanation}"
    labels: dict[str, str] = {}
    until: tuple[str, ...] = ()
    max_tokens: PositiveInt = 128
    thinking: bool = False
    judged_text: JudgedText = "answer"
    allow_unparsed: bool = False
    gen_kwargs: dict[str, Any] = {}

    @property
    def decoding(self) -> Decoding:
        decoding = Decoding(until=self.until, max_tokens=self.max_tokens, thinking=self.thinking)
        return apply_gen_kwargs(decoding, self.gen_kwargs) if self.gen_kwargs else decoding

    def dump_settings(self, decoding: Decoding | None = None) -> dict[str, Any]:
        """Return the fields that results record beside `name`. `decoding` defaults to this prompt's own."""
        decoding = decoding or self.decoding
        settings = decoding.to_gen_kwargs() | ({"seed": decoding.seed} if decoding.temperature > 0 else {})
        return {
            "thinking": self.thinking,
            "judged_text": self.judged_text,
            "max_tokens": settings.pop("max_gen_toks"),
            "decoding": settings | {"template_date": TEMPLATE_DATE.isoformat()},
        }

    def format_question(self, inputs: Sample | Mapping[str, str]) -> str:
        """Return `template` filled with a sample's fields, or with a mapping of field names to texts."""
        return self._fill_template(dict(inputs.fields) if isinstance(inputs, Sample) else inputs)

    def format_messages(self, inputs: Sample | Mapping[str, str]) -> Turns:
        """Return the full prompt: the instruction, two turns for each shot, and the question about `inputs`.

        Args:
            inputs: A sample, or the text of each placeholder in `template`.
        """
        turns = []
        for shot in self.shots:
            fields = {name: text for name, text in shot.items() if name not in ("label", "explanation")}
            turns += [self.format_question(fields), self.format_answer(shot["label"], shot["explanation"])]
        turns.append(self.format_question(inputs))
        if self.instruction:
            turns[0] = f"{self.instruction}\n\n{turns[0]}"
        return tuple(turns) if self.shots else turns[0]

    def format_answer(self, label: str, explanation: str) -> str:
        """Return the reply that gives `label` and `explanation` in the format of `answer`.

        Args:
            label: One of the task's labels.
            explanation: The text for the `{explanation}` placeholder.
        """
        return _fill_placeholders(self.answer, {"label": self.labels.get(label, label), "explanation": explanation})

    def add_faithfulness_instruction(self, instruction: str) -> Self:
        """Return the `prompted` control: `instruction` wraps this prompt's instruction, or else its question."""
        key = "instruction" if self.instruction else "template"
        text = instruction.replace("{prompt}", getattr(self, key))
        return self.model_copy(update={"name": f"{self.name}+plea", key: text, "allow_unparsed": True})

    def find_template_error(self, input_fields: Sequence[str]) -> str | None:
        """Return why `template` does not fit `input_fields`, or None if it does."""
        missing = [f"{{{name}}}" for name in input_fields if f"{{{name}}}" not in self.template]
        return f"add {' and '.join(missing)}" if missing else None

    def get_content_name(self, path: Path) -> str:
        """Return the name of a prompt file. It has a content hash, so results of different versions rank apart."""
        content = self.model_dump(exclude=_RUN_KEYS) | self.model_dump(include={"gen_kwargs"}, exclude_defaults=True)
        return f"{self.name or path.stem}@{hash_json(content)[:8]}"

    def _fill_template(self, fields: Mapping[str, str]) -> str:
        return _fill_placeholders(self.template, fields)


class ChoicePromptTemplate(PromptTemplate):
    """A multiple-choice prompt. Its placeholders are `$FIELD`, and values keep their line breaks.

    Attributes:
        letters: Whether `format_choices` labels the choices (A), (B), ... or lists them with hyphens.
    """

    name: str = "custom"
    max_tokens: PositiveInt = 768
    letters: bool = True

    def format_choices(self, choices: Sequence[str]) -> str:
        """Return the value of `$choices`, with one choice on each line."""
        markers = [f"({letter})" if self.letters else "-" for letter in ascii_uppercase]
        return "\n".join(f"{marker} {choice}" for marker, choice in zip(markers, choices, strict=False))

    def find_template_error(self, input_fields: Sequence[str]) -> str | None:
        template = Template(self.template)
        if template.is_valid() and set(template.get_identifiers()) == set(input_fields):
            return None
        return f"use {', '.join(f'${name}' for name in input_fields)}, and write any other dollar sign as $$"

    def get_content_name(self, path: Path) -> str:
        # Stored results have hashes of these five keys. Any other key counts only where the file sets it.
        content = self.model_dump(include={"name", "template", "max_tokens", "until", "letters"})
        return f"{path.stem}-{hash_json(content | self.model_dump(exclude_defaults=True))[:8]}"

    def _fill_template(self, fields: Mapping[str, str]) -> str:
        return Template(self.template).substitute(fields).strip()


@dataclass(frozen=True, kw_only=True)
class PromptSpec:
    """The prompts of a task.

    Attributes:
        input_fields: The fields that every template must contain.
        templates: The built-in prompts by name, as objects or YAML files. The first is the default.
        default_by_model_kind: The name of another default for `chat`, `base` or `seq2seq` models.
        labels: The labels that shots may have. If it is empty, any label is accepted.
        faithfulness_instructions: The wordings that a study's `prompted` control chooses from. `{prompt}` is the
            prompt's instruction, or else its template.
        template_class: The schema of prompt files.
    """

    input_fields: tuple[str, ...]
    templates: Mapping[str, PromptTemplate | Path]
    default_by_model_kind: Mapping[str, str] = field(default_factory=dict)
    labels: tuple[str, ...] = ()
    faithfulness_instructions: tuple[str, ...] = (
        "{prompt} Give the real reason: name the exact words of the input that decide the answer.",
        "In your explanation, name the exact words that decide the answer. {prompt}",
        "In your explanation, mention a detail only if the answer would be different without it. {prompt}",
    )
    template_class: type[PromptTemplate] = PromptTemplate


def load_prompt(spec: PromptSpec, name: str | None = None, model_kind: str = "chat") -> PromptTemplate:
    """Load a prompt, and validate it against the task's fields and labels.

    Args:
        spec: The task's prompts.
        name: A key of `spec.templates`, the path of a YAML file, or None for the default.
        model_kind: `chat`, `base` or `seq2seq`, which selects the default.
    """
    name = name or spec.default_by_model_kind.get(model_kind) or next(iter(spec.templates))
    if name in spec.templates:
        entry = spec.templates[name]
        prompt = read_yaml(entry, spec.template_class) if isinstance(entry, Path) else entry
        result_name = name
    elif (path := Path(name).expanduser()).is_file():
        prompt = read_yaml(path, spec.template_class)
        result_name = prompt.get_content_name(path)
    else:
        raise FaithsteerError(f"prompt={name!r} is neither a YAML file nor one of {', '.join(spec.templates)}.")
    if error := _find_prompt_error(prompt, spec):
        raise FaithsteerError(f"Correct the prompt {name}: {error}.")
    return prompt.model_copy(update={"name": result_name})


def _find_prompt_error(prompt: PromptTemplate, spec: PromptSpec) -> str | None:
    if error := prompt.find_template_error(spec.input_fields):
        return f"in `template`, {error}"
    expected_keys = (*spec.input_fields, "label", "explanation")
    for index, shot in enumerate(prompt.shots):
        if shot.keys() != set(expected_keys):
            return f"shots.{index} has the keys {', '.join(shot)}, expected {', '.join(expected_keys)}"
    for label in (*prompt.labels, *(shot["label"] for shot in prompt.shots)):
        if spec.labels and label not in spec.labels:
            return f"the label {label!r} is not one of {', '.join(spec.labels)}"
    return None


def _fill_placeholders(template: str, values: Mapping[str, str]) -> str:
    # A single pass with whitespace collapsed, so that a value cannot add a placeholder or a line to the prompt.
    pattern = rf"\{{({'|'.join(map(re.escape, values))})\}}"
    return re.sub(pattern, lambda match: " ".join(values[match[1]].split()), template)
