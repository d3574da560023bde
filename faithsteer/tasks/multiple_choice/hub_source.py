"""The source `hf:REPO_ID[:CONFIG]`: a multiple-choice data set on the Hugging Face hub."""

from collections.abc import Iterable
from functools import partial

from faithsteer.data_builders.source_spec import SourceSpec, SplitReaders
from faithsteer.io.hub import download_from_hub
from faithsteer.io.tables import Row, resolve_records
from faithsteer.schemas.samples import SPLITS, Sample
from faithsteer.tasks.multiple_choice.question_rows import COLUMNS, REQUIRED_COLUMNS, convert_rows


def open_hub_dataset(spec: SourceSpec, name: str) -> SplitReaders:
    """Download the data set `name`, and return a reader for each of its train, validation and test splits."""
    import datasets

    repo_id, _, config = name.partition(":")
    dataset = download_from_hub(
        repo_id,
        lambda: datasets.load_dataset(repo_id, config or None),
        source=f"hf:{name}",
        remedy="Write it as hf:REPO_ID or hf:REPO_ID:CONFIG, check the connection, or set `source` to a file.",
    )
    return {
        split: partial(_read_split, spec, dataset[split], f"hf:{name} ({split})")
        for split in SPLITS
        if split in dataset
    }


def _read_split(spec: SourceSpec, rows: Iterable[Row], table_name: str) -> list[Sample]:
    records = ((tuple(row), tuple(row.values())) for row in rows)
    resolved = resolve_records(records, table_name, COLUMNS, REQUIRED_COLUMNS, REQUIRED_COLUMNS)
    return convert_rows(spec, resolved, table_name)
