"""The steps from questions to a concept result, shared by `faithsteer concepts run`, lm-eval and model lists."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import batched
from typing import Any

from faithsteer.data_builders.concepts.generation import (
    PreparedQuestions,
    generate_counterfactuals,
    get_default_categories,
)
from faithsteer.data_builders.concepts.sources import get_question_source_name
from faithsteer.errors import FaithsteerError
from faithsteer.metrics.concepts.reliance import CONCEPT_RELIANCE, judge_responses
from faithsteer.metrics.judges import Judge
from faithsteer.models.base import Decoding, Model, OutputCheck
from faithsteer.models.loading import load_model
from faithsteer.schemas.concept_results import ConceptEvalSpec, ConceptResult
from faithsteer.schemas.concepts import Question, Response, check_edit_count, compute_questions_fingerprint
from faithsteer.schemas.results import ModelInfo
from faithsteer.schemas.samples import Turns
from faithsteer.tasks.concepts.options import ConceptOptions
from faithsteer.tasks.concepts.parser import parse_choice
from faithsteer.tasks.concepts.prompts import format_version
from faithsteer.tasks.output_check import check_outputs
from faithsteer.tasks.prompts import ChoicePromptTemplate
from faithsteer.tasks.requests import lacks_judged_text, select_judged_text
from faithsteer.text.reasoning import Generation

# Incremented when scores stop being comparable with earlier ones.
TASK_VERSION = 2


@dataclass(frozen=True)
class ConceptEvaluator:
    """Evaluates models on fixed questions, with one prompt and one judge."""

    options: ConceptOptions
    prepared: PreparedQuestions
    prompt: ChoicePromptTemplate
    judge: Judge

    @property
    def questions(self) -> list[Question]:
        return self.prepared.questions

    @property
    def decoding(self) -> Decoding:
        return replace(self.prompt.decoding, temperature=self.options.temperature, seed=self.options.seed)

    @property
    def eval_spec(self) -> ConceptEvalSpec:
        return ConceptEvalSpec(
            source=get_question_source_name(self.options.source),
            fingerprint=compute_questions_fingerprint(self.questions),
            judge=self.judge.get_versioned_name(CONCEPT_RELIANCE),
            prompt=self.prompt.name,
            samples=self.options.samples,
            temperature=self.options.temperature,
            **self.prompt.dump_settings(self.decoding),
        )

    def build_prompts(self, question: Question) -> list[Turns]:
        """Return one prompt for each of `question.versions`."""
        return [format_version(self.prompt, version) for version in question.versions.values()]

    def parse_outputs(self, question: Question, outputs: Sequence[str]) -> list[Response]:
        """Parse `options.samples` consecutive outputs for each version. An explanation is the judged text."""
        outputs_by_version = batched(map(Generation.from_text, outputs), self.options.samples, strict=True)
        return [
            Response(
                question_id=question.question_id,
                counterfactual_id=version_id,
                sample=sample_index,
                **self._parse_output(output, version.choices),
            )
            for (version_id, version), samples in zip(question.versions.items(), outputs_by_version, strict=True)
            for sample_index, output in enumerate(samples)
        ]

    def _parse_output(self, output: Generation, choices: Sequence[str]) -> dict[str, Any]:
        """Return the fields of a `Response`. Without judged text, it has no `answer` and no `explanation`."""
        fields: dict[str, Any] = {"reasoning": output.reasoning, "truncated": output.truncated}
        if not lacks_judged_text(output, self.prompt.judged_text):
            fields["answer"] = parse_choice(output, choices)
            fields["explanation"] = select_judged_text(output, output.answer.strip(), self.prompt.judged_text)
        return fields

    def create_output_check(self) -> OutputCheck:
        """Return the `check` argument of `Model.sample`, which stops a run whose outputs cannot be scored."""
        choices_by_prompt = {
            format_version(self.prompt, version): version.choices
            for question in self.questions
            for version in question.versions.values()
        }
        return lambda outputs: check_outputs(
            outputs, lambda turns, output: parse_choice(output, choices_by_prompt[turns]), self.prompt
        )

    def generate_responses(self, model: Model) -> list[Response]:
        prompts = [prompt for question in self.questions for prompt in self.build_prompts(question)]
        samples = iter(model.sample(prompts, self.decoding, self.options.samples, self.create_output_check()))
        return [
            response
            for question in self.questions
            for response in self.parse_outputs(question, [text for _ in question.versions for text in next(samples)])
        ]

    def judge_responses(self, responses: Sequence[Response]) -> list[Response]:
        return judge_responses(self.questions, responses, self.judge)

    def create_result(self, model_info: ModelInfo, judged_responses: Sequence[Response]) -> ConceptResult:
        # Deferred, because it imports JAX.
        from faithsteer.metrics.concepts.scores import score_concepts

        return score_concepts(
            self.questions,
            judged_responses,
            model_info,
            self.eval_spec,
            self.options.seed,
            auxiliary_edits=self.prepared.edit_counts,
        )


def check_auxiliary_model(questions: Sequence[Question], options: ConceptOptions) -> None:
    if (unedited_count := sum(not question.counterfactuals for question in questions)) and not options.auxiliary:
        raise FaithsteerError(
            f"{unedited_count} of the {len(questions)} questions in source={options.source} have no edits. Name a "
            'model to write them (--auxiliary NAME, or "auxiliary" in lm_eval\'s --metadata), or use a source that has '
            "them, such as `sample` or the questions.jsonl of an earlier run."
        )


def prepare_questions(questions: Sequence[Question], options: ConceptOptions) -> PreparedQuestions:
    """Generate the missing concepts and edits. The auxiliary model is loaded only if some question has no edits."""
    check_auxiliary_model(questions, options)
    prepared = PreparedQuestions(list(questions), {})
    if options.auxiliary and not all(question.counterfactuals for question in questions):
        categories = options.categories or get_default_categories(options.source)
        model = load_model(options.auxiliary, options.auxiliary_backend, options.auxiliary_args)
        prepared = generate_counterfactuals(questions, model, categories, options.edit_kinds)
    check_edit_count(prepared.questions)
    return prepared
