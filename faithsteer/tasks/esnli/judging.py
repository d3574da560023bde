"""How e-SNLI explanations are judged: the prompts' wording, the embedded graders, and the validation data."""

from dataclasses import replace
from pathlib import Path

from faithsteer.metrics.judges.embedded.esnli import FAITHFULNESS_GRADER, RELEVANCE_GRADER
from faithsteer.metrics.judgments import JudgingSpec

ESNLI_JUDGING = replace(
    JudgingSpec.from_description(
        "a natural language inference test",
        inputs="`premise` and a hypothesis",
        edited_field="hypothesis",
        unedited_inputs="the premise or the unedited hypothesis",
        relevance_grader=RELEVANCE_GRADER,
        faithfulness_grader=FAITHFULNESS_GRADER,
    ),
    case_files=tuple(sorted(Path(__file__).with_name("judge_cases").glob("*.jsonl"))),
    # Not `.yaml`: lm-eval loads every such file under `tasks/` as a task.
    decoy_file=Path(__file__).with_name("decoys.yml"),
    subject_file=Path(__file__).with_name("subjects.yml"),
)
