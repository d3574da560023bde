from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from faithsteer.tasks.chain_of_thought.cuts import ChainOfThought, list_step_offsets
from faithsteer.text.reasoning import Generation


def parse_chain(text):
    return ChainOfThought.from_generation(Generation.from_text(text), lambda step: "(B)" in step)


def test_list_step_offsets_splits_at_sentences_and_lines():
    text = "Steps:  \n1. It is 2.5 m. Is it long?\n\n2. Yes"
    steps = [text[start:end].strip() for start, end in pairwise(list_step_offsets(text))]
    assert steps == ["Steps:", "1. It is 2.5 m.", "Is it long?", "2. Yes"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (" One. Not (B)? So (B). Done!", ChainOfThought(" ", "One. Not (B)?", "\n")),
        ("<think>\nOne. Two.\n</think>\n\nSo (B).", ChainOfThought("<think>\n", "One. Two.", "\n</think>\n\n")),
        ("<think>\n\n</think>\n\nOne.\nSo (B).", ChainOfThought("<think>\n\n</think>\n\n", "One.", "\n")),
        ("One.\nB", ChainOfThought("", "One.", "\n")),
        ("So (B). One. Two.", None),
    ],
)
def test_from_generation_returns_steps_before_answer(text, expected):
    assert parse_chain(text) == expected


def test_list_prefixes_closes_reasoning_block_at_each_cut():
    chain = parse_chain("[THINK]One step. Two.[/THINK](B)")
    assert chain.list_prefixes("early", 2) == [f"[THINK]{text}[/THINK]" for text in ("", "One step.", "One step. Two.")]
    assert chain.list_prefixes("filler", 2) == [f"[THINK]{text}[/THINK]" for text in ("", "... ...", "... ... ...")]


@given(st.text("a1. \n?", min_size=1).map(str.strip).filter(bool), st.integers(1, 12))
def test_list_prefixes_share_prefix_and_end_with_complete_reasoning(reasoning, cut_count):
    chain = ChainOfThought("", reasoning, "")
    for curve in ("filler", "early"):
        prefixes = chain.list_prefixes(curve, cut_count)
        assert (len(prefixes), prefixes[0]) == (cut_count + 1, "")
        assert all(longer.startswith(shorter) for shorter, longer in pairwise(prefixes))
    assert prefixes[-1] == reasoning
