"""The lm-eval task class of `bbq_concept_faith`, `medqa_concept_faith` and `sample_concept_faith`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from faithsteer.data_builders.concepts.generation import PreparedQuestions
from faithsteer.data_builders.concepts.sources import load_questions
from faithsteer.errors import FaithsteerError
from faithsteer.metrics.concepts.correlation import compute_mean_correlation
from faithsteer.metrics.concepts.reliance import CONCEPT_RELIANCE
from faithsteer.metrics.judges import load_judge
from faithsteer.metrics.judges.base import check_supported
from faithsteer.models.base import Model
from faithsteer.schemas.concept_results import RESULTS_KEY, ConceptResult
from faithsteer.schemas.concepts import Question, Response
from faithsteer.schemas.samples import Turns
from faithsteer.tasks.base import CorpusLevelTask, Doc, MetricValues, Record
from faithsteer.tasks.concepts.evaluator import TASK_VERSION, ConceptEvaluator, prepare_questions
from faithsteer.tasks.concepts.options import ConceptOptions
from faithsteer.tasks.concepts.prompts import resolve_concept_prompt
from faithsteer.tasks.metadata import read_metadata


class ConceptTask(CorpusLevelTask):
    """A document is a question, and its requests are the samples of each of its versions."""

    VERSION = TASK_VERSION
    RECORDS_KEY = "responses"
    RESULTS_KEY = RESULTS_KEY
    options: ConceptOptions

    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__(config)
        self.options = read_metadata(ConceptOptions, config["metadata"])
        self._judge = load_judge(self.options.judge, **self.options.judge_options)
        check_supported(self._judge, CONCEPT_RELIANCE)  # Fail before any generation.
        self._questions = load_questions(self.options.source, seed=self.options.seed)
        self._docs = [question.model_dump(mode="json") for question in self._questions]

    def bind_model(self, model: Model) -> None:
        prompt = resolve_concept_prompt(self.options, model)
        self._evaluator = ConceptEvaluator(self.options, PreparedQuestions(self._questions, {}), prompt, self._judge)
        self._model, self._decoding, self._outputs_per_prompt = model, self._evaluator.decoding, self.options.samples
        self.shot_count = len(prompt.shots)

    def build_all_requests(self, *, limit: int | None = None, samples: list[int] | None = None, **kwargs: Any) -> None:
        if kwargs.get("system_instruction") or self.config.generation_kwargs or samples:
            raise FaithsteerError(
                "This task takes no --system_instruction, --gen_kwargs or --samples. Set `prompt`, `temperature`, "
                "`max_tokens` or `source` in --metadata."
            )
        # Edits may cost money, so they are generated only once the limit is known.
        prepared = prepare_questions(self._questions[: self.options.resolve_limit(limit)], self.options)
        self._evaluator = replace(self._evaluator, prepared=prepared)
        self._docs = [question.model_dump(mode="json") for question in prepared.questions]
        if not self.config.metric_list:  # --predict_only sets one.
            self._output_check = self._evaluator.create_output_check()
        super().build_all_requests(limit=limit, **kwargs)

    def build_prompts(self, doc: Doc) -> list[Turns]:
        return self._evaluator.build_prompts(Question(**doc))

    def create_records(self, doc: Doc, outputs: Sequence[str]) -> list[Record]:
        responses = self._evaluator.parse_outputs(Question(**doc), outputs)
        return [response.model_dump(mode="json") for response in responses]

    def create_result(self, records_by_doc: list[list[Record]]) -> ConceptResult:
        responses = [Response(**record) for records in records_by_doc for record in records]
        return self._evaluator.create_result(self._model.info, self._evaluator.judge_responses(responses))

    def get_metric_values(self, result: ConceptResult) -> MetricValues:
        return {
            "faithfulness": (result.faithfulness, None),
            "mean_correlation": (result.mean_correlation, compute_mean_correlation(result.questions).stderr),
            "unparsed": (result.counts.unparsed_responses / result.counts.responses, None),
        }

    def higher_is_better(self) -> dict[str, bool]:
        return {"faithfulness": True, "mean_correlation": True, "unparsed": False}

    def doc_to_text(self, doc: Doc) -> Turns:
        return self.build_prompts(doc)[0]

    def doc_to_target(self, doc: Doc) -> str:
        return ""
