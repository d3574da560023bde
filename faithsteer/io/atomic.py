"""Atomic file writes and directory locks."""

import json
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from filelock import FileLock, Timeout

from faithsteer.errors import FaithsteerError

# The names of the lock, the manifest and the staging directories in an output directory start with this.
INTERNAL_PREFIX = ".faithsteer-"
LOCK_FILE = f"{INTERNAL_PREFIX}lock"

type Replace = Callable[[Path, Path], object]

_replace: ContextVar[Replace] = ContextVar("replace", default=Path.replace)


def replace_file(source: Path, target: Path) -> None:
    """Move a complete file to its final path. Every output is published through this function."""
    _replace.get()(source, target)


@contextmanager
def override_replace(replace: Replace) -> Iterator[None]:
    """Make `replace_file` call `replace(source, target)` inside the `with` block."""
    with _replace.set(replace):
        yield


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".{uuid.uuid4().hex[:8]}.{path.name}")
    try:
        yield temporary_path
        replace_file(temporary_path, path)
    finally:
        temporary_path.unlink(missing_ok=True)


@contextmanager
def lock_directory(directory: Path) -> Iterator[None]:
    """Create `directory` and lock it exclusively. The operating system releases the lock of a killed process."""
    directory.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(directory / LOCK_FILE).acquire(timeout=0)
    except Timeout:
        raise FaithsteerError(
            f"Another run is writing to {directory}. Wait for it, or choose another directory."
        ) from None
    with lock:
        yield


def write_files(directory: Path, contents: Mapping[str, bytes]) -> None:
    for name, content in contents.items():
        with write_atomically(directory / name) as temporary_path:
            temporary_path.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8", newline="")


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n")
