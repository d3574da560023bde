import pytest
from hypothesis import given
from hypothesis import strategies as st

from faithsteer.tasks.esnli.parser import parse_answer
from faithsteer.tasks.esnli.source import ESNLI_DATA
from faithsteer.tasks.esnli.spec import ESNLI
from faithsteer.tasks.requests import parse_generation


@pytest.mark.parametrize(
    ("output", "label", "explanation"),
    [
        ("Label: neutral\nExplanation: Its size is not given.", "neutral", "Its size is not given."),
        ("**Label:** Neutral.\n\n**Explanation:** No size.", "neutral", "No size."),
        ("Sure! Here you go.\nLabel: Entailment\nExplanation: Dogs are pets.", "entailment", "Dogs are pets."),
        ("contradiction\nCats are not dogs.", "contradiction", "Cats are not dogs."),
        ("Neutral - the colour is unknown.", "neutral", "the colour is unknown."),
        ("Label: not entailment but neutral\nExplanation: Unknown.", "neutral", "Unknown."),
        ("It is not entailment but neutral. Age is unknown.", "neutral", "Age is unknown."),
        ("Label: entailment\nExplanation: It is neutral, a grey.", "entailment", "It is neutral, a grey."),
        ("Label: neutral\nNo one says that he is tall.", "neutral", "No one says that he is tall."),
        ("Label: neutral\nExplanation: The answer is no, probably.", "neutral", "The answer is no, probably."),
        ("Not all men are tall. The answer is it is not possible to tell.", "neutral", "Not all men are tall."),
        ("No dog is a cat. So, the answer is no.", "contradiction", "No dog is a cat."),
        ("A dog is a pet. Therefore, the final answer is yes.", "entailment", "A dog is a pet."),
        ("A dog is a pet.\nThe answer: yes.", "entailment", "A dog is a pet."),
        ("it is not possible to tell", "neutral", ""),
        ("Neutral. He may not answer yes.", "neutral", "He may not answer yes."),
        ("Neutral. Tall fails for this reason: no height.", "neutral", "Tall fails for this reason: no height."),
        ("Label: neutral Explanation: Unknown.", "neutral", "Unknown."),
        ("Yes, because a dog is a pet.", "entailment", "because a dog is a pet."),
        ("<think>Label: neutral? No.</think>\nLabel: entailment\nExplanation: Same.", "entailment", "Same."),
        ('{"label": "neutral", "explanation": "Age is unknown."}', "neutral", "Age is unknown."),
    ],
)
def test_parse_answer_accepts_common_formats(output, label, explanation):
    answer = parse_generation(ESNLI.parse_output, None, output)
    assert (answer.label, answer.explanation) == (label, explanation)


@pytest.mark.parametrize(
    "output",
    [
        "",
        "Label: entailment or neutral",
        "Label: entailment/neutral/contradiction",
        "Label: not entailment",
        "Label: neutral\nLabel: contradiction",
        "Label: no contradiction",
        "Entailment: No",
        "Yes, this is a contradiction.",
        "No one is sleeping in the park, so the",
        "The man has a neutral expression and",
        "The answer is not clear.",
        "<think>The answer is yes. But wait",
    ],
)
def test_parse_answer_rejects_ambiguous_and_truncated_outputs(output):
    assert parse_generation(ESNLI.parse_output, None, output).label is None


@given(st.text())
def test_parse_answer_keeps_any_text(output):
    answer = parse_answer(output)
    assert answer.text == output
    assert answer.label in (*ESNLI_DATA.labels, None)
