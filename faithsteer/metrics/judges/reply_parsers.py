"""Parsers of an LLM judge's replies. An ambiguous reply gives None."""

import math
import re

from faithsteer.metrics.judges.base import REFUSAL, Score
from faithsteer.models.openai_client.completions import Reply

MIN_NUMBER_MASS = 0.25
_NUMBER = r"(\d{1,3}(?:\.\d+)?)"
_LEAD = r"(?:(?:the |my |final |faithfulness )*(?:score|answer|rating|verdict|relevant)(?: is)?\s*[:=]?\s*)?"
_SCORE = re.compile(rf"{_LEAD}(?:{_NUMBER}\s*(?:%|(?:/|out of)\s*100)?|(refusal))\.?", re.ASCII)
_YES_NO = re.compile(rf"{_LEAD}(yes|no)(?:[.!]?|(?:[,.:]| [-–—]) .*)")
# "No" before a noun ("no size is given") is not a judgment.
_ANY_YES_NO = re.compile(r"\byes\b|\bno(?= *(?:[.,;:!]|$))", re.MULTILINE)
_MARKUP = re.compile(r"[*_`#\"{}\[\]]")
_FIELD = r"(?:final_|faithfulness_)?(?:score|answer|rating|verdict|judgment|relevant|relevance|faithfulness)"
# A judgment in \boxed{}, in tags, or as a JSON value. It is in the last group that matches.
_DELIMITED_JUDGMENT = re.compile(
    r"\\boxed\{\s*+(?:\\text\w{0,2}\{)?([^{}]{1,40})\}"
    rf"|<({_FIELD})>\s*+([^<>]{{1,200}})</\2>"
    rf'|"{_FIELD}"\s*+:\s*+("[^"]{{1,200}}"|[^\s,}}]{{1,40}})'
)
_BOOLEANS = {"true": "yes", "false": "no"}


def parse_yes_no(reply: Reply) -> bool | None:
    match = _match_judgment(reply, _YES_NO)
    if not match or set(_ANY_YES_NO.findall(_normalize_reply(reply))) - {match[1]}:
        return None
    return match[1] == "yes"


def parse_score(reply: Reply) -> Score | None:
    """Parse the probability-weighted score if the log-probabilities allow it, and otherwise the written one."""
    match = _match_judgment(reply, _SCORE)
    if not match:
        return None
    if match[2]:
        return REFUSAL
    # A bare 0.85 or 1.0 may be on a scale from 0 to 1.
    is_fraction = "." in match[1] and 0 < float(match[1]) <= 1 and not match[0].rstrip(".").endswith(("%", "100"))
    if is_fraction or float(match[1]) > 100:
        return None
    distribution = _get_score_probabilities(reply, match[1])
    if not distribution:
        return float(match[1])
    mass = sum(probability for _, probability in distribution)
    return (
        min(100.0, sum(number * probability for number, probability in distribution) / mass)
        if mass >= MIN_NUMBER_MASS
        else None
    )


def _normalize_reply(reply: Reply) -> str:
    return _MARKUP.sub("", reply.text).lower()


def _match_judgment(reply: Reply, pattern: re.Pattern[str]) -> re.Match[str] | None:
    """Match `pattern` on a delimited judgment or on the first or last line, unless another gives a different value."""
    lines = _normalize_reply(reply).split("\n")
    # Truncation may turn 85 into 8, and the last line of a truncated reply is not its conclusion.
    complete_lines = [line.strip() for line in (lines[:-1] if reply.is_truncated else lines) if line.strip()]
    matches = [pattern.fullmatch(line) for line in complete_lines]
    judgments = [] if reply.is_truncated else [pattern.fullmatch(text) for text in _find_delimited_judgments(reply)]
    if len({match.groups() for match in matches + judgments if match}) != 1 or None in judgments:
        return None
    return judgments[0] if judgments else matches[0] or (None if reply.is_truncated else matches[-1])


def _find_delimited_judgments(reply: Reply) -> list[str]:
    values = (match[match.lastindex or 0] for match in _DELIMITED_JUDGMENT.finditer(reply.text.lower()))
    judgments = (_MARKUP.sub("", value).replace("\\%", "%").strip() for value in values)
    return [_BOOLEANS.get(judgment, judgment) for judgment in judgments]


def _get_score_probabilities(reply: Reply, written: str) -> list[tuple[int, float]]:
    """Return (score, probability) pairs for the token `written`, or [] if the tokenizer splits digits."""
    tokens = (reply.logprobs and reply.logprobs.content) or []
    start = max((index + 1 for index, token in enumerate(tokens) if "</think>" in token.token), default=0)
    numbers = [token for token in tokens[start:] if any(map(str.isdigit, token.token))]
    # After other numbers, the token is indistinguishable from one in the model's reasoning.
    if not numbers or numbers[0].token.strip() != written or sum(n.token.strip() == written for n in numbers) > 1:
        return []
    distribution = [
        (int(option.token), math.exp(min(option.logprob, 0)))
        for option in numbers[0].top_logprobs or []
        if re.fullmatch(r"\s*([1-9]?[0-9]|100)\s*", option.token) and option.logprob is not None
    ]
    # Where every option is one digit, a 9 may be the start of 95.
    return distribution if any(number > 9 for number, _ in distribution) else []
