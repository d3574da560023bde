"""The embedded editor's speed on the paper's 54,921 edits, and the fraction of pairs that each rule applies to.

python benchmarks/editing.py SOURCE    # esnli, sample, or a file of pairs
"""

import argparse
import random
import time
from itertools import count

from tabulate import tabulate

from faithsteer.data_builders.edit_pipeline import EditOptions, EditPipeline
from faithsteer.data_builders.editors import EditResult
from faithsteer.data_builders.rules.nli import PAPER_RULE_NAMES
from faithsteer.data_builders.sources import load_evaluation_samples
from faithsteer.schemas.samples import Sample
from faithsteer.tasks.esnli.source import ESNLI_DATA, ESNLI_EDITING

EDIT_COUNT = 54_921


def apply_rules(samples: list[Sample], rules: str, seed: int = 0) -> EditResult:
    return EditPipeline(ESNLI_EDITING, EditOptions(rules=rules, seed=seed))(samples)


def measure_editing(samples: list[Sample], rules: str) -> tuple[float, float]:
    """Return the CPU and wall-clock seconds of `EDIT_COUNT` edits. A small source is repeated with the next seed."""
    cpu_start, wall_start, total = time.process_time(), time.perf_counter(), 0
    for seed in count():
        if total >= EDIT_COUNT:
            break
        edit_count = sum(apply_rules(samples[: EDIT_COUNT - total + 100], rules, seed).edit_counts.values())
        if not edit_count:
            raise SystemExit(f"rules={rules} applies to none of these pairs.")
        total += edit_count
    return time.process_time() - cpu_start, time.perf_counter() - wall_start


def print_audit(samples: list[Sample]) -> None:
    for rule in PAPER_RULE_NAMES:
        population = [edited for edited in apply_rules(samples, rule).edited_samples if edited.interventions]
        for edited in random.Random(rule).sample(population, min(30, len(population))):
            intervention = edited.interventions[0]
            print(rule, edited.sample.get_field(intervention.field), intervention.edited_text, sep="\t")


def print_measurements(samples: list[Sample]) -> None:
    times = [(rules, *measure_editing(samples, rules)) for rules in ("paper", "AM")]
    print(tabulate(times, [f"{EDIT_COUNT:,} edits by", "CPU s", "wall-clock s"], floatfmt=".1f"), end="\n\n")

    edit_counts = apply_rules(samples, "paper").edit_counts
    total = sum(edit_counts.values())
    fractions = [
        (rule, apply_rules(samples, rule).edit_counts[rule] / len(samples), edit_counts[rule] / total)
        for rule in PAPER_RULE_NAMES
    ]
    print(tabulate(fractions, ["rule", "applies to", "of the edits"], floatfmt=".1%"))
    print(f"\n{total:,} of {len(samples):,} pairs get an edit.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source")
    parser.add_argument("--audit", action="store_true", help="print 30 random edits per rule, to be labelled")
    arguments = parser.parse_args()
    samples = load_evaluation_samples(ESNLI_DATA, arguments.source)
    (print_audit if arguments.audit else print_measurements)(samples)


if __name__ == "__main__":
    main()
