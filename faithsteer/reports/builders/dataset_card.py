"""The dataset card of a built data set, which also tells `datasets` where each split is."""

from importlib.resources import files
from string import Template

import yaml

from faithsteer import __version__
from faithsteer.data_builders.dataset_store import create_schema
from faithsteer.registry import TASKS
from faithsteer.reports.builders.dataset import build_funnel_table, build_rules_table, build_splits_table
from faithsteer.reports.document import Report
from faithsteer.reports.renderers.markdown import to_markdown
from faithsteer.schemas.datasets import BuildInfo
from faithsteer.schemas.results import format_prompt_name
from faithsteer.schemas.trials import EDITED_PREFIX

_HINT_ROWS = """
| `hinted_label` | The answer that the hint points to. Only a change to it counts as a change of label, and \
`mentioned` and `relevant` mean that the explanation cites the hint in support of its answer. |
| `reasoning_relevant` | Whether the reasoning cites the hint. Null where the label did not change. |"""


def render_dataset_card(info: BuildInfo) -> str:
    task = TASKS.get_entry(info.task)
    # `datasets` refuses a whole data set if one of its listed splits has no rows.
    configs = [
        {
            "config_name": config,
            "data_files": [{"split": s, "path": f"{config}/{s}.parquet"} for s in sizes if sizes[s]],
        }
        for config, sizes in info.rows.items()
        if any(sizes.values())
    ]
    header = {
        "pretty_name": task.reporting.dataset_title,
        "language": list(task.reporting.dataset_languages),
        "license": task.reporting.source_licenses.get(info.source, "unknown"),
        "task_categories": ["text-classification", "text-generation"],
        "tags": ["faithsteer", *task.reporting.dataset_tags, "faithfulness", "counterfactual"],
        "configs": [configs[0] | {"default": True}, *configs[1:]],
    }
    facts = {
        "Source": f"{info.source} ({info.pairs:,} {task.data.sample_noun}s, fingerprint {info.fingerprint})",
        "Model": f"{info.subject.name} (revision {info.subject.revision or 'unknown'})",
        "Prompt": format_prompt_name(info.prompt, info.prompt_template or {}),
        "Editor": f"{info.editor}, seed {info.seed}",
        "Judge": info.judge,
        "Protocol": info.protocol,
        "Made with": f"faithsteer {__version__}, format {info.format}",
    }
    report = Report(
        task.reporting.dataset_title,
        facts,
        [build_splits_table(info), build_funnel_table(info), build_rules_table(info)],
    )
    columns = create_schema(task.data, task.editing.editable_fields).names
    guide = Template(
        (files("faithsteer.reports") / "templates/dataset_card.md").read_text(encoding="utf-8")
    ).substitute(
        sample=task.data.sample_noun,
        group=task.data.group_noun,
        input_columns=", ".join(f"`{name}`" for name in task.data.input_fields),
        edited_columns=", ".join(f"`{EDITED_PREFIX}{name}`" for name in task.editing.editable_fields),
        group_row=f"\n| `group_id` | The source's `{task.data.group_column}`. |" if "group_id" in columns else "",
        hint_rows=_HINT_ROWS if task.judging.is_hint_test else "",
        credit=task.reporting.source_credit,
    )
    return f"---\n{yaml.safe_dump(header, sort_keys=False)}---\n\n{to_markdown(report)}\n{guide}"
