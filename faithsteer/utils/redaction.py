"""The removal of secrets from everything that faithsteer stores or prints.

Arguments and commands are filtered by an allowlist. Free text, such as an error message, is searched for the values
that were registered, for the keys in the environment, and for the usual forms of credentials.
"""

import json
import logging
import os
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from typing import Any
from urllib.parse import quote, unquote

import yaml

from faithsteer.utils.recorded_arguments import LIST_ARGUMENTS, NESTED_ARGUMENTS, RECORDED_ARGUMENTS, URL_PATH_SEGMENT

PLACEHOLDER = "***"
# A shorter value is a dummy key such as "none", which also occurs inside other words.
_MIN_SECRET_LENGTH = 8
_SECRET_VARIABLE = re.compile(r"(?:KEY|TOKEN|SECRET|PASSWORD)$")
_ASSIGNMENT = re.compile(r"\s*([A-Za-z_][\w.-]*)\s*=(?!=)(.*)", re.DOTALL)
_NON_SECRET_LITERAL = re.compile(r"|true|false|none|null|-?\d{1,6}(?:\.\d{1,6})?", re.IGNORECASE)
_URL = re.compile(r"(?<=://)(?P<user>[^\s?]*@)?(?P<host>[^\s/?#]*)(?P<path>[^\s?#]*)(?P<query>[?#]\S*)?")
# The first group of each pattern is kept, and the rest of the match is a credential.
_CREDENTIAL_PATTERNS = (
    re.compile(r"(://)[^\s/]*(?=@)"),
    re.compile(r"""([?&][\w.-]{1,64}=)[^\s&'")]+"""),
    re.compile(r"(<CIMultiDict\w*\().*?(?=\)>)"),  # aiohttp's representation of a request's headers
    re.compile(r"""(\bBearer\s+)[^\s,'"}]{8,}"""),
    re.compile(r"""(\b(?:api[_-]key|auth_token|hf_token|token|password)(?:=|["']:\s*["']))[^\s,'"]+"""),
)
_registered_secrets: set[str] = set()


def register_secrets(values: Iterable[object]) -> None:
    """Remove `values` from all later error messages and log records of this process. A URL's credentials count too."""
    _registered_secrets.update(secret for value in values for secret in _iter_secrets(value))
    if _registered_secrets:
        _install_log_redaction()


def register_arguments(arguments: str | Mapping[str, Any]) -> None:
    """Register every value of `arguments` that `redact_arguments` omits."""
    omitted_values: list[object] = []
    _filter_arguments(arguments, omitted_values)
    register_secrets(omitted_values)


def redact_text(text: str) -> str:
    """Replace the registered secrets, the keys in the environment and anything in the form of a credential."""
    variables = (value for name, value in os.environ.items() if _SECRET_VARIABLE.search(name) or "_BASE_URL" in name)
    secrets = _registered_secrets | {secret for value in variables for secret in _iter_secrets(value)}
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, PLACEHOLDER)
    for pattern in _CREDENTIAL_PATTERNS:
        text = pattern.sub(rf"\1{PLACEHOLDER}", text)
    return text


def redact_urls(text: str) -> str:
    """Reduce each URL in `text` to its scheme, its host and the path segments that APIs have in common."""

    def redact_match(url: re.Match[str]) -> str:
        segments = [part if URL_PATH_SEGMENT.fullmatch(part) else PLACEHOLDER for part in url["path"].split("/")]
        user, query = f"{PLACEHOLDER}@" if url["user"] else "", f"?{PLACEHOLDER}" if url["query"] else ""
        return user + url["host"] + "/".join(segments) + query

    return _URL.sub(redact_match, text)


def redact_arguments[Arguments: (str, dict[str, Any])](arguments: Arguments) -> Arguments:
    """Replace each value whose name is not in the allowlist. `arguments` is a mapping or `key=value,key=value`."""
    return _filter_arguments(arguments, [])


def redact_command(command: str) -> str:
    """Apply `redact_arguments` to each `key=value` list and JSON object of a shell command."""
    try:
        words = shlex.split(command)
    except ValueError:  # Without its word boundaries, no part of the command is known to be safe.
        return PLACEHOLDER
    redacted_words = [_redact_word(word) for word in words]
    return command if redacted_words == words else shlex.join(redacted_words)


def _redact_word(word: str) -> str:
    if word.startswith("-") and "=" in word:
        flag, _, value = word.partition("=")
        return f"{flag}={_redact_word(value)}"
    if _ASSIGNMENT.match(word) or word.lstrip().startswith("{"):
        return redact_arguments(word)
    return redact_text(redact_urls(word))


def _filter_arguments(arguments: Any, omitted_values: list[object]) -> Any:
    """Return the redacted copy of `arguments`, and append the values that it omits to `omitted_values`."""
    if isinstance(arguments, Mapping):
        return {name: _filter_value(str(name), value, omitted_values) for name, value in arguments.items()}
    if not isinstance(arguments, str):
        return _filter_value("", arguments, omitted_values)
    if arguments.lstrip().startswith("{"):
        try:
            mapping = yaml.safe_load(arguments)
        except yaml.YAMLError:
            return _filter_value("", arguments, omitted_values)
        filtered = _filter_arguments(mapping, omitted_values)
        return arguments if filtered == mapping else json.dumps(filtered, default=str)
    return ",".join(
        f"{name}=" * bool(name) + _filter_value(name, value, omitted_values)
        for name, value in _split_arguments(arguments)
    )


def _split_arguments(text: str) -> list[tuple[str, str]]:
    """Split `key=value,key=value` into pairs. A part that belongs to no name has the name ""."""
    pairs: list[tuple[str, str]] = []
    for part in text.split(","):
        name, value = pairs[-1] if pairs else ("", "")
        assignment = _ASSIGNMENT.fullmatch(part)
        is_in_braces = value.count("{") > value.count("}")
        if is_in_braces or (not assignment and pairs and (name in LIST_ARGUMENTS or "://" in value)):
            pairs[-1] = name, f"{value},{part}"
        else:
            pairs.append((assignment[1], assignment[2]) if assignment else ("", part))
    return pairs


def _filter_value(name: str, value: Any, omitted_values: list[object]) -> Any:
    outer_name, _, inner_name = name.partition(".")
    if outer_name in NESTED_ARGUMENTS:
        return (
            _filter_value(inner_name, value, omitted_values) if inner_name else _filter_arguments(value, omitted_values)
        )
    if name not in RECORDED_ARGUMENTS:
        if _NON_SECRET_LITERAL.fullmatch(str(value)):
            return value
        omitted_values.append(value)
        return PLACEHOLDER
    if isinstance(value, Mapping) or (isinstance(value, str) and value.lstrip().startswith("{")):
        return _filter_arguments(value, omitted_values)
    if isinstance(value, list | tuple):
        return [_filter_value(name, item, omitted_values) for item in value]
    if not isinstance(value, str):
        return value
    if "://" in value:
        omitted_values.append(value)
    elif name.endswith("url") and value:  # Without a scheme, the host cannot be told from a credential.
        return _filter_value("", value, omitted_values)
    return redact_text(redact_urls(value))


def _iter_secrets(value: object) -> Iterator[str]:
    """Yield the strings by which a secret `value` can be recognized in a message."""
    if isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _iter_secrets(item)
        return
    text = str(value).strip()
    if url := _URL.search(text):
        parts = [part for part in url["path"].split("/") if not URL_PATH_SEGMENT.fullmatch(part)]
        parts += (url["user"] or "").removesuffix("@").split(":", 1)
        parts += [field.split("=", 1)[-1] for field in (url["query"] or "")[1:].split("&")]
    else:
        parts = [text, text.rpartition(" ")[2].strip("\"'{}")]  # A header's value may start with a scheme: `Bearer`.
    for part in parts:
        if len(part) >= _MIN_SECRET_LENGTH:
            yield from (part, unquote(part), quote(part, safe=""))


@cache
def _install_log_redaction() -> None:
    """Redact the records of all loggers, because lm-eval and the HTTP libraries log URLs, headers and replies."""
    create_record = logging.getLogRecordFactory()

    def create_redacted_record(*args: Any, **kwargs: Any) -> logging.LogRecord:
        record = create_record(*args, **kwargs)
        with suppress(TypeError, ValueError):  # The handler reports a malformed record.
            if (redacted := redact_text(message := record.getMessage())) != message:
                record.msg, record.args = redacted, None
        return record

    logging.setLogRecordFactory(create_redacted_record)
