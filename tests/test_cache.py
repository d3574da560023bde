import os
import pickle
import sqlite3
import subprocess
import sys
import zlib
from contextlib import closing
from pathlib import Path

import diskcache
import pytest
from diskcache.core import MODE_BINARY, MODE_PICKLE

from faithsteer import utils
from faithsteer.cache import get_or_compute, hash_implementation
from faithsteer.errors import FaithsteerError
from faithsteer.utils.hashing import hash_json


def compute_doubles(keys):
    return ((index, key * 2) for index, key in enumerate(keys))


def fail_on_compute(keys):
    raise AssertionError(f"{len(keys)} values were lost")


def test_get_or_compute_supports_concurrent_processes():
    code = (
        "import sys; from faithsteer.cache import get_or_compute; start = int(sys.argv[1]);"
        "get_or_compute('s', range(start, start + 600), lambda keys: ((i, key * 2) for i, key in enumerate(keys)))"
    )
    runs = [subprocess.Popen([sys.executable, "-c", code, str(start)]) for start in (0, 300)]
    assert [run.wait() for run in runs] == [0, 0]
    assert get_or_compute("s", range(900), fail_on_compute) == list(range(0, 1800, 2))


def test_get_or_compute_reports_corrupt_database_and_leaves_it_unchanged(cache_directory):
    get_or_compute("s", [1], compute_doubles)
    (database := cache_directory / "v1" / "cache.db").write_bytes(corrupt_bytes := b"not a database" * 100)
    with pytest.raises(FaithsteerError, match=f"The cache in {cache_directory}.*move the directory"):
        get_or_compute("s", [1], compute_doubles)
    assert database.read_bytes() == corrupt_bytes


def test_get_or_compute_recomputes_corrupt_value(cache_directory):
    get_or_compute("s", [1, 2], compute_doubles)
    with sqlite3.connect(cache_directory / "v1" / "cache.db") as database:
        database.execute("update Cache set value = x'00ff' where rowid = 1")
    assert get_or_compute("s", [1, 2], compute_doubles) == get_or_compute("s", [1, 2], fail_on_compute) == [2, 4]


def test_get_or_compute_reports_full_disk_and_keeps_stored_values():
    get_or_compute("s", ["early"], compute_doubles)
    code = """
import os, resource, signal
from faithsteer.cache import get_or_compute
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (2**17, 2**17))
get_or_compute("s", range(10_000), lambda keys: ((i, os.urandom(200).hex()) for i, _ in enumerate(keys)))
"""
    process = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=os.environ)
    assert "Free disk space" in process.stderr.splitlines()[-1]
    assert get_or_compute("s", ["early", 0], fail_on_compute)[0] == "earlyearly"


def test_hash_implementation_covers_nested_files_but_not_bytecode(tmp_path):
    directory = tmp_path / "package"
    (directory / "data" / "__pycache__").mkdir(parents=True)
    (directory / "data" / "weights.json").write_text("1")
    expected = hash_implementation(directory)
    (directory / "data" / "__pycache__" / "module.pyc").write_text("bytecode")
    assert hash_implementation(directory) == expected
    (directory / "data" / "weights.json").write_text("2")
    assert hash_implementation(directory) != expected


def test_hash_implementation_resolves_modules_and_packages():
    assert hash_implementation(utils.hashing) == hash_implementation(Path(utils.hashing.__file__))
    assert hash_implementation(utils) == hash_implementation(Path(utils.__file__).parent)


@pytest.mark.parametrize("name", ["missing.py", "."])
def test_hash_implementation_raises_for_missing_files(tmp_path, name):
    with pytest.raises(FileNotFoundError):
        hash_implementation(tmp_path / name)


@pytest.mark.parametrize("mode", [MODE_PICKLE, MODE_BINARY])
def test_get_or_compute_refuses_row_that_it_did_not_write(cache_directory, tmp_path, mode):
    get_or_compute("s", [1], compute_doubles)
    payload = zlib.compress(b"99")
    (user_file := tmp_path / "user.val").write_bytes(payload)
    with closing(sqlite3.connect(cache_directory / "v1" / "cache.db")) as database, database:
        row = (mode, pickle.dumps(payload), str(user_file))
        database.execute("update Cache set mode = ?, value = ?, filename = ?", row)
    assert get_or_compute("s", [1], compute_doubles) == get_or_compute("s", [1], fail_on_compute) == [2]
    assert user_file.exists()


def test_get_or_compute_converts_write_ahead_log_and_keeps_values(cache_directory):
    large_value = os.urandom(2**16).hex()
    with diskcache.Cache(cache_directory / "v1", disk=diskcache.JSONDisk) as released_cache:
        released_cache[hash_json(hash_json("s"), 1)] = large_value
    database = cache_directory / "v1" / "cache.db"
    # Bytes 18 and 19 of an SQLite file are 2 for the write-ahead log, and 1 for a rollback journal.
    assert database.read_bytes()[18:20] == b"\2\2"
    for _ in range(2):
        assert get_or_compute("s", [1, 2], compute_doubles) == [large_value, 4]
        assert database.read_bytes()[18:20] == b"\1\1"


def test_get_or_compute_commits_pending_values_on_interrupt():
    def compute_until_interrupt(keys):
        yield from compute_doubles(keys[:-1])
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        get_or_compute("s", range(101), compute_until_interrupt)
    assert get_or_compute("s", range(100), fail_on_compute) == list(range(0, 200, 2))
