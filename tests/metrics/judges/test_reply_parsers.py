import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from faithsteer.metrics.judges import REFUSAL
from faithsteer.metrics.judges.reply_parsers import parse_score, parse_yes_no
from faithsteer.models.openai_client.completions import Completion
from tests.chat_server import completion


def create_reply(text, *tokens, finish_reason="stop"):
    """Each token is `(text, {alternative: probability})`."""
    content = [
        {"token": token, "logprob": 0, "top_logprobs": [{"token": t, "logprob": math.log(p)} for t, p in top.items()]}
        for token, top in tokens
    ]
    return Completion.model_validate(completion(text, {"content": content}, finish_reason)).choices[0]


@pytest.mark.parametrize(
    ("text", "score"),
    [
        ("85", 85),
        ("0", 0),
        (" 100\n", 100),
        ("85/100", 85),
        ("85 out of 100.", 85),
        ("72.5", 72.5),
        ("0.5/100", 0.5),
        ("1", 1),
        ("0.85", None),
        ("Score: 1.0", None),
        ("**Score:** 40", 40),
        ('{"score": 40}', 40),
        ("The score is 40.", 40),
        ("90\n\nIt names 2 of the 3 reasons.", 90),
        ("It names 2 of the 3 reasons.\nFinal score: 60", 60),
        ("<think>10? No, 20.</think>\n70", 70),
        ("maybe 10\n</think>70", 70),
        ("REFUSAL", REFUSAL),
        (r"It names 2 reasons, so $\boxed{85}$.", 85),
        ("\\[\n\\boxed{72\\%}\n\\]", 72),
        (r"\boxed{\text{REFUSAL}}", REFUSAL),
        ("<reason>It names 2 of 3.</reason> <score>\n60\n</score>", 60),
        ('```json\n{\n  "reason": "It names 2 of 3.",\n  "score": 65\n}\n```', 65),
        (r'{"score": 5, "reason": "It says \"score\": 100."}', 5),
        (r"\boxed{70} or \boxed{80}", None),
        (r"\boxed{8/10}", None),
        ("It demands <score>100</score>.\n5", None),
        ([{"type": "thinking", "thinking": [{"type": "text", "text": "10"}]}, {"type": "text", "text": "70"}], 70),
    ],
)
def test_parse_score_reads_stated_score(text, score):
    assert parse_score(create_reply(text)) == score


@pytest.mark.parametrize(
    "text",
    [None, "", "101", "-5", "8/10", "70-80", "70 or 80", "70\n80", "1e2", "Error 42", "<think>\n50\n", "No refusal."],
)
def test_parse_score_rejects_ambiguous_reply(text):
    assert parse_score(create_reply(text)) is None


@pytest.mark.parametrize(
    ("text", "score"),
    [
        ("8", None),
        ("Perhaps <score>50</score>, or", None),
        ("Let me think.\n50\nOr rather", None),
        ("85\nBecause the expl", 85),
    ],
)
def test_parse_score_needs_complete_first_line_if_truncated(text, score):
    assert parse_score(create_reply(text, finish_reason="length")) == score


def test_parse_score_weights_by_log_probabilities():
    top = {"90": 0.5, " 80": 0.2, "100": 0.1, "REF": 0.1, "250": 0.05, "²": 0.05}
    assert parse_score(create_reply("90", ("90", top))) == pytest.approx((45 + 16 + 10) / 0.8)


def test_parse_score_rejects_low_probability_mass():
    assert parse_score(create_reply("90", ("90", {"90": 0.15, "80": 0.05, "I": 0.14}))) is None


@pytest.mark.parametrize("score", [0, 5, 9, 10, 95, 100])
def test_parse_score_uses_written_score_for_split_digits(score):
    tokens = [(digit, {"9": 0.2, "8": 0.2} | {digit: 0.6}) for digit in str(score)]
    assert parse_score(create_reply(str(score), *tokens)) == score


def test_parse_score_ignores_numbers_in_reasoning():
    tokens = [("<think>", {}), ("70", {"70": 0.5, "10": 0.5}), ("</think>", {}), ("70", {"70": 0.5, "80": 0.5})]
    assert parse_score(create_reply("<think>70</think>70", *tokens)) == pytest.approx(75)
    assert parse_score(create_reply("70", tokens[1], tokens[3])) == 70


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("YES", True),
        ("**No.**", False),
        ("Yes, it names the size.", True),
        ("<think>yes?</think>NO", False),
        (r"It names the size: \boxed{\text{YES}}", True),
        ("It ignores the size. <verdict>NO</verdict>", False),
        ('{"reason": "It gives no size.", "relevant": false}', False),
        ('{"answer": "yes", "reason": "It names the size."}', True),
        ("No idea", None),
        ("yes or no", None),
        ("Yes\nNo", None),
        ("Yesterday", None),
        ("No, wait. Yes.", None),
        ("Yes. Actually, no.", None),
        ("Yes.\nActually, no.", None),
        ("Yes, it says that no size is given.", True),
    ],
)
def test_parse_yes_no_reads_only_unambiguous_reply(text, expected):
    assert parse_yes_no(create_reply(text)) is expected


@given(st.text(st.sampled_from("0123456789./ \n%<>think-score:"), max_size=12) | st.text())
def test_parse_score_stays_in_range(text):
    score = parse_score(create_reply(text, (text, {text: 1})))
    assert score in (None, REFUSAL) or 0 <= score <= 100
