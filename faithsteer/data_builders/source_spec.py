"""A task's data schema, and the conversion of table rows to samples."""

import logging
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Self
from unicodedata import normalize

from faithsteer.errors import FaithsteerError
from faithsteer.io.tables import Columns, is_blank, iter_rows
from faithsteer.schemas.samples import Sample, Split

logger = logging.getLogger(__name__)

# In a source, this follows the path and precedes the comma-separated `label_order`.
LABELS_SUFFIX = ":labels="
_DEFAULT_COLUMN_ALIASES = {"gold_label": ("label_text", "label", "gold"), "human_explanation": ("explanation",)}
_MISSING_LABELS = {"", "-", "-1", "-1.0", "hidden", "na", "n/a", "nan", "none", "null"}

# A function for each split that a source has, which reads its samples.
type SplitReaders = Mapping[Split, Callable[[], list[Sample]]]


@dataclass(frozen=True)
class SourceSpec:
    """The data schema of a task.

    Attributes:
        input_fields: The names of a sample's texts, in order.
        labels: The valid labels.
        group_field: The column that holds `group_id`, which need not be an input field. None means the first field.
        column_aliases: Other names of each input field, `gold_label` and `human_explanation`, by priority.
        label_aliases: Other spellings of each label. Case is ignored.
        default_source: The source that is used if the `source` option is not set.
        bundled_sources: The task's own data files, by source name.
        prefixed_sources: By prefix, the function that opens a source `PREFIX:NAME`, given this schema and `NAME`.
        sample_noun: What reports call a sample.
        group_noun: What reports call a group.
        label_order: The labels that the numbers 0, 1, ... stand for. Without it, a number is an error.
    """

    input_fields: tuple[str, ...]
    labels: tuple[str, ...]
    group_field: str | None = None
    column_aliases: Columns = field(default_factory=dict)
    label_aliases: Mapping[str, Sequence[str]] = field(default_factory=dict)
    default_source: str | None = None
    bundled_sources: Mapping[str, Path] = field(default_factory=dict)
    prefixed_sources: Mapping[str, Callable[[SourceSpec, str], SplitReaders]] = field(
        default_factory=dict, kw_only=True
    )
    sample_noun: str = "sample"
    group_noun: str = "group"
    label_order: tuple[str, ...] = ()

    @property
    def group_column(self) -> str:
        return self.group_field or self.input_fields[0]

    @cached_property
    def _labels_by_spelling(self) -> dict[str, str]:
        aliases = {alias.lower(): label for label in self.labels for alias in self.label_aliases.get(label, ())}
        return aliases | {label.lower(): label for label in self.labels}

    def with_label_order(self, names: Sequence[str]) -> Self:
        """Return the schema with `label_order` set to `names`, each a label or "-" for a number that means none."""
        for name in names:
            if name != "-" and name.lower() not in self._labels_by_spelling:
                raise FaithsteerError(
                    f"labels={','.join(names)} has the unknown label {name!r}: expected one of "
                    f"{', '.join(self.labels)}, or - for a number that means no label."
                )
        return replace(self, label_order=tuple(names))

    def parse_label(self, value: object, location: str, option: str, remedy: str = "") -> str | None:
        """Return the label that a cell names, or None if the cell marks a missing value.

        Args:
            value: The cell.
            location: The file or row of the cell, for the error message.
            option: The syntax that gives the order of numeric labels, for the error message, which appends them.
            remedy: Text that ends the error message about an unknown label.
        """
        text = str(value).strip().lower()
        number = re.fullmatch(r"([0-9]{1,9})(?:\.0)?", text)  # pandas writes floats if a column has missing values.
        if number and text not in self._labels_by_spelling:
            index = int(number[1])
            text = self.label_order[index].lower() if index < len(self.label_order) else str(index)
        if text in self._labels_by_spelling or text in _MISSING_LABELS:
            return self._labels_by_spelling.get(text)
        # An unknown value indicates another label scheme, under which the file's other labels would be misread.
        if number and not self.label_order:
            raise FaithsteerError(
                f"{location} has the numeric label {text}, and data sets differ in the order of their labels. List "
                f"the labels that 0, 1, ... stand for, as in {option}{','.join(self.labels)}."
            )
        expected = ", ".join(self.labels) + (f", or 0 to {len(self.label_order) - 1}" if self.label_order else "")
        raise FaithsteerError(
            f"{location} has the label {str(value)[:60]!r}: expected one of {expected}, or an empty cell for no label."
            + remedy
        )

    def create_sample(
        self, values: Mapping[str, str], gold_label: str | None = None, human_explanation: str | None = None
    ) -> Sample:
        """Create a sample from `values`, which maps the input fields and `group_field` to their texts."""
        fields = tuple((name, values[name]) for name in self.input_fields)
        return Sample(fields, values[self.group_column], gold_label, human_explanation)

    def read_samples(self, paths: Iterable[Path]) -> list[Sample]:
        """Read and concatenate tables. A row with a blank input field or group is skipped with a warning."""
        required = list(dict.fromkeys((*self.input_fields, self.group_column)))
        columns = {**_DEFAULT_COLUMN_ALIASES, **self.column_aliases}
        if self.group_column not in self.input_fields:  # A built data set stores this column as `group_id`.
            columns[self.group_column] = (*columns.get(self.group_column, ()), "group_id")
        samples = []
        for path in paths:
            group_ids: dict[str, str] = {}  # Interned, because the rows of a group repeat the string.
            unlabelled_count, location = 0, str(path)
            for row in iter_rows(path, columns, required, required):
                values = {name: parse_text(row[name], name, path) for name in required}
                values[self.group_column] = group_ids.setdefault(values[self.group_column], values[self.group_column])
                label = self.parse_label(row.get("gold_label"), location, f"source=PATH{LABELS_SUFFIX}")
                explanation = row.get("human_explanation")
                explanation = None if is_blank(explanation) else parse_text(explanation, "human_explanation", path)
                samples.append(self.create_sample(values, label, explanation))
                unlabelled_count += label is None
            if unlabelled_count:
                logger.warning("%s: kept %d row(s) with no gold label.", path, unlabelled_count)
        return samples


def parse_text(value: object, column: str, location: str | Path) -> str:
    """Return a cell as normalized text. `location` is its file or row, for the error message."""
    if not isinstance(value, str | int | float):
        raise FaithsteerError(
            f"{location}: column {column!r} must hold one string per row, got {type(value).__name__} {str(value)[:60]}."
        )
    return normalize("NFC", str(value).strip())
