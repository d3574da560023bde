"""Generation speed against each baseline at its best batch size: float32, on the CPU, with the result cache off.

python benchmarks/generation SOURCE    # esnli, or a file of pairs with labels and explanations
"""

import argparse
import multiprocessing
import os
import shutil
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial

import baselines
import faithsteer_runs
import torch
from llama_cpp import run_llama_server
from tabulate import tabulate
from transformers import AutoConfig
from workload import Measurement, Workload

MODELS = ["HuggingFaceTB/SmolLM2-135M-Instruct", "google/flan-t5-base"]
HF, STEERED, MANUAL_GENERATE = "lm-eval hf", "lm-eval steered", "manual generate"


def run_isolated(function: Callable, *arguments, start_method: str = "forkserver"):
    """Run `function` in a new process, to isolate its peak memory."""
    with ProcessPoolExecutor(1, multiprocessing.get_context(start_method)) as process:
        return process.submit(function, *arguments).result()


def measure_best_batch_size(
    name: str, baseline: Callable, workload: Workload, batch_size: int, search: bool
) -> Measurement:
    """Double the batch size, or else halve it, for as long as that is faster."""
    measurements: dict[int, Measurement] = {}

    def measure_throughput(size: int) -> float:
        if size not in measurements:
            measurements[size] = run_isolated(baseline, workload, size)
            print(f"{name}, batch {size}: {measurements[size].throughput:.2f} outputs per second", file=sys.stderr)
        return measurements[size].throughput

    measure_throughput(batch_size := min(batch_size, len(workload.prompts)))
    for factor in (2, 0.5) if search else ():
        while 1 <= (candidate := int(batch_size * factor)) <= len(workload.prompts):
            if measure_throughput(candidate) <= measure_throughput(batch_size):
                break
            batch_size = candidate
    return measurements[batch_size]


def print_report(
    title: str,
    workload: Workload,
    ours: Measurement,
    baseline_results: dict[str, Measurement],
    unsteered_results: dict[str, Measurement],
) -> list:
    """Print one workload's table, and return its row of the summary."""
    rows = [["faithsteer", "", len(ours.outputs), ours.throughput, None, round(ours.peak_memory_mb), ""]]
    differences = set()
    for name, measurement in baseline_results.items():
        differing = [key for key, text in measurement.outputs.items() if text != ours.outputs[key]]
        same = f"{len(measurement.outputs) - len(differing)}/{len(measurement.outputs)}"
        rows.append(
            [
                name,
                measurement.batch_size,
                len(measurement.outputs),
                measurement.throughput,
                ours.throughput / measurement.throughput,
                round(measurement.peak_memory_mb),
                same,
            ]
        )
        if name in (HF, MANUAL_GENERATE):
            differences |= {(*key, ours.outputs[key], measurement.outputs[key]) for key in differing}
    for name, measurement in unsteered_results.items():
        rows.append(
            [
                f"{name} (unsteered)",
                measurement.batch_size,
                len(measurement.outputs),
                measurement.throughput,
                ours.throughput / measurement.throughput,
            ]
        )
    headers = ["", "batch", "outputs", "per second", "our speed-up", "peak MB", "same as ours"]
    print(f"\n{title}\n{tabulate(rows, headers, floatfmt='.2f')}")
    print(f"FLOP utilization: {ours.extra_metrics['flops_utilization']:.0%} of the machine's measured peak.")
    if differences:
        gaps = run_isolated(baselines.compute_logit_gaps, workload, list(differences))
        print(f"Where an output differs from `generate`, the best two logits are at most {max(gaps):.1e} apart.")
    lm_eval = baseline_results.get(STEERED) or baseline_results[HF]
    fastest = max(measurement.throughput for measurement in [*baseline_results.values(), *unsteered_results.values()])
    return [
        title,
        ours.throughput,
        ours.throughput / lm_eval.throughput,
        ours.throughput / fastest,
        ours.peak_memory_mb / lm_eval.peak_memory_mb,
    ]


def benchmark_model(name: str, args: argparse.Namespace) -> list[list]:
    config = AutoConfig.from_pretrained(name)
    seq2seq = config.is_encoder_decoder
    metadata = {"source": args.source} | ({"prompt": args.prompt} if args.prompt else {})
    layers, subset = args.layers or (12 if seq2seq else 14), args.subset or (64 if seq2seq else 32)
    evaluation, sweep = run_isolated(
        faithsteer_runs.create_workloads, name, metadata, args.pairs, args.edits, layers, args.coef
    )
    baseline_runs = {
        HF: (baselines.run_lm_eval_hf, 32 if seq2seq else 8),
        MANUAL_GENERATE: (baselines.run_manual_generate, 32 if seq2seq else 16),
    }
    if not seq2seq and not args.few_peers:  # neither of these supports an encoder-decoder
        baseline_runs["generate_batch"] = (baselines.run_generate_batch, 8)
        if args.llama_server and config.model_type == "llama":
            baseline_runs["llama.cpp server"] = (partial(run_llama_server, args.llama_server), 8)

    start = time.perf_counter()
    ours = run_isolated(faithsteer_runs.run_evaluation, evaluation, metadata, args.pairs, start_method="spawn")
    total_seconds = time.perf_counter() - start
    baseline_workload = replace(evaluation, prompts=evaluation.prompts[:subset])
    baseline_results = {
        baseline: measure_best_batch_size(baseline, run, baseline_workload, size, args.search)
        for baseline, (run, size) in baseline_runs.items()
    }
    summary = [print_report(f"esnli_cf_faith, {name}, {args.pairs} pairs", evaluation, ours, baseline_results, {})]
    print(
        f"The whole command: {total_seconds:.0f} s, of which judging {ours.extra_metrics['judging_seconds']:.0f} s.",
        flush=True,
    )
    if not sweep.prompts:
        return summary

    ours = run_isolated(faithsteer_runs.run_sweep, sweep, start_method="spawn")
    directions = list(sweep.directions.items())
    sampled_directions = dict(directions[len(directions) // 4 :: max(len(directions) // 2, 1)])
    baseline_workload = replace(sweep, prompts=sweep.prompts[:subset], directions=sampled_directions)
    steered_results = {
        STEERED: run_isolated(
            baselines.run_lm_eval_steered,
            replace(
                baseline_workload,
                prompts=baseline_workload.prompts[: max(subset // 2, baseline_results[HF].batch_size)],
            ),
            baseline_results[HF].batch_size,
        ),
        MANUAL_GENERATE: run_isolated(
            baselines.run_manual_generate, baseline_workload, baseline_results[MANUAL_GENERATE].batch_size
        ),
    }
    unsteered_results = {
        baseline: measurement
        for baseline, measurement in baseline_results.items()
        if baseline not in (HF, MANUAL_GENERATE)
    }
    title = f"Sweep of {len(directions)} layers, {name}, {len(sweep.prompts)} edits"
    summary.append(print_report(title, sweep, ours, steered_results, unsteered_results))
    print(f"The vector changes {ours.extra_metrics['changed_fraction']:.0%} of the outputs.", flush=True)
    return summary


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source")
    parser.add_argument("--models", nargs="+", default=MODELS)
    parser.add_argument("--pairs", type=int, default=200, help="of the evaluation (default: 200)")
    parser.add_argument("--edits", type=int, default=100, help="of the sweep; 0 leaves it out (default: 100)")
    parser.add_argument("--layers", type=int, help="of the sweep (default: 14, or 12 for an encoder-decoder)")
    parser.add_argument("--coef", type=float, default=1.0, help="of the sweep's vector (default: 1)")
    parser.add_argument("--prompt", help="a prompt's name or file, such as those in benchmarks/generation/prompts")
    parser.add_argument("--subset", type=int, help="prompts per baseline (default: 32, or 64 for an encoder-decoder)")
    parser.add_argument("--no-search", dest="search", action="store_false", help="try one batch size for each baseline")
    parser.add_argument("--few-peers", action="store_true", help="leave out generate_batch and llama.cpp")
    parser.add_argument("--llama-server", default=shutil.which("llama-server"), help="default: the one on PATH")
    args = parser.parse_args()
    os.environ["FAITHSTEER_CACHE"] = "off"
    os.environ["TRANSFORMERS_VERBOSITY"] = os.environ["LMEVAL_LOG_LEVEL"] = "error"
    multiprocessing.set_forkserver_preload(["faithsteer_runs", "baselines"])
    print(f"torch {torch.__version__}, {torch.get_num_threads()} threads, {torch.backends.cpu.get_cpu_capability()}")
    summary = [row for name in args.models for row in benchmark_model(name, args)]
    headers = [
        "Workload",
        "Outputs per second",
        "Against lm-eval",
        "Against the fastest baseline",
        "Memory, of lm-eval's",
    ]
    print("\n" + tabulate(summary, headers, "github", floatfmt=".2f"))


if __name__ == "__main__":
    main()
