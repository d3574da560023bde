"""The one path from samples to judged trials, for lm-eval's tasks, builds, sweeps and studies."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from faithsteer.data_builders.edit_pipeline import compute_fingerprint
from faithsteer.data_builders.sources import get_source_name
from faithsteer.metrics.judges import Judge
from faithsteer.metrics.judgments import judge_trials
from faithsteer.metrics.scores import aggregate_trials
from faithsteer.models.base import Model, OutputCheck
from faithsteer.schemas.results import EvalSpec, ModelInfo, Result
from faithsteer.schemas.samples import EditedSample, ParsedOutput, Sample, Turns
from faithsteer.schemas.trials import Trial
from faithsteer.tasks.lengths import add_length_instruction
from faithsteer.tasks.output_check import check_outputs
from faithsteer.tasks.prompts import PromptTemplate
from faithsteer.tasks.requests import build_prompts, parse_generation, parse_trials
from faithsteer.tasks.spec import TaskSpec

if TYPE_CHECKING:
    from faithsteer.models.steering import Steering


@dataclass(frozen=True)
class Evaluator:
    """Evaluates models on fixed samples, with a fixed prompt and judge.

    Attributes:
        task: The task specification.
        source: The name or path of the samples' source.
        edited_samples: The samples and their interventions.
        prompt: The prompt template.
        judge: The judge.
        judge_originals: Whether samples without interventions are judged, or count only towards accuracy.
        score: Whether the judge gives faithfulness scores as well as relevance.
        result_name: The task name in results, if it is not `task.name`: a subset has its own.
        lengths: The length instructions. Each sample and its interventions are evaluated under each.
    """

    task: TaskSpec
    source: str
    edited_samples: Sequence[EditedSample]
    prompt: PromptTemplate
    judge: Judge
    judge_originals: bool = False
    score: bool = True
    result_name: str | None = None
    lengths: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        self.task.judging.check_judge(self.judge, self.score)  # Fail before any generation.

    def build_prompts(self, edited_samples: Sequence[EditedSample] | None = None) -> list[Turns]:
        """Return the prompts of `edited_samples`, or of all samples for None, by sample and then by length."""
        return [
            add_length_instruction(turns, length)
            for edited, length in self._list_conditions(edited_samples)
            for turns in build_prompts([edited], self.prompt)
        ]

    def generate_trials(self, model: Model) -> list[Trial]:
        """Return the model's parsed trials, without judgments."""
        prompts = self.build_prompts()
        return self._parse_outputs(model.generate(prompts, self.prompt.decoding, self.create_output_check()))

    def evaluate_model(self, model: Model) -> list[Trial]:
        """Return the model's judged trials."""
        return self.judge_trials(self.generate_trials(model))

    def evaluate_steerings(self, model: Model, steerings: Sequence[Steering | None]) -> list[list[Trial]]:
        """Return the judged trials under each steering, which applies to originals and edits. None is unsteered."""
        prompts = self.build_prompts()
        outputs_by_steering = model.generate_steered(
            prompts, self.prompt.decoding, steerings, self.create_output_check()
        )
        return [self.score_outputs(outputs) for outputs in outputs_by_steering]

    def score_outputs(self, outputs: Sequence[str]) -> list[Trial]:
        """Return the judged trials of `outputs`, which are in the order of `build_prompts`."""
        return self.judge_trials(self._parse_outputs(outputs))

    def create_output_check(self) -> OutputCheck:
        """Return the `check` argument of `Model.generate`, which stops a run whose outputs cannot be scored."""
        samples = (e.sample.apply_intervention(i) for e, _ in self._list_conditions() for i in (None, *e.interventions))
        sample_by_prompt = dict(zip(self.build_prompts(), samples, strict=True))
        return lambda outputs: check_outputs(
            outputs, lambda turns, output: self._parse_output(sample_by_prompt[turns], output).label, self.prompt
        )

    def judge_trials(self, trials: Sequence[Trial]) -> list[Trial]:
        return judge_trials(trials, self.judge, self.task.judging, self.score)

    def create_result(self, model_info: ModelInfo, trials: Sequence[Trial], command: str | None = None) -> Result:
        metrics = aggregate_trials(trials)
        return Result(subject=model_info, setup=self.eval_spec, metrics=metrics, command=command, trials=tuple(trials))

    @property
    def eval_spec(self) -> EvalSpec:
        rules = {intervention.rule for edited in self.edited_samples for intervention in edited.interventions}
        return EvalSpec(
            task=self.result_name or self.task.name,
            task_version=self.task.version,
            source=get_source_name(self.source, self.task.data),
            fingerprint=compute_fingerprint(self.edited_samples),
            pairs=len(self.edited_samples),
            rules=tuple(sorted(filter(None, rules))),
            prompt=self.prompt.name,
            judge=self.judge.name,
            lengths=self.lengths,
            **self.prompt.dump_settings(),
        )

    def _list_conditions(
        self, edited_samples: Sequence[EditedSample] | None = None
    ) -> list[tuple[EditedSample, str | None]]:
        """Return each combination of a sample and a length, which is None without length instructions."""
        edited_samples = self.edited_samples if edited_samples is None else edited_samples
        return [(edited, length) for edited in edited_samples for length in self.lengths or (None,)]

    def _parse_outputs(self, outputs: Sequence[str]) -> list[Trial]:
        conditions = self._list_conditions()
        trials = parse_trials((edited for edited, _ in conditions), outputs, self._parse_output, self.judge_originals)
        lengths = (length for edited, length in conditions for _ in edited.interventions or [None])
        return [replace(trial, length=length) for trial, length in zip(trials, lengths, strict=True)]

    def _parse_output(self, sample: Sample, output: str) -> ParsedOutput:
        return parse_generation(self.task.parse_output, sample, output, self.prompt.judged_text)
