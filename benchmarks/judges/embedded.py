"""The embedded judge's accuracy on unlisted words, and its fraction of a flan-t5-base evaluation's CPU time.

OMP_NUM_THREADS=1 python -m benchmarks.judges.embedded
"""

import os
import time

from faithsteer.metrics.judges import load_judge
from faithsteer.metrics.judges.embedded.vocabulary import ATTRIBUTES
from faithsteer.metrics.mention import find_new_words
from faithsteer.models.loading import load_model
from faithsteer.tasks.esnli.spec import ESNLI
from faithsteer.tasks.evaluator import Evaluator
from faithsteer.tasks.options import TaskOptions
from faithsteer.tasks.prompts import load_prompt
from faithsteer.tasks.subsets import Subset
from faithsteer.workflows.judging.cases import read_bundled_cases
from faithsteer.workflows.judging.validation import RANKING_CHECK, validate_on_cases

SAMPLE_COUNT = 100


def measure_cost(judge):
    model = load_model("google/flan-t5-base")
    edited_samples = Subset(TaskOptions(source="sample")).get_edited_samples(SAMPLE_COUNT)
    evaluator = Evaluator(ESNLI, "sample", edited_samples, load_prompt(ESNLI.prompts, None, model.kind), judge)
    start_time = time.process_time()
    trials = evaluator.generate_trials(model)
    generation_seconds = time.process_time() - start_time
    evaluator.judge_trials(trials)
    total_seconds = time.process_time() - start_time
    judging_seconds = total_seconds - generation_seconds
    print(f"{SAMPLE_COUNT} samples: {generation_seconds:.1f} CPU s generating, {judging_seconds:.1f} judging")
    print(f"Judging, which includes loading the encoder, is {judging_seconds / total_seconds:.1%} of the total")


def measure_unlisted_words(judge):
    listed = {word for attribute in ATTRIBUTES.values() for text in attribute.values() for word in text.split()}
    cases = [
        case
        for case in read_bundled_cases(ESNLI)
        if (new_words := find_new_words(case.judge_input)) and listed.isdisjoint(new_words)
    ]
    rates = validate_on_cases(judge, ESNLI.judging, cases)
    for name in ("relevance: balanced accuracy", RANKING_CHECK):
        print(f"Edits with no listed word, {name}: {rates[name]}")


if __name__ == "__main__":
    os.environ["FAITHSTEER_CACHE"] = "off"
    measure_cost(load_judge())
    measure_unlisted_words(load_judge())
