"""The reuse of a complete paid reply for a request that differs only by a higher token limit."""

import re
from collections.abc import Sequence

from faithsteer.cache import get_cached_values
from faithsteer.models.backends.generic import BackendRequest
from faithsteer.models.outputs import RawOutput
from faithsteer.text.reasoning import Generation

# The cache cannot be searched by a partial key, so only these limits are tried. They include every default.
_REUSED_TOKEN_LIMITS = (128, 256, 512, 768, 1024, 2048, 4096, 8192, 16384)
# English has about four bytes per token.
_MIN_BYTES_PER_TOKEN = 3
# A token begins with its space, so a truncated text does not end with one.
_COMPLETE_ENDING = re.compile(r"""(?:[.!?]["')*]{0,3}\s{0,3}|[}\] ]|```)\Z""")


def find_cached_outputs(
    scope: object, requests: Sequence[BackendRequest]
) -> dict[int, tuple[BackendRequest, RawOutput]]:
    """Return, by request index, the cached request and output that can answer it."""
    outputs = enumerate(get_cached_values(scope, requests))
    found = {index: (requests[index], output) for index, output in outputs if output is not None}
    for limit in _REUSED_TOKEN_LIMITS:
        lowered = {
            index: request._replace(settings=request.settings | {"max_gen_toks": limit})
            for index, request in enumerate(requests)
            if index not in found and limit < request.settings["max_gen_toks"]
        }
        for index, output in zip(lowered, get_cached_values(scope, list(lowered.values())), strict=True):
            if output is not None and _is_complete(output, limit):
                found[index] = lowered[index], output
    return found


def _is_complete(output: RawOutput, token_limit: int) -> bool:
    """A plain string has no finish reason, and hidden reasoning may have used its tokens, so its ending counts too."""
    if not isinstance(output, str):
        return not output["truncated"]
    is_short = len(output.encode()) < _MIN_BYTES_PER_TOKEN * token_limit
    return is_short and bool(_COMPLETE_ENDING.search(output)) and not Generation.from_text(output).truncated
