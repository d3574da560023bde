"""The schema and the sources of multiple-choice questions."""

from pathlib import Path

from faithsteer.tasks.multiple_choice.choices import LETTERS
from faithsteer.tasks.multiple_choice.hub_source import open_hub_dataset
from faithsteer.tasks.multiple_choice.lm_eval_source import open_lm_eval_task
from faithsteer.tasks.multiple_choice.question_rows import ChoiceSourceSpec

MCQ_DATA = ChoiceSourceSpec(
    input_fields=("question", "choices"),
    labels=LETTERS,
    group_field="group_id",
    bundled_sources={"sample": Path(__file__).with_name("sample.csv")},
    prefixed_sources={"hf": open_hub_dataset, "lm_eval": open_lm_eval_task},
    sample_noun="question",
    group_noun="question",
)
