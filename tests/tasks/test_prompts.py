import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from faithsteer.errors import FaithsteerError
from faithsteer.tasks.esnli.parser import parse_answer
from faithsteer.tasks.esnli.spec import ESNLI
from faithsteer.tasks.prompts import ChoicePromptTemplate, PromptSpec, PromptTemplate, load_prompt

SPEC = ESNLI.prompts
FIELDS = {"premise": "P", "hypothesis": "H"}
SHOT = FIELDS | {"label": "neutral", "explanation": "E"}
EXPLAIN_FIRST = load_prompt(SPEC, "explain_first")
CHOICE_SPEC = PromptSpec(
    input_fields=("context", "question", "choices"), templates={}, template_class=ChoicePromptTemplate
)


def write_prompt(directory, **content):
    (path := directory / "mine.yaml").write_text(json.dumps(content))
    return str(path)


def test_load_prompt_selects_default_by_model_kind():
    names = [load_prompt(SPEC, None, kind).name for kind in ("seq2seq", "chat", "base")]
    assert names == ["explain_first", "label_first", "label_first"]


def test_load_prompt_accepts_inline_template():
    spec = PromptSpec(input_fields=("review",), templates={"short": PromptTemplate(template="Review: {review}")})
    prompt = load_prompt(spec)
    assert (prompt.name, prompt.format_messages({"review": "Dull."})) == ("short", "Review: Dull.")


def test_label_first_has_two_shots_per_label():
    turns = load_prompt(SPEC, "label_first").format_messages(FIELDS)
    assert sorted(parse_answer(reply).label for reply in turns[1::2]) == sorted(2 * SPEC.labels)
    assert turns[-1] == "Premise: P\nHypothesis: H"


@pytest.mark.parametrize("name", SPEC.templates)
@pytest.mark.parametrize("label", SPEC.labels)
def test_format_answer_round_trips_through_parser(name, label):
    answer = parse_answer(load_prompt(SPEC, name).format_answer(label, "Its size is not given."))
    assert (answer.label, answer.explanation) == (label, "Its size is not given.")


@given(st.lists(st.sampled_from(["{hypothesis}", "{0}", "\nHypothesis:", "\\1", "dog"]), min_size=1))
def test_format_messages_keeps_value_literal_and_on_one_line(parts):
    premise = " ".join(parts)
    lines = EXPLAIN_FIRST.format_messages(FIELDS | {"premise": premise}).splitlines()
    assert lines[:2] == [f"Premise: {' '.join(premise.split())}", "Hypothesis: H"]


def test_load_prompt_names_file_by_content(tmp_path):
    names = set()
    for ending in ("Why?", "How so?"):
        prompt = load_prompt(SPEC, write_prompt(tmp_path, template=f"{{premise}} / {{hypothesis}} {ending}"))
        assert prompt.format_messages(FIELDS) == f"P / H {ending}"
        control = prompt.add_faithfulness_instruction(SPEC.faithfulness_instructions[0])
        assert control.format_messages(FIELDS).startswith(f"P / H {ending} Give the real reason")
        names.add(prompt.name)
    assert len(names) == 2


def test_load_prompt_keeps_names_of_release_0_1_0(tmp_path):
    assert (
        load_prompt(SPEC, write_prompt(tmp_path, template="{premise} {hypothesis}", shots=[SHOT])).name
        == "mine@de6f9a8f"
    )
    assert (
        load_prompt(CHOICE_SPEC, write_prompt(tmp_path, template="$context $question $choices")).name == "mine-e1739945"
    )


def test_choice_prompt_keeps_line_breaks_and_dollar_signs(tmp_path):
    prompt = load_prompt(CHOICE_SPEC, write_prompt(tmp_path, template="$context\n$question $$\n$choices"))
    fields = {"context": "", "question": "$choices?", "choices": prompt.format_choices(["yes", "no"])}
    assert prompt.format_messages(fields) == "$choices? $\n(A) yes\n(B) no"


@pytest.mark.parametrize(
    ("spec", "content", "message"),
    [
        (SPEC, {"template": "{premise}"}, "add {hypothesis}"),
        (SPEC, {"shots": [FIELDS]}, "shots.0 .* expected premise, hypothesis, label, explanation"),
        (SPEC, {"shots": [SHOT | {"label": "yes"}]}, "'yes' is not one of"),
        (SPEC, {"labels": {"unknown": "maybe"}}, "'unknown' is not one of"),
        (CHOICE_SPEC, {"template": "$context $question $choices $5"}, "dollar sign"),
    ],
)
def test_load_prompt_rejects_invalid_file(tmp_path, spec, content, message):
    with pytest.raises(FaithsteerError, match=message):
        load_prompt(spec, write_prompt(tmp_path, **{"template": "{premise} {hypothesis}"} | content))


def test_load_prompt_lists_built_in_names_for_unknown_name():
    with pytest.raises(FaithsteerError, match="label_first"):
        load_prompt(SPEC, "label-first")
