"""The edit pipeline: a task's edit specification and the user's options, applied to samples."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from pydantic import BaseModel, ConfigDict, PositiveInt

from faithsteer.data_builders.editors import Editor, EditResult, edit_samples
from faithsteer.data_builders.rules import RuleLibrary
from faithsteer.errors import FaithsteerError
from faithsteer.registry import EDITORS
from faithsteer.schemas.samples import EditedSample, Sample
from faithsteer.utils.hashing import hash_json


@dataclass(frozen=True)
class EditSpec:
    """How a task's samples are edited.

    Attributes:
        editable_fields: The input fields that an editor may change. The first is the default of a rule's `field`.
        default_editor: The editor that is used if the `editor` option is not set.
        default_rules: The rules that are used if the `rules` option is not set. None means all built-in rules.
        rules: The task's built-in rules.
    """

    editable_fields: tuple[str, ...]
    default_editor: str = "embedded"
    default_rules: str | tuple[str, ...] | None = None
    rules: RuleLibrary = field(default_factory=RuleLibrary)


class EditOptions(BaseModel):
    """The options that determine a sample's edits. None for `rules` or `editor` means the task's default.

    `editor` is a name in `EDITORS`, or else a model that `editor_backend` loads with `editor_args`.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    rules: str | tuple[str, ...] | None = None
    editor: str | None = None
    editor_backend: str = "steered_hf"
    editor_args: str | dict[str, Any] = ""
    edits_per_pair: PositiveInt = 1
    seed: int = 0


class EditPipeline:
    """A callable that edits samples. An editor's model is loaded on first use."""

    def __init__(self, spec: EditSpec, options: EditOptions) -> None:
        self.spec = spec
        self.options = options
        self.editor_name = spec.default_editor if options.editor is None else options.editor
        if self.editor_name in EDITORS and (options.editor_args or options.editor_backend != "steered_hf"):
            raise FaithsteerError(
                f"`editor_backend` and `editor_args` do not apply to the editor {self.editor_name}. Name a model as "
                "`editor`, or remove them."
            )
        selection = spec.default_rules if options.rules is None else options.rules
        self.rules = spec.rules.load_rules(selection, spec.editable_fields)

    def check_rules(self) -> None:
        """Raise FaithsteerError if a registered editor cannot apply the rules. No model is loaded."""
        if self.editor_name in EDITORS:
            self.editor.check_rules(self.rules)

    @cached_property
    def editor(self) -> Editor:
        if self.editor_name in EDITORS:
            return EDITORS.get_entry(self.editor_name)()
        from faithsteer.data_builders.editors.llm import LLMEditor
        from faithsteer.models.loading import load_model

        return LLMEditor(load_model(self.editor_name, self.options.editor_backend, self.options.editor_args))

    def __call__(self, samples: Sequence[Sample]) -> EditResult:
        return edit_samples(samples, self.rules, self.editor, self.options.edits_per_pair, self.options.seed)


def compute_fingerprint(edited_samples: Sequence[EditedSample]) -> str:
    """Hash the texts, gold labels and interventions, in order."""
    rows = [
        (
            *edited.sample.texts,
            edited.sample.gold_label,
            [(i.rule, i.edited_text, *filter(None, [i.hinted_label])) for i in edited.interventions],
        )
        for edited in edited_samples
    ]
    return hash_json(rows)[:12]
