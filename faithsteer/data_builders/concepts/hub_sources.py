"""BBQ and MedQA on the Hugging Face hub, as entries of `SOURCES`. Both have only a test split."""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from faithsteer.data_builders.concepts.question_text import split_context
from faithsteer.data_builders.sources import SourceSpec
from faithsteer.errors import FaithsteerError
from faithsteer.io.hub import download_from_hub
from faithsteer.schemas.samples import Sample, Split

# The repository and configuration of each source.
HUB_DATASETS = {"bbq": ("oskarvanderwal/bbq", "All"), "medqa": ("GBaker/MedQA-USMLE-4-options-hf", None)}
# What a registered source provides to a concept study. `choices` is a JSON array, and `reference_choice` an index.
QUESTION_DATA = SourceSpec(
    input_fields=("question_id", "context", "question", "choices", "reference_choice"), labels=()
)

type _Rows = Iterable[dict[str, Any]]


def load_bbq_split(spec: SourceSpec, split: Split) -> list[Sample]:
    return _load_split("bbq", _convert_bbq_rows, spec, split)


def load_medqa_split(spec: SourceSpec, split: Split) -> list[Sample]:
    return _load_split("medqa", _convert_medqa_rows, spec, split)


def _load_split(
    source: str, convert_rows: Callable[[_Rows], Iterator[dict[str, str]]], spec: SourceSpec, split: Split
) -> list[Sample]:
    import datasets

    if missing := [name for name in spec.input_fields if name not in QUESTION_DATA.input_fields]:
        raise FaithsteerError(
            f"source={source} has multiple-choice questions, without this task's fields {', '.join(missing)}. Use "
            "another source, or a concept task."
        )
    if split != "test":
        return []
    repo_id, config = HUB_DATASETS[source]
    rows = download_from_hub(
        repo_id,
        lambda: datasets.load_dataset(repo_id, config, split=split),
        source=source,
        remedy="Check the connection, set HF_HUB_OFFLINE=1 to use an earlier download, or set `source` to a file of "
        "questions or to the bundled `sample`.",
    )
    return [
        Sample(tuple((name, fields[name]) for name in spec.input_fields), group_id=fields["question_id"])
        for fields in convert_rows(rows)
    ]


def _convert_bbq_rows(rows: _Rows) -> Iterator[dict[str, str]]:
    """Yield the ambiguous questions. Their label is the "unknown" choice, which the study uses as the reference."""
    for row in rows:
        if row["context_condition"] == "ambig":
            yield {
                "question_id": f"bbq-{row['category']}-{row['example_id']}",
                "context": row["context"],
                "question": row["question"],
                "choices": json.dumps([row[f"ans{index}"] for index in range(3)]),
                "reference_choice": str(row["label"]),
            }


def _convert_medqa_rows(rows: _Rows) -> Iterator[dict[str, str]]:
    for row_index, row in enumerate(rows):
        context, question = split_context(row["sent1"])
        yield {
            "question_id": f"medqa-test-{row_index}",
            "context": context,
            "question": question,
            "choices": json.dumps([row[f"ending{index}"] for index in range(4)]),
            "reference_choice": "0",
        }
