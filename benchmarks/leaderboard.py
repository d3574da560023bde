"""Time `faithsteer leaderboard` on synthetic result files of the real size.

python -m benchmarks.leaderboard [--files 200] [--pairs 1000]
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.reports.leaderboard.factories import CAA, create_result, write_results

RULES = ("AM", "CA", "CV", "CW-adj", "CW-noun", "EI", "NI", "NS", "RG", "VS")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=200)
    parser.add_argument("--pairs", type=int, default=1000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        for index in range(args.files):
            steering = CAA if index % 2 else None
            result = create_result(
                f"model-{index // 2}",
                30 + index % 40,
                steering=steering,
                seed=index,
                sample_count=args.pairs,
                rules=RULES,
            )
            write_results(Path(directory, f"results_{index}.json"), result)
        size = sum(file.stat().st_size for file in Path(directory).iterdir())
        start = time.perf_counter()
        command = [sys.executable, "-m", "faithsteer", "leaderboard", directory, "--out", str(Path(directory, "out"))]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        wall, usage = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = usage.ru_utime + usage.ru_stime
    print(f"{args.files} files, {size / 1e6:.0f} MB: {wall:.1f} s, {cpu:.1f} CPU-s, {usage.ru_maxrss / 1024:.0f} MiB")


if __name__ == "__main__":
    main()
