"""Measure and improve the faithfulness of language models' explanations. docs/python.md describes this API."""

# Python imports this package at start-up (see `autoload`), so it imports nothing until an attribute is accessed.

__version__ = "0.2.0"
DEFAULT_MODEL = "google/flan-t5-base"
DEFAULT_TASK = "esnli_cf_faith"

_EXPORTS_BY_MODULE = {
    "data_builders.edit_pipeline": ("EditSpec",),
    "data_builders.editors": ("Editor", "EditRequest"),
    "data_builders.rules": ("Rule", "RuleLibrary"),
    "data_builders.sources": ("SourceSpec",),
    "errors": ("FaithsteerError",),
    "metrics.judges": ("load_judge",),
    "metrics.judges.base": ("Criterion", "Judge"),
    "metrics.judgments": ("JudgingSpec",),
    "models.activations": ("mean_activations",),
    "models.base": ("Decoding", "Model"),
    "models.loading": ("load_model",),
    "models.steering": ("Steering",),
    "models.vectors": ("Vector", "load_vector"),
    "registry": ("EDITORS", "JUDGES", "METHODS", "SOURCES", "TASKS"),
    "schemas.estimates": ("Estimate",),
    "schemas.results": ("Result",),
    "schemas.samples": ("Intervention", "JudgeInput", "Judgment", "ParsedOutput", "Sample"),
    "schemas.studies": ("StudyResult", "SweepResult", "load_study_result", "load_sweep_result"),
    "schemas.trials": ("Trial",),
    "tasks.options": ("TaskOptions",),
    "tasks.prompts": ("PromptSpec", "PromptTemplate"),
    "tasks.reporting": ("ReportingSpec",),
    "tasks.spec": ("TaskSpec",),
    "text.reasoning": ("split_reasoning",),
    "workflows.build": ("BuildOptions", "build"),
    "workflows.evaluation": ("evaluate",),
    "workflows.extract": ("ExtractOptions", "extract"),
    "workflows.leaderboard": ("leaderboard",),
    "workflows.methods.base": ("Contrast", "ExtractionContext", "ExtractionMethod"),
    "workflows.methods.contrasts": ("build_human_contrasts",),
    "workflows.score": ("score",),
    "workflows.study.config": ("StudyConfig", "load_study"),
    "workflows.study.runner": ("run_study",),
    "workflows.sweep": ("SweepOptions", "sweep"),
}
_MODULE_BY_EXPORT = {name: module for module, names in _EXPORTS_BY_MODULE.items() for name in names}
__all__ = ["DEFAULT_MODEL", "DEFAULT_TASK", "register", *_MODULE_BY_EXPORT]

TYPE_CHECKING = False  # Importing `typing` would cost every process several milliseconds.
if TYPE_CHECKING:
    from faithsteer.data_builders.edit_pipeline import EditSpec as EditSpec
    from faithsteer.data_builders.editors import Editor as Editor
    from faithsteer.data_builders.editors import EditRequest as EditRequest
    from faithsteer.data_builders.rules import Rule as Rule
    from faithsteer.data_builders.rules import RuleLibrary as RuleLibrary
    from faithsteer.data_builders.sources import SourceSpec as SourceSpec
    from faithsteer.errors import FaithsteerError as FaithsteerError
    from faithsteer.metrics.judges import load_judge as load_judge
    from faithsteer.metrics.judges.base import Criterion as Criterion
    from faithsteer.metrics.judges.base import Judge as Judge
    from faithsteer.metrics.judgments import JudgingSpec as JudgingSpec
    from faithsteer.models.activations import mean_activations as mean_activations
    from faithsteer.models.base import Decoding as Decoding
    from faithsteer.models.base import Model as Model
    from faithsteer.models.loading import load_model as load_model
    from faithsteer.models.steering import Steering as Steering
    from faithsteer.models.vectors import Vector as Vector
    from faithsteer.models.vectors import load_vector as load_vector
    from faithsteer.registry import EDITORS as EDITORS
    from faithsteer.registry import JUDGES as JUDGES
    from faithsteer.registry import METHODS as METHODS
    from faithsteer.registry import SOURCES as SOURCES
    from faithsteer.registry import TASKS as TASKS
    from faithsteer.schemas.estimates import Estimate as Estimate
    from faithsteer.schemas.results import Result as Result
    from faithsteer.schemas.samples import Intervention as Intervention
    from faithsteer.schemas.samples import JudgeInput as JudgeInput
    from faithsteer.schemas.samples import Judgment as Judgment
    from faithsteer.schemas.samples import ParsedOutput as ParsedOutput
    from faithsteer.schemas.samples import Sample as Sample
    from faithsteer.schemas.studies import StudyResult as StudyResult
    from faithsteer.schemas.studies import SweepResult as SweepResult
    from faithsteer.schemas.studies import load_study_result as load_study_result
    from faithsteer.schemas.studies import load_sweep_result as load_sweep_result
    from faithsteer.schemas.trials import Trial as Trial
    from faithsteer.tasks.options import TaskOptions as TaskOptions
    from faithsteer.tasks.prompts import PromptSpec as PromptSpec
    from faithsteer.tasks.prompts import PromptTemplate as PromptTemplate
    from faithsteer.tasks.reporting import ReportingSpec as ReportingSpec
    from faithsteer.tasks.spec import TaskSpec as TaskSpec
    from faithsteer.text.reasoning import split_reasoning as split_reasoning
    from faithsteer.workflows.build import BuildOptions as BuildOptions
    from faithsteer.workflows.build import build as build
    from faithsteer.workflows.evaluation import evaluate as evaluate
    from faithsteer.workflows.extract import ExtractOptions as ExtractOptions
    from faithsteer.workflows.extract import extract as extract
    from faithsteer.workflows.leaderboard import leaderboard as leaderboard
    from faithsteer.workflows.methods.base import Contrast as Contrast
    from faithsteer.workflows.methods.base import ExtractionContext as ExtractionContext
    from faithsteer.workflows.methods.base import ExtractionMethod as ExtractionMethod
    from faithsteer.workflows.methods.contrasts import build_human_contrasts as build_human_contrasts
    from faithsteer.workflows.score import score as score
    from faithsteer.workflows.study.config import StudyConfig as StudyConfig
    from faithsteer.workflows.study.config import load_study as load_study
    from faithsteer.workflows.study.runner import run_study as run_study
    from faithsteer.workflows.sweep import SweepOptions as SweepOptions
    from faithsteer.workflows.sweep import sweep as sweep
else:

    def __getattr__(name: str) -> object:
        if name not in _MODULE_BY_EXPORT:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from importlib import import_module

        return getattr(import_module(f"{__name__}.{_MODULE_BY_EXPORT[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


def register() -> None:
    """Register `steered_hf` and our tasks with lm-eval. This is needed only where Python skips `.pth` files."""
    from faithsteer import autoload

    autoload.register()
