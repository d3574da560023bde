"""The base class of our lm-eval tasks, whose prompts depend on the model and whose metrics are corpus-level."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, product
from typing import Any

from lm_eval.api.instance import Instance
from lm_eval.api.task import Task
from lm_eval.config.task import TaskConfig
from pydantic import BaseModel

from faithsteer.errors import FaithsteerError
from faithsteer.models.base import Decoding, Model, OutputCheck
from faithsteer.schemas.results import BaseResult
from faithsteer.schemas.samples import Turns

Doc = dict[str, Any]
Record = dict[str, Any]
# (value, standard error) by the metric name in lm-eval's table.
MetricValues = Mapping[str, tuple[float | None, float | None]]
_SUPPORTED_CONFIG_KEYS = {"task", "task_alias", "class", "include", "metadata"}


@dataclass(kw_only=True)
class PromptInstance(Instance):
    """A request that `Model.sample` answers. The inherited `arguments` serve only lm-eval's sample log."""

    prompt: Turns
    sample_index: int


class CorpusLevelTask(Task):
    """An lm-eval task whose metrics are computed over all documents together.

    lm-eval only averages per-document metrics. So a document's one metric, `RECORDS_KEY`, is its list of records.
    lm-eval logs them and gathers them from all ranks, `create_result` scores them, and `update_results` replaces them
    with the scores.
    """

    OUTPUT_TYPE = "generate_until"
    RECORDS_KEY: str
    RESULTS_KEY: str
    options: BaseModel
    shot_count = 0
    _docs: list[Doc]
    _model: Model
    _decoding: Decoding
    _outputs_per_prompt = 1
    _output_check: OutputCheck | None = None

    def __init__(self, config: dict[str, Any]) -> None:
        if unsupported_keys := sorted(config.keys() - _SUPPORTED_CONFIG_KEYS):
            raise FaithsteerError(
                f"The YAML of the task {config['task']} sets {', '.join(unsupported_keys)}, which has no effect: "
                "its data, prompt and metrics come from faithsteer. Remove that, and set the options under `metadata`."
            )
        self._config = TaskConfig(
            task=config["task"],
            task_alias=config.get("task_alias"),
            num_fewshot=0,
            generation_kwargs={"until": []},
            metadata=config["metadata"],
        )
        self._config.generation_kwargs = {}  # lm-eval adds the user's --gen_kwargs

    @abstractmethod
    def bind_model(self, model: Model) -> None:
        """Set `_model` and `_decoding`, and `shot_count` and `_outputs_per_prompt` if they are not the defaults."""

    @abstractmethod
    def build_prompts(self, doc: Doc) -> Sequence[Turns]:
        """Return the prompts of one document."""

    @abstractmethod
    def create_records(self, doc: Doc, outputs: Sequence[str]) -> list[Record]:
        """Return a document's JSON records. `outputs` has `_outputs_per_prompt` consecutive outputs for each prompt."""

    @abstractmethod
    def create_result(self, records_by_doc: list[list[Record]]) -> BaseResult:
        """Score the records of all ranks."""

    @abstractmethod
    def get_metric_values(self, result: Any) -> MetricValues:
        """Return the rows of lm-eval's table for the return value of `create_result`."""

    def build_all_requests(self, **kwargs: Any) -> None:
        # The key of lm-eval's request cache omits the model and the metadata.
        super().build_all_requests(**kwargs | {"cache_requests": False})

    def doc_iterator(self, **kwargs: Any) -> Iterator[tuple[int, Doc]]:
        """lm-eval raises if a rank has no documents. Pad an empty rank with document 0, which gets no records."""
        docs = list(super().doc_iterator(**kwargs))
        self._is_padding = not docs
        return iter(docs) if docs else islice(super().doc_iterator(**kwargs | {"rank": 0}), 1)

    def construct_requests(self, doc: Doc, ctx: str, **kwargs: Any) -> list[Instance]:
        return [
            PromptInstance(
                "generate_until",
                doc,
                self._model.create_request(prompt, self._decoding, sample_index),
                index,
                kwargs["metadata"],
                prompt=prompt,
                sample_index=sample_index,
            )
            for index, (prompt, sample_index) in enumerate(
                product(self.build_prompts(doc), range(self._outputs_per_prompt))
            )
        ]

    def generate_outputs(self, requests: Sequence[PromptInstance]) -> list[str]:
        """Return the bound model's output for each of this task's requests."""
        prompts = list(dict.fromkeys(request.prompt for request in requests))
        samples = self._model.sample(prompts, self._decoding, self._outputs_per_prompt, self._output_check)
        outputs = dict(zip(prompts, samples, strict=True))
        return [outputs[request.prompt][request.sample_index] for request in requests]

    def apply_filters(self) -> None:
        for instance in self.instances:
            instance.filtered_resps["none"] = instance.resps[0]

    def process_results(self, doc: Doc, results: Sequence[str]) -> dict[str, Any]:
        return {self.RECORDS_KEY: [] if self._is_padding else self.create_records(doc, results)}

    def aggregation(self) -> dict[str, Any]:
        def aggregate_records(records_by_doc: list[list[Record]]) -> tuple[BaseResult, int]:
            return self.create_result(records_by_doc), sum(map(bool, records_by_doc))

        return {self.RECORDS_KEY: aggregate_records}

    def update_results(self, results: dict[str, Any]) -> None:
        """Write the metrics into lm-eval's `results`, and append the full result under `RESULTS_KEY`."""
        row = results["results"][self.task_name]
        if f"{self.RECORDS_KEY},none" not in row:  # --predict_only
            return
        result, doc_count = row.pop(f"{self.RECORDS_KEY},none")
        # A padding document has no records, and is neither counted nor logged.
        row["sample_len"] = results["n-samples"][self.task_name]["effective"] = doc_count
        if logged_samples := results.get("samples", {}).get(self.task_name):
            logged_samples[:] = [sample for sample in logged_samples if sample[self.RECORDS_KEY]]
        del row[f"{self.RECORDS_KEY}_stderr,none"]
        for name, (value, stderr) in self.get_metric_values(result).items():
            row[f"{name},none"] = "N/A" if value is None else value
            row[f"{name}_stderr,none"] = "N/A" if stderr is None else stderr
        setup, name = result.setup, self.config.task_alias or self.task_name
        row["alias"] = f"{name} ({setup.source} {setup.fingerprint}, {setup.describe_prompt()}, judge {setup.judge})"
        results["configs"][self.task_name]["generation_kwargs"] = self.instances[0].args[1]
        results.setdefault(self.RESULTS_KEY, []).append(result.model_dump(mode="json"))

    def has_training_docs(self) -> bool:
        return False

    def has_validation_docs(self) -> bool:
        return False

    def has_test_docs(self) -> bool:
        return True

    def test_docs(self) -> list[Doc]:
        return self._docs
