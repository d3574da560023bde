"""The schema of a task's sources, by the task's name."""

from faithsteer.data_builders.source_spec import SourceSpec
from faithsteer.registry import TASKS
from faithsteer.tasks.chain_of_thought import CHAIN_OF_THOUGHT_TASK
from faithsteer.tasks.multiple_choice.source import MCQ_DATA


def get_source_spec(task_name: str) -> SourceSpec | None:
    """Return the schema of the task's sources, or None for a concept task or an unknown name."""
    if task_name == CHAIN_OF_THOUGHT_TASK:
        return MCQ_DATA
    return TASKS.get_entry(task_name).data if task_name in TASKS else None
