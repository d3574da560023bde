"""The outputs that both protocols produce: data sets, vectors, results by condition and the report's header."""

import gc
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from faithsteer.models.base import Model
from faithsteer.models.vectors import Vector
from faithsteer.schemas.datasets import BuildInfo
from faithsteer.schemas.results import Result, SteeringInfo
from faithsteer.schemas.samples import Sample, Split
from faithsteer.schemas.studies import SteeringConfig
from faithsteer.schemas.trials import Trial
from faithsteer.tasks.evaluator import Evaluator
from faithsteer.workflows.build import BuildOptions, build
from faithsteer.workflows.study.config import StudyConfig


@dataclass
class ConditionLog:
    """Collects the result and the trials of each condition of a study."""

    model: Model
    command: str | None
    results: list[Result] = field(default_factory=list)
    trials: dict[str, Sequence[Trial]] = field(default_factory=dict)

    def add_condition(
        self, name: str, evaluator: Evaluator, trials: Sequence[Trial], steering: SteeringInfo | None = None
    ) -> None:
        model_info = self.model.info.model_copy(update={"steering": steering})
        self.trials[name] = trials
        self.results.append(evaluator.create_result(model_info, trials, self.command))


def save_vector(output_directory: Path, name: str, vector: Vector, config: SteeringConfig) -> SteeringInfo:
    """Write `vectors/NAME.safetensors`, and return the description of its use with `config`."""
    file_name = f"{name}.safetensors"
    vector.save(output_directory / "vectors" / file_name)
    return SteeringInfo(
        vector=file_name, digest=vector.digest, method=vector.info.method, positions="response", **asdict(config)
    )


def build_datasets_and_load_model(
    study: StudyConfig, options_by_directory: Mapping[Path, BuildOptions], samples: Mapping[Split, list[Sample]]
) -> tuple[list[BuildInfo], Model]:
    """Build each data set, and return the model to steer. A separate builder is freed before that model is loaded."""
    model = study.load_builder()
    build_infos = [build(model, options, directory, samples) for directory, options in options_by_directory.items()]
    if study.builder:
        del model
        gc.collect()
        model = study.load_model()
    return build_infos, model


def describe_study(study: StudyConfig, info: BuildInfo, model: Model, evaluator: Evaluator) -> dict[str, str]:
    """Return the facts that the report shows below its title."""
    return {
        "Protocol": study.protocol,
        "Steered model": f"{model.info.name} ({(model.info.revision or 'unknown')[:12]}, {model.info.dtype})",
        "Data built by": info.subject.name,
        "Source": f"{info.source}, {info.pairs:,} {evaluator.task.data.sample_noun}s, fingerprint {info.fingerprint}",
        "Editor": f"{info.editor}, seed {info.seed}",
        "Prompt": evaluator.eval_spec.describe_prompt(),
        "Judge": evaluator.judge.name,
    }
