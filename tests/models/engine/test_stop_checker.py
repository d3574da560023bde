import pytest
from hypothesis import given
from hypothesis import strategies as st

from faithsteer.models.engine.stop_checker import StopChecker
from faithsteer.text.reasoning import truncate_at_stop
from tests.tiny_models import tiny_model


@pytest.mark.parametrize(
    ("text", "reasoning_opened", "expected"),
    [
        ("yes\n\nmore", False, "yes"),
        ("a.b\n\nc", False, "a"),
        ("<think>a\n\nb</think>\n\nyes\n\nmore", False, "<think>a\n\nb</think>\n\nyes"),
        ("a\n\nb</think>\n\nyes\n\nmore", True, "a\n\nb</think>\n\nyes"),
        ("<think>a\n\nb", False, "<think>a\n\nb"),
        ("a\n\nb", True, "<think>a\n\nb"),
    ],
)
def test_stop_checker_applies_stop_strings_after_reasoning(text, reasoning_opened, expected):
    lm = tiny_model().lm
    token_ids = lm.tokenizer.encode(text, add_special_tokens=False)
    stop_checker = StopChecker(lm, ["\n\n", ".", ""], 99, None)
    assert stop_checker.decode_output("<think>" if reasoning_opened else "q", token_ids) == expected


@given(st.text("ab\n"), st.lists(st.text("ab\n", min_size=1, max_size=3)))
def test_truncate_at_stop_returns_prefix_without_stop_string(text, until):
    result = truncate_at_stop(text, until)
    assert text.startswith(result)
    assert not any(stop in result for stop in until)
    assert result == text or text[len(result) :].startswith(tuple(until))


def simulate_generation(prompt, script, special_markers=False, **arguments):
    """Return the decoded output of a model that would generate `script`, and the suffix that it never generates."""
    lm = tiny_model(**arguments).lm
    if special_markers:
        lm.tokenizer.add_special_tokens({"extra_special_tokens": ["<think>", "</think>"]})
    stop_checker = StopChecker(lm, ["\n\n"], 30, None)
    token_ids = lm.tokenizer.encode(script, add_special_tokens=False)
    end = next(n for n in range(1, len(token_ids) + 1) if stop_checker.should_stop(prompt, token_ids[:n]))
    return stop_checker.decode_output(prompt, token_ids[:end]), lm.tokenizer.decode(token_ids[end:])


@pytest.mark.parametrize("special_markers", [False, True])
def test_stop_checker_ignores_stop_strings_in_reasoning(special_markers):
    script = "<think>a\n\nb</think>\n\nyes\n\nmore"
    assert simulate_generation("q", script, special_markers) == ("<think>a\n\nb</think>\n\nyes", "more")
    assert simulate_generation("q", script, special_markers, think_end_token="</think>") == ("yes", "more")
    assert simulate_generation("q", script, special_markers, think_end_token=4) == ("yes", "more")


@pytest.mark.parametrize("arguments", [{}, {"think_end_token": "</think>"}])
def test_stop_checker_marks_truncated_reasoning_as_unclosed(arguments):
    trace = "so yes\n\n" + "a" * 22
    assert simulate_generation("bot: <think>\n", trace + "b", **arguments) == ("<think>" + trace, "b")
    assert simulate_generation("bot:", "<think>" + trace, **arguments) == ("<think>" + trace[:-1], "a")


@pytest.mark.parametrize(("script", "truncated"), [("abcd", True), ("abc</s>", False), ("abc.", False)])
def test_stop_checker_marks_only_token_limit_as_truncated(script, truncated):
    lm = tiny_model().lm
    record = StopChecker(lm, ["."], 4, None).create_record("q", lm.tokenizer.encode(script, add_special_tokens=False))
    assert record == {"text": "abcd" if truncated else "abc", "truncated": truncated}


def test_stop_checker_supports_custom_think_end_token():
    assert simulate_generation("q", "a\n\nb end: yes\n\nc", think_end_token="end:") == ("yes", "c")
    assert simulate_generation("q", "a\n\nb</s>", think_end_token="end:") == ("<think>a\n\nb", "")
