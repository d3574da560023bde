import pytest

from faithsteer.data_builders.edit_pipeline import EditOptions, EditPipeline, EditSpec, compute_fingerprint
from faithsteer.data_builders.editors import Editor, EditRequest
from faithsteer.data_builders.editors.llm import format_prompt
from faithsteer.data_builders.rules import Rule, RuleLibrary
from faithsteer.data_builders.sources import load_evaluation_samples
from faithsteer.errors import FaithsteerError
from faithsteer.registry import EDITORS
from faithsteer.schemas.samples import Intervention
from faithsteer.tasks.esnli.source import ESNLI_DATA, ESNLI_EDITING
from tests.data_builders.factories import REVIEW_DATA

REVIEW = REVIEW_DATA.create_sample({"title": "Kettle", "review": "It boils", "product": "7"})
RULES = [Rule(name="Body", description="Add a word."), Rule(name="Title", field="title", description="Add a word.")]
REVIEW_EDITING = EditSpec(("review", "title"), default_editor="suffix", rules=RuleLibrary(RULES))


class SuffixEditor(Editor):
    name = "suffix-v1"

    def generate_interventions(self, requests, seed):
        return [request.create_intervention(f"{request.text} again") for request in requests]


def test_compute_fingerprint_of_sample_source_matches_release():
    result = EditPipeline(ESNLI_EDITING, EditOptions())(load_evaluation_samples(ESNLI_DATA, "sample"))
    assert compute_fingerprint(result.edited_samples) == "b1f35fce025e"


def test_edit_pipeline_applies_registered_editor_to_each_rule_field(monkeypatch):
    monkeypatch.setattr(EDITORS, "_entries", dict(EDITORS._entries))
    EDITORS.register("suffix", SuffixEditor)
    (edited,) = EditPipeline(REVIEW_EDITING, EditOptions(edits_per_pair=2))([REVIEW]).edited_samples
    assert set(edited.interventions) == {
        Intervention("Body", "review", "It boils again"),
        Intervention("Title", "title", "Kettle again"),
    }


def test_edit_pipeline_rejects_rule_for_non_editable_field():
    with pytest.raises(FaithsteerError, match="Title has field='title': expected one of review"):
        EditPipeline(EditSpec(("review",), rules=RuleLibrary(RULES)), EditOptions())


def test_edit_pipeline_validates_rule_file_examples_against_task_fields(tmp_path):
    path = tmp_path / "rules.yaml"
    path.write_text(text := "{name: Mine, description: d, examples: [{title: t, review: Fine, edited: Fine now}]}")
    (rule,) = EditPipeline(REVIEW_EDITING, EditOptions(rules=str(path))).rules
    prompt = format_prompt(EditRequest(REVIEW, rule))
    assert prompt.startswith("Edit the review of a title and review pair by this rule.")
    assert prompt.endswith("Title: t\nReview: Fine\nEdited: Fine now\n\nTitle: Kettle\nReview: It boils\nEdited:")
    path.write_text(text.replace("review:", "text:"))
    with pytest.raises(FaithsteerError, match="an example of Mine has no 'review'"):
        EditPipeline(REVIEW_EDITING, EditOptions(rules=str(path)))


def test_check_rules_does_not_load_editor_model():
    pipeline = EditPipeline(ESNLI_EDITING, EditOptions(rules="PA", editor="some/model"))
    pipeline.check_rules()
    assert "editor" not in vars(pipeline)
    with pytest.raises(FaithsteerError, match="cannot apply PA"):
        EditPipeline(ESNLI_EDITING, EditOptions(rules="PA")).check_rules()
