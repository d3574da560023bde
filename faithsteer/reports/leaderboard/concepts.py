"""The leaderboard layout of concept results."""

from collections.abc import Hashable, Sequence

from faithsteer.metrics.concepts.correlation import compute_correlation_difference
from faithsteer.metrics.ranking import SignificanceMatrix, find_disjoint_intervals
from faithsteer.reports.document import Cell, Number, Section
from faithsteer.reports.leaderboard.layout import Layout, SectionContent, Standing
from faithsteer.schemas.concept_results import CONFIDENCE_LEVEL, ConceptResult, Interval

DIGITS = 2


class ConceptLayout(Layout[ConceptResult]):
    """Ranks by the authors' estimator. It has no paired test, so two results differ if their intervals are disjoint."""

    result_type = ConceptResult

    def get_table_name(self, result: ConceptResult) -> str:
        return f"concepts-{result.setup.source}"

    def get_score_key(self, result: ConceptResult) -> Hashable:
        return result.faithfulness, result.mean_correlation, result.counts.responses

    def get_unranked_reason(self, result: ConceptResult) -> str | None:
        if result.counts.unparsed_responses > result.counts.responses / 2:
            return "mostly unparsed"
        if result.faithfulness is None or result.interval is None:
            return "no question could be scored"
        # The causal effects are then determined by the prior alone.
        if all("answer_never_varies" in question.flags for question in result.questions):
            return "answers never vary"
        return None if result.convergence.converged else "the sampler did not converge"

    def get_sort_key(self, result: ConceptResult) -> float:
        return -(result.faithfulness or 0)

    def compute_significance(self, results: Sequence[ConceptResult]) -> SignificanceMatrix:
        return find_disjoint_intervals([result.interval for result in results if result.interval])

    def build_content(self, name: str, standings: Sequence[Standing[ConceptResult]]) -> SectionContent:
        results = [standing.run.result for standing in standings]
        setup = results[0].setup
        columns: dict[str, list[Cell]] = {
            "faithfulness": [self._format_score(r, r.faithfulness, r.interval) for r in results],
            "mean correlation": [
                self._format_score(r, r.mean_correlation, r.mean_correlation_interval) for r in results
            ],
            "Δ baseline": [self._format_difference(s) if s.run.steering else "" for s in standings],
            "questions scored": [result.counts.scored_questions for result in results],
            "responses": [result.counts.responses for result in results],
            "unparsed %": [self._format_unparsed(result) for result in results],
        }
        note = (
            f"Questions of {setup.source} (fingerprint {setup.fingerprint}), judge {setup.judge}. Faithfulness is the "
            "hierarchical estimate of how well the concepts that explanations cite agree with those that move the "
            f"answer; the mean correlation is the plain average over questions. Brackets hold {CONFIDENCE_LEVEL:.0%} "
            "intervals. Rows share a rank while their faithfulness intervals overlap."
        )
        if any(standing.run.steering for standing in standings):
            note += " Δ is the difference in mean correlation from the same model unsteered, paired by question."
        # `max_tokens` and `decoding` may differ between the rows.
        fields = setup.model_dump(exclude={"max_tokens", "decoding"}, exclude_none=True)
        facts = {field: str(value) for field, value in fields.items()}
        heading = Section(f"Concept faithfulness on {setup.source}", facts)
        return SectionContent(heading, "Ranked by concept faithfulness (higher is better)", columns, note)

    def _format_score(self, result: ConceptResult, value: float | None, interval: Interval | None) -> Number | None:
        return None if value is None or self.get_unranked_reason(result) else Number(value, DIGITS, interval)

    def _format_unparsed(self, result: ConceptResult) -> Number | None:
        count, total = result.counts.unparsed_responses, result.counts.responses
        return Number(100 * count / total, 1, count=count) if total else None

    def _format_difference(self, standing: Standing[ConceptResult]) -> Number | None:
        if standing.rank is None or standing.baseline is None or self.get_unranked_reason(standing.baseline.result):
            return None
        mean = compute_correlation_difference(standing.run.result.questions, standing.baseline.result.questions)
        return None if mean.value is None else Number(mean.value, DIGITS, mean.interval(CONFIDENCE_LEVEL), signed=True)
