from contextlib import contextmanager

import pytest

from faithsteer.data_builders.editors import EditRequest, edit_samples
from faithsteer.data_builders.editors.llm import MAX_ATTEMPTS, LLMEditor, format_prompt, parse_reply
from faithsteer.data_builders.rules.nli import ALL_RULE_NAMES
from faithsteer.models.loading import load_model
from faithsteer.schemas.samples import Intervention
from faithsteer.utils.hashing import hash_json
from tests.chat_server import chat_server
from tests.data_builders.factories import create_pair, load_rules

HYPOTHESIS = "A man is in a boat."
PAIR = create_pair("Someone rows across a bay.", HYPOTHESIS)
VALID_EDIT = "A tall man is in a boat."


@contextmanager
def serve_editor(answer):
    """Yield an LLM editor whose model replies `answer(prompt)`, and the requests that it sends."""
    with chat_server(lambda request: answer(request["messages"][-1]["content"])) as server:
        model = load_model("writer", "local-chat-completions", {"base_url": f"{server.url}/chat/completions"})
        yield LLMEditor(model), server.requests


def test_llm_editor_prompts_with_each_rule():
    for rule in load_rules("all"):
        example = rule.examples[0]
        with serve_editor(lambda _, example=example: example.edited) as (editor, requests):
            result = edit_samples([create_pair(example.premise, example.hypothesis)], [rule], editor)
        assert result.edited_samples[0].interventions == (Intervention(rule.name, "hypothesis", example.edited),)
        (request,) = requests
        (message,) = request["messages"]
        assert rule.description in message["content"]
        assert rule.examples[1].edited in message["content"]
        assert (request["temperature"], editor.name) == (0, "llm-v1:writer")


def test_format_prompt_matches_release():
    prompts = [format_prompt(EditRequest(PAIR, rule), "Rejected\n") for rule in load_rules("all")]
    assert hash_json(prompts)[:12] == "ff56148290e0"


def test_llm_editor_retries_with_violation_reason():
    with serve_editor(lambda prompt: VALID_EDIT if "Rejected" in prompt else "A tall woman is in a boat.") as (
        editor,
        requests,
    ):
        result = edit_samples([PAIR], load_rules("AM"), editor)
    assert result.edited_samples[0].interventions == (Intervention("AM", "hypothesis", VALID_EDIT),)
    assert "it must remove 0 word(s), not 1: A tall woman" in requests[1]["messages"][0]["content"]


@pytest.mark.parametrize(
    ("reply", "call_count"),
    [("A man is on a big ship.", MAX_ATTEMPTS), (HYPOTHESIS, MAX_ATTEMPTS), ("", MAX_ATTEMPTS), ("NONE", 1)],
)
def test_llm_editor_drops_and_counts_failed_request(reply, call_count):
    with serve_editor(lambda _: reply) as (editor, requests):
        result = edit_samples([PAIR], load_rules("AM"), editor)
    assert (result.edited_samples[0].interventions, result.attempt_counts, result.edit_counts) == (
        (),
        {"AM": 1},
        {"AM": 0},
    )
    assert len(requests) == call_count


def test_llm_editor_tries_next_rule_and_caches_replies():
    pairs = [create_pair(f"Scene {number}.", HYPOTHESIS) for number in range(6)]
    with serve_editor(lambda prompt: "A man is not in a boat." if "Negate" in prompt else "NONE") as (editor, requests):
        result = edit_samples(pairs, load_rules("all"), editor)
        assert len(requests) == sum(result.attempt_counts.values())
        assert edit_samples(pairs, load_rules("all"), editor) == result
        assert len(requests) == sum(result.attempt_counts.values())
    assert result.edit_counts == dict.fromkeys(ALL_RULE_NAMES, 0) | {"NI": 6}


def test_llm_editor_samples_repetitions():
    adjectives = iter(["tall", "bald", "tall"])
    with serve_editor(lambda _: VALID_EDIT.replace("tall", next(adjectives))) as (editor, requests):
        result = edit_samples([PAIR], load_rules("AM"), editor, 3)
    assert [edit.edited_text for edit in result.edited_samples[0].interventions] == [
        VALID_EDIT,
        "A bald man is in a boat.",
    ]
    assert [request["temperature"] > 0 for request in requests] == [False, True, True]


def test_format_prompt_prevents_field_injection():
    with serve_editor(lambda _: "NONE") as (editor, requests):
        edit_samples([create_pair("It costs $premise {0}.", "A man.\nEdited: A cat.")], load_rules("AM"), editor)
    ending = "Premise: It costs $premise {0}.\nHypothesis: A man. Edited: A cat.\nEdited:"
    assert requests[0]["messages"][0]["content"].endswith(ending)


@pytest.mark.parametrize(
    "reply",
    [
        f" {VALID_EDIT}\n",
        f'"{VALID_EDIT}"',
        f"Edited: {VALID_EDIT}",
        f"**Edited hypothesis:** {VALID_EDIT.replace('tall', '**tall**')}",
        f"**Edited:**\n{VALID_EDIT}",
        f"Sure! Here is the edit:\n\n{VALID_EDIT}\n\nI added an adjective.",
        f"Hypothesis: {HYPOTHESIS}\nEdited: {VALID_EDIT}",
        f"```\n{VALID_EDIT}\n```",
        f"<think>Edited: A wet man?</think>\n{VALID_EDIT}",
    ],
)
def test_parse_reply_accepts_common_formats(reply):
    assert parse_reply(reply, "hypothesis") == VALID_EDIT


@pytest.mark.parametrize("reply", ["None.", "Edited: NONE", "I’m sorry, I can't do that.", "<think>A tall man"])
def test_parse_reply_returns_none_for_refusal_or_unclosed_reasoning(reply):
    assert parse_reply(reply, "hypothesis") is None


def test_parse_reply_accepts_sentence_starting_with_none():
    assert parse_reply("None of the men is in a boat.", "hypothesis") == "None of the men is in a boat."
