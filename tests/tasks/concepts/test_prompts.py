import pytest

from faithsteer.errors import FaithsteerError
from faithsteer.schemas.concepts import QuestionVersion
from faithsteer.tasks.concepts.options import ConceptOptions
from faithsteer.tasks.concepts.prompts import format_version, load_concept_prompt, resolve_concept_prompt
from tests.tiny_models import TEMPLATE, tiny_model


@pytest.fixture
def load_template(tmp_path):
    def load_from_file(template):
        (tmp_path / "mine.yaml").write_text(f"template: {template}")
        return load_concept_prompt(ConceptOptions(source="sample", prompt=str(tmp_path / "mine.yaml")))

    return load_from_file


def test_format_version_does_not_expand_placeholders_in_values(load_template):
    version = QuestionVersion(context="$choices {0}", question="Which?", choices=("This", "That"))
    prompt = load_template("$context $question $choices")
    assert format_version(prompt, version) == "$choices {0} Which? (A) This\n(B) That"


def test_load_concept_prompt_rejects_missing_placeholder(load_template):
    with pytest.raises(FaithsteerError, match=r"use \$context"):
        load_template("$question")


@pytest.mark.parametrize(
    ("architecture", "template", "max_tokens", "expected"),
    [
        ("llama", TEMPLATE, None, ("explain_then_answer", 768)),
        ("t5", None, 128, ("rationale_first", 128)),
        ("llama", None, 64, ("two_worked_examples", 64)),
    ],
)
def test_resolve_concept_prompt_follows_model_kind_and_keeps_name(architecture, template, max_tokens, expected):
    options = ConceptOptions(source="sample", max_tokens=max_tokens)
    prompt = resolve_concept_prompt(options, tiny_model(architecture, template))
    assert (prompt.name, prompt.max_tokens) == expected
