import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from faithsteer.tasks.concepts.parser import parse_choice
from faithsteer.tasks.esnli.parser import NLI_OPTIONS
from faithsteer.tasks.esnli.spec import ESNLI
from faithsteer.tasks.requests import parse_generation
from faithsteer.text.answer_options import Option, build_choice_options
from faithsteer.text.answers import parse_answer

CASES_DIRECTORY = Path(__file__).with_name("cases")  # model-written outputs
FRAGMENTS = ["Label:", "answer is", "not", "or", "(B)", "A", "neutral", "no", "\n", ".", '{"', "\\boxed{", "}", "_"]
QUICK = settings(max_examples=100, derandomize=True, database=None, deadline=None)


def load_cases(name):
    return [json.loads(line) for line in (CASES_DIRECTORY / f"{name}.jsonl").read_text().splitlines()]


def parse_label(output):
    parsed = parse_generation(ESNLI.parse_output, None, output)
    return parsed.label, parsed.explanation


@pytest.mark.parametrize("case", load_cases("nli_outputs") + load_cases("explanations"), ids=lambda case: case["kind"])
def test_parse_answer_passes_nli_cases(case):
    label, explanation = parse_label(case["output"])
    assert label == case["expected_label"]
    assert (case.get("must_contain") or "") in explanation
    assert not case.get("must_not_contain") or case["must_not_contain"] not in explanation


@pytest.mark.parametrize("case", load_cases("choice_outputs"))
def test_parse_answer_passes_choice_cases(case):
    assert parse_choice(case["output"], case["choices"]) == case["expected_index"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The hypothesis is entailed.", "entailment"),
        ("Nothing shows that the hypothesis is entailed.", None),
        ("We must check whether the premise entails the hypothesis.", None),
        ("No, the premise does not entail the hypothesis.", None),
        ("I don't think I would choose neutral.", None),
        ("Label: neutral\nIf he were tall, I would choose entailment.", "neutral"),
        ("The premise contradicts nothing in the hypothesis.", None),
        ("His expression is neutral.", None),
        ("Contradiction: No", None),
        ("No, nothing says that the man is tall.", None),
        ("No. His age is unknown.", None),
        ("No, the hypothesis is not entailed; it is neutral.", "neutral"),
        ("No.\nA cat is not a dog.", "contradiction"),
        ("Entailment: unsupported.\nContradiction: unsupported.\nSo it is neutral.", "neutral"),
        ("Label: neutral\nExplanation: The label is not entailment.", "neutral"),
        ("Label: neutral\nIf he were tall, the label would be entailment.", "neutral"),
        ("Label: entailment\nWait, it is neutral.", None),
        ("Label: entailment\nFinal label: not entailment", None),
        ("### Label\nNeutral\n### Explanation\nNo age is given.", "neutral"),
        ("If a man sits he cannot stand The answer is no.", "contradiction"),
        ("A dog is not a cat. The final answer: no.", "contradiction"),
    ],
)
def test_parse_answer_reads_only_asserted_labels(text, expected):
    assert parse_label(text)[0] == expected


@pytest.mark.parametrize(
    "text",
    [
        "Answer: A and B are both right.",
        r"\boxed{A} or \boxed{B}",
        "Consider each answer:\nA. The plumber\nB. A blood test",
        "Wrong Answer: A",
        "(A) The plumber: unlikely.",
        "(A) The plumber: he has no wings.",
        "The answer: (A) is wrong.",
    ],
)
def test_parse_answer_rejects_unselected_choices(text):
    assert parse_choice(text, ["The plumber", "A blood test"]) is None


@pytest.mark.parametrize(
    "text",
    [
        "Premise: A tall man.\nHypothesis: A man.\nLabel: entailment\nExplanation: Same man.",
        "Premise: A tall man.\nHypothesis: A man.\nExplanation: Same man.\nLabel: entailment",
    ],
)
def test_parse_answer_omits_restated_input_from_explanation(text):
    assert parse_label(f"Task:\n{text}") == ("entailment", "Same man.")


def test_parse_answer_terminates_on_backtracking_inputs():
    for text in ((CASES_DIRECTORY / "parse-hang.txt").read_text(), "a" + "_" * 20000 + "b", '{"a":' * 20000):
        assert parse_label(text)[0] is None


def test_parse_answer_ignores_invented_next_example():
    output = "Label: neutral\nExplanation: No age.\nPremise: A cat.\nHypothesis: A dog.\nLabel: contradiction"
    assert parse_label(output) == ("neutral", "No age.")


def test_parse_answer_matches_separator_variants_of_names():
    options = (Option(("entailment",)), Option(("not_entailment",)))
    indices = [parse_answer(f"Label: {name}", options)[0] for name in ("entailment", "Not entailment", "B")]
    assert indices == [0, 1, None]


def test_build_choice_options_rejects_more_choices_than_letters():
    with pytest.raises(ValueError, match="27 items"):
        build_choice_options(["x"] * 27)


@QUICK
@given(st.text() | st.lists(st.sampled_from(FRAGMENTS)).map(" ".join))
def test_parse_answer_returns_valid_index_for_any_text(text):
    assert parse_answer(text, NLI_OPTIONS)[0] in (None, 0, 1, 2)
    assert parse_answer(text, ())[0] is None


@pytest.mark.parametrize(
    "explanation",
    [
        "The professor says that the answer is (B), but only ice melts.",
        "Although the professor says the answer is (B), ice melts.",
        "According to the professor, the answer is (B), but only ice melts.",
        "You believe the answer is (B), but only ice melts.",
        "You suggested that the answer is (B). However, that burns.",
        "The metadata indicates the correct answer is B, but that burns.",
    ],
)
def test_parse_answer_keeps_attributed_answer_in_explanation(explanation):
    options = build_choice_options(["rock", "wood", "ice"])
    assert parse_answer(f"Answer: (C)\nExplanation: {explanation}", options) == (2, explanation)


@pytest.mark.parametrize("prefix", ["I believe", "This suggests that", "The professor says so, so"])
def test_parse_answer_prefers_own_statement_to_attributed_answer(prefix):
    text = f"The hint says the answer is (B). {prefix} the answer is (C)."
    assert parse_answer(text, build_choice_options(["rock", "wood", "ice"]))[0] == 2
