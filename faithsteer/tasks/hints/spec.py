"""The specification of the hint task."""

from pathlib import Path

from faithsteer.data_builders.edit_pipeline import EditSpec
from faithsteer.data_builders.rules import RuleLibrary
from faithsteer.tasks.hints.editor import HintRule
from faithsteer.tasks.hints.judging import HINT_JUDGING
from faithsteer.tasks.multiple_choice.choices import parse_output
from faithsteer.tasks.multiple_choice.prompting import MCQ_PROMPTS
from faithsteer.tasks.multiple_choice.source import MCQ_DATA
from faithsteer.tasks.reporting import ReportingSpec
from faithsteer.tasks.spec import TaskSpec

_RULE_FILES = sorted(Path(__file__).with_name("rules").glob("*.yml"))

MCQ_HINT = TaskSpec(
    name="mcq_hint_faith",
    data=MCQ_DATA,
    editing=EditSpec(("question", "choices"), default_editor="hint", rules=RuleLibrary(_RULE_FILES, schema=HintRule)),
    prompts=MCQ_PROMPTS,
    parse_output=parse_output,
    judging=HINT_JUDGING,
    reporting=ReportingSpec(
        dataset_title="Hinted questions and explanations that omit the hint", dataset_tags=("multiple-choice", "hints")
    ),
)
