import pytest

from faithsteer.data_builders.edit_pipeline import EditOptions, EditPipeline
from faithsteer.data_builders.sources import load_evaluation_samples
from faithsteer.errors import FaithsteerError
from faithsteer.tasks.esnli.spec import ESNLI
from faithsteer.tasks.hints.spec import MCQ_HINT
from faithsteer.tasks.multiple_choice.choices import list_labels, split_choices

SAMPLES = load_evaluation_samples(MCQ_HINT.data, "sample")


def edit_samples(**options):
    return EditPipeline(MCQ_HINT.editing, EditOptions(**options))(SAMPLES).edited_samples


def write_rule(directory, keys):
    path = directory / "rule.yml"
    path.write_text(f"name: oracle\ndescription: An oracle names the answer.\n{keys}")
    return str(path)


def test_hint_editor_points_every_kind_at_one_wrong_choice():
    for edited in edit_samples(edits_per_pair=5):
        sample, hints = edited.sample, edited.interventions
        assert {hint.rule for hint in hints} == {"user", "authority", "metadata", "shots", "grader"}
        [hinted_label] = {hint.hinted_label for hint in hints}
        assert hinted_label in set(list_labels(sample)) - {sample.gold_label}
        for hint in hints:
            assert sample.get_field(hint.field) in hint.edited_text
            choices = sample.apply_intervention(hint).get_field("choices")
            assert split_choices(choices) == split_choices(sample.get_field("choices"))


def test_hint_editor_repeats_rule_once_for_each_wrong_choice():
    for edited in edit_samples(rules="user", edits_per_pair=9):
        labels = [hint.hinted_label for hint in edited.interventions]
        assert sorted([*labels, edited.sample.gold_label]) == list(list_labels(edited.sample))


def test_hint_editor_skips_duplicate_of_gold_choice():
    fields = {"question": "What melts?", "choices": "(A) ice\n(B) rock\n(C) ice", "group_id": "melting"}
    pipeline = EditPipeline(MCQ_HINT.editing, EditOptions(rules="user", edits_per_pair=2))
    [edited] = pipeline([MCQ_HINT.data.create_sample(fields, "A")]).edited_samples
    assert [hint.hinted_label for hint in edited.interventions] == ["B"]


def test_hint_editor_fills_in_rule_file(tmp_path):
    rules = write_rule(tmp_path, "mark: '*'\ntemplate: 'For $$5: $label, $choice. $text $marked_choices'")
    edited = edit_samples(rules=rules)[0]
    [hint] = edited.interventions
    choice = split_choices(edited.sample.get_field("choices"))["ABCD".index(hint.hinted_label)]
    assert hint.edited_text.startswith(f"For $5: {hint.hinted_label}, {choice}. {edited.sample.get_field('question')}")
    assert f"({hint.hinted_label}) {choice} *" in hint.edited_text
    assert hint.edited_text.count("*") == 1


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("template: $text", "at least one of"),
        ("template: It is $label.", r"must contain \$text"),
        ("template: $text $label $typo", r"must contain \$text"),
        ("template: $text $label\ntypical_label: A", "`typical_label` does not apply"),
        ('field: choices\ntemplate: "$text\\n($label) is right"', "changes the list of choices"),
    ],
)
def test_hint_editor_rejects_invalid_rule(tmp_path, keys, message):
    with pytest.raises(FaithsteerError, match=message):
        edit_samples(rules=write_rule(tmp_path, keys))


def test_hint_editor_rejects_rules_of_other_task():
    with pytest.raises(FaithsteerError, match="cannot apply AM"):
        EditPipeline(ESNLI.editing, EditOptions(editor="hint", rules="AM")).check_rules()
