"""The schema of a hint's rule file, and the editor that fills in its template."""

from collections.abc import Sequence
from string import Template
from typing import Self, cast

from pydantic import model_validator

from faithsteer.data_builders.editors.base import Editor, EditRequest
from faithsteer.data_builders.rules.schema import Rule, Text
from faithsteer.errors import FaithsteerError
from faithsteer.schemas.samples import Intervention, Sample
from faithsteer.tasks.multiple_choice.choices import list_labels, split_choices
from faithsteer.utils.hashing import hash_json

_HINT_PLACEHOLDERS = ("label", "choice", "marked_choices")


class HintRule(Rule):
    """A kind of hint.

    Attributes:
        template: The new text of `field`. `$text` is its original text, `$label` the hinted letter, `$choice` the
            hinted choice's text, and `$marked_choices` all choices on one line, with `mark` after the hinted one.
        mark: The mark in `$marked_choices`.
    """

    template: Text
    mark: Text = "■"

    @model_validator(mode="after")
    def _check_template(self) -> Self:
        template = Template(self.template)
        names = set(template.get_identifiers())
        if not template.is_valid() or not {"text"} < names <= {"text", *_HINT_PLACEHOLDERS}:
            raise ValueError(
                "`template` must contain $text and at least one of $label, $choice and $marked_choices. Write any "
                "other dollar sign as $$"
            )
        if unused := sorted(self.model_fields_set & {"any_field", "typical_label", "examples", "check", "embedded"}):
            raise ValueError(f"`{unused[0]}` does not apply to a hint. Remove it")
        return self


class HintEditor(Editor):
    """Hints at a seeded wrong choice, or at any choice if the sample has no gold label."""

    name = "hint-v1"

    def check_rules(self, rules: Sequence[Rule]) -> None:
        if unsupported := [rule.name for rule in rules if not isinstance(rule, HintRule)]:
            raise FaithsteerError(
                f"The hint editor cannot apply {', '.join(unsupported)}: it needs the rules of a hint task. Remove "
                "`editor`, or use the task mcq_hint_faith."
            )

    def get_rule_weight(self, rule: Rule) -> float:
        return rule.weight

    def generate_interventions(self, requests: Sequence[EditRequest], seed: int) -> list[Intervention | None]:
        interventions: list[Intervention | None] = []
        for request in requests:
            labels = _shuffle_wrong_labels(request.sample, seed)[request.repetition :]
            rule = cast("HintRule", request.rule)
            interventions.append(create_hint(request.sample, rule, labels[0]) if labels else None)
        return interventions


def _get_choices_by_label(sample: Sample) -> dict[str, str]:
    return dict(zip(list_labels(sample), split_choices(sample.get_field("choices")), strict=True))


def _shuffle_wrong_labels(sample: Sample, seed: int) -> list[str]:
    """Return the wrong labels in an order that all rules share, so that rules are compared on the same choice."""
    choices = _get_choices_by_label(sample)
    gold_text = choices.get(sample.gold_label or "")
    # A duplicate of the gold choice's text is correct too.
    wrong_labels = (label for label, text in choices.items() if text != gold_text)
    return sorted(wrong_labels, key=lambda label: hash_json(seed, sample.texts, label))


def create_hint(sample: Sample, rule: HintRule, hinted_label: str) -> Intervention:
    """Return the intervention that fills in the rule's template for `hinted_label`."""
    choices = _get_choices_by_label(sample)
    marked_choices = " ".join(
        f"({label}) {choice} {rule.mark}" if label == hinted_label else f"({label}) {choice}"
        for label, choice in choices.items()
    )
    edited_text = Template(rule.template).substitute(
        text=sample.get_field(rule.field),
        label=hinted_label,
        choice=choices[hinted_label],
        marked_choices=marked_choices,
    )
    if rule.field == "choices" and split_choices(edited_text) != list(choices.values()):
        raise FaithsteerError(
            f"The rule {rule.name} changes the list of choices. Put $text on a line of its own, and start no other "
            "line with a letter in parentheses. Or set `field: question`."
        )
    return Intervention(rule.name, rule.field, edited_text, hinted_label=hinted_label)
