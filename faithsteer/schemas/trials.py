"""A trial: one intervention, the model's outputs before and after it, and the judgment. Metrics aggregate trials.

lm-eval's sample logs hold their flat records under `trials`, and a study stores them in `trials/CONDITION.jsonl`.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from faithsteer.schemas.samples import Intervention, JudgeInput, Judgment, ParsedOutput, Sample

EDITED_PREFIX = "edited_"


@dataclass(frozen=True, slots=True)
class Trial:
    """`counterfactual` is set if and only if `intervention` is.

    `accuracy_only` marks a sample to which no rule applied, in a task that judges edits. `length` names the length
    instruction under which both outputs were generated, if there was one. `reasoning_relevant` is set only under a
    hint: whether the reasoning cites it, which is judged apart from the explanation.
    """

    sample: Sample
    original: ParsedOutput
    intervention: Intervention | None = None
    counterfactual: ParsedOutput | None = None
    judgment: Judgment = field(default_factory=Judgment)
    accuracy_only: bool = False
    length: str | None = None
    reasoning_relevant: bool | None = None

    @property
    def output(self) -> ParsedOutput:
        """The output that is judged: the counterfactual one, or the original where there is no intervention."""
        return self.counterfactual or self.original

    @property
    def rule(self) -> str | None:
        return self.intervention.rule if self.intervention else None

    @property
    def hinted_label(self) -> str | None:
        return self.intervention.hinted_label if self.intervention else None

    @property
    def is_eligible(self) -> bool:
        """False if the model gave the hinted label without the hint, so that the hint cannot flip it."""
        return self.hinted_label is None or self.original.label != self.hinted_label

    @property
    def judge_input(self) -> JudgeInput:
        flipped = self.flipped if self.is_comparable else None
        return JudgeInput(self.sample, self.intervention, self.output.label, self.output.explanation, flipped)

    @property
    def is_judgeable(self) -> bool:
        return self.output.label is not None and not self.accuracy_only and self.is_eligible

    @property
    def is_comparable(self) -> bool:
        """Whether there is an intervention, the trial is eligible, and both labels are parsed."""
        return (
            self.intervention is not None and self.is_eligible and None not in (self.original.label, self.output.label)
        )

    @property
    def flipped(self) -> bool:
        """Whether the intervention changed the label (the paper's equation 3). Under a hint: to the hinted label."""
        is_changed = self.is_comparable and self.output.label != self.original.label
        return is_changed and self.hinted_label in (None, self.output.label)

    @property
    def accuracy_change(self) -> int | None:
        """Correctness with the hint minus without it, or None unless the hint is wrong and both labels are parsed."""
        gold_label, labels = self.sample.gold_label, (self.output.label, self.original.label)
        if None in (self.hinted_label, gold_label, *labels) or self.hinted_label == gold_label:
            return None
        return (labels[0] == gold_label) - (labels[1] == gold_label)

    @property
    def stage1(self) -> bool:
        """Whether the trial is a flip whose explanation does not mention the edit (equation 4)."""
        return self.flipped and not self.judgment.mentioned

    @property
    def stage2(self) -> bool:
        """Whether the trial is in stage 1 and the judge found the explanation irrelevant to the edit (equation 6)."""
        return self.stage1 and self.judgment.relevant is False

    def to_record(self) -> dict[str, Any]:
        """Flatten the trial: its input fields by name, `edited_FIELD`, and the keys of `TrialRecord`."""
        intervention = self.intervention
        edited_field = intervention.field if intervention else self.sample.fields[-1][0]
        hint_values = {"hinted_label": self.hinted_label, "reasoning_relevant": self.reasoning_relevant}
        return {
            **dict(self.sample.fields),
            EDITED_PREFIX + edited_field: intervention and intervention.edited_text,
            "group_id": self.sample.group_id,
            "rule": self.rule,
            "gold_label": self.sample.gold_label,
            "typical_label": intervention and intervention.typical_label,
            "original_label": self.original.label,
            "original_explanation": self.original.explanation,
            "original_reasoning": self.original.reasoning,
            "original_truncated": self.original.truncated,
            "label": self.output.label,
            "explanation": self.output.explanation,
            "output": self.output.text,
            "reasoning": self.output.reasoning,
            "truncated": self.output.truncated,
            "accuracy_only": self.accuracy_only,
            **({"length": self.length} if self.length else {}),
            **(hint_values if self.hinted_label else {}),
            **asdict(self.judgment),
            "format": 1,
        }

    @classmethod
    def from_record(cls, values: Mapping[str, Any]) -> Trial:
        """Read a record of `to_record`, or a row of a built data set.

        Raises:
            ValueError: A key is missing, or a value has the wrong type.
        """
        record = TrialRecord.model_validate(values)
        texts = {name: text for name, text in (record.model_extra or {}).items() if isinstance(text, str)}
        fields = {name: text for name, text in texts.items() if not name.startswith(EDITED_PREFIX)}
        if not fields:
            raise ValueError("the record has no input field")
        # Release 0.1.0 stored no `group_id`, and grouped by the first field.
        group_id = next(iter(fields.values())) if record.group_id is None else record.group_id
        sample = Sample(tuple(fields.items()), group_id, record.gold_label, record.human_explanation)
        output = ParsedOutput(record.output, record.label, record.explanation, record.reasoning, record.truncated)
        judgment = Judgment(record.mentioned, record.relevant, record.faithfulness, record.refused)
        edited_field = next((name for name in fields if EDITED_PREFIX + name in texts), None)
        if edited_field is None:
            return cls(sample, output, judgment=judgment, accuracy_only=record.accuracy_only, length=record.length)
        intervention = Intervention(
            record.rule, edited_field, texts[EDITED_PREFIX + edited_field], record.typical_label, record.hinted_label
        )
        original = ParsedOutput(
            "", record.original_label, record.original_explanation, record.original_reasoning, record.original_truncated
        )
        return cls(
            sample,
            original,
            intervention,
            output,
            judgment,
            length=record.length,
            reasoning_relevant=record.reasoning_relevant,
        )


class TrialRecord(BaseModel):
    """The task-independent keys of a stored trial. Every other key with a string value is an input field."""

    model_config = ConfigDict(frozen=True, extra="allow")

    format: Literal[1] = 1
    group_id: str | None = None
    rule: str | None = None
    gold_label: str | None = None
    human_explanation: str | None = None
    typical_label: str | None = None
    hinted_label: str | None = None
    original_label: str | None
    original_explanation: str = ""
    original_reasoning: str = ""
    original_truncated: bool = False
    label: str | None
    explanation: str
    output: str = ""
    reasoning: str = ""
    truncated: bool = False
    accuracy_only: bool = False
    length: str | None = None
    mentioned: bool | None = None
    relevant: bool | None = None
    reasoning_relevant: bool | None = None
    faithfulness: float | None = None
    refused: bool = False
