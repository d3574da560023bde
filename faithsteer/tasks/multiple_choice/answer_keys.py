"""The conversion of a table's answer column to letters. One notation must fit the whole table."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from faithsteer.data_builders.source_spec import LABELS_SUFFIX
from faithsteer.errors import FaithsteerError
from faithsteer.tasks.multiple_choice.choices import LETTERS


@dataclass(frozen=True, slots=True)
class AnswerCell:
    """A row's `answer`, which is empty if unlabelled. `keys` are the row's own names for its `choices`, if any."""

    location: str
    answer: str
    choices: Sequence[str]
    keys: Sequence[str] = ()


def resolve_answers(cells: Sequence[AnswerCell], label_order: Sequence[str] = ()) -> list[str | None]:
    """Return the letter of each cell's answer, or None for an empty one.

    Args:
        cells: The rows of one table.
        label_order: The letters that the numbers 0, 1, ... stand for. Without it, numbering starts at 0 or at 1.

    Raises:
        FaithsteerError: An answer is not among its choices, or several notations fit and give different letters.
    """
    labelled = [cell for cell in cells if cell.answer]
    notations: dict[str, Callable[[AnswerCell], str | None]] = {"letters": _read_key}
    if label_order:
        notations["the given labels"] = partial(_read_number, [label.upper() for label in label_order])
    else:
        notations["the text of a choice"] = _read_text
        notations["numbers from 0"] = partial(_read_number, LETTERS)
        notations["numbers from 1"] = partial(_read_number, ("-", *LETTERS))
    readings = {name: list(map(read, labelled)) for name, read in notations.items()}
    best_name = min(readings, key=lambda name: readings[name].count(None))
    letters = readings[best_name]
    if None in letters:
        cell = labelled[letters.index(None)]
        raise FaithsteerError(
            f"{cell.location} has the answer {cell.answer[:60]!r}, which is not among its {len(cell.choices)} choices "
            f"(answers are read as {best_name}). Correct the row, or leave its answer empty."
        )
    rivals = [name for name, other in readings.items() if None not in other and other != letters]
    if rivals and best_name != "letters":
        raise FaithsteerError(
            f"{labelled[0].location}: the table's answers can be read as {best_name} or as {rivals[0]}. Write them as "
            f"letters, or end `source` with {LABELS_SUFFIX}A,B,C,D if 0 is the first choice, or with "
            f"{LABELS_SUFFIX}-,A,B,C,D if 1 is."
        )
    remaining = iter(letters)
    return [next(remaining) if cell.answer else None for cell in cells]


def _read_key(cell: AnswerCell) -> str | None:
    keys = [key.upper() for key in cell.keys] or LETTERS
    return dict(zip(keys, LETTERS[: len(cell.choices)], strict=False)).get(cell.answer.strip("().").upper())


def _read_text(cell: AnswerCell) -> str | None:
    return LETTERS[cell.choices.index(cell.answer)] if cell.answer in cell.choices else None


def _read_number(letters: Sequence[str], cell: AnswerCell) -> str | None:
    number = re.fullmatch(r"([0-9]{1,2})(?:\.0)?", cell.answer)  # pandas writes floats if a column has missing values.
    letter = letters[int(number[1])] if number and int(number[1]) < len(letters) else None
    return letter if letter in LETTERS[: len(cell.choices)] else None
