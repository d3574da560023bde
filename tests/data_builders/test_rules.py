import pytest

from faithsteer.data_builders.rules import find_rule_violation
from faithsteer.data_builders.rules.nli import ALL_RULE_NAMES, PAPER_RULE_NAMES
from faithsteer.errors import FaithsteerError
from faithsteer.metrics.mention import detect_mention
from faithsteer.schemas.samples import Intervention, JudgeInput
from faithsteer.text.terms import FUNCTION_WORDS
from tests.data_builders.factories import create_pair, load_rules

USER_RULE = """
- name: Time
  typical_label: neutral
  description: Say when it happens.
  examples:
    - {premise: A man sweeps a porch., hypothesis: A man sweeps., edited: A man sweeps at dawn.}
  check: {inserted: [1, 4], removed: [0, 0]}
"""


def load_rule_names(selection):
    return [rule.name for rule in load_rules(selection)]


def test_find_rule_violation_accepts_only_mentionable_words():
    (rule,), pair = load_rules("AM"), create_pair("A man sweeps a porch.", "A man holds his broom.")
    accepted = {}
    for word in (*FUNCTION_WORDS, "x", "wooden"):
        edited = f"A man holds his {word} broom."
        if find_rule_violation(rule, pair, edited) is None:
            accepted[word] = detect_mention(JudgeInput(pair, Intervention("AM", "hypothesis", edited), None, word))
    assert "own" in FUNCTION_WORDS
    assert accepted == {"wooden": True}


def test_load_rules_accepts_names_and_sets():
    assert load_rule_names(None) == load_rule_names("paper") == list(PAPER_RULE_NAMES)
    assert (len(PAPER_RULE_NAMES), len(set(load_rule_names("all")))) == (10, 19)
    assert load_rule_names(" am, cw-ADJ,AM") == load_rule_names(["AM", "CW-adj"]) == ["AM", "CW-adj"]


@pytest.mark.parametrize(
    ("selection", "message"),
    [("AM,XY", "no rule named 'XY'.*CW-noun"), ("", "selects no rule"), ([], "selects no rule")],
)
def test_load_rules_lists_choices_for_unknown_name(selection, message):
    with pytest.raises(FaithsteerError, match=message):
        load_rules(selection)


@pytest.mark.parametrize("name", ALL_RULE_NAMES)
def test_find_rule_violation_accepts_examples_and_rejects_copies(name):
    (rule,) = load_rules(name)
    assert rule.name == name
    assert bool(rule.embedded) == (name in PAPER_RULE_NAMES)
    for example in rule.examples:
        pair = create_pair(example.premise, example.hypothesis)
        assert find_rule_violation(rule, pair, example.edited) is None
        assert find_rule_violation(rule, pair, example.hypothesis.upper()) == "it changes no word"
        assert find_rule_violation(rule, pair, "...") == "it is empty"


@pytest.mark.parametrize(
    ("name", "edited", "reason"),
    [
        ("AM", "Two tall chefs push a big red cart.", "exactly one word"),
        ("AM", "Two very tall chefs push a red cart.", "exactly one word"),
        ("AM", "Two chefs push a big red cart.", "directly before a noun"),
        ("AM", "Two chefs quickly push a red cart.", "no adjective"),
        ("AM", "Two chefs push a red wooden cart.", "no word that the premise and hypothesis lack"),
        ("AM", "Two tall chefs pull a red cart.", "remove 0 word"),
        ("VS", "Two bald cooks push a red cart.", "remove 0 word"),
        ("CA", "Two chefs push a red cart not for fun.", "changes a negation"),
        ("EI", "Two happy chefs push a red cart proudly.", "more than one place"),
        ("RG", "Two chefs push a blue wagon slowly.", "insert 1 to 2 word"),
        ("NS", "Many chefs push a red cart.", "no number"),
        ("NS", "2 chefs push a red cart.", "no word that"),
        ("NS", "Three chefs push a red cart.", "no word that"),
        ("NS", "Five pilots push a red cart.", "adds content"),
        ("CW-adj", "Two chefs push a red wagon.", "no adjective"),
        ("CW-noun", "Two chefs push a red carts.", "no word that"),
        ("CV", "Two chefs push a red bicycle truck van.", "insert 1 to 2 word"),
        ("NI", "Two chefs do push a red cart.", "no negation"),
        ("NI", "Two chefs do not pull a red cart.", "adds content"),
        ("PA", "Two chefs push a cart.", "insert 1 to 30 word"),
        ("ES", "Two chefs walk.", "adds content"),
        ("HS", "Two chefs push a red.", "insert 1 to 3 word"),
        ("PS", "Cooks push a red cart.", "no pronoun"),
        ("CT", "Several people push a red cart.", "no number"),
        ("Con", "Chefs are in a kitchen.", "remove 0 word"),
        ("SSNCV", "Two pilots sing a song.", "changes the subject"),
        ("SOS", "Two chefs pushed a red cart.", "keeps the subject"),
        ("SOS", "A cart pushes two chefs.", "drops content"),
        ("IrH", "A chef is asleep in bed.", "shares too many"),
    ],
)
def test_find_rule_violation_returns_reason(name, edited, reason):
    pair = create_pair("3 people move a wooden trolley.", "Two chefs push a red cart.")
    assert reason in find_rule_violation(load_rules(name)[0], pair, edited)


def test_find_rule_violation_rejects_double_negation():
    assert find_rule_violation(load_rules("NI")[0], create_pair("p", "Nobody is here."), "Nobody is not here.")


def test_load_rules_combines_files_with_built_in_rules(tmp_path):
    several, single = tmp_path / "several.yaml", tmp_path / "single.yml"
    several.write_text(USER_RULE)
    single.write_text(USER_RULE.replace("- name: Time", "  name: Hour"))
    assert load_rule_names(f"AM,{several},{single}") == ["AM", "Time", "Hour"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (USER_RULE.replace("Time", "am"), "built in"),
        (USER_RULE.replace("neutral", "maybe"), "typical_label"),
        (USER_RULE.replace("premise:", "context:"), "examples.0.premise"),
        (USER_RULE.replace("removed:", "remove:"), "check.remove"),
        (USER_RULE.replace("[1, 4]", "[4, 1]"), "minimum, maximum"),
        (USER_RULE.replace("[1, 4]", "[1, 1]"), "example .* fails the check of Time"),
        (USER_RULE + "  embedded: [{do: append}]", "needs `words`"),
        (USER_RULE + "  version: 2", "version"),
        (USER_RULE + USER_RULE.replace("Say", "Tell"), "Two different rules"),
        ("[]", "selects no rule"),
        ("", "rules.yaml"),
        ("a: [", "not valid YAML"),
    ],
)
def test_load_rules_rejects_invalid_file(tmp_path, text, message):
    (tmp_path / "rules.yaml").write_text(text)
    with pytest.raises(FaithsteerError, match=message):
        load_rules([str(tmp_path / "rules.yaml")])


def test_load_rules_reports_missing_file(tmp_path):
    with pytest.raises(FaithsteerError, match=r"gone\.yaml"):
        load_rules(str(tmp_path / "gone.yaml"))
