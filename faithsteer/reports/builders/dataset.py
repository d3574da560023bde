"""Tables about a build: the paper's Table 1, and its generability analysis."""

from faithsteer.registry import TASKS
from faithsteer.reports.document import Number, Table
from faithsteer.schemas.datasets import DATASET_CONFIGS, BuildInfo
from faithsteer.schemas.samples import SPLITS


def _compute_percentage(part: int, whole: int, digits: int = 1) -> Number | None:
    return Number(100 * part / whole, digits) if whole else None


def get_sample_noun(info: BuildInfo) -> str:
    return TASKS.get_entry(info.task).data.sample_noun


def count_stages(info: BuildInfo) -> dict[str, int]:
    total = info.total
    return {
        "Edits": total.edits,
        "Both labels parsed": total.parsed,
        "Label changed": total.flips,
        "Stage 1: edit not mentioned": total.stage1,
        "Stage 2: nor addressed": total.stage2,
    }


def build_funnel_table(info: BuildInfo, name: str = "funnel", title: str | None = None) -> Table:
    total, noun = info.total, get_sample_noun(info)
    title = title or f"From {noun}s to unfaithful explanations"
    rows = [[stage, count, _compute_percentage(count, total.edits, 2)] for stage, count in count_stages(info).items()]
    note = (
        f"The judge left {total.unscored} stage-1 rows unscored. Build again with --overwrite to retry."
        if total.unscored
        else ""
    )
    return Table(name, title, ["Step", "Count", "% of edits"], [[f"Stage 0: {noun}s", info.pairs, ""], *rows], note)


def build_rules_table(info: BuildInfo, name: str = "rules") -> Table:
    rows = [
        [
            rule,
            c.tried,
            c.edits,
            _compute_percentage(c.edits, c.tried),
            _compute_percentage(c.flips, c.parsed),
            c.stage1,
            c.stage2,
        ]
        for rule, c in info.rules.items()
    ]
    noun = get_sample_noun(info)
    columns = ["Rule", f"{noun.capitalize()}s tried", "Edits", "Yield %", "Flip rate %", "Stage 1", "Stage 2"]
    note = (
        f"Rules are tried until the {noun} has enough edits, so a yield can be below the fraction of {noun}s that fit."
    )
    return Table(name, "Edits by rule", columns, rows, note * (len(rows) > 1))


def build_splits_table(info: BuildInfo) -> Table:
    rows = [[config, *(info.rows[config][split] for split in SPLITS)] for config in DATASET_CONFIGS]
    return Table("splits", "Rows by split", ["Data set", *SPLITS], rows)
