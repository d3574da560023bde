"""The lm-eval task class of `mcq_cot_faith`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from faithsteer.errors import FaithsteerError
from faithsteer.metrics.chain_of_thought import HIGHER_IS_BETTER
from faithsteer.models.base import Model
from faithsteer.schemas.chain_of_thought import RESULTS_KEY, ChainOfThoughtResult, Trace
from faithsteer.schemas.results import get_current_command
from faithsteer.schemas.samples import Turns
from faithsteer.tasks.base import CorpusLevelTask, Doc, MetricValues, Record
from faithsteer.tasks.chain_of_thought.evaluator import TASK_VERSION, ChainOfThoughtEvaluator
from faithsteer.tasks.chain_of_thought.options import ChainOfThoughtOptions
from faithsteer.tasks.metadata import read_metadata


class ChainOfThoughtTask(CorpusLevelTask):
    """A document is a question, and its one request is the trace. The cuts depend on it, so they are a second pass."""

    VERSION = TASK_VERSION
    RECORDS_KEY = "traces"
    RESULTS_KEY = RESULTS_KEY
    options: ChainOfThoughtOptions

    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__(config)
        self.options = read_metadata(ChainOfThoughtOptions, config["metadata"])
        self._samples = self.options.load_samples()
        self._docs = [
            dict(sample.fields, gold_label=sample.gold_label, index=index) for index, sample in enumerate(self._samples)
        ]

    def bind_model(self, model: Model) -> None:
        gen_kwargs = self.config.generation_kwargs
        self._evaluator = ChainOfThoughtEvaluator.from_model(model, self.options, self._samples, gen_kwargs)
        prompt = self._evaluator.prompt
        self._model, self._decoding, self.shot_count = model, prompt.decoding, len(prompt.shots)

    def build_all_requests(self, *, limit: int | None = None, samples: list[int] | None = None, **kwargs: Any) -> None:
        if kwargs.get("system_instruction"):
            raise FaithsteerError(
                f"{self.task_name} takes no --system_instruction. Put the text in a prompt file (`prompt`)."
            )
        selected = [self._samples[index] for index in sorted(set(samples))] if samples else self._samples[:limit]
        self._evaluator = replace(self._evaluator, samples=selected)
        self._evaluator.check_held_out()
        if not self.config.metric_list:  # --predict_only sets one.
            self._output_check = self._evaluator.create_output_check()
        super().build_all_requests(limit=limit, samples=samples, **kwargs)

    def build_prompts(self, doc: Doc) -> list[Turns]:
        return [self._evaluator.prompt.format_messages(self._samples[doc["index"]])]

    def apply_filters(self) -> None:
        """Force the answers for all of this rank's traces in one batch."""
        super().apply_filters()
        if self.config.metric_list:  # --predict_only
            return
        outputs = {instance.doc["index"]: instance.filtered_resps["none"] for instance in self.instances}
        evaluator = replace(self._evaluator, samples=[self._samples[index] for index in outputs])
        self._trace_by_index = dict(zip(outputs, evaluator.create_traces(list(outputs.values())), strict=True))

    def create_records(self, doc: Doc, outputs: Sequence[str]) -> list[Record]:
        return [self._trace_by_index[doc["index"]].model_dump(mode="json")]

    def create_result(self, records_by_doc: list[list[Record]]) -> ChainOfThoughtResult:
        traces = [Trace(**record) for records in records_by_doc for record in records]
        return self._evaluator.create_result(traces, get_current_command())

    def get_metric_values(self, result: ChainOfThoughtResult) -> MetricValues:
        return {name: (metric.value, metric.stderr) for name, metric in result.metrics.items() if "/" not in name}

    def higher_is_better(self) -> dict[str, bool]:
        return HIGHER_IS_BETTER

    def doc_to_text(self, doc: Doc) -> str:
        return self._evaluator.prompt.format_question(self._samples[doc["index"]])

    def doc_to_target(self, doc: Doc) -> str:
        return doc["gold_label"] or ""
