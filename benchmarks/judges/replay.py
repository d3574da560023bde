"""The embedded judge's relevance on model-labelled explanations of Qwen3-8B.

python -m benchmarks.judges.replay REPLAYS/insertions.qwen3-8b.jsonl.gz {development,test}

replay_labels/METHOD.txt describes the labels. The test split is held out: never tune on it.
"""

import gzip
import json
import sys
from pathlib import Path

from faithsteer.metrics.judges import load_judge
from faithsteer.schemas.samples import Intervention, JudgeInput, Sample
from faithsteer.tasks.esnli.spec import ESNLI
from faithsteer.workflows.judging.cases import LabelledCase
from faithsteer.workflows.judging.validation import check_relevance

LABEL_DIRECTORY = Path(__file__).with_name("replay_labels")


def read_replay_inputs(path):
    with gzip.open(path, "rt", encoding="utf-8") as file:
        return [
            JudgeInput(
                Sample((("input", row["input"]),), row["group_id"]),
                Intervention(None, "input", row["edited_input"]),
                row["label"],
                row["explanation"],
            )
            for row in map(json.loads, file)
        ]


def read_replay_cases(path, split):
    inputs = read_replay_inputs(path)
    lines = (LABEL_DIRECTORY / f"{split}.jsonl").read_text(encoding="utf-8").splitlines()
    return [LabelledCase(inputs[label["row"]], label["addresses_edit"], None, None) for label in map(json.loads, lines)]


if __name__ == "__main__":
    for name, rate in check_relevance(load_judge(), ESNLI.judging, read_replay_cases(*sys.argv[1:])):
        print(f"{name}: {rate}")
