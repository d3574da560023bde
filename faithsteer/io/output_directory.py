"""The one rule for outputs: a command replaces only the files that it wrote there itself.

A manifest in the output directory records the command and the content hash of each file. Any other file under a name
that the command writes is a conflict. `overwrite` renames such a file to a backup, and deletes none.
"""

import hashlib
import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from faithsteer.errors import FaithsteerError
from faithsteer.io.atomic import INTERNAL_PREFIX, lock_directory, override_replace, write_text

MANIFEST_FILE = f"{INTERNAL_PREFIX}manifest"
_MAX_LISTED_CONFLICTS = 5

logger = logging.getLogger(__name__)
_active_directory: ContextVar[OutputDirectory | None] = ContextVar("active_directory", default=None)


@dataclass(frozen=True)
class OutputSpec:
    """The files that a command writes.

    Attributes:
        command: The command's name in the manifest and in messages. Subcommands that share files share it.
        patterns: The files' paths relative to the output directory. `*` stands for a name that depends on the results.
        list_released_files: Returns the command's files in a directory from release 0.1.0, which wrote no manifest.
    """

    command: str
    patterns: tuple[str, ...]
    list_released_files: Callable[[Path], Iterable[Path]] = lambda _: ()


class _FileRecord(BaseModel):
    """`sha256` has two hashes while the file is being replaced, so an interruption leaves it the command's own."""

    command: str
    sha256: list[str]


class _Manifest(BaseModel):
    format: Literal[1] = 1
    files: dict[str, _FileRecord] = {}


class OutputDirectory:
    """An output directory with its manifest. Creating one writes nothing."""

    def __init__(self, path: Path, spec: OutputSpec, overwrite: bool) -> None:
        self.path, self._spec, self._overwrite = path, spec, overwrite
        self._manifest = _read_manifest(path / MANIFEST_FILE)
        self._written_names: set[str] = set()
        if not self._list_recorded_names():
            for file in filter(Path.is_file, spec.list_released_files(path)):
                record = _FileRecord(command=spec.command, sha256=[_hash_file(file)])
                self._manifest.files.setdefault(self._get_name(file), record)

    def check_names(self, names: Iterable[str] | None = None) -> None:
        """Raise `FaithsteerError` unless all of `names` may be written. None means whatever the patterns can match."""
        conflicts = []
        for file in sorted({self.path / name for name in (self._predict_names() if names is None else names)}):
            self._check_parents(file)
            _check_not_directory(file)
            if not self._overwrite and self._is_foreign(file):
                conflicts.append(self._get_name(file))
        if conflicts:
            omitted_count = len(conflicts) - _MAX_LISTED_CONFLICTS
            names = ", ".join(conflicts[:_MAX_LISTED_CONFLICTS]) + f" and {omitted_count} more" * (omitted_count > 0)
            raise FaithsteerError(
                f"{self.path} has files that `{self._spec.command}` did not write there, or that were changed since, "
                f"under names that it may write: {names}. Choose another output directory, or add --overwrite, which "
                "keeps a backup of each such file that it replaces."
            )

    def replace_file(self, source: Path, target: Path) -> None:
        """Move `source` to `target`, and record it if it is an output in this directory, and not a staged file."""
        if not target.is_relative_to(self.path) or f"/{INTERNAL_PREFIX}" in f"/{self._get_name(target)}":
            source.replace(target)
            return
        self.check_names([self._get_name(target)])
        if self._is_foreign(target):
            _back_up_file(target)
        name, content_hash = self._get_name(target), _hash_file(source)
        previous_hashes = [_hash_file(target)] if target.is_file() else []
        self._manifest.files[name] = _FileRecord(command=self._spec.command, sha256=[content_hash, *previous_hashes])
        self._write_manifest()
        source.replace(target)
        self._manifest.files[name].sha256 = [content_hash]
        self._written_names.add(name)

    def delete_stale_files(self) -> None:
        """Delete the unchanged files of the command's earlier runs that this run has not replaced."""
        for name in set(self._list_recorded_names()) - self._written_names:
            if not self._is_foreign(self.path / name):
                (self.path / name).unlink(missing_ok=True)
            del self._manifest.files[name]
        self._write_manifest()

    def _get_name(self, file: Path) -> str:
        return file.relative_to(self.path).as_posix()

    def _list_recorded_names(self) -> list[str]:
        names = (name for name, record in self._manifest.files.items() if record.command == self._spec.command)
        return [name for name in names if any(map(Path(name).full_match, self._spec.patterns))]

    def _predict_names(self) -> list[str]:
        # After the first run, the recorded names stand for the wildcards, so other files may be added beside them.
        matches = (self._get_name(file) for pattern in self._spec.patterns for file in self.path.glob(pattern))
        return [*self._spec.patterns, *(self._list_recorded_names() or matches)]

    def _is_foreign(self, file: Path) -> bool:
        record = self._manifest.files.get(self._get_name(file))
        if record and record.command == self._spec.command and file.is_file():
            return _hash_file(file) not in record.sha256
        return file.exists(follow_symlinks=False)

    def _check_parents(self, file: Path) -> None:
        if parent := next((parent for parent in file.parents if parent.is_file()), None):
            raise FaithsteerError(
                f"{parent} is a file, and `{self._spec.command}` needs a directory there. Move it, or choose another "
                "output directory."
            )

    def _write_manifest(self) -> None:
        self._manifest.files = dict(sorted(self._manifest.files.items()))
        write_text(self.path / MANIFEST_FILE, self._manifest.model_dump_json(indent=1) + "\n")


def check_output_directory(directory: Path, spec: OutputSpec, overwrite: bool = False) -> None:
    """Raise `FaithsteerError` if the command may not write to `directory`. Call it before any slow work."""
    OutputDirectory(directory, spec, overwrite).check_names()


@contextmanager
def open_output_directory(
    directory: Path, spec: OutputSpec, overwrite: bool = False, names: Iterable[str] | None = None
) -> Iterator[OutputDirectory]:
    """Check and lock `directory`, and apply the rule to every write of `faithsteer.io.atomic` inside the block.

    If the block succeeds, the stale files of earlier runs are deleted. A workflow that runs inside another's output
    directory, as a study's builds do, writes on behalf of the outer one. If the caller knows the `names` that it will
    write, only those are checked.
    """
    if (outer := _active_directory.get()) and directory.is_relative_to(outer.path):
        directory.mkdir(parents=True, exist_ok=True)
        yield outer
        return
    OutputDirectory(directory, spec, overwrite).check_names(names)  # Before locking, so that a refusal creates nothing.
    with lock_directory(directory):
        output = OutputDirectory(directory, spec, overwrite)
        with _active_directory.set(output), override_replace(output.replace_file):
            yield output
            output.delete_stale_files()


def check_output_file(path: Path, overwrite: bool) -> None:
    """Raise `FaithsteerError` if the single output file `path` exists, unless `overwrite` is set."""
    _check_not_directory(path)
    if path.exists(follow_symlinks=False) and not overwrite:
        raise FaithsteerError(f"{path} exists. Choose another name, or add --overwrite.")


def _check_not_directory(path: Path) -> None:
    if path.is_dir():
        raise FaithsteerError(f"{path} is a directory, and the output is a file. Move it, or choose another output.")


def _read_manifest(path: Path) -> _Manifest:
    if not path.is_file():
        return _Manifest()
    try:
        manifest = _Manifest.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise FaithsteerError(f"{path} is corrupt or from a newer faithsteer. Upgrade, or delete it.") from error
    # A manifest may come with a downloaded directory, and must not cause a deletion outside it.
    files = {name: record for name, record in manifest.files.items() if not Path(name).anchor}
    return _Manifest(files={name: record for name, record in files.items() if ".." not in Path(name).parts})


def _hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _back_up_file(path: Path) -> None:
    candidates = (path.with_name(f"{path.name}.~{number}~") for number in count(1))
    backup = next(candidate for candidate in candidates if not candidate.exists(follow_symlinks=False))
    path.rename(backup)
    logger.warning("Replacing %s. The earlier file is now %s.", path, backup.name)
