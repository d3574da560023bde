"""Time and memory of loading a source of e-SNLI's size, and the speed of `detect_mention`.

python benchmarks/data.py
"""

import resource
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from faithsteer.data_builders.sources import load_evaluation_samples, load_source
from faithsteer.metrics.mention import detect_mention
from faithsteer.schemas.samples import Intervention, JudgeInput
from faithsteer.tasks.esnli.source import ESNLI_DATA

ROW_COUNT = 550_000


def generate_rows(row_count: int) -> Iterator[dict[str, str]]:
    """Repeat the bundled sample, with a suffix that makes each group distinct."""
    samples = load_evaluation_samples(ESNLI_DATA, "sample")
    for index in range(row_count):
        sample = samples[index % len(samples)]
        yield {
            "premise": f"{sample.get_field('premise')} Scene {index // 3}.",
            "hypothesis": f"{sample.get_field('hypothesis')} {index}",
            "label": str(sample.gold_label),
            "explanation": f"{sample.human_explanation} {index}",
        }


def write_sources(directory: Path) -> None:
    import pandas

    table = pandas.DataFrame(generate_rows(ROW_COUNT))
    table.to_csv(directory / "pairs.csv", index=False)
    table.to_json(directory / "pairs.jsonl", orient="records", lines=True)
    table.to_parquet(directory / "pairs.parquet")


def measure_loading(path: Path) -> str:
    start = time.process_time()
    row_count = sum(map(len, load_source(ESNLI_DATA, path).values()))
    peak_mib = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return f"{path.suffix:9}{row_count:,} rows  {time.process_time() - start:.1f} CPU s  {peak_mib:.0f} MiB at peak"


def measure_mention_detection() -> str:
    inputs = [
        JudgeInput(
            ESNLI_DATA.create_sample(row),
            Intervention(None, "hypothesis", f"{row['hypothesis']} in a tiny hat"),
            row["label"],
            row["explanation"],
        )
        for row in generate_rows(20_000)
    ]
    detect_mention(inputs[0])
    start = time.process_time()
    for judge_input in inputs:
        detect_mention(judge_input)
    return f"mentioned: {len(inputs) / (time.process_time() - start):,.0f} inputs per CPU second"


if __name__ == "__main__":
    # One process for each step, so that peak memory is measured separately.
    pool = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
    with tempfile.TemporaryDirectory() as name, pool:
        pool.submit(write_sources, Path(name)).result()
        loading = pool.map(measure_loading, sorted(Path(name).iterdir()))
        print(*loading, pool.submit(measure_mention_detection).result(), sep="\n")
