"""`faithsteer concepts score`."""

from collections.abc import Sequence
from pathlib import Path

from faithsteer.data_builders.concepts.sources import get_question_source_name, load_questions
from faithsteer.errors import FaithsteerError
from faithsteer.io.atomic import write_json
from faithsteer.io.output_directory import check_output_directory, open_output_directory
from faithsteer.metrics.concepts.effects import DEFAULT_DRAWS
from faithsteer.metrics.concepts.reliance import CONCEPT_RELIANCE, judge_responses
from faithsteer.metrics.concepts.scores import score_concepts
from faithsteer.metrics.judges import Judge, load_judge
from faithsteer.reports.builders.concepts import build_concept_report
from faithsteer.reports.render import write_report
from faithsteer.schemas.concept_results import FILE_NAME, ConceptEvalSpec, ConceptResult
from faithsteer.schemas.concepts import ORIGINAL, Question, Response, compute_questions_fingerprint
from faithsteer.schemas.results import ModelInfo
from faithsteer.workflows.concepts.result_store import SCORE_OUTPUTS, read_responses, read_run_record

SUPPLIED_LABELS_JUDGE = "supplied labels"


def score_files(
    questions_file: str | Path,
    responses_file: str | Path,
    output_directory: str | Path,
    *,
    judge: Judge | None = None,
    name: str | None = None,
    seed: int = 0,
    draws: int = DEFAULT_DRAWS,
    overwrite: bool = False,
) -> ConceptResult:
    """Score stored responses, and write `concepts.json` and the report to `output_directory`.

    With no `judge`, the responses' own `implied` labels are used, or the embedded judge's if they have none.
    `overwrite` replaces files that `concepts` did not write, and keeps each as a backup.
    """
    path, output_directory = Path(responses_file).expanduser(), Path(output_directory).expanduser()
    check_output_directory(output_directory, SCORE_OUTPUTS, overwrite)
    questions = load_questions(questions_file)
    if not any(question.counterfactuals for question in questions):
        raise FaithsteerError(f"{questions_file} has no edits. Pass the questions.jsonl that the run wrote.")
    responses, ignored_count = read_responses(path, questions)
    eval_spec = ConceptEvalSpec(
        source=get_question_source_name(questions_file),
        fingerprint=compute_questions_fingerprint(questions),
        judge=SUPPLIED_LABELS_JUDGE,
    )
    model_info = ModelInfo(backend="file", name=_infer_model_name(path))
    edit_counts: dict[str, int] = {}
    if (record := read_run_record(path, responses)) and record.setup.fingerprint == eval_spec.fingerprint:
        model_info, eval_spec, edit_counts = record.subject, record.setup, record.edits
    if name:
        model_info = model_info.model_copy(update={"name": name})

    originals = [response for response in responses if response.counterfactual_id == ORIGINAL]
    if judge or all(response.implied is None for response in originals):
        if not any(response.explanation for response in originals):
            raise FaithsteerError(f"{path} has nothing to judge. Add `explanation` to the originals' responses.")
        judge = judge or load_judge()
        responses = judge_responses(questions, responses, judge)
        eval_spec = eval_spec.model_copy(update={"judge": judge.get_versioned_name(CONCEPT_RELIANCE)})
    result = score_concepts(questions, responses, model_info, eval_spec, seed, draws, edit_counts)
    counts = result.counts.model_copy(update={"ignored_responses": ignored_count})
    result = result.model_copy(update={"counts": counts})
    with open_output_directory(output_directory, SCORE_OUTPUTS, overwrite):
        write_outputs(result, questions, responses, output_directory)
    return result


def write_outputs(
    result: ConceptResult, questions: Sequence[Question], responses: Sequence[Response], output_directory: Path
) -> None:
    write_json(output_directory / FILE_NAME, result.model_dump(mode="json"))
    write_report(build_concept_report(result, questions, responses), output_directory)


def _infer_model_name(path: Path) -> str:
    """Return `gpt-3.5` for `responses.gpt-3.5.jsonl.gz`, and `mine` for `mine/responses.jsonl`."""
    stem = Path(path.name.removesuffix(".gz")).stem
    return path.resolve().parent.name if stem == "responses" else stem.removeprefix("responses.")
