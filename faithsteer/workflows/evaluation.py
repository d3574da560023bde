"""Evaluation of one model from Python, with the same numbers as `lm_eval`."""

from typing import Any

from faithsteer.errors import FaithsteerError
from faithsteer.models.base import Model
from faithsteer.schemas.results import Result
from faithsteer.tasks.chain_of_thought import CHAIN_OF_THOUGHT_TASK
from faithsteer.tasks.chain_of_thought.evaluator import ChainOfThoughtEvaluator
from faithsteer.tasks.chain_of_thought.options import ChainOfThoughtOptions
from faithsteer.tasks.evaluator import Evaluator
from faithsteer.tasks.generation_options import adapt_prompt
from faithsteer.tasks.lengths import fit_prompt_to_lengths
from faithsteer.tasks.options import TaskOptions, merge_options
from faithsteer.tasks.provenance import check_held_out, get_vector_info, load_vector_prompt
from faithsteer.tasks.subsets import Subset


def evaluate(model: Model, options: TaskOptions | None = None, limit: int | None = None, **overrides: Any) -> Result:
    """Evaluate a model on a counterfactual task, or on the chain-of-thought task.

    Args:
        model: A model from `load_model`. If it has a vector, the default prompt is the vector's, and samples from
            the groups that the vector was trained or tuned on are an error.
        options: The task, source, rules, prompt and judge. None means the defaults.
        limit: The maximum number of samples. None means all.
        **overrides: Fields of `TaskOptions`, such as `source="sample"`. They take precedence over `options`.
            With `task="mcq_cot_faith"`, they are fields of `ChainOfThoughtOptions`.

    Returns:
        The metrics, their provenance and the trials.
    """
    if limit is not None and limit < 1:
        raise FaithsteerError(f"limit={limit} is not valid: expected at least 1, or None for all samples.")
    values = (options.model_dump(exclude_unset=True) if isinstance(options, TaskOptions) else {}) | overrides
    if values.pop("task", None) == CHAIN_OF_THOUGHT_TASK:
        trace_options = merge_options(ChainOfThoughtOptions, None, values)
        samples = trace_options.load_samples()[:limit]
        return ChainOfThoughtEvaluator.from_model(model, trace_options, samples).evaluate_model()
    options = merge_options(TaskOptions, options, overrides)
    subset, vector_info = Subset(options), get_vector_info(model)
    prompt = load_vector_prompt(subset.task, options.prompt, model.kind, vector_info)
    prompt = adapt_prompt(fit_prompt_to_lengths(prompt, options.length), options, model)
    judge = options.load_judge()
    check_held_out(vector_info, subset.samples[:limit])
    edited_samples = subset.get_edited_samples(limit)
    evaluator = Evaluator(
        subset.task, subset.source, edited_samples, prompt, judge, subset.judge_originals, lengths=options.length
    )
    return evaluator.create_result(model.info, evaluator.evaluate_model(model))
