import pickle

import pytest

from faithsteer.text.reasoning import Generation, split_reasoning


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (" answer", ("", " answer")),
        ("<think>\na\n</think>\nanswer", ("a", "\nanswer")),
        ("opened by the template</think>answer", ("opened by the template", "answer")),
        ("<thinking>a</thinking>b", ("a", "b")),
        ("[THINK]a[/THINK]b", ("a", "b")),
        ("<|channel>thought\na<channel|>b", ("a", "b")),
        ("<|channel>thought\na", ("a", None)),
        ("<|channel|>analysis<|message|>a<|end|><|start|>assistant<|channel|>final<|message|>b<|return|>", ("a", "b")),
        ("<|channel|>final<|message|>b", ("", "b")),
        ("analysisWe seeassistantfinalLabel: neutral", ("We see", "Label: neutral")),
        ("analysisWe see", ("We see", None)),
        ("analysis shows the final label", ("", "analysis shows the final label")),
        ("<think>unclosed", ("unclosed", None)),
        ("<think>a</think> draft <think>b", ("a draft b", None)),
    ],
)
def test_split_reasoning_returns_reasoning_and_answer(text, expected):
    assert split_reasoning(text) == expected


def test_generation_keeps_parts_when_pickled():
    generation = pickle.loads(pickle.dumps(Generation("text", "reasoning", "answer", truncated=True)))
    assert generation == "text"
    assert (generation.reasoning, generation.answer, generation.truncated) == ("reasoning", "answer", True)
