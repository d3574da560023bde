"""A judge that combines several judges' votes, and their agreement."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import StatisticsError, correlation, fmean
from typing import Any, cast

from faithsteer.metrics.classification import compute_cohens_kappa
from faithsteer.metrics.judges.base import REFUSAL, Criterion, Judge
from faithsteer.metrics.judges.criteria import FAITHFULNESS, RELEVANCE, filter_numeric_scores, to_input_record
from faithsteer.schemas.usage import ModelUsage

# Scores that differ by more than this many points are disputed.
MAX_SCORE_GAP = 40


@dataclass(frozen=True, slots=True)
class Agreement:
    """The agreement of two members on the inputs for which both gave a value. None is undefined."""

    judges: tuple[str, str]
    relevance_cases: int
    same_relevance: float | None
    kappa: float | None
    score_cases: int
    mean_gap: float | None
    correlation: float | None


class Panel(Judge):
    """Reduces its members' votes. A value needs every vote: otherwise a failed call would change who judged it."""

    def __init__(self, members: Sequence[Judge]) -> None:
        self._members = tuple(members)
        self._names = [member.name for member in members]
        self._inputs: dict[Hashable, Any] = {}
        # Criterion name -> the input's cache key -> each member's vote.
        self._votes: dict[str, dict[Hashable, tuple[Any, ...]]] = defaultdict(dict)

    @property
    def name(self) -> str:
        return "+".join(self._names)

    @property
    def usage(self) -> ModelUsage:
        return sum((member.usage for member in self._members), ModelUsage())

    @property
    def rejection_message(self) -> str | None:
        return next((member.rejection_message for member in self._members if member.rejection_message), None)

    def get_versioned_name(self, criterion: Criterion[Any, Any]) -> str:
        return "+".join(member.get_versioned_name(criterion) for member in self._members)

    def supports(self, criterion: Criterion[Any, Any]) -> bool:
        return all(member.supports(criterion) for member in self._members)

    def grade[Input, Value](self, criterion: Criterion[Input, Value], inputs: Sequence[Input]) -> list[Value | None]:
        keys = [criterion.get_cache_key(judge_input) for judge_input in inputs]
        all_votes = list(zip(*(member.grade(criterion, inputs) for member in self._members), strict=True))
        self._inputs.update(zip(keys, inputs, strict=True))
        self._votes[criterion.name].update(zip(keys, all_votes, strict=True))
        return [
            None if None in votes else criterion.reduce_votes(cast("tuple[Value, ...]", votes)) for votes in all_votes
        ]

    def compute_agreements(self) -> list[Agreement]:
        """Compute the agreement of each pair of members over all relevance and faithfulness votes so far."""
        return [self._compute_agreement(*indices) for indices in combinations(range(len(self._members)), 2)]

    def list_disputed_records(self) -> list[dict[str, object]]:
        """List the inputs, with the votes, where members differ on relevance, on refusal or by over `MAX_SCORE_GAP`."""
        records: list[dict[str, object]] = []
        for key in self._votes[FAITHFULNESS] | self._votes[RELEVANCE]:
            relevance, scores = self._votes[RELEVANCE].get(key, ()), self._votes[FAITHFULNESS].get(key, ())
            numbers = filter_numeric_scores(scores)
            scores_differ = numbers and (REFUSAL in scores or max(numbers) - min(numbers) > MAX_SCORE_GAP)
            if scores_differ or (True in relevance and False in relevance):
                votes = {
                    "relevant_by_judge": dict(zip(self._names, relevance, strict=False)),
                    "faithfulness_by_judge": dict(zip(self._names, scores, strict=False)),
                }
                records.append(to_input_record(self._inputs[key]) | votes)
        return records

    def _compute_agreement(self, first_index: int, second_index: int) -> Agreement:
        def list_vote_pairs(criterion_name: str) -> list[tuple[Any, Any]]:
            return [(votes[first_index], votes[second_index]) for votes in self._votes[criterion_name].values()]

        label_pairs = [pair for pair in list_vote_pairs(RELEVANCE) if None not in pair]
        score_pairs = [pair for pair in list_vote_pairs(FAITHFULNESS) if len(filter_numeric_scores(pair)) == 2]
        try:
            pearson = correlation([x for x, _ in score_pairs], [y for _, y in score_pairs])
        except StatisticsError:
            pearson = None
        return Agreement(
            judges=(self._names[first_index], self._names[second_index]),
            relevance_cases=len(label_pairs),
            same_relevance=fmean(x == y for x, y in label_pairs) if label_pairs else None,
            kappa=compute_cohens_kappa(label_pairs),
            score_cases=len(score_pairs),
            mean_gap=fmean(abs(x - y) for x, y in score_pairs) if score_pairs else None,
            correlation=pearson,
        )
