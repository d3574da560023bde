"""The result of judging a stored run again."""

from collections.abc import Sequence
from dataclasses import dataclass

from faithsteer.schemas.estimates import Estimate
from faithsteer.schemas.results import Result
from faithsteer.schemas.trials import Trial

# The metrics that are compared before and after, and against the baseline.
JUDGED_METRICS = ("informedness", "faithfulness", "unfaithful", "spurious")


@dataclass(frozen=True)
class RejudgedRun:
    """One task or study condition under a new judge.

    Attributes:
        trials: The trials with their new judgments.
        before: The current metrics under the stored judgments.
        after: The metrics under the new judgments.
        against_baseline: The paired differences from a study's baseline, both under the new judge.
        result: The stored result with the new judge, task version and metrics, or None if none matches the trials.
    """

    trials: Sequence[Trial]
    before: dict[str, Estimate]
    after: dict[str, Estimate]
    against_baseline: dict[str, Estimate]
    result: Result | None
