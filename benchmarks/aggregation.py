"""The CPU time of `aggregate_trials` on 10,000 and 100,000 trials of ten rules.

python -m benchmarks.aggregation
"""

import time
from statistics import median

from benchmarks.leaderboard import RULES
from faithsteer.metrics.scores import aggregate_trials
from tests.reports.leaderboard.factories import create_trials

REPEAT_COUNT = 5


def measure_cpu_seconds(trial_count: int) -> float:
    trials, durations = create_trials(sample_count=trial_count, rules=RULES), []
    for _ in range(REPEAT_COUNT):
        start = time.process_time()
        aggregate_trials(trials)
        durations.append(time.process_time() - start)
    return median(durations)


if __name__ == "__main__":
    small, large = measure_cpu_seconds(10_000), measure_cpu_seconds(100_000)
    print(f"10,000 trials: {small:.3f} CPU-s. 100,000 trials: {large:.3f} CPU-s. Ratio: {large / small:.1f}")
