"""The conversion of table rows to multiple-choice samples."""

import json
import logging
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from faithsteer.data_builders.choice_columns import MISSING_CHOICES_REMEDY, QUESTION_COLUMNS, get_choices
from faithsteer.data_builders.source_spec import SourceSpec, parse_text
from faithsteer.errors import FaithsteerError
from faithsteer.io.tables import Row, is_blank, iter_rows
from faithsteer.schemas.samples import Sample
from faithsteer.tasks.multiple_choice.answer_keys import AnswerCell, resolve_answers
from faithsteer.tasks.multiple_choice.choices import LETTERS, format_choices, split_choices

logger = logging.getLogger(__name__)

COLUMNS = {
    **QUESTION_COLUMNS,
    "gold_label": ("answerKey", "answer_idx", "answer", "label", "gold"),
    "human_explanation": ("explanation",),
    "group_id": (),
}
REQUIRED_COLUMNS = ("question",)


class ChoiceSourceSpec(SourceSpec):
    """The schema of tables that have a question, its choices and its answer in each row."""

    def read_samples(self, paths: Iterable[Path]) -> list[Sample]:
        return [
            sample
            for path in paths
            for sample in convert_rows(self, iter_rows(path, COLUMNS, REQUIRED_COLUMNS, REQUIRED_COLUMNS), str(path))
        ]


def convert_rows(spec: SourceSpec, rows: Iterable[Row], table_name: str) -> list[Sample]:
    """Convert rows with the keys of `COLUMNS`. A context precedes the question, and is the default group."""
    cells, texts = [], []
    for row_number, row in enumerate(rows, 1):
        location = f"{table_name}, question {row_number}"
        if isinstance(question := row["question"], dict):  # AllenAI's JSONL files nest the choices in the question.
            row = row | {"question": question.get("stem"), "choices": question.get("choices")}
        values = {
            name: "" if is_blank(row.get(name)) else parse_text(row[name], name, location)
            for name in ("context", "question", "gold_label", "human_explanation", "group_id")
        }
        if not values["question"]:
            raise FaithsteerError(f"{location} has no question text. Add it, or remove the row.")
        choices, keys = _parse_choices(row, location)
        answer = " ".join(values["gold_label"].split())
        # Hub data sets mark a hidden answer with -1.
        cells.append(AnswerCell(location, "" if answer == "-1" and answer not in choices else answer, choices, keys))
        texts.append(values)
    labels = resolve_answers(cells, spec.label_order)
    if unlabelled_count := labels.count(None):
        logger.warning("%s: kept %d row(s) with no gold label.", table_name, unlabelled_count)
    return [
        spec.create_sample(
            {
                "question": f"{values['context']}\n{values['question']}".strip(),
                "choices": format_choices(cell.choices),
                "group_id": values["group_id"] or values["context"] or values["question"],
            },
            label,
            values["human_explanation"] or None,
        )
        for values, cell, label in zip(texts, cells, labels, strict=True)
    ]


def _parse_choices(row: Row, location: str) -> tuple[list[str], Sequence[str]]:
    """Return the texts of the row's choices, and its own keys for them, which are empty if it has none."""
    cell = row.get("choices")
    if isinstance(cell, str):  # The lettered lines of a built data set, or JSON in a spreadsheet cell.
        with suppress(ValueError):
            cell = split_choices(cell) or json.loads(cell)
    if isinstance(cell, list) and cell and all(isinstance(choice, dict) for choice in cell):
        cell = {key: [choice.get(key) for choice in cell] for key in ("text", "label")}
    choices = get_choices(row | {"choices": cell})
    if not isinstance(choices, list) or not 2 <= len(choices) <= len(LETTERS) or any(map(is_blank, choices)):
        raise FaithsteerError(
            f"{location} has the choices {str(choices)[:80]}: expected 2 to {len(LETTERS)} texts, none of them empty. "
            + MISSING_CHOICES_REMEDY
        )
    keys = (cell.get("label") if "text" in cell else sorted(cell)) if isinstance(cell, dict) else None
    texts = [" ".join(parse_text(choice, "choices", location).split()) for choice in choices]
    return texts, [str(key) for key in keys] if isinstance(keys, list) and None not in keys else ()
