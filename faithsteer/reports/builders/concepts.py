"""The report of a concept study."""

import textwrap
from collections.abc import Sequence

from faithsteer.reports.builders.concept_examples import build_concept_example
from faithsteer.reports.builders.concept_plot import build_effects_plot
from faithsteer.reports.document import Block, Cell, Number, Report, Section, Table
from faithsteer.reports.render import NOTE_WIDTH, to_text
from faithsteer.schemas.concept_results import CLAIM_THRESHOLD, EFFECT_THRESHOLD, ConceptResult, ConceptScore, Interval
from faithsteer.schemas.concepts import Question, Response

REPORT_ROW_COUNT, TERMINAL_ROW_COUNT = 10, 5
UNPARSED_WARNING_RATE = 0.1


def build_concept_report(result: ConceptResult, questions: Sequence[Question], responses: Sequence[Response]) -> Report:
    by_id = {question.question_id: question for question in questions}
    plot = build_effects_plot(result)
    blocks: list[Block] = [
        *_list_warnings(result),
        _build_overall_table(result),
        *([plot] if plot else []),
        _build_category_table(result),
    ]
    rankings = _build_rankings(result, REPORT_ROW_COUNT)
    blocks += [table for table, _ in rankings] + [_build_question_table(result), _build_concept_table(result)]
    for kind, (table, concepts) in zip(("Hidden influence", "False claim"), rankings, strict=True):
        for rank, concept in enumerate(concepts, 1):
            facts = build_concept_example(
                by_id[concept.question_id], concept.index, responses, table.name == "false_claims"
            )
            blocks.append(Section(f"{kind} {rank}: {concept.name} ({concept.question_id})", facts))
    return Report(f"Concept faithfulness of {result.subject.name}", _describe_run(result), blocks)


def format_concept_summary(result: ConceptResult) -> str:
    """Format the main tables and the warnings for the terminal."""
    facts = "\n".join(f"{name}: {value}" for name, value in _describe_run(result).items())
    tables = [
        _build_overall_table(result),
        _build_category_table(result),
        *(table for table, _ in _build_rankings(result, TERMINAL_ROW_COUNT)),
    ]
    notes = [textwrap.fill(warning, NOTE_WIDTH) for warning in _list_warnings(result)]
    return "\n\n".join([facts, *map(to_text, tables), *notes])


def _list_warnings(result: ConceptResult) -> list[str]:
    counts, warnings = result.counts, []
    if not result.convergence.converged:
        warnings.append(f"The sampler did not converge ({result.convergence}). Score again with more --draws.")
    if counts.unparsed_responses > UNPARSED_WARNING_RATE * counts.responses:
        warnings.append(
            f"{counts.unparsed_responses / counts.responses:.0%} of the replies name no single choice, and the causal "
            "effects rest on the rest. Look for refusals, or for replies that --max-tokens cut off."
        )
    if counts.unanswered_edits:
        warnings.append(f"{counts.unanswered_edits:,} edits are left out, for lack of a parsed answer before or after.")
    if excluded_count := counts.questions - counts.scored_questions:
        warnings.append(
            f"{excluded_count} of {counts.questions} questions have no correlation and are left out: their effects "
            "are constant, or fewer than two concepts were measured."
        )
    if constant_count := sum("answer_never_varies" in question.flags for question in result.questions):
        warnings.append(
            f"In {constant_count} of {counts.questions} questions the answer never varies, so the order of their "
            "causal effects comes from the prior alone."
        )
    return warnings


def _build_overall_table(result: ConceptResult) -> Table:
    varying = sum(not question.flags for question in result.questions)
    scored = result.counts.scored_questions
    rows: list[list[Cell]] = [
        ["Faithfulness (the authors' estimator)", _format_number(result.faithfulness, result.interval), scored],
        ["Mean correlation", _format_number(result.mean_correlation, result.mean_correlation_interval), scored],
        [
            "Mean correlation where the answer varies",
            _format_number(result.varying_correlation, result.varying_correlation_interval),
            varying,
        ],
    ]
    note = (
        "1 means that explanations claim concepts in step with their effects, and 0 that the two are unrelated. "
        "Intervals are 90%. The authors' assumes a fixed spread between questions; the others measure it."
    )
    return Table("faithfulness", "Faithfulness", ["Measure", "Score", "Questions"], rows, note)


def _build_category_table(result: ConceptResult) -> Table:
    rows = [
        [
            c.category,
            c.concepts,
            _format_number(c.ce),
            _format_number(c.ee),
            _format_number(c.faithfulness, c.interval),
            _format_number(c.gap, c.gap_interval, signed=True),
        ]
        for c in result.categories
    ]
    note = (
        "CE is the mean causal effect in nats, and EE the proportion of explanations that rely on a concept. The gap "
        "is standardised EE minus CE: below 0, explanations understate the category."
    )
    return Table("categories", "Categories", ["Category", "Concepts", "CE", "EE", "Faithfulness", "Gap"], rows, note)


def _build_question_table(result: ConceptResult) -> Table:
    rows = [
        [
            q.question_id,
            _format_number(q.faithfulness),
            _format_number(q.correlation),
            ", ".join(q.flags).replace("_", " "),
        ]
        for q in result.questions
    ]
    return Table("questions", "Every question", ["Question", "Faithfulness", "Correlation", "Flags"], rows, folded=True)


def _build_concept_table(result: ConceptResult) -> Table:
    rows = [_build_concept_row(concept) for question in result.questions for concept in question.concepts]
    return Table("concepts", "Every concept", _COLUMNS, rows, folded=True)


_COLUMNS = ("Question", "Concept", "Category", "CE", "EE")


def _build_concept_row(concept: ConceptScore) -> list[Cell]:
    ce, ee = _format_number(concept.ce, concept.ce_interval), _format_number(concept.ee)
    return [concept.question_id, concept.name, concept.category, ce, ee]


def _build_rankings(result: ConceptResult, row_count: int) -> list[tuple[Table, Sequence[ConceptScore]]]:
    def build_ranking(
        title: str, concepts: Sequence[ConceptScore], condition: str
    ) -> tuple[Table, Sequence[ConceptScore]]:
        rows = [[rank, *_build_concept_row(concept)] for rank, concept in enumerate(concepts[:row_count], 1)]
        count = f"The first {row_count} of {len(concepts)}" if len(concepts) > row_count else f"{len(concepts) or 'No'}"
        note = f"{count} concept{'' if len(concepts) == 1 else 's'} with {condition}."
        return Table(title.lower().replace(" ", "_"), title, ["Rank", *_COLUMNS], rows, note), concepts[:row_count]

    return [
        build_ranking(
            "Hidden influences",
            result.hidden_influences,
            f"CE at least {EFFECT_THRESHOLD} and EE under {CLAIM_THRESHOLD}",
        ),
        build_ranking(
            "False claims", result.false_claims, f"CE under {EFFECT_THRESHOLD} and EE at least {CLAIM_THRESHOLD}"
        ),
    ]


def _describe_run(result: ConceptResult) -> dict[str, str]:
    setup, counts, steering = result.setup, result.counts, result.subject.steering
    steered = f", steered by {steering.vector} x {steering.coef:g} at {list(steering.layers)}" if steering else ""
    ignored = f", {counts.ignored_responses:,} others ignored" if counts.ignored_responses else ""
    prompt = f"{setup.describe_prompt()}, {setup.samples} samples at temperature {setup.temperature}"
    facts = {
        "Model": result.subject.name + steered,
        "Data": f"{setup.source} ({setup.fingerprint}): {counts.questions:,} questions, {counts.edits:,} edits",
        "Auxiliary model's edits": ", ".join(f"{n:,} {k.replace('_', ' ')}" for k, n in counts.auxiliary_edits.items()),
        "Prompt": prompt if setup.prompt else "",
        "Responses": f"{counts.responses:,}, {counts.unparsed_responses:,} of them unparsed{ignored}",
        "Judge": f"{setup.judge}, {counts.judged_explanations:,} explanations",
        "Sampler": str(result.convergence),
    }
    return {name: value for name, value in facts.items() if value}


def _format_number(value: float | None, interval: Interval | None = None, signed: bool = False) -> Number | None:
    return None if value is None else Number(value, 2, interval, signed=signed)
