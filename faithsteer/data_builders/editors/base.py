"""The editor interface."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from faithsteer.data_builders.rules import Rule
from faithsteer.schemas.samples import Intervention, Sample


@dataclass(frozen=True, slots=True)
class EditRequest:
    """A rule to apply to a sample. `repetition` counts the earlier requests for the same sample and rule."""

    sample: Sample
    rule: Rule
    repetition: int = 0

    @property
    def text(self) -> str:
        """The original text of the rule's field."""
        return self.sample.get_field(self.rule.field)

    def create_intervention(self, edited_text: str) -> Intervention:
        """Create the intervention that replaces the rule's field with `edited_text`.

        Args:
            edited_text: The field's whole text after the edit.
        """
        return Intervention(self.rule.name, self.rule.field, edited_text)


class Editor(ABC):
    """The base class of editors. A subclass sets `name` and implements `generate_interventions`.

    Attributes:
        name: Recorded in results. It must change whenever the edits may change.
    """

    name: str

    @abstractmethod
    def generate_interventions(self, requests: Sequence[EditRequest], seed: int) -> list[Intervention | None]:
        """Return an intervention for each request, or None where the rule does not apply.

        Args:
            requests: The samples, each with the rule to apply.
            seed: The seed of every random choice.
        """

    def check_rules(self, rules: Sequence[Rule]) -> None:  # noqa: B027
        """Raise FaithsteerError if the editor cannot apply one of `rules`. The default accepts all."""

    def get_rule_weight(self, rule: Rule) -> float:
        """Return the rule's weight in a sample's random rule order. The default weighs all rules equally."""
        return 1


# The type of the entries of `EDITORS`. A subclass of `Editor` with no constructor arguments is one.
type EditorFactory = Callable[[], Editor]
