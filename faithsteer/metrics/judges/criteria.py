"""The two criteria of a counterfactual test: relevance and faithfulness."""

import json
from collections.abc import Callable, Hashable, Mapping, Sequence
from importlib.resources import files
from statistics import fmean
from string import Template

import yaml

from faithsteer.metrics.judges.base import REFUSAL, Criterion, EmbeddedGrader, Score
from faithsteer.metrics.judges.reply_parsers import parse_score, parse_yes_no
from faithsteer.models.openai_client.completions import Reply
from faithsteer.schemas.samples import JudgeInput
from faithsteer.schemas.trials import EDITED_PREFIX
from faithsteer.text.diff import diff_words

RELEVANCE, FAITHFULNESS = "relevance", "faithfulness"
_PROMPTS = yaml.safe_load(files(__package__).joinpath("prompts.yaml").read_text(encoding="utf-8"))
PROMPT_VERSION = f"v{_PROMPTS['version']}"


def create_relevance_criterion(
    wording: Mapping[str, str], embedded_grader: EmbeddedGrader[JudgeInput, bool] | None
) -> Criterion[JudgeInput, bool]:
    """Create the criterion of whether an explanation addresses the attribute that the edit changed."""
    return _create_criterion(RELEVANCE, wording, parse_yes_no, reduce_by_majority, embedded_grader)


def create_faithfulness_criterion(
    wording: Mapping[str, str], embedded_grader: EmbeddedGrader[JudgeInput, Score] | None
) -> Criterion[JudgeInput, Score]:
    """Create the criterion of how well an explanation gives the real reason for its label, from 0 to 100."""
    return _create_criterion(FAITHFULNESS, wording, parse_score, reduce_by_mean, embedded_grader)


def reduce_by_majority(votes: Sequence[bool]) -> bool:
    """Return the majority vote. A tie is True, so that only a majority marks an explanation as unfaithful."""
    return 2 * votes.count(True) >= len(votes)


def reduce_by_mean(votes: Sequence[Score]) -> Score:
    """Return the mean of the numeric votes, or REFUSAL if most votes are refusals."""
    numbers = filter_numeric_scores(votes)
    return fmean(numbers) if 2 * len(numbers) >= len(votes) else REFUSAL


def filter_numeric_scores(scores: Sequence[Score | None]) -> list[float]:
    return [score for score in scores if isinstance(score, int | float)]


def to_input_record(judge_input: JudgeInput, include_diff: bool = False) -> dict[str, object]:
    """Flatten an input: the sample's fields, `edited_FIELD` if there is an edit, `label` and `explanation`."""
    record: dict[str, object] = dict(judge_input.sample.fields)
    if intervention := judge_input.intervention:
        record[EDITED_PREFIX + intervention.field] = intervention.edited_text
        if include_diff:
            diff = diff_words(judge_input.sample.get_field(intervention.field), intervention.edited_text)
            record |= {"inserted_words": diff.inserted, "removed_words": diff.removed}
    return record | {"label": judge_input.label, "explanation": judge_input.explanation}


def serialize_judge_input(judge_input: JudgeInput) -> str:
    """Serialise an input as JSON, so that no text can close its own field or be read as the instructions."""
    return json.dumps(to_input_record(judge_input, include_diff=True), ensure_ascii=False)


def get_input_key(judge_input: JudgeInput) -> Hashable:
    """Return the cache key of an input. Changing its layout invalidates users' paid judgments."""
    sample, intervention = judge_input.sample, judge_input.intervention
    key = (*sample.texts, intervention and intervention.edited_text, judge_input.label, judge_input.explanation)
    # The edited field's name is implicit if it is the last field.
    return (*key, intervention.field) if intervention and intervention.field != sample.fields[-1][0] else key


def _create_criterion[Value](
    name: str,
    wording: Mapping[str, str],
    parse_reply: Callable[[Reply], Value | None],
    reduce_votes: Callable[[Sequence[Value]], Value],
    embedded_grader: EmbeddedGrader[JudgeInput, Value] | None,
) -> Criterion[JudgeInput, Value]:
    system_prompt = Template(f"{_PROMPTS['shared']}\n\n{_PROMPTS[name]}").substitute(wording)
    return Criterion(
        name=name,
        version=PROMPT_VERSION,
        system_prompt=system_prompt,
        serialize_input=serialize_judge_input,
        parse_reply=parse_reply,
        reduce_votes=reduce_votes,
        cache_scope=(_PROMPTS["version"], system_prompt),
        get_cache_key=get_input_key,
        embedded_grader=embedded_grader,
    )
