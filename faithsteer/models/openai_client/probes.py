"""Stored requests whose replies identify a served model, and the test of whether a server still gives them."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from difflib import SequenceMatcher
from itertools import combinations
from typing import Any, TypedDict

from faithsteer.utils.hashing import hash_json

PROBE_COUNT = 8
# The test ends after this many probes unless they give evidence of a change.
FIRST_PROBE_COUNT = 4
_MAX_REPLAY_COUNT = 3
# Only the start of a reply is compared, because the chance that rounding changes a token grows with its length.
_COMPARED_WORD_COUNT = 32
_SIMILARITY_MARGIN = 0.09


class Probe(TypedDict):
    """One request and its reply.

    Attributes:
        payload: The request body, before any adaptation.
        adaptable: The parameters that may be adapted.
        text: The reply, or the part of it that the cache holds.
        model: The model name in the response, if it is known.
    """

    payload: dict[str, Any]
    adaptable: list[str]
    text: str
    model: str | None


def select_probes(probes: Iterable[Probe]) -> list[Probe]:
    """Return a pseudo-random subset with distinct payloads, which prefers distinct replies. Earlier duplicates win."""
    probes_by_hash = {hash_json(probe["payload"]): probe for probe in reversed(list(probes))}
    reply_counts: Counter[str] = Counter()
    ranks = {}
    for payload_hash, probe in sorted(probes_by_hash.items()):
        reply_counts[probe["text"]] += 1
        ranks[payload_hash] = reply_counts[probe["text"]]
    return [probes_by_hash[payload_hash] for payload_hash in sorted(ranks, key=ranks.__getitem__)[:PROBE_COUNT]]


def is_same_model(probes: Sequence[Probe], replay: Callable[[Probe], Probe], compare_text: bool) -> bool:
    """Whether the server reports the same model name as in `probes`, and gives the same replies up to its noise.

    A probe counts as changed if three new replies are closer to each other than any is to the stored one. Each probe
    whose new replies vary as much among themselves cancels a changed one. The model differs if half are changed.

    Args:
        probes: The stored probes of one model.
        replay: Sends a probe's request again.
        compare_text: If False, only the first probe is sent, for its model name.
    """
    changed_count = 0
    for probe_number, probe in enumerate(probes, 1):
        texts: list[str] = []
        for _ in range(_MAX_REPLAY_COUNT):
            replayed = replay(probe)
            if probe["model"] and replayed["model"] and replayed["model"] != probe["model"]:
                return False
            if not compare_text:
                return True
            texts.append(replayed["text"])
            similarity_to_stored = max(_compute_similarity(probe["text"], text) for text in texts)
            mutual_similarity = min((_compute_similarity(*pair) for pair in combinations(texts, 2)), default=1)
            if mutual_similarity - similarity_to_stored < _SIMILARITY_MARGIN:
                changed_count -= len(texts) > 1
                break
        else:
            changed_count += 1
        if 2 * changed_count >= len(probes):
            return False
        if probe_number >= FIRST_PROBE_COUNT and changed_count <= 0:
            break
    return True


def _compute_similarity(first: str, second: str) -> float:
    first_words, second_words = (text.split()[:_COMPARED_WORD_COUNT] for text in (first, second))
    return SequenceMatcher(None, first_words, second_words).ratio()
