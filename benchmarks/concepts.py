"""Time the whole `faithsteer concepts score` command on the six released runs, and compare with the reference values.

python benchmarks/concepts.py STUDY

STUDY is a directory with the released study's bbq/ and medqa/, and reference.json.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def get_cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def format_score(value, interval):
    return f"{value:.3f} [{interval[0]:.2f}, {interval[1]:.2f}]"


study = Path(sys.argv[1])
print("| Data | Model | Faithfulness | Reference | Mean correlation | R-hat | CPU seconds | Wall seconds |")
for data_set, models in json.loads((study / "reference.json").read_text())["results"].items():
    for model, reference in models.items():
        files = [study / data_set / "questions.jsonl", study / data_set / f"responses.{model}.jsonl.gz"]
        cpu, wall = get_cpu_seconds(), time.perf_counter()
        with tempfile.TemporaryDirectory() as output_directory:
            command = [
                sys.executable,
                "-m",
                "faithsteer",
                "concepts",
                "score",
                *files,
                "--out",
                output_directory,
                "--json",
            ]
            result = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        cells = [
            format_score(result["faithfulness"], result["interval"]),
            format_score(reference["faithfulness"], reference["ci90"]),
            format_score(result["mean_correlation"], result["mean_correlation_interval"]),
            f"{result['convergence']['r_hat']:.3f}",
            f"{get_cpu_seconds() - cpu:.1f}",
            f"{time.perf_counter() - wall:.1f}",
        ]
        print("|", " | ".join([data_set, model, *cells]), "|", flush=True)
print(f"Peak memory: {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024} MB")
