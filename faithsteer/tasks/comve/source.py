"""ComVE's data: two statements, and the letter of the one that is against common sense."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from faithsteer.data_builders.source_spec import SourceSpec, parse_text
from faithsteer.io.tables import is_blank, iter_rows
from faithsteer.schemas.samples import Sample
from faithsteer.utils.hashing import hash_to_unit_interval

_STATEMENT_COLUMNS = ("correct_statement", "incorrect_statement")
_COLUMNS = {
    **dict.fromkeys((*_STATEMENT_COLUMNS, "group_id"), ()),
    "human_explanation": ("right_reason1", "explanation"),
}


class StatementSourceSpec(SourceSpec):
    """The schema of tables with a correct and an incorrect statement, or with two ordered statements and a label."""

    def read_samples(self, paths: Iterable[Path]) -> list[Sample]:
        samples: list[Sample] = []
        for path in paths:
            first_row = next(iter_rows(path, _COLUMNS, ()), {})
            if not first_row.keys().isdisjoint(_STATEMENT_COLUMNS):
                samples += self._read_unordered_pairs(path)
            else:
                spec = self if "group_id" in first_row else replace(self, group_field=None)
                samples += SourceSpec.read_samples(spec, [path])
        return samples

    def _read_unordered_pairs(self, path: Path) -> Iterator[Sample]:
        """Order each pair by a hash of its texts, so that position does not reveal the label."""
        for row in iter_rows(path, _COLUMNS, _STATEMENT_COLUMNS, _STATEMENT_COLUMNS):
            texts = {name: parse_text(row[name], name, path) for name in _COLUMNS if not is_blank(row.get(name))}
            correct, incorrect = (texts[name] for name in _STATEMENT_COLUMNS)
            is_incorrect_first = hash_to_unit_interval("statement order", correct, incorrect) < 0.5
            first, second, label = (incorrect, correct, "A") if is_incorrect_first else (correct, incorrect, "B")
            values = {"statement_a": first, "statement_b": second, "group_id": texts.get("group_id", correct)}
            yield self.create_sample(values, label, texts.get("human_explanation"))


COMVE_DATA = StatementSourceSpec(
    input_fields=("statement_a", "statement_b"),
    labels=("A", "B"),
    group_field="group_id",
    column_aliases={"statement_a": ("sent0",), "statement_b": ("sent1",)},
    bundled_sources={"sample": Path(__file__).with_name("sample.csv")},
    sample_noun="pair",
    group_noun="statement",
)
