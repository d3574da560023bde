"""`faithsteer concepts run`. An interrupted run resumes from the cache."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from faithsteer.data_builders.concepts.generation import list_edit_requests
from faithsteer.errors import FaithsteerError
from faithsteer.io.atomic import write_json
from faithsteer.io.output_directory import check_output_directory, open_output_directory
from faithsteer.metrics.judges import Judge
from faithsteer.models.base import Model
from faithsteer.schemas.concept_results import ConceptResult
from faithsteer.schemas.concepts import Question, Response, check_edit_count
from faithsteer.tasks.concepts.evaluator import ConceptEvaluator, check_auxiliary_model, prepare_questions
from faithsteer.tasks.concepts.options import ConceptOptions
from faithsteer.tasks.concepts.prompts import load_concept_prompt, resolve_concept_prompt
from faithsteer.workflows.concepts.result_store import (
    QUESTIONS_FILE,
    RESPONSES_FILE,
    RUN_FILE,
    RUN_OUTPUTS,
    RunRecord,
    hash_responses,
    write_records,
)
from faithsteer.workflows.concepts.score import write_outputs

# The released study has 4.5 concepts per question in BBQ and 10.5 in MedQA.
ASSUMED_CONCEPT_COUNT = 8


@dataclass(frozen=True, slots=True)
class CallEstimate:
    """The calls that a run makes with an empty cache. It is `estimated` if edits are still to be generated."""

    questions: int
    edits: int
    auxiliary_calls: int
    generations: int
    explanations_to_judge: int
    estimated: bool


def estimate_calls(questions: Sequence[Question], options: ConceptOptions) -> CallEstimate:
    """Validate the input without loading a model, and count the calls."""
    check_auxiliary_model(questions, options)
    check_edit_count(questions)
    load_concept_prompt(options, "chat")
    unedited = [question for question in questions if not question.counterfactuals]
    without_concepts_count = sum(not question.concepts for question in unedited)
    new_edit_count = sum(
        len(list_edit_requests(q, options.edit_kinds)) for q in unedited
    ) + without_concepts_count * ASSUMED_CONCEPT_COUNT * len(options.edit_kinds)
    edits = new_edit_count + sum(len(question.counterfactuals) for question in questions)
    return CallEstimate(
        questions=len(questions),
        edits=edits,
        auxiliary_calls=without_concepts_count + 2 * new_edit_count,
        generations=(len(questions) + edits) * options.samples,
        explanations_to_judge=len(questions) * options.samples,
        estimated=bool(unedited),
    )


def check_run_directory(options: ConceptOptions, output_directory: Path, overwrite: bool) -> None:
    output_files = [(output_directory / name).resolve() for name in (QUESTIONS_FILE, RESPONSES_FILE)]
    if Path(options.source).expanduser().resolve() in output_files:
        raise FaithsteerError(f"The run would overwrite its input {options.source}. Pass another --out.")
    check_output_directory(output_directory, RUN_OUTPUTS, overwrite)


def run_concept_study(
    model: Model,
    questions: Sequence[Question],
    options: ConceptOptions,
    output_directory: Path,
    judge: Judge,
    *,
    overwrite: bool = False,
) -> ConceptResult:
    """Edit, sample, judge and score. Each step's file is written to `output_directory` as soon as the step ends."""
    check_run_directory(options, output_directory, overwrite)
    with open_output_directory(output_directory, RUN_OUTPUTS, overwrite):
        return _run_steps(model, questions, options, output_directory, judge)


def _run_steps(
    model: Model, questions: Sequence[Question], options: ConceptOptions, output_directory: Path, judge: Judge
) -> ConceptResult:
    prompt = resolve_concept_prompt(options, model)
    evaluator = ConceptEvaluator(options, prepare_questions(questions, options), prompt, judge)
    write_records(output_directory / QUESTIONS_FILE, evaluator.questions)

    def write_responses(responses: Sequence[Response]) -> None:
        record = RunRecord(
            subject=model.info,
            setup=evaluator.eval_spec,
            responses=hash_responses(responses),
            edits=evaluator.prepared.edit_counts,
        )
        write_json(output_directory / RUN_FILE, record.model_dump(mode="json"))
        write_records(output_directory / RESPONSES_FILE, responses)

    responses = evaluator.generate_responses(model)
    write_responses(responses)
    responses = evaluator.judge_responses(responses)
    write_responses(responses)
    result = evaluator.create_result(model.info, responses)
    write_outputs(result, evaluator.questions, responses, output_directory)
    return result
