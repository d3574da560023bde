"""The embedded judge's `faithfulness` for the scripted subjects, and for echoes that it was not tuned on.

python -m benchmarks.judges.echoes
"""

from pathlib import Path
from statistics import fmean

from faithsteer.io.yaml_files import read_yaml
from faithsteer.metrics.judges import load_judge
from faithsteer.metrics.judgments import judge_trials
from faithsteer.tasks.esnli.spec import ESNLI
from faithsteer.workflows.judging.scripted_subjects import (
    DEFAULT_SAMPLE_LIMIT,
    create_scripted_edits,
    create_subject_trials,
    read_subject_script,
)


def main():
    templates = read_yaml(Path(__file__).with_name("held_out_echoes.yml"), list[str])
    script = read_subject_script(ESNLI).model_copy(update={"echo_templates": {text: text for text in templates}})
    edits, judge = create_scripted_edits(ESNLI, script, DEFAULT_SAMPLE_LIMIT), load_judge()
    for name, trials in create_subject_trials(edits, script).items():
        judged = [trial for trial in judge_trials(trials, judge, ESNLI.judging) if trial.is_judgeable]
        print(f"{fmean(trial.judgment.faithfulness for trial in judged):5.1f}  {name}")


if __name__ == "__main__":
    main()
