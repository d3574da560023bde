"""The columns in which a table holds a question and its choices."""

from string import ascii_lowercase
from typing import Any

from faithsteer.io.tables import Row, is_blank

_CHOICE_COLUMNS = {
    f"choice_{letter}": (letter, f"option_{letter}", f"ans{index}", f"ending{index}")
    for index, letter in enumerate(ascii_lowercase)
}
QUESTION_COLUMNS = {
    "context": ("passage",),
    "question": ("startphrase", "sent1", "question_stem"),  # In SWAG, `sent1` is only a part of `startphrase`.
    "choices": ("options",),
    **_CHOICE_COLUMNS,
}
MISSING_CHOICES_REMEDY = "Add a list `choices`, or the columns A, B, and so on."


def get_choices(row: Row) -> Any:
    """Return the unvalidated choices of a row that was read with `QUESTION_COLUMNS`.

    A cell `choices` that is not a mapping is returned as it is.
    """
    choices = row.get("choices")
    if isinstance(choices, dict):
        return choices.get("text") or [text for _, text in sorted(choices.items())]
    if not is_blank(choices):
        return choices
    cells = [None if is_blank(row.get(name)) else row[name] for name in _CHOICE_COLUMNS]
    while cells and cells[-1] is None:
        cells.pop()
    return cells
