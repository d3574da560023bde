"""The table that a study's dry run prints."""

from collections.abc import Sequence

from faithsteer.reports.document import Table
from faithsteer.schemas.studies import WorkEstimate


def build_work_table(steps: Sequence[WorkEstimate], total: WorkEstimate, stage_fractions: Sequence[float]) -> Table:
    note = (
        "Before caching and pruning, and with two calls for each judged edit. "
        f"Stage 1 and 2 are assumed to hold {stage_fractions[0]:.1%} and {stage_fractions[1]:.1%} of the edits, "
        "as in the paper."
    )
    return Table("work", "The study's work", ["Step", "Generations", "Judge calls"], [*steps, total], note)
