"""The interface of an extraction method, and the data that it receives."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, NamedTuple

from faithsteer.cache import hash_implementation
from faithsteer.data_builders import dataset_store
from faithsteer.models.base import Model
from faithsteer.schemas.datasets import DatasetConfig
from faithsteer.schemas.samples import PromptOutput
from faithsteer.schemas.trials import Trial
from faithsteer.tasks.prompts import PromptTemplate
from faithsteer.tasks.spec import TaskSpec
from faithsteer.utils.hashing import hash_json

if TYPE_CHECKING:
    from torch import Tensor


class Contrast(NamedTuple):
    """A faithful and an unfaithful (prompt, output)."""

    faithful: PromptOutput
    unfaithful: PromptOutput


@dataclass(frozen=True, kw_only=True)
class ExtractionContext:
    """The inputs of an extraction method. It exposes only the train split of the data set in `data_directory`."""

    model: Model
    task: TaskSpec
    prompt: PromptTemplate
    data_directory: Path
    stage: int = 2
    without_rules: tuple[str, ...] = ()
    seed: int = 0

    def iter_trials(self, config: DatasetConfig = "edits") -> Iterator[Trial]:
        """Yield the trials that have a parsed label, with their outputs in the answer format of `prompt`.

        Args:
            config: The data set whose train split is read: `edits`, `stage1` or `stage2`.
        """
        same_prompt = dataset_store.read_build_info(self.data_directory).prompt == self.prompt.name
        for trial in dataset_store.read_trials(self.data_directory, config, "train"):
            output = trial.output
            if output.label and trial.rule not in self.without_rules:
                text = output.text if same_prompt else self.prompt.format_answer(output.label, output.explanation)
                yield replace(trial, counterfactual=replace(output, text=text))

    def iter_unfaithful_trials(self) -> Iterator[Trial]:
        """Yield the trials of `stage`."""
        return self.iter_trials("stage1" if self.stage == 1 else "stage2")

    def hash_inputs(self) -> str:
        """Return a hash of everything but the model that a method can read from this context."""
        data_hash = hash_implementation(*sorted(self.data_directory.glob("*/train.parquet")))
        build_prompt = dataset_store.read_build_info(self.data_directory).prompt
        task, selection = (self.task.name, self.task.version), (self.stage, self.without_rules)
        return hash_json(data_hash, build_prompt, task, self.prompt.model_dump(), selection, self.seed)


@dataclass(frozen=True, kw_only=True)
class ExtractionMethod:
    """An entry of `METHODS`: it builds contrasts, and computes a direction for each layer from them.

    Attributes:
        build_contrasts: Returns the contrasts. A list is reused. A generator function is called for each pass over
            the contrasts, which keeps memory constant.
        compute_directions: Returns a tensor of shape (layers, hidden size). It may iterate its contrasts repeatedly.
        steers_all_layers: Whether the directions apply together at coefficient 1. If not, a sweep selects one layer.
        count_generations: Returns the outputs sampled for a given number of unfaithful trials, for a dry run.
        implementation: The method's own modules and files. The vector is cached under a hash of them and of our
            model and extraction code, and is not cached if there are none.
        no_contrast_message: The error message for unfaithful trials that yield no contrast.
    """

    build_contrasts: Callable[[ExtractionContext], Iterable[Contrast]]
    compute_directions: Callable[[ExtractionContext, Iterable[Contrast]], Tensor]
    steers_all_layers: bool = False
    count_generations: Callable[[int], int] = lambda trial_count: 0
    implementation: tuple[ModuleType | Path, ...] = ()
    no_contrast_message: str = "The method found no contrast in the train split. Build from more samples."
