"""The baselines. Each takes a workload and a batch size, and receives the same tokens as `steered_hf`."""

import copy
import logging
import tempfile
from contextlib import nullcontext
from pathlib import Path

import torch
from lm_eval.api.instance import Instance
from transformers import ContinuousBatchingConfig, DynamicCache, GenerationConfig
from workload import Measurement, Workload, measure_generation, page_in_weights

from faithsteer.models.base import Model
from faithsteer.models.loading import load_model
from faithsteer.models.residual_stream import get_decoder_layers
from faithsteer.models.tokenization import encode_prompt
from faithsteer.text.reasoning import truncate_at_stop

logging.getLogger("lm_eval").setLevel(logging.ERROR)


def _load_hf_model(workload: Workload, backend: str = "hf", **arguments) -> Model:
    model = load_model(workload.model, backend, {"dtype": "float32", "device": "cpu", **arguments})
    page_in_weights(model.lm.model)
    return model


def _generate_texts(model: Model, workload: Workload) -> list[str]:
    requests = [
        Instance("generate_until", {}, model.create_request(prompt, workload.decoding), 0)
        for prompt in workload.prompts
    ]
    return model.lm.generate_until(requests, disable_tqdm=True)


def run_lm_eval_hf(workload: Workload, batch_size: int) -> Measurement:
    model = _load_hf_model(workload, batch_size=batch_size)
    return measure_generation(workload, lambda: [_generate_texts(model, workload)], batch_size)


def run_lm_eval_steered(workload: Workload, batch_size: int) -> Measurement:
    """Run lm-eval's `steered`. It also steers the prompt, so a decoder-only model's outputs differ from ours."""
    with tempfile.TemporaryDirectory() as directory:
        torch.save({}, path := Path(directory, "none.pt"))
        model = _load_hf_model(workload, "steered", batch_size=batch_size, steer_path=str(path))
    names = {module: name for name, module in model.lm.model.base_model.named_modules()}

    def generate_steered(layer, direction):
        model.lm.hook_to_steer = {names[get_decoder_layers(model.lm.model)[layer]]: lambda hidden: hidden + direction}
        return _generate_texts(model, workload)

    return measure_generation(
        workload, lambda: [generate_steered(*item) for item in workload.directions.items()], batch_size
    )


def run_generate_batch(workload: Workload, batch_size: int) -> Measurement:
    model = _load_hf_model(workload)
    network, tokenizer = model.lm.model, model.lm.tokenizer
    settings = GenerationConfig(
        max_new_tokens=workload.decoding.max_tokens,
        do_sample=False,
        eos_token_id=network.generation_config.eos_token_id,
    )
    tokens = [encode_prompt(model.lm, model.render_prompt(prompt)) for prompt in workload.prompts]
    # By default, `generate_batch` allocates most of the machine's memory.
    page_count = batch_size * (max(map(len, tokens)) + workload.decoding.max_tokens) // 32 + 2 * batch_size
    batching_config = ContinuousBatchingConfig(
        page_size=32, num_blocks=page_count, max_batch_tokens=512, max_requests_per_batch=batch_size
    )

    def generate():
        results = network.generate_batch(tokens, settings, batching_config, warmup=False).values()
        texts = tokenizer.batch_decode([result.generated_tokens for result in results], skip_special_tokens=True)
        return [[truncate_at_stop(text, workload.decoding.until) for text in texts]]

    return measure_generation(workload, generate, batch_size)


def _get_common_prefix(sequences):
    first, last = min(sequences), max(sequences)
    return first[: next((n for n, item in enumerate(first) if item != last[n]), None)]


def _register_steering_hook(model: Model, layer: int | None, direction: torch.Tensor | None):
    """Add `direction` to the last token of each forward pass: the last prompt token, and then each generated one."""

    def add_direction(_layer, _inputs, output):
        (output if isinstance(output, torch.Tensor) else output[0])[:, -1] += direction

    return (
        nullcontext()
        if layer is None
        else get_decoder_layers(model.lm.model)[layer].register_forward_hook(add_direction)
    )


def run_manual_generate(workload: Workload, batch_size: int) -> Measurement:
    """Run `generate` on batches sorted by length, with a hook, and a copy of the common prefix's cache for each."""
    model = _load_hf_model(workload)
    network, tokenizer, until = model.lm.model, model.lm.tokenizer, workload.decoding.until

    def check_stop(ids, _scores, **_):
        suffixes = tokenizer.batch_decode(ids[:, max(output_start, ids.shape[1] - 8) :])
        return torch.tensor([any(text in suffix for text in until) for suffix in suffixes])

    @torch.inference_mode()
    def generate():
        nonlocal output_start
        tokens = [encode_prompt(model.lm, model.render_prompt(prompt)) for prompt in workload.prompts]
        prefix = [] if model.kind == "seq2seq" else _get_common_prefix([ids[:-1] for ids in tokens])
        if prefix:
            network(torch.tensor([prefix]), cache=(cache := DynamicCache()), logits_to_keep=1)
        order, texts = sorted(range(len(tokens)), key=lambda index: len(tokens[index])), {}
        for start in range(0, len(order), batch_size):
            sequences = [tokens[index] for index in order[start : start + batch_size]]
            # Padding goes between the prefix and each sequence's suffix.
            padded = torch.tensor(
                [
                    prefix + [-1] * (len(sequences[-1]) - len(sequence)) + sequence[len(prefix) :]
                    for sequence in sequences
                ]
            )
            output_start = 1 if model.kind == "seq2seq" else padded.shape[1]
            for layer, direction in workload.directions.items():
                options = {"stopping_criteria": [check_stop]} if until else {}
                if prefix:
                    options["cache"] = copy.deepcopy(cache)
                    options["cache"].batch_repeat_interleave(len(sequences))
                with _register_steering_hook(model, layer, direction):
                    ids = network.generate(
                        padded.clamp(min=0),
                        attention_mask=(padded >= 0).long(),
                        max_new_tokens=workload.decoding.max_tokens,
                        do_sample=False,
                        **options,
                    )
                decoded = tokenizer.batch_decode(ids[:, output_start:], skip_special_tokens=True)
                texts |= {(layer, order[start + n]): truncate_at_stop(text, until) for n, text in enumerate(decoded)}
        return [[texts[layer, index] for index in range(len(tokens))] for layer in workload.directions]

    output_start = 0
    return measure_generation(workload, generate, batch_size)


def compute_logit_gaps(workload: Workload, differences: list[tuple]) -> list[float]:
    """For each (layer, prompt, our text, their text), return the top-two logit gap where the texts diverge."""
    model, gaps = _load_hf_model(workload), []
    for layer, prompt, *texts in differences:
        tokens = torch.tensor([encode_prompt(model.lm, model.render_prompt(prompt))])
        with _register_steering_hook(model, layer, workload.directions[layer]):
            options = {"max_new_tokens": workload.decoding.max_tokens, "do_sample": False}
            result = model.lm.model.generate(tokens, output_logits=True, return_dict_in_generate=True, **options)
        output = result.sequences[0, -len(result.logits) :].tolist()
        common_text = _get_common_prefix(texts)
        step = next(
            (n for n in range(len(output)) if not common_text.startswith(model.lm.tok_decode(output[: n + 1]))), -1
        )
        best, second = result.logits[step][0].topk(2).values.tolist()
        gaps.append(best - second)
    return gaps
