import json

import pytest

from faithsteer.errors import FaithsteerError
from faithsteer.metrics.judges import load_judge
from faithsteer.tasks.esnli.judging import ESNLI_JUDGING
from tests.chat_server import chat_server
from tests.trials import create_judge_input


def create_inputs(*explanations):
    return [create_judge_input("A dog runs.", "A dog moves.", "A big dog moves.", "neutral", e) for e in explanations]


def respond_with_explanation(request):
    """Reply with the input's explanation, truncated at one token per character."""
    text = request["messages"][0]["content"].removeprefix(ESNLI_JUDGING.faithfulness.system_prompt)
    return json.loads(text)["explanation"][: request["max_tokens"]]


def test_backend_judge_retries_truncated_replies_and_caches_scores():
    truncated = "x" * 30 + "\n85"  # The first token limit would turn 85 into 8.
    inputs = create_inputs("70", truncated, "<think>" + "10? " * 20 + "</think>20", "Unsure")
    with chat_server(respond_with_explanation) as server:
        options = {"model_args.base_url": f"{server.url}/chat/completions", "model_args.max_retries": "1"}
        judge = load_judge("m", backend="local-chat-completions", **options)
        for _ in range(2):
            assert judge.grade(ESNLI_JUDGING.faithfulness, inputs) == [70, 85, 20, None]
    assert sorted(request["max_tokens"] for request in server.requests) == [32] * 4 + [4096] * 2
    assert (judge.name, judge.usage.calls) == ("m:local-chat-completions/v1", 6)


def test_backend_judge_runs_local_checkpoint():
    judge = load_judge("google/flan-t5-small", backend="hf", model_args="device=cpu,dtype=float32", max_tokens=8)
    assert judge.grade(ESNLI_JUDGING.relevance, create_inputs("Its size is not given."))[0] in (True, False)


def test_backend_judge_reports_unknown_backend():
    with pytest.raises(FaithsteerError, match="backend absent cannot be used"):
        load_judge("m", backend="absent").grade(ESNLI_JUDGING.relevance, create_inputs("Size."))
