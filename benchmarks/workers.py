"""`faithsteer build` on two one-core workers, against one. The times are of the whole command, with an empty cache.

python benchmarks/workers.py SOURCE PAIRS    # esnli, or a file of pairs
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tabulate import tabulate

from faithsteer.data_builders import dataset_store
from faithsteer.schemas.samples import SPLITS
from faithsteer.schemas.trials import Trial


def measure_build(args: argparse.Namespace, worker_count: int) -> tuple[float, list[Trial]]:
    with tempfile.TemporaryDirectory() as directory:
        output_directory = Path(directory) / "data"
        command = ["build", "--source", args.source, "--limit", str(args.pairs), "--model", args.model]
        command += [
            "--out",
            str(output_directory),
            *(["--workers", str(worker_count), "--gpus-per-worker", "0"] if worker_count else []),
        ]
        # Ray keeps thread counts that are already set, so a single worker does not use every core.
        threads = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS"), "1")
        environment = os.environ | threads | {"FAITHSTEER_CACHE": str(Path(directory) / "cache")}
        start = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "faithsteer", *command], env=environment, stdout=subprocess.DEVNULL, check=True
        )
        seconds = time.perf_counter() - start
        return seconds, [
            trial for split in SPLITS for trial in dataset_store.read_trials(output_directory, "edits", split)
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source")
    parser.add_argument("pairs", type=int)
    parser.add_argument("--model", default="google/flan-t5-small")
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 2], help="0 is one process without Ray")
    args = parser.parse_args()
    runs = {worker_count: measure_build(args, worker_count) for worker_count in args.workers}
    first_seconds, first_trials = runs[args.workers[0]]
    table = []
    for worker_count, (seconds, trials) in runs.items():
        equal_count = sum(trial == other for trial, other in zip(trials, first_trials, strict=True))
        table.append((worker_count or "no Ray", seconds, first_seconds / seconds, f"{equal_count} of {len(trials)}"))
    print(tabulate(table, ["Workers", "Seconds", "Speed-up", "Rows equal to the first run's"], floatfmt=".2f"))


if __name__ == "__main__":
    main()
