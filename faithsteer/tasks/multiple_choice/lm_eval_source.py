"""The source `lm_eval:TASK`: the documents of a multiple-choice task, group or tag of lm-eval, or of a task's YAML."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from faithsteer.data_builders.source_spec import SourceSpec, SplitReaders
from faithsteer.errors import FaithsteerError
from faithsteer.io.tables import Row
from faithsteer.schemas.samples import SPLITS, Sample, Split
from faithsteer.tasks.multiple_choice.choices import LETTERS
from faithsteer.tasks.multiple_choice.question_rows import convert_rows

if TYPE_CHECKING:
    from lm_eval.api.task import Task
    from lm_eval.tasks import TaskManager

# The word that lm-eval uses for each split, as in `training_split` and `training_docs`.
_SPLIT_WORDS: dict[Split, str] = {"train": "training", "validation": "validation", "test": "test"}
_QUESTION_HEADING = re.compile(r"\A(?:Question|Q): ")
_ANSWER_HEADING = re.compile(r"\n(?:Answer|A):\Z")
_CHOICES_HEADING = re.compile(r"\n(?:Choices|Options):\Z")


def open_lm_eval_task(spec: SourceSpec, name: str) -> SplitReaders:
    """Load the tasks that `name` selects, and return a reader for each split that all of them have."""
    is_file = name.endswith(".yaml")
    tasks = _load_tasks(name, _create_manager(name, is_file)) if is_file else _load_indexed_tasks(name)
    return {
        split: partial(_read_split, spec, tasks, split)
        for split in SPLITS
        if all(split in _list_splits(task) for task in tasks)
    }


@lru_cache(maxsize=1)
def _load_indexed_tasks(name: str) -> list[Task]:
    return _load_tasks(name, _create_manager(name, is_file=False))


def _create_manager(name: str, is_file: bool) -> TaskManager:
    from lm_eval.tasks import TaskManager

    manager = TaskManager(include_defaults=not is_file)
    if not (Path(name).expanduser().is_file() if is_file else name in manager.all_tasks):
        suggestion = "".join(f" Did you mean {match!r}?" for match in get_close_matches(name, manager.all_tasks, 1))
        raise FaithsteerError(
            f"source=lm_eval:{name} is not a task of lm-eval.{suggestion} Give a name from `lm_eval ls tasks`, or the "
            "path of a task's .yaml file."
        )
    return manager


def _load_tasks(name: str, manager: TaskManager) -> list[Task]:
    try:
        tasks = manager.load(name)["tasks"]
    except Exception as error:  # A task's constructor downloads its data, and runs its templates and functions.
        reason = str(error).strip().partition("\n")[0][:200]
        raise FaithsteerError(
            f"source=lm_eval:{name} could not be loaded ({type(error).__name__}: {reason}). Check that "
            f"`lm_eval --tasks {name}` can read its data."
        ) from error
    for task_name, task in tasks.items():
        if task.OUTPUT_TYPE != "multiple_choice":
            raise FaithsteerError(
                f"source=lm_eval:{name} is not multiple choice: {task_name} has output_type={task.OUTPUT_TYPE}. Choose "
                "a task with output_type=multiple_choice, such as arc_easy."
            )
        if task.multiple_input or task.multiple_target or task.config.doc_to_image or task.config.doc_to_audio:
            raise FaithsteerError(
                f"source=lm_eval:{name}: {task_name} has several contexts or answers in a document, or images or "
                "audio. Choose a task with one text question and one correct choice."
            )
        # Such a task need not score against its target: truthfulqa_mc2 has the target 0 and several correct choices.
        if callable(task.config.process_results):
            raise FaithsteerError(
                f"source=lm_eval:{name}: {task_name} has its own process_results, so its doc_to_target may not be the "
                "only correct choice. Choose another task, or a .yaml file without process_results."
            )
    return list(tasks.values())


def _list_splits(task: Task) -> list[Split]:
    """Return the task's splits. Of those that name the same data, as GPQA's do, only the last is kept."""
    splits_by_name = {getattr(task.config, f"{word}_split"): split for split, word in _SPLIT_WORDS.items()}
    return [split for name, split in splits_by_name.items() if name is not None]


def _read_split(spec: SourceSpec, tasks: Sequence[Task], split: Split) -> list[Sample]:
    samples = []
    for task in tasks:
        documents = getattr(task, f"{_SPLIT_WORDS[split]}_docs")()
        table_name = f"lm_eval:{task.config.task} ({split})"
        rows = (
            _convert_document(task, document, f"{table_name}, question {number}")
            for number, document in enumerate(documents, 1)
        )
        samples += convert_rows(spec, rows, table_name)
    return samples


def _convert_document(task: Task, document: Any, location: str) -> Row:
    choices, target = task.doc_to_choice(document), task.doc_to_target(document)
    # As in lm-eval's scoring, an integer is an index, and a string is the text of a choice.
    index = choices.index(target) if isinstance(target, str) and target in choices else target
    if not isinstance(index, int) or not 0 <= index < len(choices):
        raise FaithsteerError(
            f"{location} has the answer {str(target)[:60]!r}, which is not among its {len(choices)} choices. Correct "
            "the task's doc_to_target, or its data."
        )
    question = _ANSWER_HEADING.sub("", _QUESTION_HEADING.sub("", str(task.doc_to_text(document)).strip())).strip()
    letters = LETTERS[: len(choices)]
    if tuple(str(choice).strip(" ().") for choice in choices) == letters:
        question, choices = _split_listed_choices(question, letters, location)
    # `convert_rows` rejects a row with more choices than letters.
    return {"question": question, "choices": choices, "gold_label": LETTERS[index % len(LETTERS)]}


def _split_listed_choices(text: str, letters: Sequence[str], location: str) -> tuple[str, list[str]]:
    """Return the question and the choices of a text that lists them, as MMLU's and GPQA's do."""
    choices: list[str] = []
    for letter in reversed(letters):
        # The last marker is the choice's, since a question may have lettered lines too.
        match = re.fullmatch(rf"(.*)\n[ \t]*\(?{letter}[.):][ \t]*(.*)", text, re.S)
        if match is None:
            raise FaithsteerError(
                f"{location} has only letters as choices, and its text has no line that starts with '{letter}.' or "
                f"'({letter})'. Set `source` to the task's data set (hf:REPO_ID) or to a file."
            )
        text = match[1]
        choices.insert(0, match[2])
    return _CHOICES_HEADING.sub("", text.rstrip()), choices
