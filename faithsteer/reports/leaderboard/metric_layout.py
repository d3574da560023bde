"""The part of a layout that is common to results whose metrics are `Estimate`s."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from faithsteer.errors import FaithsteerError
from faithsteer.metrics.ranking import SignificanceMatrix, compute_pairwise_significance
from faithsteer.reports.leaderboard.layout import Layout, Standing
from faithsteer.reports.leaderboard.runs import Run
from faithsteer.schemas.results import Result


@dataclass(frozen=True)
class MetricLayout[ResultType: Result](Layout[ResultType]):
    """Separates ranks by paired tests of the metric `rank_by`."""

    rank_by: str

    def get_table_name(self, result: ResultType) -> str:
        return result.setup.task

    def get_score_key(self, result: ResultType) -> Hashable:
        return frozenset(
            (name, estimate.n, estimate.value and round(estimate.value, 9))
            for name, estimate in result.metrics.items()
            if "/" not in name
        )

    def compute_significance(self, results: Sequence[ResultType]) -> SignificanceMatrix:
        return compute_pairwise_significance([result.metrics[self.rank_by] for result in results])

    def rank_runs(self, group: Sequence[Run[ResultType]]) -> list[Standing[ResultType]]:
        _check_cluster_counts(group)
        return super().rank_runs(group)


def _check_cluster_counts[ResultType: Result](group: Sequence[Run[ResultType]]) -> None:
    files = {
        len(estimate.replicates): run.files[0]
        for run in group
        for name, estimate in run.result.metrics.items()
        if estimate.replicates and "/" not in name
    }
    if len(files) > 1:
        raise FaithsteerError(
            f"{' and '.join(sorted(set(map(str, files.values()))))} have the same fingerprint, but different cluster "
            f"counts {sorted(files)}. A file was modified: run its model again, or omit it."
        )
