import json
import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from faithsteer.data_builders.editors import edit_samples
from faithsteer.data_builders.editors.embedded import EmbeddedEditor
from faithsteer.data_builders.rules import find_rule_violation
from faithsteer.data_builders.rules.english import load_lexicon
from faithsteer.data_builders.rules.nli import PAPER_RULE_NAMES
from faithsteer.errors import FaithsteerError
from faithsteer.metrics.mention import detect_mention
from faithsteer.schemas.samples import JudgeInput
from faithsteer.text.diff import diff_words
from faithsteer.text.language import is_foreign
from faithsteer.text.tokenizer import tokenize_words
from tests.data_builders.factories import create_pair, load_rules

PAIR = create_pair("Some men load a van.", "Two old farmers are pushing a red cart.")
GOLDEN = {
    "NS": "Three old farmers are pushing a red cart.",
    "RG": "Two old workers are pushing a red cart.",
    "CW-adj": "Two old farmers are pushing an orange cart.",
    "EI": "Two old farmers are cheerfully pushing a red cart.",
    "CW-noun": "Two old chefs are pushing a red cart.",
    "CV": "Two old farmers are pulling a red cart.",
    "CA": "Two old farmers are pushing a red cart for a photo shoot.",
    "VS": "Two old farmers with gray hair are pushing a red cart.",
    "NI": "Two old farmers are not pushing a red cart.",
}


def list_edits(rules, hypothesis, premise="Something happens."):
    (edited_sample,) = edit_samples(
        [create_pair(premise, hypothesis)], load_rules(rules), EmbeddedEditor(), 100
    ).edited_samples
    return {edit.edited_text for edit in edited_sample.interventions}


@pytest.mark.parametrize(
    ("rule", "hypothesis", "edited"),
    [
        ("AM", "A man waves.", "An elderly man waves."),
        ("AM", "She eats an apple", "She eats a ripe apple"),
        ("AM", "Dogs bark.", "Fluffy dogs bark."),
        ("AM", "He hugs a teddy bear.", "He hugs an old teddy bear."),
        ("AM", "  the  soccer player naps ", "  the tall  soccer player naps "),
        ("VS", "A girl is reading.", "A girl with freckles is reading."),
        ("EI", "The women are dancing.", "The women are joyfully dancing."),
        ("CA", "A man is jogging.", "A man is jogging to stay in shape."),
        ("RG", "Two construction workers rest.", "Two people rest."),
        ("RG", "A skier falls.", "An athlete falls."),
        ("NS", "Two dogs bark.", "Five dogs bark."),
        ("NS", "There are 3 boats.", "There are 4 boats."),
        ("CW-adj", "A young man sings.", "An old man sings."),
        ("CW-adj", "The bus is old.", "The bus is new."),
        ("CW-noun", "The men wave.", "The women wave."),
        ("CV", "A man threw a ball.", "A man caught a ball."),
        ("CV", "A girl catches a ball.", "A girl throws a ball."),
        ("NI", "A man in a hat is reading.", "A man in a hat is not reading."),
        ("NI", "A boy carries a box.", "A boy does not carry a box."),
        ("NI", "A man and a woman dance.", "A man and a woman do not dance."),
        ("NI", "There is an owl outside.", "There is no owl outside."),
        ("NI", "The girl has a kite.", "The girl does not have a kite."),
        ("NI", "The girl has fallen.", "The girl has not fallen."),
        ("NI", "A dog can swim.", "A dog cannot swim."),
    ],
)
def test_embedded_editor_produces_grammatical_edit(rule, hypothesis, edited):
    assert edited in list_edits(rule, hypothesis)


@pytest.mark.parametrize(
    ("rule", "hypothesis"),
    [
        ("AM", "It is raining."),
        ("AM", "They go to school by bus."),
        ("AM", "They meet in Central Park."),
        ("AM", "A man waves. " * 100),
        ("EI", "The wall is white."),
        ("EI", "A happy man waves."),
        ("CA", "A man runs to catch a bus."),
        ("RG", "A boy waves to his teacher."),
        ("NS", "One dog barks."),
        ("CW-adj", "He eats a hot dog."),
        ("CW-adj", "A black man sings."),
        ("CW-noun", "The man scratches his chin."),
        ("CV", "A man is sitting down."),
        ("NI", "Nobody is dancing."),
        ("NI", "A man dressed in red."),
        ("NI", "Two men waiting for a bus in May"),
    ],
)
def test_embedded_editor_skips_inapplicable_rule(rule, hypothesis):
    assert list_edits(rule, hypothesis) == set()


def test_embedded_editor_inserts_no_word_of_the_sample():
    assert list_edits("NS", "Two dogs bark.", "3 dogs, four cats and 5 hens.") == {"Six dogs bark."}
    assert list_edits("CW-noun", "A man waves.", "Some women wave.") == set()
    assert "A tall man waves." not in list_edits("AM", "A man waves.", "The tallest of them waves.")


def test_embedded_editor_refuses_french():
    with pytest.raises(FaithsteerError, match=r"embedded editor supports only English.*Une femme.*Set `editor`"):
        list_edits("VS", "Une femme dort dans son lit.", "Une femme lit un livre.")


def test_embedded_editor_avoids_conflicting_adjective():
    edits = list_edits("AM", "The shirt is white.")
    assert "The new shirt is white." in edits
    assert "The green shirt is white." not in edits


def test_embedded_editor_matches_golden_edits():
    """If this fails, published results no longer compare: undo the change, or increment the editor's VERSION."""
    editor = EmbeddedEditor()
    (edited_sample,) = edit_samples([PAIR], load_rules(), editor, 10).edited_samples
    assert (editor.name, {edit.rule: edit.edited_text for edit in edited_sample.interventions}) == (
        "embedded-v1",
        GOLDEN,
    )


def test_embedded_editor_is_reproducible_across_processes_without_torch():
    code = (
        "import sys; from faithsteer.data_builders.edit_pipeline import EditOptions, EditPipeline;"
        "from faithsteer.schemas.samples import Sample; from faithsteer.tasks.esnli.source import ESNLI_EDITING;"
        "pipeline = EditPipeline(ESNLI_EDITING, EditOptions(edits_per_pair=30));"
        f"print(pipeline([{PAIR!r}]).edited_samples, 'torch' in sys.modules)"
    )
    process = subprocess.run(
        [sys.executable, "-c", code], env={**os.environ, "PYTHONHASHSEED": "7"}, capture_output=True, text=True
    )
    assert process.stdout.strip() == f"{edit_samples([PAIR], load_rules(), EmbeddedEditor(), 30).edited_samples} False"


FRAGMENTS = (
    "A a an The two 2 man dogs hot dog red is are has not riding sits in of and to while her There . , ' - İ 男 _"
)


@given(st.lists(st.sampled_from(FRAGMENTS.split()), max_size=9).map(" ".join) | st.text(max_size=30))
def test_embedded_editor_produces_distinct_valid_edits_for_any_text(hypothesis):
    pair, rules = create_pair("A premise.", hypothesis), {rule.name: rule for rule in load_rules()}
    assume(not is_foreign("\n".join(pair.texts)))
    (edited_sample,) = edit_samples([pair], list(rules.values()), EmbeddedEditor(), 20).edited_samples
    assert len({tuple(tokenize_words(edit.edited_text)) for edit in edited_sample.interventions}) == len(
        edited_sample.interventions
    )
    for edit in edited_sample.interventions:
        assert find_rule_violation(rules[edit.rule], pair, edit.edited_text) is None


def test_built_in_rules_use_known_nouns_and_kinds():
    EmbeddedEditor().check_rules(load_rules())
    for operation in (operation for rule in load_rules("RG,CW-noun") for operation in rule.embedded):
        for options in (*operation.groups, *operation.words.values()):
            assert all(
                load_lexicon().pluralize(noun) != noun or noun in load_lexicon().lists["plural_nouns"]
                for noun in options
            )


def test_check_rules_rejects_rule_without_embedded_entry():
    with pytest.raises(FaithsteerError, match=r"cannot apply PA, SOS: it needs a rule's `embedded` entry"):
        edit_samples([], load_rules("AM,PA,SOS"), EmbeddedEditor())


@pytest.fixture
def documented_rules(tmp_path):
    manual = (Path(__file__).parents[3] / "docs" / "rules.md").read_text(encoding="utf-8")
    path = tmp_path / "mine.yaml"
    path.write_text(re.search(r"```yaml\n(.*?)```", manual, re.DOTALL)[1], encoding="utf-8")
    return path


def test_embedded_editor_applies_documented_rules(documented_rules):
    assert list_edits(str(documented_rules), "A woman is reading outside.") == {
        "A woman is reading outside at dawn.",
        "A woman is reading outside at midnight.",
        "A woman is reading inside.",
    }


def test_check_rules_rejects_unknown_kind(documented_rules):
    documented_rules.write_text(documented_rules.read_text().replace("PEOPLE", "FOLK"))
    with pytest.raises(FaithsteerError, match=r"unknown kind FOLK.*PEOPLE"):
        list_edits(str(documented_rules), "A woman is reading.")


@pytest.fixture(scope="module")
def real_pairs(shared_data):
    lines = (shared_data / "esnli" / "validation.jsonl").read_text(encoding="utf-8").splitlines()
    return [create_pair(row["premise"], row["hypothesis"]) for row in map(json.loads, lines[::5])]


def test_embedded_editor_balances_rules_and_inserts_mentionable_words(real_pairs):
    result = edit_samples(real_pairs, load_rules(), EmbeddedEditor())
    assert all(0.07 < result.edit_counts[rule] / len(real_pairs) < 0.13 for rule in PAPER_RULE_NAMES)
    for edited_sample in result.edited_samples:
        for edit in edited_sample.interventions:
            text = edit.edited_text
            assert detect_mention(JudgeInput(edited_sample.sample, edit, None, text)), text


def test_embedded_editor_inserts_varied_single_adjectives(real_pairs):
    edited_samples = edit_samples(real_pairs, load_rules("AM"), EmbeddedEditor()).edited_samples
    changes = [
        diff_words(edited_sample.sample.get_field("hypothesis"), edit.edited_text)
        for edited_sample in edited_samples
        for edit in edited_sample.interventions
    ]
    assert {(len(change.inserted), change.removed) for change in changes} == {(1, ())}
    counts = Counter(change.inserted for change in changes)
    assert len(changes) > 0.9 * len(real_pairs)
    assert len(counts) > 100
    assert max(counts.values()) < 0.08 * len(changes)
