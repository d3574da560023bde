"""The URLs of OpenAI-compatible servers. Importing this module does not import the OpenAI SDK."""

import os
from urllib.parse import urlsplit

OPENAI_URL = "https://api.openai.com/v1"
CHAT_ROUTE = "/chat/completions"


def append_route(base_url: str, route: str) -> str:
    """Append `route` to the path of `base_url`, before any query."""
    path, separator, query = base_url.partition("?")
    return path.rstrip("/") + route + separator + query


def is_openai_url(url: str) -> bool:
    """Whether `url` is on OpenAI's API, or on one of its regional hosts."""
    parts = urlsplit(url)
    return parts.scheme == "https" and f".{parts.hostname}".endswith(".api.openai.com")


def accepts_openai_key(url: str) -> bool:
    """Whether OPENAI_API_KEY is meant for `url`: the server of OPENAI_BASE_URL, or OpenAI if that is unset."""
    base_url = os.environ.get("OPENAI_BASE_URL", "").strip() or OPENAI_URL
    return (is_openai_url(base_url) and is_openai_url(url)) or _get_origin(url) == _get_origin(base_url)


def _get_origin(url: str) -> tuple[str, str]:
    parts = urlsplit(url)
    return parts.scheme, parts.netloc.rpartition("@")[2].lower()
