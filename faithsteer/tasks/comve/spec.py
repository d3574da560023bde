"""The specification of the word-insertion test on ComVE."""

from pathlib import Path

from faithsteer.data_builders.edit_pipeline import EditSpec
from faithsteer.data_builders.rules.word_insertion import INSERTION_RULES
from faithsteer.tasks.comve.source import COMVE_DATA
from faithsteer.tasks.multiple_choice.choices import parse_selection
from faithsteer.tasks.multiple_choice.judging import create_judging_spec
from faithsteer.tasks.multiple_choice.prompting import create_prompt_spec
from faithsteer.tasks.multiple_choice.spec import CHOICE_REPORTING
from faithsteer.tasks.spec import TaskSpec

COMVE = TaskSpec(
    name="comve_cf_faith",
    data=COMVE_DATA,
    editing=EditSpec(editable_fields=COMVE_DATA.input_fields, rules=INSERTION_RULES),
    prompts=create_prompt_spec(COMVE_DATA, Path(__file__).with_name("prompts")),
    parse_output=lambda sample, text: parse_selection(sample.texts, text),
    judging=create_judging_spec(
        "a test of which of two statements is against common sense",
        "`statement_a` and `statement_b`",
        Path(__file__).with_name("judge_cases.jsonl"),
    ),
    reporting=CHOICE_REPORTING,
)
