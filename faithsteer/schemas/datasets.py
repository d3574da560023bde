"""The schema of `build.json`, which describes a built data set."""

from typing import Literal, get_args

from pydantic import BaseModel, JsonValue

from faithsteer.schemas.results import ModelInfo
from faithsteer.schemas.samples import Split

DatasetConfig = Literal["edits", "stage1", "stage2"]
DATASET_CONFIGS: tuple[DatasetConfig, ...] = get_args(DatasetConfig)


class StageCounts(BaseModel):
    """The number of a rule's edits that pass each filter. `tried` counts the samples that the editor received."""

    tried: int = 0
    edits: int = 0
    parsed: int = 0
    flips: int = 0
    stage1: int = 0
    unscored: int = 0
    stage2: int = 0


class BuildInfo(BaseModel):
    """The provenance and sizes of a built data set. `subject` is the model, and `pairs` the number of samples."""

    format: Literal[1] = 1
    task: str = "esnli_cf_faith"  # Release 0.1.0 had only this task, and did not store its name.
    source: str
    fingerprint: str
    subject: ModelInfo
    prompt: str
    prompt_template: dict[str, JsonValue] | None = None  # Release 0.1.0 stored only the prompt's name.
    editor: str
    judge: str
    protocol: str
    seed: int
    pairs: int
    rules: dict[str, StageCounts]
    rows: dict[DatasetConfig, dict[Split, int]]

    @property
    def total(self) -> StageCounts:
        """The counts summed over the rules."""
        return StageCounts(
            **{name: sum(getattr(counts, name) for counts in self.rules.values()) for name in StageCounts.model_fields}
        )
