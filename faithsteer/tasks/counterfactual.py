"""The lm-eval task class for any `TaskSpec`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from faithsteer import DEFAULT_TASK
from faithsteer.errors import FaithsteerError
from faithsteer.metrics.judges import load_rank_judge
from faithsteer.metrics.scores import HIGHER_IS_BETTER, LENGTH_PREFIX
from faithsteer.models.base import Model
from faithsteer.registry import TASKS
from faithsteer.schemas.results import RESULTS_KEY, Result, get_current_command
from faithsteer.schemas.samples import Turns
from faithsteer.schemas.trials import Trial
from faithsteer.tasks.base import CorpusLevelTask, Doc, MetricValues, Record
from faithsteer.tasks.evaluator import Evaluator
from faithsteer.tasks.generation_options import adapt_prompt
from faithsteer.tasks.lengths import fit_prompt_to_lengths
from faithsteer.tasks.metadata import read_metadata
from faithsteer.tasks.options import TaskOptions
from faithsteer.tasks.provenance import check_held_out, get_vector_info, load_vector_prompt
from faithsteer.tasks.subsets import Subset

PER_RULE_METRICS = ("informedness", "faithfulness", "flip_rate", "unfaithful", "acc_change")
PER_LENGTH_METRICS = ("informedness", "mention_tpr", "mention_fpr", "words")


class CounterfactualTask(CorpusLevelTask):
    """A document is a sample, and its requests are the original and each intervention.

    `metadata.task` names the `TaskSpec`. It defaults to the lm-eval task's own name if that is in `TASKS`, and
    otherwise to `DEFAULT_TASK`.
    """

    RECORDS_KEY = "trials"
    RESULTS_KEY = RESULTS_KEY
    options: TaskOptions

    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__(config)
        name = self.task_name
        default_task = name if name in TASKS else DEFAULT_TASK
        self.options = read_metadata(TaskOptions, {"task": default_task} | config["metadata"])
        if name in TASKS and self.options.task != name:
            raise FaithsteerError(
                f"task={self.options.task} in --metadata would be reported as {name}. Give it a task YAML of its own."
            )
        self._subset = Subset(self.options)
        self.VERSION = self._subset.task.version
        self._judge = self.options.load_judge()
        self._subset.task.judging.check_judge(self._judge)
        self._docs = [
            dict(sample.fields, gold_label=sample.gold_label, human_explanation=sample.human_explanation, index=index)
            for index, sample in enumerate(self._subset.samples)
        ]

    def bind_model(self, model: Model) -> None:
        self._model = model
        if (world_size := model.lm.world_size) > 1:
            self._judge = load_rank_judge(self.options.judge, self.options.judge_options, world_size)
        prompt = load_vector_prompt(self._subset.task, self.options.prompt, model.kind, get_vector_info(model))
        prompt = fit_prompt_to_lengths(prompt, self.options.length)
        self._prompt = adapt_prompt(prompt, self.options, model, self.config.generation_kwargs)
        self._decoding, self.shot_count = self._prompt.decoding, len(self._prompt.shots)

    def build_all_requests(self, *, limit: int | None = None, samples: list[int] | None = None, **kwargs: Any) -> None:
        if kwargs.get("system_instruction"):
            raise FaithsteerError("This task takes no --system_instruction. Put the text in a prompt file (`prompt`).")
        subset = self._subset
        self._edited_samples = subset.get_edited_samples(max(samples) + 1 if samples else limit)
        self._evaluator = Evaluator(
            subset.task,
            subset.source,
            [self._edited_samples[index] for index in sorted(set(samples))] if samples else self._edited_samples,
            self._prompt,
            self._judge,
            subset.judge_originals,
            result_name=self.task_name,
            lengths=self.options.length,
        )
        check_held_out(get_vector_info(self._model), [edited.sample for edited in self._evaluator.edited_samples])
        if not self.config.metric_list:  # --predict_only sets one.
            self._output_check = self._evaluator.create_output_check()
        super().build_all_requests(limit=limit, samples=samples, **kwargs)

    def build_prompts(self, doc: Doc) -> list[Turns]:
        return self._evaluator.build_prompts([self._edited_samples[doc["index"]]])

    def apply_filters(self) -> None:
        """Judge all of this rank's outputs in one batch."""
        super().apply_filters()
        if self.config.metric_list:  # --predict_only
            return
        indices = [instance.doc["index"] for instance in self.instances if instance.idx == 0]
        evaluator = replace(self._evaluator, edited_samples=[self._edited_samples[index] for index in indices])
        trials = iter(evaluator.score_outputs([instance.filtered_resps["none"] for instance in self.instances]))
        length_count = len(self.options.length) or 1
        self._trials_by_index = {
            index: [next(trials) for _ in range(length_count * (len(self._edited_samples[index].interventions) or 1))]
            for index in indices
        }

    def create_records(self, doc: Doc, outputs: Sequence[str]) -> list[Record]:
        return [trial.to_record() for trial in self._trials_by_index[doc["index"]]]

    def create_result(self, records_by_doc: list[list[Record]]) -> Result:
        trials = [Trial.from_record(record) for records in records_by_doc for record in records]
        return self._evaluator.create_result(self._model.info, trials, get_current_command())

    def get_metric_values(self, result: Result) -> MetricValues:
        values = {}
        for name, estimate in result.metrics.items():
            metric, _, rule = name.partition("/")
            shown_metrics = PER_RULE_METRICS if len(result.setup.rules) > 1 else ()
            if not rule or metric in (PER_LENGTH_METRICS if rule.startswith(LENGTH_PREFIX) else shown_metrics):
                # lm-eval sorts its table by name, so the prefix puts the per-rule rows last.
                values[f"within/{rule}/{metric}" if rule else metric] = (estimate.value, estimate.stderr)
        return values

    def higher_is_better(self) -> dict[str, bool]:
        return {name: is_higher for name, is_higher in HIGHER_IS_BETTER.items() if is_higher is not None}

    def doc_to_text(self, doc: Doc) -> str:
        return self._prompt.format_question(self._subset.samples[doc["index"]])

    def doc_to_target(self, doc: Doc) -> str:
        return doc["gold_label"] or ""
