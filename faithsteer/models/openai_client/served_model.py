"""Separate cache entries for the models that one URL has served under one name."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, TypedDict

from faithsteer.cache import read_record, write_record
from faithsteer.errors import FaithsteerError
from faithsteer.models.openai_client.completions import Reply
from faithsteer.models.openai_client.probes import Probe, is_same_model, select_probes

if TYPE_CHECKING:
    from faithsteer.models.openai_client.client import OpenAIClient

logger = logging.getLogger(__name__)


class _Record(TypedDict):
    """The probes of each model, by its index, and the index of the model that was last identified."""

    probes: list[list[Probe]]
    latest_index: int


class ServedModel:
    """Identifies the model behind a name and URL, once in the lifetime of this object.

    Attributes:
        index: The model's index among those that the cache has seen there. Index 0 has the keys of release 0.1.0.
    """

    def __init__(self, name: str, address: object, get_client: Callable[[], OpenAIClient], is_offline: bool) -> None:
        """`address` is the JSON of the name and URL. If `is_offline`, the latest model is assumed."""
        self.index = 0
        self._name, self._key, self._get_client = name, ("served_model", address), get_client
        self._is_offline, self._is_identified, self._is_unreachable = is_offline, False, False

    @contextmanager
    def open_scope(
        self,
        scope: object,
        is_fully_cached: Callable[[object], bool],
        list_cached_probes: Callable[[], Iterable[Probe]],
        format_reply: Callable[[Reply], str],
    ) -> Iterator[object]:
        """Yield the cache scope of the model that is served now, and store its probes on exit.

        Args:
            scope: The cache scope of the model with index 0.
            is_fully_cached: Whether a scope has every value that the caller needs, so that no server is required.
            list_cached_probes: Returns the caller's cache hits in `scope`. They identify entries that have no probes.
            format_reply: Converts a reply to the form of the `text` of those probes.
        """
        if not self._is_identified:
            self.index = self._read_record()["latest_index"]
            is_skipped = self._is_offline or (self._is_unreachable and is_fully_cached(self._qualify_scope(scope)))
            if not is_skipped:
                self._identify_model(
                    list_cached_probes, format_reply, lambda: is_fully_cached(self._qualify_scope(scope))
                )
        try:
            yield self._qualify_scope(scope)
        finally:
            if self._is_identified:
                self._store_probes()

    def identify_if_known(self) -> bool:
        """Update `index` and return True, unless the cache has no probes for this name and URL."""
        if not any(self._read_record()["probes"]):
            return False
        with self.open_scope(None, lambda _: True, lambda: (), lambda reply: reply.text):
            return True

    def _identify_model(
        self,
        list_cached_probes: Callable[[], Iterable[Probe]],
        format_reply: Callable[[Reply], str],
        is_fully_cached: Callable[[], bool],
    ) -> None:
        client = None
        try:
            client = self._get_client()
            index = self._find_index(client, list_cached_probes, format_reply)
        except FaithsteerError as error:
            if (client and client.probes) or not is_fully_cached():
                raise
            # A retired model, or a stopped server, serves no other model either.
            logger.warning("Using the cached replies of %s without checking the served model: %s", self._name, error)
            self._is_unreachable = True
            return
        if index != self.index:
            logger.warning(
                "The server has another model under the name %s than in the last run. Each model has its own cache "
                "entries, and those of the previous one are kept.",
                self._name,
            )
        self.index, self._is_identified = index, True

    def _find_index(
        self,
        client: OpenAIClient,
        list_cached_probes: Callable[[], Iterable[Probe]],
        format_reply: Callable[[Reply], str],
    ) -> int:
        all_probes = self._read_record()["probes"]
        for index in sorted(range(len(all_probes)), key=lambda index: index != self.index):
            probes, replay = all_probes[index], client.replay_probe
            if not probes:
                probes, replay = select_probes(list_cached_probes()), partial(replay, format_reply=format_reply)
            # Without probes or cache hits, index 0 is free unless another model was already found to differ from it.
            if (probes or len(all_probes) == 1) and is_same_model(probes, replay, not client.reports_snapshot):
                return index
        return len(all_probes)

    def _store_probes(self) -> None:
        record = self._read_record()
        all_probes = record["probes"] + [[]] * (self.index + 1 - len(record["probes"]))
        all_probes[self.index] = select_probes([*all_probes[self.index], *self._get_client().probes])
        if (new_record := _Record(probes=all_probes, latest_index=self.index)) != record:
            write_record(self._key, new_record)

    def _read_record(self) -> _Record:
        return read_record(self._key) or _Record(probes=[[]], latest_index=0)

    def _qualify_scope(self, scope: object) -> object:
        return (scope, self.index) if self.index else scope
