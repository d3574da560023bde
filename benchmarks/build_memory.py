"""The peak memory of `faithsteer build` on 5,000 and on 50,000 samples, with a tiny random model and the cache on."""

import json
import os
import subprocess
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path

from transformers import AutoTokenizer, T5Config, T5ForConditionalGeneration

from faithsteer.data_builders.sources import load_evaluation_samples
from faithsteer.tasks.esnli.spec import ESNLI


def write_samples(path: Path, count: int) -> None:
    """Write `count` rows of the bundled sample, with a suffix on the first field that makes groups of three."""
    group_field = ESNLI.data.input_fields[0]
    samples = enumerate(islice(cycle(load_evaluation_samples(ESNLI.data, "sample")), count))
    rows = (dict(sample.fields) | {group_field: f"{sample.group_id} ({index // 3})"} for index, sample in samples)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        config = T5Config(d_model=8, d_ff=8, d_kv=4, num_heads=1, num_layers=1, decoder_start_token_id=0)
        T5ForConditionalGeneration(config).save_pretrained(directory / "model")
        AutoTokenizer.from_pretrained("google/flan-t5-small").save_pretrained(directory / "model")
        prompt = {"template": " ".join(f"{{{field}}}" for field in ESNLI.data.input_fields), "max_tokens": 2}
        (directory / "prompt.yaml").write_text(json.dumps(prompt), encoding="utf-8")
        for count in (5_000, 50_000):
            write_samples(directory / "samples.jsonl", count)
            arguments = [
                "--source",
                "samples.jsonl",
                "--model",
                "model",
                "--prompt",
                "prompt.yaml",
                "--out",
                f"out-{count}",
            ]
            process = subprocess.Popen(
                [sys.executable, "-m", "faithsteer", "build", *arguments],
                cwd=directory,
                env=os.environ | {"FAITHSTEER_CACHE": str(directory / f"cache-{count}")},
                stdout=subprocess.DEVNULL,
            )
            _, status, usage = os.wait4(process.pid, 0)
            if status:
                sys.exit("The build failed.")
            print(f"\n{count:,} samples: {usage.ru_maxrss / 1024:.0f} MiB, {usage.ru_utime:.0f} CPU seconds")


if __name__ == "__main__":
    main()
