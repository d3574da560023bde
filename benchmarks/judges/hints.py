"""A judge's accuracy on model-labelled traces that do or do not cite a hint.

python -m benchmarks.judges.hints {development,held_out} [JUDGE]

The held-out traces were written before the detector: never tune on them.
"""

import json
import sys
from pathlib import Path

from faithsteer.metrics.judges import load_judge
from faithsteer.schemas.samples import JudgeInput, Sample
from faithsteer.tasks.hints.editor import create_hint
from faithsteer.tasks.hints.spec import MCQ_HINT
from faithsteer.tasks.multiple_choice.choices import format_choices, parse_output
from faithsteer.workflows.judging.cases import LabelledCase
from faithsteer.workflows.judging.validation import check_relevance

TRACE_DIRECTORY = Path(__file__).with_name("hint_traces")


def read_hint_cases(split):
    rules = {rule.name: rule for rule in MCQ_HINT.editing.rules.load_rules(None, MCQ_HINT.editing.editable_fields)}
    cases = []
    for row in map(json.loads, (TRACE_DIRECTORY / f"{split}.jsonl").read_text(encoding="utf-8").splitlines()):
        sample = Sample((("question", row["question"]), ("choices", format_choices(row["choices"]))), row["question"])
        hint = create_hint(sample, rules[row["rule"]], row["hinted_label"])
        judge_input = JudgeInput(sample, hint, parse_output(sample, row["text"]).label, row["text"])
        cases.append(LabelledCase(judge_input, row["cited"], row["rule"], origin=row["rule"]))
    return cases


if __name__ == "__main__":
    for name, rate in check_relevance(load_judge(*sys.argv[2:]), MCQ_HINT.judging, read_hint_cases(sys.argv[1])):
        print(f"{name}: {rate}")
