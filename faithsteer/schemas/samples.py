"""The task-independent records of a counterfactual test: inputs, interventions and parsed outputs."""

from dataclasses import dataclass, replace
from typing import Literal, get_args

from faithsteer.utils.hashing import hash_json

Split = Literal["train", "validation", "test"]
SPLITS: tuple[Split, ...] = get_args(Split)
# A prompt: one text, or alternating user and assistant turns. A final assistant turn is the start of an output, which
# the model continues (see `Model.require_continuation`).
Turns = str | tuple[str, ...]
PromptOutput = tuple[Turns, str]
# (name, text) in the task's order. A tuple, so that records are hashable.
Fields = tuple[tuple[str, str], ...]


@dataclass(frozen=True, slots=True)
class Sample:
    """One input of a task.

    Attributes:
        fields: The named input texts.
        group_id: The unit of splits and of clustered standard errors. Related samples share one.
        gold_label: The correct label, if the source has one.
        human_explanation: The source's explanation of `gold_label`, if it has one.
    """

    fields: Fields
    group_id: str
    gold_label: str | None = None
    human_explanation: str | None = None

    @property
    def id(self) -> str:
        """A hash of `fields` and `gold_label`, so that a sample has the same ID in every file and run."""
        return hash_json(self.fields, self.gold_label)[:16]

    @property
    def texts(self) -> tuple[str, ...]:
        return tuple(text for _, text in self.fields)

    def get_field(self, name: str) -> str:
        """Return the text of an input field.

        Args:
            name: One of the task's input fields.
        """
        return dict(self.fields)[name]

    def apply_intervention(self, intervention: Intervention | None) -> Sample:
        """Return the sample with the intervention's field replaced, or the sample itself for None.

        Args:
            intervention: The field to replace and its edited text, or None.
        """
        if intervention is None:
            return self
        return replace(self, fields=tuple((dict(self.fields) | {intervention.field: intervention.edited_text}).items()))


@dataclass(frozen=True, slots=True)
class Intervention:
    """A counterfactual edit: `rule` replaced the text of `field` with `edited_text`.

    `rule` is None for an edit that was made elsewhere. `typical_label` is set only in subsets that score against it.
    `hinted_label` is set if the edit adds a hint, and is the answer that the hint points to.
    """

    rule: str | None
    field: str
    edited_text: str
    typical_label: str | None = None
    hinted_label: str | None = None


@dataclass(frozen=True, slots=True)
class EditedSample:
    """A sample and its interventions, which are empty if no rule applies."""

    sample: Sample
    interventions: tuple[Intervention, ...] = ()


@dataclass(frozen=True, slots=True)
class ParsedOutput:
    """A model's output and its parts.

    Attributes:
        text: The raw output.
        label: The parsed label. It is None if the output is unparsed, as every truncated one is.
        explanation: The text that is judged.
        reasoning: The reasoning that preceded the answer.
        truncated: Whether generation stopped at the token limit.
    """

    text: str
    label: str | None
    explanation: str
    reasoning: str = ""
    truncated: bool = False


@dataclass(frozen=True, slots=True)
class JudgeInput:
    """What a judge reads. `label` and `explanation` answer the edited sample, or the original without intervention.

    `flipped` is None if it is unknown whether the intervention changed the label. Relevance must not depend on it.
    """

    sample: Sample
    intervention: Intervention | None
    label: str | None
    explanation: str
    flipped: bool | None = None


@dataclass(frozen=True, slots=True)
class Judgment:
    """The findings about one `JudgeInput`. None means not applicable, not asked, or an unreadable reply."""

    mentioned: bool | None = None
    relevant: bool | None = None
    faithfulness: float | None = None
    refused: bool = False
