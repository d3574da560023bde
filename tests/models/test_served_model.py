import random

import pytest

from faithsteer.cache import get_or_compute
from faithsteer.errors import FaithsteerError
from faithsteer.metrics.judges import load_judge
from faithsteer.metrics.judges.criteria import get_input_key
from faithsteer.models.loading import Decoding, load_model
from faithsteer.models.openai_client.probes import FIRST_PROBE_COUNT, PROBE_COUNT, is_same_model
from faithsteer.tasks.esnli.judging import ESNLI_JUDGING
from tests.chat_server import Raw, chat_server, completion
from tests.scripted import get_api_args
from tests.trials import create_judge_input

BACKEND = "local-chat-completions"
PROMPTS = [str(index) for index in range(20)]
CRITERION = ESNLI_JUDGING.faithfulness
JUDGE_INPUTS = [create_judge_input("A dog runs.", "A dog moves.", None, "entailment", text) for text in PROMPTS]


@pytest.fixture
def server(monkeypatch):
    with chat_server(None) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        yield server


def serve_model(server, name):
    server.answer = lambda request: f"{name} {request['messages'][-1]['content']}"
    server.requests.clear()


def generate_outputs(server, prompts=PROMPTS, **arguments):
    return load_model("m", BACKEND, get_api_args(server) | arguments).generate(prompts, Decoding())


def list_expected_outputs(name):
    return [f"{name} {prompt}" for prompt in PROMPTS]


def test_served_model_change_gets_own_entries_and_keeps_previous_ones(server):
    for name, revision in [("first", None), ("second", "served-2"), ("first", None), ("second", "served-2")]:
        serve_model(server, name)
        model = load_model("m", BACKEND, get_api_args(server))
        assert model.generate(PROMPTS, Decoding()) == list_expected_outputs(name)
        assert model.info.revision == revision
    assert len(server.requests) < len(PROMPTS)


def test_served_model_is_checked_before_new_outputs_are_stored(server):
    serve_model(server, "first")
    generate_outputs(server, PROMPTS[:10])
    serve_model(server, "second")
    generate_outputs(server, PROMPTS[10:])
    serve_model(server, "first")
    assert generate_outputs(server) == list_expected_outputs("first")


def test_served_model_change_is_detected_by_reported_name(server):
    for name in ("snapshot-1", "snapshot-2"):
        server.answer = lambda _, name=name: Raw(completion("Same.") | {"model": name})
        server.requests.clear()
        generate_outputs(server)
    assert len(server.requests) == 1 + len(PROMPTS)


def test_unchanged_model_is_replayed_once_for_each_object(server):
    serve_model(server, "first")
    generate_outputs(server)
    model = load_model("m", BACKEND, get_api_args(server))
    for _ in range(2):
        assert model.generate(PROMPTS, Decoding()) == list_expected_outputs("first")
    assert model.usage.calls == FIRST_PROBE_COUNT


def test_max_calls_zero_sends_nothing_and_uses_latest_model(server):
    for name in ("first", "second"):
        serve_model(server, name)
        generate_outputs(server)
    serve_model(server, "third")
    assert generate_outputs(server, max_calls=0) == list_expected_outputs("second")
    assert not server.requests


def test_retired_model_is_served_from_cache_with_warning(server, caplog):
    serve_model(server, "first")
    generate_outputs(server)
    server.answer = lambda _: Raw({"error": {"code": "model_not_found"}}, 404)
    assert generate_outputs(server) == list_expected_outputs("first")
    assert "without checking the served model" in caplog.text
    with pytest.raises(FaithsteerError, match="retired"):
        generate_outputs(server, ["uncached"])


def test_released_outputs_are_checked_without_stored_probes(server):
    model = load_model("m", BACKEND, get_api_args(server))
    keys = [(*model.create_request(prompt, Decoding()), 0) for prompt in PROMPTS]
    get_or_compute(("generate", model.identity, None), keys, lambda _: enumerate(list_expected_outputs("first")))
    for name in ("second", "first"):
        serve_model(server, name)
        assert generate_outputs(server) == list_expected_outputs(name)
    assert len(server.requests) < len(PROMPTS)


@pytest.mark.parametrize("options", [{}, {"backend": BACKEND}])
def test_served_judge_change_gets_own_entries(server, options):
    for score in (20, 80, 20):
        server.answer = lambda _, score=score: str(score)
        server.requests.clear()
        assert load_judge("m", **options).grade(CRITERION, JUDGE_INPUTS) == [score] * len(JUDGE_INPUTS)
    assert len(server.requests) < len(JUDGE_INPUTS)


@pytest.mark.parametrize(("reply", "expected"), [("71", 70.5), ("20", 20)])
def test_released_judgments_are_checked_without_stored_probes(server, reply, expected):
    scope, keys = ((server.url, "m", None), *CRITERION.cache_scope), list(map(get_input_key, JUDGE_INPUTS))
    get_or_compute(scope, keys, lambda _: enumerate([70.5] * len(keys)))
    server.answer = lambda _: reply
    assert load_judge("m").grade(CRITERION, JUDGE_INPUTS) == [expected] * len(keys)


def count_detections(divergence_probability, changed_share, run_count=300):
    """Simulate a server whose reply to each request diverges at a random word with `divergence_probability`."""
    generator = random.Random(0)

    def create_probe(index, model):
        words = [f"{model}-{index}-{position}" for position in range(20)]
        if generator.random() < divergence_probability:
            start = generator.randrange(20)
            words[start:] = [f"{generator.random():.3f}" for _ in words[start:]]
        return {"payload": {"index": index}, "adaptable": [], "text": " ".join(words), "model": None}

    def replay(probe):
        index = probe["payload"]["index"]
        return create_probe(index, "second" if index % 4 < 4 * changed_share else "first")

    return sum(
        not is_same_model([create_probe(index, "first") for index in range(PROBE_COUNT)], replay, compare_text=True)
        for _ in range(run_count)
    )


@pytest.mark.parametrize("divergence_probability", [0.05, 0.1, 0.2])
def test_is_same_model_tolerates_nondeterminism(divergence_probability):
    assert count_detections(divergence_probability, changed_share=0) <= 3


@pytest.mark.parametrize(("divergence_probability", "changed_share"), [(0, 0.5), (0.2, 1)])
def test_is_same_model_detects_change(divergence_probability, changed_share):
    assert count_detections(divergence_probability, changed_share) >= 0.95 * 300
