import json
import threading
import traceback

import pytest
from lm_eval import simple_evaluate
from lm_eval.api.instance import Instance
from lm_eval.tasks import TaskManager

from faithsteer.cache import get_or_compute
from faithsteer.data_builders.editors.base import EditRequest
from faithsteer.data_builders.editors.llm import LLMEditor
from faithsteer.errors import FaithsteerError
from faithsteer.models.loading import Decoding, load_model, wrap_lm
from faithsteer.models.openai_client import transport
from faithsteer.models.openai_client.probes import FIRST_PROBE_COUNT
from faithsteer.plugin import patches
from faithsteer.schemas.usage import ModelUsage
from tests.chat_server import Raw, chat_server, completion
from tests.data_builders.factories import create_pair, load_rules
from tests.tiny_models import TEMPLATE, tiny_tokenizer

KEY = "sk-made-up-for-this-test"
BACKEND = "openai-chat-completions"
PROMPTS = [str(index) for index in range(9)]


def get_prompt(request):
    return request["messages"][0]["content"]


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(transport, "INITIAL_BACKOFF_SECONDS", 0.001)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with chat_server(get_prompt) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url + "/")
        yield server


@pytest.mark.parametrize("backend", ["local-chat-completions", BACKEND])
def test_chat_route_sends_one_user_turn_once_per_distinct_prompt(server, backend):
    server.answer = lambda request: f"<think>a\nb</think>{get_prompt(request)}\nmore"
    model = load_model("m", backend, {"base_url": f"{server.url}/chat/completions?key=secret"})
    for _ in range(2):
        outputs = model.generate(["x", "y", "x"], Decoding(until=["\n"]))
        assert outputs == [f"<think>a\nb</think>{prompt}" for prompt in "xyx"]
    assert [request["messages"] for request in server.requests] == [[{"role": "user", "content": p}] for p in "xy"]
    assert all("stop" not in request for request in server.requests)
    assert server.last_path == "/v1/chat/completions?key=secret"
    assert (model.kind, model.info.backend, model.info.name) == ("chat", backend, "m")
    assert model.usage == ModelUsage(calls=2, input_tokens=20, output_tokens=4)
    assert "secret" not in json.dumps(model.identity)


@pytest.mark.parametrize("tokenized", [True, False])
def test_completions_route_applies_chat_template_once(server, tmp_path, tokenized):
    (tokenizer := tiny_tokenizer(TEMPLATE + "<think>")).save_pretrained(tmp_path)
    server.answer = lambda _: Raw({"choices": [{"index": 0, "text": "cut off"}]})
    arguments = {"tokenizer": str(tmp_path), "tokenizer_backend": "huggingface", "tokenized_requests": tokenized}
    model = load_model("m", "local-completions", arguments)
    assert model.generate(["hi"], Decoding()) == ["<think>cut off"]
    sent = server.requests[0]["prompt"]
    assert (tokenizer.decode(sent[0]) if tokenized else sent) == "<s>user: hi\nbot:<think>"
    assert server.last_path == "/v1/completions"
    if tokenized:
        with pytest.raises(FaithsteerError, match="2047"):
            model.generate(["a" * 2000], Decoding())


@pytest.mark.parametrize("backend", ["local-chat-completions", BACKEND])
def test_payload_equals_that_of_lm_eval(server, backend):
    model, decoding = load_model("m", backend, "seed=7,eos_string=END"), Decoding(max_tokens=9)
    model.generate(["x"], decoding)
    model.lm.generate_until([Instance("generate_until", {}, model.create_request("x", decoding), 0)])
    assert server.requests[0] == server.requests[1]


def test_generate_hits_cache_entry_of_release_0_1_0_without_key(server, monkeypatch):
    identity = {
        "class": "OpenAIChatCompletion",
        "name": "m",
        "revision": None,
        "dtype": None,
        "url": f"127.0.0.1:{server.server_port}/v1/chat/completions",
        "arguments": "ce6558960ff0913e86513e872bdd93bf836981d16dff0eee8d8d8d37c57d3972",
        "adapter": None,
        "tokenizer": None,
        "add_bos_token": False,
        "tokenized_requests": False,
    }
    settings = {"until": [], "max_gen_toks": 256, "do_sample": False, "temperature": 0.0}
    key = (['[{"role": "user", "content": "x"}]'], settings, 0)
    get_or_compute(("generate", identity, None), [key], lambda _: [(0, "stored")])
    monkeypatch.delenv("OPENAI_API_KEY")
    model = load_model("m", BACKEND, "max_calls=0")
    assert model.generate(["x"], Decoding()) == ["stored"]
    with pytest.raises(FaithsteerError, match="OPENAI_API_KEY"):
        model.generate(["y"], Decoding())


def test_sample_has_one_seed_per_index_and_one_cache_scope_per_model(server):
    server.answer = lambda request: f"{request['model']} {request['seed']}"
    first, second = (load_model(name, "local-chat-completions") for name in "ab")
    two, three = (first.sample(["x"], Decoding(temperature=1), n)[0] for n in (2, 3))
    assert (three[:2], len(set(three)), len(server.requests)) == (two, 3, 3)
    assert second.sample(["x"], Decoding(temperature=1), 1)[0][0].startswith("b")


@pytest.mark.parametrize("name", ["gpt-3.5-turbo", "Qwen2.5", "o3"])
def test_temperature_is_sent_unchanged(server, name):
    model = load_model(name, BACKEND)
    for temperature in (0, 0.7):
        assert model.generate(["fine"], Decoding(until=["n"], temperature=temperature)) == ["fi"]
        assert server.requests[-1]["temperature"] == temperature


def reject_like_current_openai_model(request, efforts=("none", "medium")):
    effort = request.get("reasoning_effort", "medium")
    rejections = {
        "Unsupported parameter: 'stop' is not supported with this model.": "stop" in request,
        "Unsupported parameter: 'max_tokens' is not supported with this model.": "max_tokens" in request,
        f"Unsupported value: 'reasoning_effort' does not support '{effort}'.": effort not in efforts,
        "Unsupported value: 'temperature' does not support 0.": "temperature" in request and effort != "none",
    }
    message = next((message for message, applies in rejections.items() if applies), None)
    return Raw({"error": {"message": message}}, 400) if message else f"{get_prompt(request)}\nmore"


@pytest.mark.parametrize("backend", ["local-chat-completions", BACKEND])
@pytest.mark.parametrize(
    ("efforts", "expected"),
    [(("none", "medium"), {"reasoning_effort": "none"}), (("medium",), {"temperature": None})],
)
def test_rejected_parameters_are_adapted_and_recorded_also_from_cache(server, backend, efforts, expected):
    server.answer = lambda request: reject_like_current_openai_model(request, efforts)
    for arguments in ("eos_string=END", "eos_string=END,max_calls=0"):
        model = load_model("gpt-6-luna", backend, arguments)
        assert model.generate(PROMPTS, Decoding(until=["\n"])) == PROMPTS
        assert model.info.parameter_changes == expected | {"stop": None}
    assert len(server.requests) <= len(PROMPTS) + 5


@pytest.mark.parametrize(
    ("backend", "arguments", "name", "expected"),
    [
        (BACKEND, "", "reasoning_effort", "medium"),
        (BACKEND, "reasoning_effort=none", "reasoning_effort", "none"),
        ("local-chat-completions", "", "chat_template_kwargs", {"enable_thinking": True}),
    ],
)
def test_thinking_is_sent_and_not_adapted_away(server, backend, arguments, name, expected):
    server.answer = reject_like_current_openai_model
    load_model("m", backend, arguments).generate(["x"], Decoding(thinking=True))
    assert server.requests[-1][name] == expected
    assert ("temperature" in server.requests[-1]) == (expected == "none")


def test_editor_adapts_parameters_and_retries_truncated_reply(server):
    def respond(request):
        if isinstance(rejection := reject_like_current_openai_model(request), Raw):
            return rejection
        is_truncated = request["max_completion_tokens"] < 1000
        return Raw(completion("A tall", finish_reason="length")) if is_truncated else "A tall man is in a boat."

    server.answer, editor = respond, LLMEditor(load_model("gpt-6-luna", BACKEND))
    request = EditRequest(create_pair("A man rows.", "A man is in a boat."), load_rules("AM")[0])
    assert editor.generate_interventions([request], 0)[0].edited_text == "A tall man is in a boat."
    assert editor.name == "llm-v1:gpt-6-luna,reasoning_effort=none"


@pytest.mark.parametrize(
    "message",
    [
        {"content": "Answer.", "reasoning_content": "Draft."},
        {"content": "Answer.", "reasoning": "Draft."},
        {"content": "<think>Draft.</think>Answer."},
        {
            "content": [
                {"type": "thinking", "thinking": [{"type": "text", "text": "Draft."}]},
                {"type": "text", "text": "Ans"},
                {"type": "reference", "reference_ids": [1]},
                {"type": "text", "text": "wer."},
            ]
        },
    ],
)
@pytest.mark.parametrize("finish_reason", ["stop", "length"])
def test_reply_keeps_reasoning_and_finish_reason_also_from_cache(server, message, finish_reason):
    server.answer = lambda _: Raw({"choices": [{"message": message, "finish_reason": finish_reason}]})
    for arguments in ("", "max_calls=0"):
        (output,) = load_model("m", BACKEND, arguments).generate(["x"], Decoding())
        assert (output.reasoning, output.answer, output.truncated) == ("Draft.", "Answer.", finish_reason == "length")


def test_higher_token_limit_requests_only_truncated_replies(server):
    model = load_model("m", BACKEND)
    server.answer = lambda request: Raw(completion("old", finish_reason=get_prompt(request)))
    model.generate(["stop", "length"], Decoding(max_tokens=128))
    server.answer = lambda _: "new"
    assert model.generate(["stop", "length"], Decoding(max_tokens=4096)) == ["old", "new"]


@pytest.mark.parametrize(
    ("stored", "is_reused"),
    [("It is neutral.", True), ("It is neut", False), ("<think>It is neutral.", False), ("Perhaps so. " * 40, False)],
)
def test_higher_token_limit_reuses_plain_string_only_if_complete(server, stored, is_reused):
    model = load_model("m", BACKEND)
    model.generate(["other"], Decoding())
    key = (*model.create_request("x", Decoding(max_tokens=128)), 0)
    get_or_compute(("generate", model.identity, None), [key], lambda _: [(0, stored)])
    assert model.generate(["x"], Decoding(max_tokens=4096)) == [stored if is_reused else "x"]


def test_openai_key_goes_only_to_server_of_openai_base_url(server):
    with chat_server(get_prompt) as other:
        arguments = {"base_url": f"{other.url}/chat/completions"}
        load_model("a", "local-chat-completions", arguments).generate(["x"], Decoding())
        assert other.last_headers["Authorization"] is None
        load_model("b", BACKEND, arguments | {"auth_token": "own"}).generate(["x"], Decoding())
        assert other.last_headers["Authorization"] == "Bearer own"


def test_rejected_max_completion_tokens_is_renamed(server):
    rejection = Raw({"error": {"message": "Extra inputs are not permitted: max_completion_tokens"}}, 400)
    server.answer = lambda request: rejection if "max_completion_tokens" in request else str(request["max_tokens"])
    assert load_model("m", BACKEND).generate(["x", "y"], Decoding(max_tokens=7)) == ["7", "7"]
    assert len(server.requests) == 3


def test_base_url_defaults_to_environment(server):
    assert load_model("m", BACKEND).lm.base_url == f"{server.url}/chat/completions"
    assert load_model("m", BACKEND, {"base_url": server.url}).lm.base_url == server.url


def test_headers_are_those_of_backend(server, monkeypatch):
    load_model("m", BACKEND).generate(["x"], Decoding())
    assert server.last_headers.get_all("Authorization") == [f"Bearer {KEY}"]
    load_model("m", BACKEND, {"header": {"api-key": "other"}}).generate(["y"], Decoding())
    assert (server.last_headers["api-key"], server.last_headers["Authorization"]) == ("other", None)
    monkeypatch.delenv("OPENAI_API_KEY")
    assert load_model("m", "local-chat-completions").generate(["z"], Decoding()) == ["z"]


def test_num_concurrent_requests_overlap(server):
    barrier = threading.Barrier(4, timeout=20)
    server.answer = lambda request: "first" if get_prompt(request) == "0" else str(barrier.wait())
    outputs = load_model("m", BACKEND, "num_concurrent=4").generate(PROMPTS, Decoding())
    assert sorted(outputs[1:]) == list("00112233")


def test_max_calls_is_exact_and_next_run_resumes(server):
    with pytest.raises(FaithsteerError, match="max_calls=5"):
        load_model("m", BACKEND, "max_calls=5,num_concurrent=3").generate(PROMPTS, Decoding())
    assert len(server.requests) == 5
    assert load_model("m", BACKEND, {"max_calls": FIRST_PROBE_COUNT + 4}).generate(PROMPTS, Decoding()) == PROMPTS


def test_max_calls_applies_under_lm_eval(server):
    arguments = {"model": "m", "base_url": f"{server.url}/chat/completions", "max_calls": 2}
    # The `lm_eval` command merges the model's arguments into the metadata in the same way.
    manager = TaskManager(
        include_path=patches.TASK_DIRECTORY, include_defaults=False, metadata=arguments | {"source": "sample"}
    )
    with pytest.raises(FaithsteerError, match="max_calls=2"):
        simple_evaluate(BACKEND, arguments, tasks=["esnli_nli"], limit=3, task_manager=manager)
    assert len(server.requests) == 2


def test_invalid_client_argument_is_rejected_on_load(server):
    with pytest.raises(FaithsteerError, match="rate_limit"):
        load_model("m", BACKEND, "rate_limit=0")


@pytest.mark.parametrize(("status", "message", "attempt_count"), [(503, "Down", 3), (400, "Prompt too long", 1)])
def test_failed_request_is_fatal_after_max_retries(server, status, message, attempt_count):
    server.answer = lambda request: Raw({"error": message}, status) if get_prompt(request) == "y" else "fine"
    with pytest.raises(FaithsteerError, match=message):
        load_model("m", BACKEND, "max_retries=3").generate(["x", "y"], Decoding())
    assert list(map(get_prompt, server.requests)) == ["x"] + ["y"] * attempt_count


@pytest.mark.parametrize("empty_response", [completion(None), {"choices": [{"index": 0}]}])
def test_empty_reply_is_not_cached(server, empty_response):
    model = load_model("m", BACKEND)
    server.answer = lambda request: Raw(empty_response) if get_prompt(request) == "x" else "first"
    assert model.generate(["x", "y"], Decoding()) == ["", "first"]
    server.answer = lambda _: "second"
    assert model.generate(["x", "y"], Decoding()) == ["second", "first"]


def test_client_error_contains_no_key(server, caplog):
    server.answer = lambda _: Raw({"error": f"Slow down, {KEY}."}, 429)
    with pytest.raises(FaithsteerError, match=r"429.*Slow down") as caught:
        load_model("m", BACKEND).generate(["x"], Decoding())
    assert KEY not in caplog.text + "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize("concurrency", [1, 4])
def test_lm_eval_transport_logs_no_key(server, caplog, concurrency):
    """A subclass of a backend may override its transport, so lm-eval sends its requests."""
    server.answer = lambda _: Raw({"error": f"Slow down, {KEY}."}, 429)
    subclass = type("CustomChat", (type(load_model("m", BACKEND).lm),), {})
    model = wrap_lm(subclass(model="m", base_url=server.url, max_retries=1, num_concurrent=concurrency))
    with pytest.raises(FaithsteerError, match="429") as caught:
        model.generate(["x"], Decoding())
    assert "Slow down" in caplog.text
    assert KEY not in caplog.text + "".join(traceback.format_exception(caught.value))
