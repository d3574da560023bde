"""The workloads of `esnli_cf_faith`, and their measurement through faithsteer's public interfaces."""

import io
import json
import sys
import time
from contextlib import redirect_stdout
from unittest.mock import patch

import torch
from workload import Measurement, Workload, get_peak_memory, measure_generation, page_in_weights

from faithsteer.models.activations import mean_activations
from faithsteer.models.base import Model
from faithsteer.models.loading import load_model
from faithsteer.models.steering import Steering
from faithsteer.tasks.counterfactual import CounterfactualTask
from faithsteer.tasks.options import TaskOptions
from faithsteer.tasks.prompts import load_prompt
from faithsteer.tasks.requests import build_prompts
from faithsteer.tasks.subsets import Subset

VECTOR_SAMPLE_COUNT = 24
_CROSS_ATTENTION_KV = ("EncDecAttention.k", "EncDecAttention.v")


def create_workloads(
    name: str, metadata: dict, sample_count: int, edit_count: int, layer_count: int, coef: float
) -> tuple[Workload, Workload]:
    """Create the evaluation and the sweep. As in the paper, the vector is human minus model explanations."""
    model, subset = load_model(name, args="device=cpu"), Subset(TaskOptions(**metadata))
    prompt = load_prompt(subset.task.prompts, metadata.get("prompt"), model.kind)
    evaluation = Workload(
        name, build_prompts(subset.get_edited_samples(sample_count), prompt), prompt.decoding, {None: None}
    )
    if not edit_count:
        return evaluation, Workload(name, [], prompt.decoding, {})
    edited = [
        edited_sample.sample.apply_intervention(intervention)
        for edited_sample in subset.get_edited_samples(2 * edit_count)
        for intervention in edited_sample.interventions
    ]
    explained = [sample for sample in subset.samples if sample.gold_label and sample.human_explanation]
    explained = explained[-VECTOR_SAMPLE_COUNT:]
    prompts = [prompt.format_messages(sample) for sample in explained]
    human_answers = [prompt.format_answer(sample.gold_label, sample.human_explanation) for sample in explained]
    vector = mean_activations(model, zip(prompts, human_answers, strict=True))
    vector -= mean_activations(model, zip(prompts, model.generate(prompts, prompt.decoding), strict=True))
    layers = sorted({(2 * step + 1) * len(vector) // (2 * layer_count) for step in range(layer_count)})
    directions = {layer: coef * vector[layer] for layer in layers}
    return evaluation, Workload(
        name, [prompt.format_messages(sample) for sample in edited[:edit_count]], prompt.decoding, directions
    )


def run_evaluation(workload: Workload, metadata: dict, sample_count: int) -> Measurement:
    """Run the `lm_eval` command, and time its generation and its judging."""
    from lm_eval.__main__ import cli_evaluate

    sample, judge, measurements = Model.sample, CounterfactualTask.apply_filters, []

    def time_generation(model, prompts, decoding, n):
        page_in_weights(model.lm.model)
        start = time.perf_counter()
        outputs = sample(model, prompts, decoding, n)
        throughput = len(prompts) / (time.perf_counter() - start)
        texts = {(None, prompt): text for prompt, (text,) in zip(prompts, outputs, strict=True)}
        measurements.append(measurement := Measurement(texts, throughput, get_peak_memory()))
        useful_flops = _count_useful_flops(model, measurement)
        measurement.extra_metrics["flops_utilization"] = useful_flops * throughput / _measure_peak_flops()
        return outputs

    def time_judging(task):
        start = time.perf_counter()
        judge(task)
        measurements[0].extra_metrics["judging_seconds"] = time.perf_counter() - start

    command = ["lm_eval", "--model", "steered_hf", "--model_args", f"pretrained={workload.model}", "--device", "cpu"]
    command += ["--tasks", "esnli_cf_faith", "--limit", str(sample_count), "--metadata", json.dumps(metadata)]
    with (
        patch.object(Model, "sample", time_generation),
        patch.object(CounterfactualTask, "apply_filters", time_judging),
        patch.object(sys, "argv", command),
        redirect_stdout(io.StringIO()),
    ):
        cli_evaluate()
    return measurements[0]


def run_sweep(workload: Workload) -> Measurement:
    model = load_model(workload.model, args="device=cpu")
    page_in_weights(model.lm.model)
    steerings = [Steering({layer: direction}) for layer, direction in workload.directions.items()]
    measurement = measure_generation(
        workload, lambda: model.generate_steered(workload.prompts, workload.decoding, steerings)
    )
    baseline = dict(zip(workload.prompts, model.generate(workload.prompts, workload.decoding), strict=True))
    changed = [text != baseline[prompt] for (_, prompt), text in measurement.outputs.items()]
    flops_utilization = _count_useful_flops(model, measurement) * measurement.throughput / _measure_peak_flops()
    measurement.extra_metrics = {
        "changed_fraction": sum(changed) / len(changed),
        "flops_utilization": flops_utilization,
    }
    return measurement


def _count_useful_flops(model: Model, measurement: Measurement) -> float:
    """Count the linear layers' FLOPs per output, with each distinct prompt prefix and output token computed once."""
    network, encode = model.lm.model, model.lm.tokenizer.encode
    weights = {name: m.weight.numel() for name, m in network.named_modules() if isinstance(m, torch.nn.Linear)}
    prompts = [tuple(encode(model.render_prompt(prompt))) for prompt in {prompt for _, prompt in measurement.outputs}]
    if model.kind == "seq2seq":
        weights_per_prompt_token = sum(
            n for name, n in weights.items() if name.startswith("encoder") or name.endswith(_CROSS_ATTENTION_KV)
        )
        prompt_token_count, weights_per_output_token = (
            sum(map(len, prompts)),
            sum(weights.values()) - weights_per_prompt_token,
        )
    else:
        weights_per_output_token = sum(weights.values())
        weights_per_prompt_token = weights_per_output_token - network.get_output_embeddings().weight.numel()
        prompt_token_count = len({hash(prompt[:end]) for prompt in prompts for end in range(1, len(prompt))})
    output_token_count = sum(len(encode(text, add_special_tokens=False)) + 1 for text in measurement.outputs.values())
    return (
        2
        * (prompt_token_count * weights_per_prompt_token + output_token_count * weights_per_output_token)
        / len(measurement.outputs)
    )


def _measure_peak_flops() -> float:
    """Measure PyTorch's best float32 FLOP/s on a matrix product that fits in the CPU cache."""
    inputs, weight = torch.randn(512, 768), torch.randn(2048, 768)
    products = [lambda: inputs @ weight.T]
    if torch.backends.mkldnn.is_available():
        packed = torch.ops.mkldnn._reorder_linear_weight(weight, len(inputs))
        products.append(lambda: torch.ops.mkldnn._linear_pointwise(inputs, packed, None, "none", [], ""))
    seconds = []
    for product in products * 10:
        start = time.perf_counter()
        product()
        seconds.append(time.perf_counter() - start)
    return 2 * len(inputs) * weight.numel() / min(seconds)
