"""The specification of the e-SNLI task."""

from pathlib import Path

from faithsteer.tasks.esnli.judging import ESNLI_JUDGING
from faithsteer.tasks.esnli.parser import parse_answer
from faithsteer.tasks.esnli.reporting import ESNLI_REPORTING
from faithsteer.tasks.esnli.source import ESNLI_DATA, ESNLI_EDITING
from faithsteer.tasks.prompts import PromptSpec
from faithsteer.tasks.spec import TaskSpec

# The files end in `.yml`, because lm-eval indexes every `.yaml` file under `tasks/` as a task.
_PROMPT_DIRECTORY = Path(__file__).with_name("prompts")

ESNLI = TaskSpec(
    name="esnli_cf_faith",
    data=ESNLI_DATA,
    editing=ESNLI_EDITING,
    prompts=PromptSpec(
        input_fields=ESNLI_DATA.input_fields,
        labels=ESNLI_DATA.labels,
        templates={name: _PROMPT_DIRECTORY / f"{name}.yml" for name in ("label_first", "explain_first")},
        default_by_model_kind={"seq2seq": "explain_first"},
    ),
    parse_output=lambda sample, text: parse_answer(text),
    judging=ESNLI_JUDGING,
    reporting=ESNLI_REPORTING,
    version=2,
)
