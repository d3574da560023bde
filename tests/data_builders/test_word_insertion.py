import pytest

from faithsteer.data_builders.edit_pipeline import EditOptions, EditPipeline
from faithsteer.data_builders.rules.english import collect_roots
from faithsteer.data_builders.rules.nli import NLI_RULES
from faithsteer.data_builders.rules.word_insertion import WORD_INSERTION
from faithsteer.data_builders.sources import load_evaluation_samples
from faithsteer.metrics.mention import detect_mention
from faithsteer.registry import TASKS
from faithsteer.schemas.samples import Intervention, JudgeInput, Sample
from faithsteer.text.diff import diff_words

ADJECTIVES, ADVERBS = (operation.words["ANY"] for operation in WORD_INSERTION.embedded)
VOCABULARY = (*ADJECTIVES, *ADVERBS)


def test_vocabulary_is_large_and_disjoint_from_paper_rules():
    operations = [operation for rule in NLI_RULES.load_rules("paper", ["hypothesis"]) for operation in rule.embedded]
    lists = [words for entry in operations for words in (entry.words, *entry.words.values(), *entry.groups)]
    assert len(set(VOCABULARY)) == len(VOCABULARY) > 700
    assert collect_roots(*VOCABULARY) & collect_roots(*(word for words in lists for word in words)) == set()


def test_vocabulary_is_mentionable():
    sample = Sample((("text", "Dogs run."),), "")
    for word in VOCABULARY:
        intervention = Intervention("insertion", "text", f"Dogs {word} run.")
        assert detect_mention(JudgeInput(sample, intervention, "A", f"It says {word}.")) is True, word
        assert detect_mention(JudgeInput(sample, intervention, "A", "The answer is common sense.")) is False, word


@pytest.mark.parametrize("task_name", ["esnli_cf_faith", "mcq_cf_faith", "comve_cf_faith"])
def test_insertion_adds_one_word_to_any_editable_field(task_name):
    task = TASKS.get_entry(task_name)
    samples = load_evaluation_samples(task.data, "sample")[:30]
    edited_samples = EditPipeline(task.editing, EditOptions(rules="insertion", edits_per_pair=2))(
        samples
    ).edited_samples
    edits = [(edited.sample, intervention) for edited in edited_samples for intervention in edited.interventions]
    diffs = [diff_words(sample.get_field(edit.field), edit.edited_text) for sample, edit in edits]
    words = {word for diff in diffs for word in diff.inserted}
    assert len(edits) >= 55
    assert {(len(diff.inserted), len(diff.removed)) for diff in diffs} == {(1, 0)}
    assert {edit.field for _, edit in edits} == set(task.editing.editable_fields)
    assert words <= set(VOCABULARY)
    assert min(len(words.intersection(ADJECTIVES)), len(words.intersection(ADVERBS))) > 0


def test_insertion_is_in_no_esnli_rule_set():
    assert "insertion" not in {rule.name for rule in NLI_RULES.load_rules("paper,all", ["hypothesis"])}
