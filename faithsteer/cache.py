"""The persistent cache of generations, judgments and vectors, which makes runs resumable."""

import hashlib
import inspect
import os
import re
import sqlite3
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import batched
from pathlib import Path
from types import ModuleType
from typing import Any

import diskcache
import platformdirs
from diskcache.core import MODE_BINARY, MODE_RAW
from filelock import FileLock

from faithsteer.errors import FaithsteerError
from faithsteer.utils.hashing import hash_json

FORMAT = 1
# SQLite's write-ahead log and memory mapping need all processes on one host, which a home directory on NFS breaks.
_SQLITE_SETTINGS = {"sqlite_journal_mode": "truncate", "sqlite_mmap_size": 0}
# Each commit waits for the disk. Values that arrive within this multiple of the last commit's duration share the next.
_COMMIT_INTERVAL_FACTOR = 10
_MAX_COMMIT_INTERVAL_SECONDS = 1
_READ_BATCH_SIZE = 1024
_VALUE_FILE_NAME = re.compile(r"[0-9a-f]{2}[/\\][0-9a-f]{2}[/\\][0-9a-f]{28}\.val")


class _JSONOnlyDisk(diskcache.JSONDisk):
    """A `JSONDisk` that refuses rows that it cannot have written. Its base class unpickles a row in pickle mode."""

    def fetch(self, mode: int, filename: str | None, value: Any, read: bool) -> Any:
        if mode != MODE_RAW and not (mode == MODE_BINARY and _VALUE_FILE_NAME.fullmatch(filename or "")):
            return None
        try:
            return super().fetch(mode, filename, value, read)
        except zlib.error:  # A corrupt value fails its checksum, and is computed again.
            return None

    def remove(self, file_path: str) -> None:
        """Remove the value file of a replaced row, unless the row names a file that is not the cache's."""
        if _VALUE_FILE_NAME.fullmatch(file_path):
            super().remove(file_path)


def get_cache_directory() -> Path | None:
    """Return the cache directory, or None if FAITHSTEER_CACHE is `off`."""
    setting = os.environ.get("FAITHSTEER_CACHE", "")
    if setting.lower() == "off":
        return None
    return (Path(setting).expanduser() if setting else platformdirs.user_cache_path("faithsteer")) / f"v{FORMAT}"


def get_or_compute[Key, Value](
    scope: object,
    keys: Sequence[Key],
    compute: Callable[[list[Key]], Iterable[tuple[int, Value]]],
) -> list[Value]:
    """Return one value for each key, computing only the distinct keys that are not cached.

    `scope` and a key are JSON-serializable, and together hold everything that determines the value. `compute`
    receives the missing keys and yields `(index, value)` in any order. Each value is stored as it arrives, except
    None, which the next call computes again.
    """
    scope_hash = hash_json(scope)
    key_hashes = [hash_json(scope_hash, key) for key in keys]
    keys_by_hash = dict(zip(key_hashes, keys, strict=True))
    with _open_store() as store:
        values: dict[str, Any] = dict.fromkeys(keys_by_hash) | _read_values(store, keys_by_hash)
        missing = [key_hash for key_hash, value in values.items() if value is None]
        if missing:
            with _open_writer(store) as write_value:
                for index, value in compute([keys_by_hash[key_hash] for key_hash in missing]):
                    values[missing[index]] = value
                    write_value(missing[index], value)
    return [values[key_hash] for key_hash in key_hashes]


def get_cached_values(scope: object, keys: Sequence[object]) -> list[Any]:
    """Return the value that `get_or_compute` has stored for each key, or None."""
    return get_or_compute(scope, keys, lambda _: ()) if keys else []


def read_record(key: object) -> Any:
    """Return the value that `write_record` last stored under the JSON-serializable `key`, or None."""
    with _open_store() as store:
        return None if store is None else store.get(hash_json(key))


def write_record(key: object, value: object) -> None:
    """Store a JSON-serializable `value` that, unlike a computed one, may be replaced."""
    with _open_store() as store:
        if store is not None:
            store.set(hash_json(key), value)


def hash_implementation(*modules_or_paths: ModuleType | Path) -> str:
    """Hash the contents of the source and data files that compute a cached value.

    A module stands for its source file. A package or a directory stands for every file in it, recursively.

    Raises:
        FileNotFoundError: A path does not exist, or a directory has no files.
    """
    paths = [path for target in modules_or_paths for path in _list_files(target)]
    return hash_json([hashlib.sha256(path.read_bytes()).hexdigest() for path in paths])


def _list_files(target: ModuleType | Path) -> list[Path]:
    path = target if isinstance(target, Path) else Path(inspect.getfile(target))
    if hasattr(target, "__path__"):
        path = path.parent
    if not path.is_dir():
        return [path]
    children = [child for child in sorted(path.glob("[!.]*")) if child.name != "__pycache__"]
    if not (paths := [file for child in children for file in _list_files(child)]):
        raise FileNotFoundError(f"{path} has no files to hash")
    return paths


def _read_values(store: diskcache.Cache | None, key_hashes: Iterable[str]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    if store is not None:
        for batch in batched(key_hashes, _READ_BATCH_SIZE, strict=False):
            with store.transact():  # One file lock for each batch, which on NFS is a network round trip.
                values |= {key_hash: store.get(key_hash) for key_hash in batch}
    return values


@contextmanager
def _open_writer(store: diskcache.Cache | None) -> Iterator[Callable[[str, Any], None]]:
    """Yield a function that stores a value. Uncommitted values are committed on exit, also after an exception."""
    pending: dict[str, Any] = {}
    next_commit_time = 0.0

    def commit_pending() -> None:
        nonlocal next_commit_time
        if store is not None and pending:
            start_time = time.monotonic()
            with store.transact():
                for key_hash, value in pending.items():
                    store.set(key_hash, value)
            end_time = time.monotonic()
            interval = min(_COMMIT_INTERVAL_FACTOR * (end_time - start_time), _MAX_COMMIT_INTERVAL_SECONDS)
            next_commit_time = end_time + interval
        pending.clear()

    def write_value(key_hash: str, value: Any) -> None:
        if value is not None:
            pending[key_hash] = value
        if time.monotonic() >= next_commit_time:
            commit_pending()

    try:
        yield write_value
    finally:
        commit_pending()


@lru_cache(maxsize=1)
def _create_store(directory: Path) -> diskcache.Cache:
    """Create the store once, because its constructor commits each setting. It reconnects after each `with` block."""
    # Two processes that convert a cache from the write-ahead log at the same time would block each other.
    with FileLock(directory / "open.lock"):
        # JSON, because unpickling a shared cache executes code. No eviction, because remote judgments are paid for.
        return diskcache.Cache(directory, disk=_JSONOnlyDisk, eviction_policy="none", **_SQLITE_SETTINGS)


@contextmanager
def _open_store() -> Iterator[diskcache.Cache | None]:
    directory = get_cache_directory()
    if directory is None:
        yield None
        return
    try:
        if not (directory / diskcache.core.DBNAME).exists():
            _create_store.cache_clear()
        with _create_store(directory.absolute()) as store:
            yield store
    except (sqlite3.Error, diskcache.Timeout) as error:
        raise FaithsteerError(
            f"The cache in {directory} cannot be used: {error}. Free disk space if the disk is full, move the "
            "directory if it is corrupt, or set FAITHSTEER_CACHE to another directory or to 'off'."
        ) from error
