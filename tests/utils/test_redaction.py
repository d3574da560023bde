import json
import logging
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from faithsteer.errors import FaithsteerError
from faithsteer.utils.redaction import redact_arguments, redact_command, redact_text, register_arguments

SECRETS = st.from_regex(r"Zq[A-Za-z0-9_+-]{10,30}={0,2}", fullmatch=True)
UNKNOWN_NAMES = st.from_regex(r"x_[a-z_]{1,10}", fullmatch=True)
URLS = ["https://h/v1?key={}", "https://h/v1?a=1&{}", "https://{}@h/v1", "https://me:{}@h/v1", "https://h/{}/v1"]


def list_arguments(secret, unknown_name):
    yield from ({name: secret} for name in ("api_key", "auth_token", "token", unknown_name))
    yield from ({"base_url": url.format(secret)} for url in [*URLS, "h/v1?{}"])
    yield {"header": {"Accept": "a", "Authorization": f"Bearer {secret}", "X-Key": secret}}
    yield {"chat_template_args": {unknown_name: [secret]}}


def list_command_forms(arguments):
    flat = ",".join(f"{name}={value}" for name, value in {"model": "m", **arguments}.items())
    for text in (flat, json.dumps(arguments)):
        yield from (["--model_args", text], [f"--editor-args={text}"], ["--set", "limit=5", f"builder_args={text}"])
        yield ["--metadata", json.dumps({"judge_options": {"model_args": text}})]
    yield ["--metadata", json.dumps(arguments | {"editor_args": arguments})]
    for name, value in arguments.items():
        yield from (["--judge-args", f"backend=b,model_args.{name}={value}"], ["--set", f"model_args.{name}={value}"])


@given(SECRETS, UNKNOWN_NAMES, st.data())
def test_redact_command_removes_secret_from_every_argument_form(secret, unknown_name, data):
    arguments = data.draw(st.sampled_from(list(list_arguments(secret, unknown_name))))
    for words in list_command_forms(arguments):
        redacted = redact_command(shlex.join(["lm_eval", *words]))
        assert secret.rstrip("=") not in redacted
        assert redact_command(redacted) == redacted


@pytest.mark.parametrize(
    "command",
    [
        "lm_eval --model_args pretrained=org/m,vector=v/a.safetensors,layer=3,coef=-0.5,trust_remote_code=True",
        """lm_eval --tasks a,b --metadata '{"source": "a b.jsonl", "rules": ["AM"], "samples": 10}' """,
        "lm_eval --model_args model=m,base_url=http://localhost:8000/v1/chat/completions,num_concurrent=4",
        "faithsteer run demo --out runs/a --set rules=VS,CA coefs=0.5,1 controls.random=5 model_args=dtype=float16",
    ],
)
def test_redact_command_keeps_command_without_secret(command):
    assert redact_command(command) == command


def test_redact_command_drops_command_with_unbalanced_quote():
    assert redact_command("lm_eval --model_args 'password") == "***"


def test_redact_arguments_keeps_names_and_host():
    arguments = {"dtype": "float16", "header": {"A": "b"}, "base_url": "https://me:pw@host:1/k3y/v1?key=k", "n": 4}
    expected = {"dtype": "float16", "header": "***", "base_url": "https://***@host:1/***/v1?***", "n": 4}
    assert redact_arguments(arguments) == expected
    assert redact_arguments("dtype=float16,bare-key,other=a") == "dtype=float16,***,other=***"


def test_register_arguments_redacts_errors_and_log_records(caplog):
    register_arguments(
        {"model": "public-name", "header": {"A": "Token first-secret"}, "base_url": "http://h/s%2Fsecond1"}
    )
    logging.getLogger("library").warning("%s got %s", "public-name", "first-secret")
    assert caplog.messages == ["public-name got ***"]
    assert str(FaithsteerError("s/second1 is refused")) == "*** is refused"


def test_redact_text_removes_keys_of_environment(monkeypatch):
    monkeypatch.setenv("OTHER_API_KEY", "first-secret")
    monkeypatch.setenv("OTHER_BASE_URL", "https://host/second-secret/v1")
    monkeypatch.setenv("DUMMY_API_KEY", "none")
    assert redact_text("first-secret, second-secret, none, host") == "***, ***, none, host"
