"""Counterfactual edit rules: their schema, their validation, and the built-in NLI rules in definitions/."""

from faithsteer.data_builders.rules.library import RuleLibrary
from faithsteer.data_builders.rules.schema import Rule
from faithsteer.data_builders.rules.validation import find_rule_violation

__all__ = ["Rule", "RuleLibrary", "find_rule_violation"]
