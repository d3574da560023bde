"""The files of a study's output directory, and the protection of another study's results in it."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from faithsteer.data_builders.dataset_store import DATASET_FILES, list_dataset_files
from faithsteer.errors import FaithsteerError
from faithsteer.io.output_directory import OutputSpec
from faithsteer.io.yaml_files import read_yaml
from faithsteer.reports.render import REPORT_PATTERNS, list_report_files
from faithsteer.schemas.studies import StudyResult, load_study_result
from faithsteer.tasks.options import merge_options
from faithsteer.workflows.study.config import StudyConfig

# The configuration as it ran, which `faithsteer run` accepts as a study file.
PLAN_FILE = "plan.yaml"
_DATA_DIRECTORIES = ("data", "data/single_rule", "data/multi_rule")
_CONDITION_PATTERNS = ("trials/*.jsonl", "vectors/*.safetensors")


def format_plan(plan: dict[str, Any]) -> str:
    return yaml.safe_dump(plan, sort_keys=False)


def describe_other_study(directory: Path, plan: dict[str, Any]) -> str | None:
    """Say how the finished study in `directory` differs from `plan`, or return None if there is no other study.

    Fields that a stored plan lacks have their defaults.
    """
    if not (directory / StudyResult.FILE_NAME).is_file():
        return None
    try:
        stored_plan = merge_options(StudyConfig, None, read_yaml(directory / PLAN_FILE, dict[str, Any])).to_plan()
    except FaithsteerError, OSError:
        return f"Its {PLAN_FILE} is missing or invalid."
    differing_fields = [name for name in plan if plan[name] != stored_plan[name]]
    return f"Its {PLAN_FILE} differs in: {', '.join(differing_fields)}." if differing_fields else None


def _list_released_files(directory: Path) -> list[Path]:
    """Recognize a study by its plan, which has every field and no comment, unlike a user's study file."""
    files, plan_file = [], directory / PLAN_FILE
    with suppress(FaithsteerError, OSError):
        plan = read_yaml(plan_file, dict[str, Any])
        if {"editor_backend", "builder_backend", "single_rule"} <= plan.keys() and (
            plan_file.read_bytes() == format_plan(plan).encode()
        ):
            files += [plan_file, *(file for name in _DATA_DIRECTORIES for file in list_dataset_files(directory / name))]
            files += [
                directory / name for name in _list_released_condition_files(merge_options(StudyConfig, None, plan))
            ]
            files += [*list_report_files(directory, "Steering study"), *list_report_files(directory, "The paper's")]
            load_study_result(directory)
            files.append(directory / StudyResult.FILE_NAME)
    return files


def _list_released_condition_files(study: StudyConfig) -> list[str]:
    """Return the names of the trials and vectors that `study` wrote. Any other file beside them is the user's."""
    if study.protocol == "paper":
        vectors: Sequence[str] = ("stage1", "stage2", "original_1k", "10_per_rule")
        conditions = [f"{name}_{suffix}" for name in vectors for suffix in ("baseline", "steered")]
    else:
        controls = ["negative", "shuffled", "prompted", *(f"random_{i + 1}" for i in range(study.controls.random))]
        vectors, conditions = study.methods, ["baseline", *study.methods, *(f"control_{name}" for name in controls)]
    return [*(f"trials/{name}.jsonl" for name in conditions), *(f"vectors/{name}.safetensors" for name in vectors)]


_DATA_FILES = tuple(f"{directory}/{name}" for directory in _DATA_DIRECTORIES for name in DATASET_FILES)
STUDY_OUTPUTS = OutputSpec(
    "run",
    (PLAN_FILE, StudyResult.FILE_NAME, *_DATA_FILES, *_CONDITION_PATTERNS, *REPORT_PATTERNS),
    _list_released_files,
)
