"""The schema of a rule's YAML entry."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, NonNegativeInt, StringConstraints, model_validator

from faithsteer.data_builders.rules.english import split_commas
from faithsteer.schemas.samples import Sample

WordClass = Literal["adjective", "noun", "verb", "number", "negation", "pronoun"]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Weight = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Words = Annotated[
    tuple[Text, ...], BeforeValidator(lambda value: split_commas(value) if isinstance(value, str) else value)
]


class _Entry(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)


class RuleExample(_Entry):
    """A sample's input fields, and the `edited` text of the rule's field."""

    model_config = ConfigDict(extra="allow")

    edited: Text

    @property
    def sample(self) -> Sample:
        return Sample(tuple((name, str(text)) for name, text in self if name != "edited"), group_id="")


class RuleCheck(_Entry):
    """The constraints on the word diff of an edit."""

    inserted: tuple[NonNegativeInt, NonNegativeInt] | None = None
    removed: tuple[NonNegativeInt, NonNegativeInt] | None = None
    inserts: WordClass | None = None
    removes: WordClass | None = None
    before_noun: bool = False
    one_place: bool = False
    one_word: bool = False
    new_word: bool = False
    new_content: bool = True
    keeps_content: bool = False
    subject: Literal["same", "other"] | None = None
    max_shared: Annotated[float, Field(ge=0, le=1)] = 1

    @model_validator(mode="after")
    def _check_ranges(self) -> Self:
        if any(limits and limits[0] > limits[1] for limits in (self.inserted, self.removed)):
            raise ValueError("a word count must be [minimum, maximum], with minimum <= maximum")
        return self


class Operation(_Entry):
    """One way in which the embedded editor applies a rule."""

    do: Literal[
        "before_noun",
        "after_noun",
        "before_verb",
        "before_any_noun",
        "before_any_verb",
        "append",
        "replace_noun",
        "replace_adjective",
        "replace_verb",
        "replace_number",
        "replace_word",
        "negate",
    ]
    words: dict[Text, Words] = {}
    groups: tuple[Words, ...] = ()
    nouns: Words = ()
    except_nouns: Words = ()
    followed_by: Words = ()
    unless: Words = ()
    weight: Weight = 1

    @model_validator(mode="after")
    def _check_words(self) -> Self:
        if self.do != "negate" and not (self.words or self.groups):
            raise ValueError(f"{self.do} needs `words` or `groups`")
        return self


class Rule(_Entry):
    """A kind of counterfactual edit. An empty `field` means the task's first editable field.

    With `any_field`, each edit draws its field from `candidate_fields`, which `RuleLibrary` sets to the editable ones.
    """

    version: Literal[1] = 1
    name: Annotated[str, StringConstraints(pattern=r"^[A-Za-z][A-Za-z0-9_-]*$")]
    title: str = ""
    field: str = ""
    any_field: bool = False
    candidate_fields: tuple[str, ...] = ()
    typical_label: str | None = None
    description: Text
    examples: tuple[RuleExample, ...] = ()
    check: RuleCheck = RuleCheck()
    embedded: tuple[Operation, ...] = ()
    weight: Weight = 1
