"""Grouping, ranking and section structure, which are the same for every type of result."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

from faithsteer.metrics.ranking import SignificanceMatrix, compute_shared_ranks
from faithsteer.reports.document import Block, Cell, Section, Table
from faithsteer.reports.leaderboard.runs import Run, assign_display_names, build_provenance_table, find_baseline
from faithsteer.schemas.results import BaseResult

# Results share a table even if these differ. `decoding` varies by backend, and `max_tokens` matters only to a row with
# truncated outputs, which gets a remark.
UNCOMPARED_SETUP_FIELDS = {"source", "decoding", "max_tokens"}


@dataclass(frozen=True)
class Standing[ResultType: BaseResult]:
    """A run's row in a ranking. `remark` says why it has no rank, or else lists its caveats."""

    run: Run[ResultType]
    rank: int | None
    baseline: Run[ResultType] | None
    remark: str


class SectionContent(NamedTuple):
    """The parts of a section that depend on the result type. `details` follow the ranking table."""

    heading: Section
    title: str
    columns: dict[str, list[Cell]]
    note: str
    details: Sequence[Block | None] = ()


class Layout[ResultType: BaseResult](ABC):
    """Turns results of `result_type` into sections. A subclass supplies the ranking metric and the columns."""

    result_type: ClassVar[type]

    @abstractmethod
    def get_table_name(self, result: ResultType) -> str: ...

    @abstractmethod
    def get_score_key(self, result: ResultType) -> Hashable:
        """Return a summary of the scores that is equal for copies of one run."""

    @abstractmethod
    def get_unranked_reason(self, result: ResultType) -> str | None: ...

    @abstractmethod
    def get_sort_key(self, result: ResultType) -> float:
        """Return a key that is lowest for the best result."""

    @abstractmethod
    def compute_significance(self, results: Sequence[ResultType]) -> SignificanceMatrix: ...

    @abstractmethod
    def build_content(self, name: str, standings: Sequence[Standing[ResultType]]) -> SectionContent: ...

    def list_caveats(self, result: ResultType) -> list[str]:
        """Return the remarks on a result that is ranked, but should be read with care."""
        return []

    def group_comparable_runs(self, runs: Iterable[Run[Any]]) -> list[list[Run[ResultType]]]:
        """Group the runs of `result_type` by setup, largest group first, with copies merged and names assigned."""
        groups: dict[str, dict[Hashable, Run[ResultType]]] = defaultdict(dict)
        for run in runs:
            result: ResultType = run.result
            if type(run.result) is self.result_type:
                group = groups[result.setup.model_dump_json(exclude=UNCOMPARED_SETUP_FIELDS)]
                model_key = result.subject.model_dump_json(exclude={"steering": {"vector"}})
                key = model_key, self.get_score_key(result)
                group[key] = replace(group[key], files=group[key].files + run.files) if key in group else run
        named_groups = [assign_display_names(list(groups[setup].values())) for setup in sorted(groups)]
        return sorted(named_groups, key=len, reverse=True)

    def rank_runs(self, group: Sequence[Run[ResultType]]) -> list[Standing[ResultType]]:
        """Return the standings in table order: the best first, and the unranked last."""
        reasons = {run: self.get_unranked_reason(run.result) for run in sorted(group, key=lambda run: run.label)}
        ranked = sorted((run for run in reasons if not reasons[run]), key=lambda run: self.get_sort_key(run.result))
        significant = self.compute_significance([run.result for run in ranked])
        ranks = dict(zip(ranked, compute_shared_ranks(significant), strict=True))
        standings = []
        for run in [*ranked, *filter(reasons.get, reasons)]:
            baseline = find_baseline(run, group)
            caveats = [*self.list_caveats(run.result), "no single baseline" if run.steering and not baseline else None]
            remark = reasons[run] or ", ".join(filter(None, caveats))
            standings.append(Standing(run, ranks.get(run), baseline, remark))
        return standings

    def build_section(self, name: str, group: Sequence[Run[ResultType]]) -> tuple[Table, list[Block]]:
        """Return the ranking table of one group, and the blocks of its section, which include that table."""
        standings = self.rank_runs(group)
        runs, content = [standing.run for standing in standings], self.build_content(name, standings)
        columns: dict[str, list[Cell]] = {
            "rank": [standing.rank for standing in standings],
            "model": [run.model for run in runs],
            "steering": [run.steering for run in runs],
            **content.columns,
            "remark": [standing.remark for standing in standings],
        }
        ranking = Table.from_columns(name, content.title, columns, content.note)
        return ranking, [content.heading, ranking, *filter(None, content.details), build_provenance_table(name, runs)]
