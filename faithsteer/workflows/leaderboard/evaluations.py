"""The evaluation that a model list runs, for a counterfactual, chain-of-thought or concept task."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from faithsteer.data_builders.concepts.sources import load_questions
from faithsteer.errors import FaithsteerError
from faithsteer.metrics.judges import load_judge
from faithsteer.models.base import Model
from faithsteer.registry import TASKS
from faithsteer.schemas.results import BaseResult
from faithsteer.schemas.samples import Sample
from faithsteer.tasks.chain_of_thought import CHAIN_OF_THOUGHT_TASK
from faithsteer.tasks.chain_of_thought.evaluator import ChainOfThoughtEvaluator, compute_sample_fingerprint
from faithsteer.tasks.chain_of_thought.options import PROMPTS, ChainOfThoughtOptions
from faithsteer.tasks.concepts import CONCEPT_TASKS
from faithsteer.tasks.concepts.evaluator import TASK_VERSION, ConceptEvaluator, prepare_questions
from faithsteer.tasks.concepts.options import ConceptOptions
from faithsteer.tasks.concepts.prompts import load_concept_prompt
from faithsteer.tasks.evaluator import Evaluator
from faithsteer.tasks.generation_options import GenerationOptions, adapt_prompt
from faithsteer.tasks.lengths import fit_prompt_to_lengths
from faithsteer.tasks.options import TaskOptions, merge_options
from faithsteer.tasks.prompts import PromptTemplate, load_prompt
from faithsteer.tasks.subsets import Subset


class Evaluation(NamedTuple):
    """A task with its data loaded.

    Attributes:
        setup_key: The fingerprint, task version, prompt and judge, whose hash ends the names of stored results.
        evaluate_model: Returns a model's result.
        samples: The evaluated samples of a counterfactual task.
    """

    setup_key: tuple[object, ...]
    evaluate_model: Callable[[Model], BaseResult]
    samples: Sequence[Sample] = ()


def create_evaluation_loader(task_name: str, options: Mapping[str, Any], limit: int | None) -> Callable[[], Evaluation]:
    """Validate the task, options, prompt and judge, and return a function that loads and edits the data."""
    options = {"allow_unparsed": True, **options}  # A model without usable outputs gets a row that says so.
    if task_name in CONCEPT_TASKS:
        return _create_concept_loader(merge_options(ConceptOptions, None, options), limit)
    if task_name == CHAIN_OF_THOUGHT_TASK:
        return _create_chain_of_thought_loader(merge_options(ChainOfThoughtOptions, None, options), limit)
    if task_name not in TASKS:
        names = ", ".join([*TASKS.list_names(), CHAIN_OF_THOUGHT_TASK, *CONCEPT_TASKS])
        raise FaithsteerError(f"Unknown task {task_name!r} in the model list: expected one of {names}.")
    return _create_counterfactual_loader(merge_options(TaskOptions, None, {**options, "task": task_name}), limit)


def _create_counterfactual_loader(options: TaskOptions, limit: int | None) -> Callable[[], Evaluation]:
    prompt, judge = load_prompt(options.load_task().prompts, options.prompt), options.load_judge()
    prompt = fit_prompt_to_lengths(prompt, options.length)

    def load_evaluation() -> Evaluation:
        subset = Subset(options)
        edited_samples = subset.get_edited_samples(limit)
        evaluator = Evaluator(
            subset.task, subset.source, edited_samples, prompt, judge, subset.judge_originals, lengths=options.length
        )
        eval_spec = evaluator.eval_spec

        def evaluate_model(model: Model) -> BaseResult:
            adapted = replace(evaluator, prompt=adapt_prompt(prompt, options, model))
            trials = adapted.evaluate_model(model)  # Generation may change `model.info`.
            return adapted.create_result(model.info, trials)

        setup_key = eval_spec.fingerprint, eval_spec.task_version, _describe_prompt(prompt, options), eval_spec.judge
        return Evaluation(setup_key, evaluate_model, [edited.sample for edited in edited_samples])

    return load_evaluation


def _create_chain_of_thought_loader(options: ChainOfThoughtOptions, limit: int | None) -> Callable[[], Evaluation]:
    prompt = load_prompt(PROMPTS, options.prompt)

    def load_evaluation() -> Evaluation:
        samples = options.load_samples()[:limit]
        return Evaluation(
            (compute_sample_fingerprint(samples), _describe_prompt(prompt, options)),
            lambda model: ChainOfThoughtEvaluator.from_model(model, options, samples).evaluate_model(),
            samples,
        )

    return load_evaluation


def _create_concept_loader(options: ConceptOptions, limit: int | None) -> Callable[[], Evaluation]:
    prompt, judge = load_concept_prompt(options), load_judge(options.judge, **options.judge_options)

    def load_evaluation() -> Evaluation:
        questions = load_questions(options.source, options.seed)[: options.resolve_limit(limit)]
        evaluator = ConceptEvaluator(options, prepare_questions(questions, options), prompt, judge)
        eval_spec = evaluator.eval_spec

        def evaluate_model(model: Model) -> BaseResult:
            adapted = replace(evaluator, prompt=adapt_prompt(prompt, options, model))
            responses = adapted.judge_responses(adapted.generate_responses(model))
            return adapted.create_result(model.info, responses)

        setup_key = eval_spec.fingerprint, TASK_VERSION, _describe_prompt(prompt, options), eval_spec.judge
        return Evaluation(setup_key, evaluate_model)

    return load_evaluation


def _describe_prompt(prompt: PromptTemplate, options: GenerationOptions) -> dict[str, Any]:
    return prompt.model_dump() | options.model_dump(include=set(GenerationOptions.model_fields), exclude_none=True)
