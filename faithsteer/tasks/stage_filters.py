"""The filters that reduce a build's trials to the `stage1` and `stage2` data sets, and their counts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from faithsteer.schemas.datasets import DatasetConfig, StageCounts
from faithsteer.schemas.samples import Judgment
from faithsteer.schemas.trials import Trial
from faithsteer.tasks.evaluator import Evaluator


def judge_flips(trials: Sequence[Trial], evaluator: Evaluator) -> list[Trial]:
    """Judge the flips, and run only the mention detector on the other trials, which cannot reach either stage."""

    def add_mention(trial: Trial) -> Trial:
        if not trial.is_eligible:
            return trial
        mentioned = evaluator.task.judging.detect_mention(trial.judge_input)
        return replace(trial, judgment=Judgment(mentioned=mentioned, relevant=mentioned or None))

    judged_flips = iter(evaluator.judge_trials([trial for trial in trials if trial.flipped]))
    return [next(judged_flips) if trial.flipped else add_mention(trial) for trial in trials]


def filter_stages(trials: Sequence[Trial]) -> dict[DatasetConfig, list[Trial]]:
    """Return the judged `trials` that belong to each data set."""
    return {
        "edits": list(trials),
        "stage1": [trial for trial in trials if trial.stage1],
        "stage2": [trial for trial in trials if trial.stage2],
    }


def update_stage_counts(
    counts_by_rule: Mapping[str, StageCounts], attempt_counts: Mapping[str, int], trials: Sequence[Trial]
) -> None:
    """Add a batch's editor requests and judged `trials` to `counts_by_rule`."""
    for rule, counts in counts_by_rule.items():
        rule_trials = [trial for trial in trials if trial.rule == rule]
        counts.tried += attempt_counts.get(rule, 0)
        counts.edits += len(rule_trials)
        counts.parsed += sum(trial.is_comparable for trial in rule_trials)
        counts.flips += sum(trial.flipped for trial in rule_trials)
        counts.stage1 += sum(trial.stage1 for trial in rule_trials)
        counts.unscored += sum(trial.stage1 and trial.judgment.relevant is None for trial in rule_trials)
        counts.stage2 += sum(trial.stage2 for trial in rule_trials)
