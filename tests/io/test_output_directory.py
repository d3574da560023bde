import json
from dataclasses import replace
from pathlib import Path

import pytest

from faithsteer.errors import FaithsteerError
from faithsteer.io.atomic import write_text
from faithsteer.io.output_directory import MANIFEST_FILE, OutputSpec, check_output_directory, open_output_directory

SPEC = OutputSpec("first", ("a.json", "tables/*.csv"))


def write_outputs(directory, contents, spec=SPEC, **options):
    with open_output_directory(directory, spec, **options):
        for name, text in contents.items():
            write_text(directory / name, text)


def read_files(directory):
    files = (file for file in directory.rglob("[!.]*") if file.is_file())
    return {file.relative_to(directory).as_posix(): file.read_text() for file in files}


def test_open_output_directory_replaces_own_files_and_deletes_only_own_stale_files(tmp_path):
    write_outputs(tmp_path, {"a.json": "1", "tables/old.csv": "1"})
    (tmp_path / "tables" / "mine.csv").write_text("mine")
    write_outputs(tmp_path, {"a.json": "2", "tables/new.csv": "2"})
    assert read_files(tmp_path) == {"a.json": "2", "tables/new.csv": "2", "tables/mine.csv": "mine"}
    with pytest.raises(FaithsteerError, match=r"tables/mine\.csv"):
        write_outputs(tmp_path, {"tables/mine.csv": "3"})


def test_check_output_directory_refuses_edited_file_and_file_of_other_command(tmp_path):
    write_outputs(tmp_path, {"a.json": "1", "tables/b.csv": "1"})
    with pytest.raises(FaithsteerError, match=r"`second` did not write.*a\.json, tables/b\.csv.*--overwrite"):
        check_output_directory(tmp_path, replace(SPEC, command="second"))
    (tmp_path / "tables" / "b.csv").write_text("edited")
    with pytest.raises(FaithsteerError, match=r"write: tables/b\.csv\."):
        check_output_directory(tmp_path, SPEC)


def test_overwrite_keeps_backups_and_deletes_no_foreign_file(tmp_path, caplog):
    write_outputs(tmp_path, {"tables/old.csv": "1"})
    user_files = {"tables/old.csv": "edited", "a.json.~1~": "earlier backup", "notes.md": "mine"}
    for name, text in (user_files | {"a.json": "mine"}).items():
        (tmp_path / name).write_text(text)
    write_outputs(tmp_path, {"a.json": "2"}, overwrite=True)
    assert read_files(tmp_path) == user_files | {"a.json": "2", "a.json.~2~": "mine"}
    assert "a.json.~2~" in caplog.text


@pytest.mark.parametrize("failing_call", range(6))
def test_open_output_directory_resumes_after_interruption_at_any_rename(tmp_path, monkeypatch, failing_call):
    write_outputs(tmp_path, {"a.json": "1", "tables/b.csv": "1"})
    calls, rename = iter(range(100)), Path.replace

    def interrupt_rename(source, target):
        if next(calls) == failing_call:
            raise KeyboardInterrupt
        return rename(source, target)

    monkeypatch.setattr(Path, "replace", interrupt_rename)
    with pytest.raises(KeyboardInterrupt):
        write_outputs(tmp_path, {"a.json": "2", "tables/b.csv": "2", "tables/c.csv": "2"})
    write_outputs(tmp_path, {"a.json": "3"})
    assert read_files(tmp_path) == {"a.json": "3"}


@pytest.mark.parametrize(("name", "create"), [("a.json", Path.mkdir), ("tables", Path.touch)])
def test_overwrite_refuses_path_of_wrong_type(tmp_path, name, create):
    create(tmp_path / name)
    with pytest.raises(FaithsteerError, match="Move it"):
        check_output_directory(tmp_path, SPEC, overwrite=True)


def test_manifest_cannot_delete_file_outside_directory(tmp_path):
    directory, spec = tmp_path / "out", OutputSpec("first", ("*/*.csv",))
    write_outputs(directory, {"tables/b.csv": "1"}, spec)
    (tmp_path / "b.csv").write_text("1")
    manifest = json.loads((directory / MANIFEST_FILE).read_text())
    manifest["files"]["../b.csv"] = manifest["files"]["tables/b.csv"]
    (directory / MANIFEST_FILE).write_text(json.dumps(manifest))
    write_outputs(directory, {}, spec)
    assert read_files(tmp_path) == {"b.csv": "1"}
