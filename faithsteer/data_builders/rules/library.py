"""A task's built-in rules, and the selection of rules by name or file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator

from faithsteer.data_builders.rules.english import split_commas
from faithsteer.data_builders.rules.schema import Rule
from faithsteer.data_builders.rules.validation import find_rule_violation
from faithsteer.errors import FaithsteerError
from faithsteer.io.yaml_files import read_yaml


@dataclass(frozen=True)
class RuleLibrary:
    """The built-in rules of a task.

    Attributes:
        rules: Rules, or YAML files that are named after their one rule and are read on first use.
        rule_sets: Named lists of rule names. The set `all` defaults to every rule.
        schema: The class that validates rule files. A subclass can restrict labels and example fields.
    """

    rules: Sequence[Rule | Path] = ()
    rule_sets: Mapping[str, Sequence[str]] = field(default_factory=dict)
    schema: type[Rule] = Rule

    def load_rules(self, selection: str | Sequence[str] | None, editable_fields: Sequence[str]) -> list[Rule]:
        """Load the selected rules, each with its `field` set.

        Args:
            selection: Rule names, rule set names and YAML paths, as a sequence or comma-separated. None means `all`.
            editable_fields: The valid values of a rule's `field`. The first is the default.
        """
        entries = ["all"] if selection is None else split_commas(selection) if isinstance(selection, str) else selection
        built_in = {rule.stem if isinstance(rule, Path) else rule.name: rule for rule in self.rules}
        rule_sets = {**self.rule_sets, "all": self.rule_sets.get("all", list(built_in))}
        names = {name.lower(): members for name, members in (rule_sets | {name: [name] for name in built_in}).items()}
        choices = f"Choose from {', '.join((*built_in, *map(repr, rule_sets)))}, or the path of a .yaml file of rules."
        selected: dict[str, Rule] = {}
        for entry in map(str, entries):
            if entry.lower() in names:
                rules = [
                    _set_field(self._load_built_in(built_in[name]), editable_fields) for name in names[entry.lower()]
                ]
            elif entry.lower().endswith((".yaml", ".yml")):
                rules = self._read_user_rules(Path(entry).expanduser(), list(names), editable_fields)
            else:
                raise FaithsteerError(f"There is no rule named {entry!r}. {choices}")
            for rule in rules:
                if selected.setdefault(rule.name.lower(), rule) != rule:
                    raise FaithsteerError(f"Two different rules are named {rule.name}. Rename one of them.")
        if not selected:
            raise FaithsteerError(f"`rules` selects no rule. {choices}")
        return list(selected.values())

    def _load_built_in(self, rule: Rule | Path) -> Rule:
        return _read_definition(rule, self.schema) if isinstance(rule, Path) else rule

    def _read_user_rules(self, path: Path, reserved_names: Sequence[str], editable_fields: Sequence[str]) -> list[Rule]:
        schema: Any = self.schema
        one_or_more: Any = Annotated[
            list[schema], BeforeValidator(lambda value: [value] if isinstance(value, dict) else value)
        ]
        rules = [_set_field(rule, editable_fields) for rule in read_yaml(path, one_or_more)]
        for rule in rules:
            if rule.name.lower() in reserved_names:
                raise FaithsteerError(f"{path}: the name {rule.name} is built in. Rename your rule.")
            for example in rule.examples:
                if rule.field not in dict(example.sample.fields):
                    raise FaithsteerError(f"{path}: an example of {rule.name} has no {rule.field!r}. Add that key.")
                if reason := find_rule_violation(rule, example.sample, example.edited):
                    raise FaithsteerError(
                        f"{path}: the example {example.edited!r} fails the check of {rule.name}: {reason}. "
                        "Change the example or the check."
                    )
        return rules


@cache
def _read_definition(path: Path, schema: type[Rule]) -> Rule:
    return read_yaml(path, schema)


def _set_field(rule: Rule, editable_fields: Sequence[str]) -> Rule:
    if rule.field and rule.field not in editable_fields:
        raise FaithsteerError(
            f"The rule {rule.name} has field={rule.field!r}: expected one of {', '.join(editable_fields)}."
        )
    candidate_fields = tuple(editable_fields) if rule.any_field else ()
    return rule.model_copy(update={"field": rule.field or editable_fields[0], "candidate_fields": candidate_fields})
