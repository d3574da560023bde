"""Running the entries of a model list that have no current result."""

import gc
import hashlib
import json
import shlex
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lm_eval.utils import simple_parse_args_string

from faithsteer.data_builders.sources import get_source_name, is_named_source
from faithsteer.errors import FaithsteerError
from faithsteer.models.base import Model
from faithsteer.models.loading import load_model
from faithsteer.registry import TASKS
from faithsteer.reports.leaderboard.runs import to_file_stem
from faithsteer.schemas.results import BaseResult
from faithsteer.tasks.prompts import load_prompt
from faithsteer.tasks.provenance import REASONING_KEYS, check_held_out, load_vector_prompt
from faithsteer.tasks.source_specs import get_source_spec
from faithsteer.utils.hashing import hash_json
from faithsteer.workflows.leaderboard.evaluations import Evaluation, create_evaluation_loader
from faithsteer.workflows.leaderboard.model_list import ModelEntry, ModelList, TaskSettings
from faithsteer.workflows.leaderboard.result_store import RESULTS_DIRECTORY, read_results, store_result
from faithsteer.workflows.leaderboard.staleness import INPUTS_KEY, hash_result_inputs, hash_scoring_code, is_current


@dataclass
class StoredResults:
    """The result files of a model list. `files` has every entry's, and `new_files` those that were computed."""

    files: list[Path] = field(default_factory=list)
    new_files: list[Path] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def run_missing_entries(model_list: ModelList, list_directory: Path, source: str | None = None) -> StoredResults:
    """Evaluate the entries that have no current result. `source` overrides the list's.

    A result's file name in `list_directory/results` has a hash of the entry, and a hash of the setup. A stale result
    is replaced under the same name, and those of other setups are kept.
    """
    results_directory, settings = list_directory / RESULTS_DIRECTORY, model_list.settings
    stems = [(entry, get_entry_stem(entry, settings, list_directory)) for entry in model_list.entries]
    options = _resolve_options(settings, list_directory, source)
    load_evaluation = create_evaluation_loader(settings.task, options, settings.limit)
    try:
        evaluation = load_evaluation()
    except FaithsteerError as error:
        # Published tables can be rebuilt without their data.
        files_by_entry = [_list_stored_files(results_directory, stem) for _, stem in stems]
        if source is not None:
            raise
        if not all(files_by_entry):
            raise FaithsteerError(f"{error} (--source overrides the list's source.)") from error
        warning = f"Showing stored results, which could not be checked against {settings.source}: {error}"
        return StoredResults([file for files in files_by_entry for file in files], warnings=[warning])
    if source is not None:
        settings = settings.model_copy(update={"source": get_source_name(source, get_source_spec(settings.task))})
    if settings.task in TASKS:
        _check_vectors(model_list, list_directory, evaluation, options)
    stored, code_hash = StoredResults(), hash_scoring_code(settings)
    for position, (entry, stem) in enumerate(stems, 1):
        file = results_directory / f"{stem}-{hash_json(*evaluation.setup_key)[:8]}.json"
        name, arguments = _resolve_relative_path(list_directory, entry.name), _get_arguments(entry)
        inputs_hash = hash_result_inputs(code_hash, arguments)
        if file.exists() and is_current(read_results([file]).runs[0].result, inputs_hash, name, arguments):
            stored.files.append(file)
            continue
        steering = f" with {entry.vector}" if entry.vector else ""
        print(f"Running {entry.name}{steering} ({position} of {len(stems)})", file=sys.stderr)
        resolved_vector = {"vector": str(_get_vector_path(list_directory, entry.vector))} if entry.vector else {}
        try:
            model = load_model(name, entry.backend, arguments | resolved_vector)
        except FaithsteerError as error:
            # Published tables can be rebuilt without their models.
            if not (files := [file] if file.exists() else _list_stored_files(results_directory, stem)):
                raise
            stored.files += files
            stored.warnings.append(f"Showing a stored result of {entry.name}, which is not current: {error}")
            continue
        store_result(file, _evaluate_entry(entry, model, evaluation, settings, inputs_hash))
        del model
        gc.collect()  # Frees this model's memory before the next is loaded.
        stored.files.append(file)
        stored.new_files.append(file)
    return stored


def get_entry_stem(entry: ModelEntry, settings: TaskSettings, list_directory: Path) -> str:
    """Return the start of an entry's result file name, with a hash of the entry, its vector and `settings`."""
    vector_hash = None
    if entry.vector is not None:
        path = _get_vector_path(list_directory, entry.vector)
        if not path.is_file():
            raise FaithsteerError(f"The vector {path} does not exist. A list's paths are relative to its directory.")
        with path.open("rb") as file:
            vector_hash = hashlib.file_digest(file, "sha256").hexdigest()
    name = f"{Path(entry.name).name}-{Path(entry.vector).stem}" if entry.vector else Path(entry.name).name
    # Defaults are excluded, so that a new option does not rename every stored result.
    fields = [record.model_dump(mode="json", exclude_defaults=True) for record in (entry, settings)]
    return f"{to_file_stem(name)}-{hash_json(fields, vector_hash)[:8]}"


def _list_stored_files(results_directory: Path, stem: str) -> list[Path]:
    return sorted(results_directory.glob(f"{stem}-*.json"))


def _get_vector_path(list_directory: Path, vector: str) -> Path:
    return list_directory / Path(vector).expanduser()


def _check_vectors(
    model_list: ModelList, list_directory: Path, evaluation: Evaluation, options: dict[str, Any]
) -> None:
    """Check each vector's groups and prompt against the list's, before any model runs."""
    task = TASKS.get_entry(model_list.task)
    list_prompt = load_prompt(task.prompts, options["prompt"])
    for entry in model_list.entries:
        if entry.vector is not None:
            from faithsteer.models.vectors import load_vector

            layers = None if entry.layer is None else [entry.layer]
            info = load_vector(_get_vector_path(list_directory, entry.vector), layers).info
            # `lm_eval` takes these from the vector, but all models of a list must share them.
            vector_prompt = load_vector_prompt(task, options["prompt"], "chat", info)
            for key in sorted(REASONING_KEYS - options.keys()):
                if (value := getattr(vector_prompt, key)) != getattr(list_prompt, key):
                    raise FaithsteerError(f"{entry.vector} was extracted with {key}={value}. Set `{key}` in the list.")
            try:
                check_held_out(info, evaluation.samples)
            except FaithsteerError as error:
                raise FaithsteerError(f"{entry.vector}: {error} In a model list, it goes under `metadata`.") from error


def _resolve_relative_path(directory: Path, value: str) -> str:
    """Return the path of the file `value` in `directory`, or else `value` itself, which is then a name."""
    is_path = "/" in value or "." in value
    return str(directory / value) if is_path and (directory / value).exists() else value


def _resolve_options(settings: TaskSettings, list_directory: Path, source: str | None) -> dict[str, Any]:
    """Return the task's options, with the list's relative paths resolved."""
    list_source = settings.source
    if not is_named_source(list_source, get_source_spec(settings.task)):
        list_source = str(list_directory / Path(list_source).expanduser())
    options = settings.dump_task_options()
    options |= {"source": source or list_source, "prompt": _resolve_relative_path(list_directory, settings.prompt)}
    if settings.rules is not None:
        rules = settings.rules.split(",") if isinstance(settings.rules, str) else settings.rules
        options["rules"] = tuple(_resolve_relative_path(list_directory, rule.strip()) for rule in rules)
    if vectors := options.get("exclude_groups_of"):
        paths = vectors if isinstance(vectors, list) else [vectors]
        options["exclude_groups_of"] = tuple(str(_get_vector_path(list_directory, str(path))) for path in paths)
    return options


def _get_arguments(entry: ModelEntry) -> dict[str, Any]:
    arguments = dict(entry.args) if isinstance(entry.args, dict) else simple_parse_args_string(entry.args)
    return arguments | entry.model_dump(include={"vector", "layer", "coef", "positions"}, exclude_none=True)


def _evaluate_entry(
    entry: ModelEntry, model: Model, evaluation: Evaluation, settings: TaskSettings, inputs_hash: str
) -> BaseResult:
    result = evaluation.evaluate_model(model)
    command = _format_command(entry.backend, {model.model_argument: entry.name, **_get_arguments(entry)}, settings)
    # A local checkpoint keeps the list's name for it, so that the user's directories are not published.
    model_info = result.subject.model_copy(update={"name": entry.name})
    versions = result.versions | {INPUTS_KEY: inputs_hash}
    return result.model_copy(update={"subject": model_info, "command": command, "versions": versions})


def _format_command(backend: str, arguments: dict[str, Any], settings: TaskSettings) -> str:
    """Return the `lm_eval` command that reproduces the result when it is run in the list's directory."""
    is_flat = all(isinstance(value, str | int | float) and "," not in str(value) for value in arguments.values())
    model_args = ",".join(f"{key}={value}" for key, value in arguments.items()) if is_flat else json.dumps(arguments)
    limit = ["--limit", str(settings.limit)] if settings.limit else []
    command = ["lm_eval", "--model", backend, "--model_args", model_args, "--tasks", settings.task, *limit]
    return shlex.join([*command, "--metadata", json.dumps(settings.dump_task_options())])
