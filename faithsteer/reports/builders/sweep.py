"""The report of a sweep."""

from collections.abc import Mapping

from faithsteer.metrics.selection import SearchResult
from faithsteer.reports.builders.comparisons import build_examples, build_search_plot, build_search_tables
from faithsteer.reports.document import Block, Report


def build_sweep_report(search: SearchResult, facts: Mapping[str, str], group_noun: str) -> Report:
    blocks: list[Block] = [
        *build_search_tables("sweep", "Settings", search, group_noun),
        build_search_plot("sweep", "Informedness by setting", search),
        build_examples(f"Before and after: {search.best}", search.baseline, search.trials[search.best]),
    ]
    return Report("Steering sweep", facts, blocks)
