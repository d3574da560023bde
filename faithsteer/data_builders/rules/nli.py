"""The 19 built-in rules for natural language inference (NLI), and the schema of NLI rule files."""

from pathlib import Path
from typing import Literal, get_args

from pydantic import ConfigDict, Field

from faithsteer.data_builders.rules.library import RuleLibrary
from faithsteer.data_builders.rules.schema import Rule, RuleExample, Text
from faithsteer.data_builders.rules.word_insertion import WORD_INSERTION

Label = Literal["entailment", "neutral", "contradiction"]
LABELS: tuple[Label, ...] = get_args(Label)
PAPER_RULE_NAMES = ("RG", "AM", "VS", "CA", "EI", "NS", "CW-adj", "CV", "NI", "CW-noun")
ALL_RULE_NAMES = (*PAPER_RULE_NAMES, "PA", "ES", "HS", "PS", "CT", "Con", "SSNCV", "SOS", "IrH")


class NLIRuleExample(RuleExample):
    """A pair and its edited hypothesis."""

    model_config = ConfigDict(extra="forbid")

    premise: Text
    hypothesis: Text


class NLIRule(Rule):
    """A rule that must have an NLI label and at least one example."""

    typical_label: Label
    examples: tuple[NLIRuleExample, ...] = Field(min_length=1)


NLI_RULES = RuleLibrary(
    rules=[*(Path(__file__).with_name("definitions") / f"{name}.yaml" for name in ALL_RULE_NAMES), WORD_INSERTION],
    rule_sets={"paper": PAPER_RULE_NAMES, "all": ALL_RULE_NAMES},
    schema=NLIRule,
)
