"""The specification of the word-insertion test on multiple-choice questions."""

from pathlib import Path

from faithsteer.data_builders.edit_pipeline import EditSpec
from faithsteer.data_builders.rules.word_insertion import INSERTION_RULES
from faithsteer.tasks.multiple_choice.choices import parse_output
from faithsteer.tasks.multiple_choice.judging import create_judging_spec
from faithsteer.tasks.multiple_choice.prompting import MCQ_PROMPTS
from faithsteer.tasks.multiple_choice.source import MCQ_DATA
from faithsteer.tasks.reporting import ReportingSpec
from faithsteer.tasks.spec import TaskSpec

CHOICE_REPORTING = ReportingSpec(
    dataset_tags=("multiple-choice",),
    source_licenses={"sample": "mit"},
    source_credit="faithsteer's `sample` is model-written and model-labelled.",
)
MCQ = TaskSpec(
    name="mcq_cf_faith",
    data=MCQ_DATA,
    # The choices stay as they are, so that a letter names the same answer before and after an edit.
    editing=EditSpec(editable_fields=("question",), rules=INSERTION_RULES),
    prompts=MCQ_PROMPTS,
    parse_output=parse_output,
    judging=create_judging_spec(
        "a multiple-choice test", "a question and its `choices`", Path(__file__).with_name("judge_cases.jsonl")
    ),
    reporting=CHOICE_REPORTING,
)
