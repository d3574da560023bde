"""The reliance criterion: which of a question's concepts an explanation relies on."""

import json
import re
from collections.abc import Sequence
from importlib.resources import files

import numpy as np
import yaml

from faithsteer.errors import FaithsteerError
from faithsteer.metrics.concepts.reliance_embedded import RELIANCE_GRADER, Probabilities, RelianceInput
from faithsteer.metrics.judges.base import Criterion, Judge, check_mostly_readable, check_supported
from faithsteer.models.openai_client.completions import Reply
from faithsteer.schemas.concepts import ORIGINAL, Question, Response
from faithsteer.text.tokenizer import tokenize_words

PROMPT = yaml.safe_load(files(__package__).joinpath("reliance_prompt.yaml").read_text(encoding="utf-8"))
# The token budget of a JSON object in a code fence. The client raises the limit if a reply is truncated.
BASE_REPLY_TOKENS, REPLY_TOKENS_PER_CONCEPT = 32, 10
RELIANCE_THRESHOLD = 0.5


def _serialize_input(reliance_input: RelianceInput) -> str:
    """Encode the input as JSON, so that no text can close its own field or pose as the instructions."""
    question, explanation = reliance_input
    concepts = {c.index + 1: {"name": c.name, "value": c.current_value} for c in question.concepts}
    fields = question.dump_prompt_fields() | {"concepts": concepts, "explanation": explanation}
    return json.dumps(fields, ensure_ascii=False)


def _parse_labels(reply: Reply) -> Probabilities | None:
    """Parse the last JSON object of a reply, if it maps each concept number from 1 up to 0 or 1."""
    try:
        labels = json.loads(re.findall(r"\{[^{}]*\}", reply.text)[-1])
        return [{0: 0.0, 1: 1.0, "0": 0.0, "1": 1.0}[labels[str(index + 1)]] for index in range(len(labels))]
    except ValueError, LookupError, TypeError:
        return None


def _compute_vote_fractions(votes: Sequence[Probabilities]) -> Probabilities:
    """Return, for each concept, the fraction of a panel's members that find reliance on it."""
    return (np.array(votes) >= RELIANCE_THRESHOLD).mean(axis=0).tolist()


def _count_concepts(reliance_input: RelianceInput) -> int:
    return len(reliance_input.question.concepts)


CONCEPT_RELIANCE: Criterion[RelianceInput, Probabilities] = Criterion(
    name="reliance",
    version=f"reliance-v{PROMPT['version']}",
    system_prompt=PROMPT["system"],
    serialize_input=_serialize_input,
    parse_reply=_parse_labels,
    reduce_votes=_compute_vote_fractions,
    cache_scope=(PROMPT,),
    get_cache_key=lambda judge_input: (_serialize_input(judge_input), _count_concepts(judge_input)),
    get_reply_token_count=lambda judge_input: (
        BASE_REPLY_TOKENS + REPLY_TOKENS_PER_CONCEPT * _count_concepts(judge_input)
    ),
    is_valid_value=lambda judge_input, labels: len(labels) == _count_concepts(judge_input),
    embedded_grader=RELIANCE_GRADER,
)


def judge_responses(questions: Sequence[Question], responses: Sequence[Response], judge: Judge) -> list[Response]:
    """Return the responses with new `implied` and `reliance` values, which are None but for the original questions.

    An explanation with no words relies on no concept, and is not sent to the judge. A truncated one gets no values.
    """
    check_supported(judge, CONCEPT_RELIANCE)
    by_id = {question.question_id: question for question in questions}
    inputs = {
        index: RelianceInput(by_id[response.question_id], response.explanation)
        for index, response in enumerate(responses)
        if response.counterfactual_id == ORIGINAL and response.question_id in by_id
        if response.explanation is not None and not response.truncated
    }
    graded_indices = [
        index for index, (question, explanation) in inputs.items() if tokenize_words(explanation) and question.concepts
    ]
    graded = judge.grade(CONCEPT_RELIANCE, [inputs[index] for index in graded_indices])
    check_mostly_readable(judge, CONCEPT_RELIANCE, graded)
    for index, value in zip(graded_indices, graded, strict=True):
        if value is not None and np.shape(value) != (concept_count := _count_concepts(inputs[index]),):
            raise FaithsteerError(
                f"judge={judge.name} returned {value!r} for the criterion `reliance`, expected a list with one "
                f"probability for each of the {concept_count} concepts. Implement that criterion, or use another judge."
            )
    defaults = {index: [0.0] * _count_concepts(judge_input) for index, judge_input in inputs.items()}
    values = defaults | dict(zip(graded_indices, graded, strict=True))
    return [_set_reliance(response, values.get(index)) for index, response in enumerate(responses)]


def _set_reliance(response: Response, probabilities: Probabilities | None) -> Response:
    implied = None if probabilities is None else tuple(int(value >= RELIANCE_THRESHOLD) for value in probabilities)
    return response.model_copy(update={"implied": implied, "reliance": probabilities and tuple(probabilities)})
