"""The `evaluate` metric. Load it with `evaluate.load(faithsteer.workflows.judging.EVALUATE_MODULE)`."""

from typing import Any

import datasets
import evaluate

from faithsteer import DEFAULT_TASK
from faithsteer.metrics.judges import EMBEDDED, load_judge
from faithsteer.registry import TASKS
from faithsteer.schemas.trials import EDITED_PREFIX
from faithsteer.workflows.judging.explanation_rows import apply_labels, judge_rows

TASK = TASKS.get_entry(DEFAULT_TASK)
_EDIT_COLUMNS = [EDITED_PREFIX + field for field in TASK.editing.editable_fields]
COLUMNS = (*TASK.data.input_fields, *_EDIT_COLUMNS, "label", "explanation")
INPUTS_DESCRIPTION = f"""
Args:
    {", ".join(COLUMNS)}: lists of strings. The label and explanation answer
        the edited input. Where there is no edit, give "".
    judge: "embedded" (the default), a language model's name, or several joined by "+".
    judge_options: such as {{"rate_limit": 500, "max_calls": 2000}}.
    labels: the labels that numeric ones stand for, such as ["entailment", "neutral", "contradiction"].
Returns:
    faithfulness (0 to 100) and the proportions mentioned, relevant, unparsed, refused and unscored, each with
    NAME_stderr and None where undefined; judge, its versioned name; rows, each with its judgment.
"""


class Faithfulness(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        return evaluate.MetricInfo(
            description="Whether explanations of labels account for a counterfactual edit of the input.",
            citation="",
            inputs_description=INPUTS_DESCRIPTION,
            features=datasets.Features({column: datasets.Value("string") for column in COLUMNS}),
        )

    def _compute(
        self,
        judge: str = EMBEDDED,
        judge_options: dict[str, Any] | None = None,
        labels: list[str] | None = None,
        **columns: Any,
    ) -> dict[str, Any]:
        if unknown_names := set(columns) - set(COLUMNS):
            raise TypeError(f"Unknown arguments {sorted(unknown_names)}. Pass a judge's options in judge_options.")
        loaded_judge = load_judge(judge, **judge_options or {})
        rows = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
        scored = judge_rows(rows, loaded_judge, apply_labels(TASK, labels))
        values = {name: estimate.value for name, estimate in scored.metrics.items()}
        standard_errors = {f"{name}_stderr": estimate.stderr for name, estimate in scored.metrics.items()}
        return values | standard_errors | {"judge": loaded_judge.name, "rows": scored.rows}
