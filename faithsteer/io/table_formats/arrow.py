"""The parsers of Parquet files, and of the Arrow streams that `datasets` saves."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from faithsteer.errors import FaithsteerError
from faithsteer.io.table_formats.base import Record, check_size

if TYPE_CHECKING:
    import pyarrow


def read_parquet(path: Path) -> Iterator[Record]:
    import pyarrow.parquet

    with _convert_errors(path, "a Parquet file"), pyarrow.parquet.ParquetFile(path) as file:
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        check_size(path, file.metadata.num_rows, sum(group.total_byte_size for group in groups))
        yield from _to_records(file.schema_arrow, file.iter_batches(batch_size=4096))


def read_arrow(path: Path) -> Iterator[Record]:
    import pyarrow.ipc

    with _convert_errors(path, "an Arrow stream"), path.open("rb") as file:
        stream = pyarrow.ipc.open_stream(file)
        yield from _to_records(stream.schema, stream)


@contextmanager
def _convert_errors(path: Path, expected_format: str) -> Iterator[None]:
    import pyarrow

    try:
        yield
    except pyarrow.ArrowException as error:
        raise FaithsteerError(
            f"{path} is corrupt, or not {expected_format} ({error}). Copy or save it again."
        ) from error


def _to_records(schema: pyarrow.Schema, batches: Iterable[pyarrow.RecordBatch]) -> Iterator[Record]:
    header, classes = tuple(schema.names), _read_class_names(schema.metadata or {})
    for batch in batches:
        columns = [
            [classes[name].get(index, index) for index in column.to_pylist()] if name in classes else column.to_pylist()
            for name, column in zip(header, batch.columns, strict=True)
        ]
        yield from ((header, values) for values in zip(*columns, strict=True))


def _read_class_names(metadata: dict[bytes, bytes]) -> dict[str, dict[int, str]]:
    """Return the index-to-name mapping of each Hugging Face ClassLabel column, which differs between data sets."""
    features = json.loads(metadata.get(b"huggingface", "{}")).get("info", {}).get("features", {})
    return {
        name: dict(enumerate(feature["names"]))
        for name, feature in features.items()
        if isinstance(feature, dict) and feature.get("_type") == "ClassLabel"
    }
