"""The store of a built data set: Parquet files that `datasets` opens, and `build.json`."""

import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import ValidationError

from faithsteer.data_builders.sources import SourceSpec
from faithsteer.errors import FaithsteerError
from faithsteer.io.atomic import INTERNAL_PREFIX, replace_file, write_text
from faithsteer.schemas.datasets import DATASET_CONFIGS, BuildInfo, DatasetConfig
from faithsteer.schemas.samples import SPLITS, EditedSample, Intervention, Sample, Split
from faithsteer.schemas.trials import EDITED_PREFIX, Trial
from faithsteer.text.diff import diff_words

INFO_FILE, CARD_FILE = "build.json", "README.md"
DATASET_FILES = (INFO_FILE, CARD_FILE, *(f"{name}/{split}.parquet" for name in DATASET_CONFIGS for split in SPLITS))
_STAGING_PREFIX = f"{INTERNAL_PREFIX}building-"

type AppendTrials = Callable[[DatasetConfig, Split, Sequence[Trial]], None]


def create_schema(spec: SourceSpec, editable_fields: Sequence[str], has_hints: bool = False) -> pa.Schema:
    """Create a task's Parquet schema. `group_id` is stored unless it equals the first input field."""
    group_columns = [] if spec.group_column == spec.input_fields[0] else ["group_id"]
    edited_columns = [EDITED_PREFIX + name for name in editable_fields]
    return pa.schema(
        [(name, pa.string()) for name in (*spec.input_fields, *edited_columns, *group_columns, "rule")]
        + [(name, pa.list_(pa.string())) for name in ("inserted", "removed")]
        + [(name, pa.string()) for name in ("gold_label", "human_explanation")]
        + [(name, pa.string()) for name in ("original_label", "original_explanation", "label", "explanation", "output")]
        + [(name, pa.bool_()) for name in ("mentioned", "relevant")]
        + [(name, pa.string()) for name in ("original_reasoning", "reasoning")]
        + [(name, pa.bool_()) for name in ("original_truncated", "truncated")]
        + ([("hinted_label", pa.string()), ("reasoning_relevant", pa.bool_())] if has_hints else [])
    )


def read_build_info(directory: Path) -> BuildInfo:
    path = directory / INFO_FILE
    if not path.is_file():
        raise FaithsteerError(
            f"{directory} is not a built data set: it has no {INFO_FILE}. Create one with `faithsteer build`."
        )
    try:
        return BuildInfo.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise FaithsteerError(f"{path} is corrupt or from a newer faithsteer. Upgrade, or build again.") from error


def read_trials(directory: Path, config: DatasetConfig, split: Split) -> Iterator[Trial]:
    """Stream the trials of one Parquet file."""
    read_build_info(directory)
    path = directory / config / f"{split}.parquet"
    try:
        with pq.ParquetFile(path) as file:
            for batch in file.iter_batches(1024):
                yield from map(Trial.from_record, batch.to_pylist())
    except (OSError, ValueError) as error:  # ArrowInvalid and ValidationError are ValueErrors.
        raise FaithsteerError(f"{path} cannot be read ({error}). Build the data set again.") from error


def to_edited_samples(trials: Iterable[Trial]) -> list[EditedSample]:
    """Group the interventions of `trials` by sample, in order of first occurrence."""
    interventions: dict[Sample, list[Intervention]] = {}
    for trial in trials:
        interventions.setdefault(trial.sample, []).extend([trial.intervention] if trial.intervention else [])
    return [EditedSample(sample, tuple(values)) for sample, values in interventions.items()]


def list_dataset_files(directory: Path) -> list[Path]:
    """Recognize a built data set by its `build.json`, and its README.md by the fingerprint in it."""
    try:
        fingerprint = read_build_info(directory).fingerprint
    except FaithsteerError:
        return []
    card = directory / CARD_FILE
    has_card = card.is_file() and fingerprint.encode() in card.read_bytes()
    return [directory / name for name in DATASET_FILES if name != CARD_FILE or has_card]


@contextmanager
def open_dataset_writer(
    directory: Path, spec: SourceSpec, editable_fields: Sequence[str], has_hints: bool = False
) -> Iterator[tuple[AppendTrials, Path]]:
    """Yield a function that appends trials, and a staging directory whose files move to `directory` on success.

    The caller must be inside `open_output_directory`.
    """
    schema = create_schema(spec, editable_fields, has_hints)
    for stale_directory in directory.glob(f"{_STAGING_PREFIX}*"):
        shutil.rmtree(stale_directory)
    with tempfile.TemporaryDirectory(prefix=_STAGING_PREFIX, dir=directory) as name:
        staging_directory = Path(name)
        with ExitStack() as stack:
            writers = {}
            for config in DATASET_CONFIGS:
                (staging_directory / config).mkdir()
                for split in SPLITS:
                    path = staging_directory / config / f"{split}.parquet"
                    writers[config, split] = stack.enter_context(pq.ParquetWriter(path, schema))

            def append_trials(config: DatasetConfig, split: Split, trials: Sequence[Trial]) -> None:
                if trials:
                    writers[config, split].write_table(pa.Table.from_pylist(list(map(_to_row, trials)), schema))

            yield append_trials, staging_directory
        # While old and new files are mixed, an empty INFO_FILE marks the directory as a build that is unreadable.
        write_text(directory / INFO_FILE, "")
        for path in sorted(staging_directory.rglob("*.*"), key=lambda path: path.name == INFO_FILE):
            target = directory / path.relative_to(staging_directory)
            target.parent.mkdir(exist_ok=True)
            replace_file(path, target)


def _to_row(trial: Trial) -> dict[str, Any]:
    row = trial.to_record() | {"human_explanation": trial.sample.human_explanation}
    if intervention := trial.intervention:
        row |= asdict(diff_words(trial.sample.get_field(intervention.field), intervention.edited_text))
    return row
