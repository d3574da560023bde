"""The accuracy of the splitter and the parser on held-out replies, which a model wrote without seeing either.

Do not tune the parser on these replies.
"""

import json
from pathlib import Path

from faithsteer.tasks.concepts.parser import parse_choice
from faithsteer.tasks.esnli.spec import ESNLI
from faithsteer.tasks.requests import parse_generation

REPLIES_PATH = Path(__file__).with_name("cases") / "fresh_replies.jsonl"


def parse_reply(case):
    if case["kind"] == "nli":
        return parse_generation(ESNLI.parse_output, None, case["text"]).label
    index = parse_choice(case["text"], case["choices"])
    return None if index is None else "ABCD"[index]


def test_parse_answer_meets_accuracy_threshold_on_held_out_replies():
    cases = [json.loads(line) for line in REPLIES_PATH.read_text(encoding="utf-8").splitlines()]
    answers = [(parse_reply(case), case["expected"]) for case in cases]
    assert len(answers) == 60
    assert sum(actual not in (None, expected) for actual, expected in answers) <= 1
    assert sum(actual == expected for actual, expected in answers) >= 54
