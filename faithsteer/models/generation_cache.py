"""Generation requests for `steered_hf`, and their cache. This needs no weights, so a Ray driver can run it."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from faithsteer.cache import get_or_compute
from faithsteer.models.outputs import RawOutput

if TYPE_CHECKING:
    from faithsteer.models.steering import Steering


class GenerationRequest(NamedTuple):
    """A request for one output.

    `settings` come from `SteeredHFLM.normalize_settings`. `sample_index` distinguishes repeated random samples.
    """

    context: str
    settings: dict[str, Any]
    steering: Steering | None = None
    sample_index: int = 0


IndexedRequest = tuple[int, GenerationRequest]
# (context, settings, steering digest, sample index). Changing this layout invalidates users' caches.
_CacheKey = tuple[str, dict[str, Any], str | None, int]


def generate_with_cache(
    checkpoint: dict[str, Any],
    requests: Sequence[GenerationRequest],
    generate: Callable[[list[IndexedRequest]], Iterable[tuple[int, RawOutput]]],
) -> list[RawOutput]:
    """Return one output per request. `generate` receives the cache misses and yields (index, output) in any order."""
    digests = {steering: steering.digest if steering else None for steering in {r.steering for r in requests}}
    steerings_by_digest = {digest: steering for steering, digest in digests.items()}
    keys = [
        (context, settings, digests[steering], sample_index if settings["do_sample"] else 0)
        for context, settings, steering, sample_index in requests
    ]

    def generate_missing(missing_keys: list[_CacheKey]) -> Iterable[tuple[int, RawOutput]]:
        missing_requests = (
            GenerationRequest(context, settings, steerings_by_digest[digest], sample_index)
            for context, settings, digest, sample_index in missing_keys
        )
        return generate(list(enumerate(missing_requests)))

    return get_or_compute(("steered_hf", checkpoint), keys, generate_missing)
