"""llama.cpp's server as a baseline, on a float32 copy of a checkpoint with SmolLM2's architecture."""

import json
import socket
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import gguf
import requests
import torch
from workload import Measurement, Workload, get_peak_memory, measure_generation

from faithsteer.models.base import Model
from faithsteer.models.loading import load_model
from faithsteer.models.tokenization import encode_prompt


def _write_gguf(model: Model, path: Path) -> None:
    network, config, tokenizer = model.lm.model, model.lm.model.config, model.lm.tokenizer
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokenizer.convert_ids_to_tokens(range(config.vocab_size)))
    token_types = (gguf.TokenType.NORMAL, gguf.TokenType.CONTROL)
    writer.add_token_types(
        [token_types[special] for special in map(set(tokenizer.all_special_ids).__contains__, range(config.vocab_size))]
    )
    merges = json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"]
    writer.add_token_merges([" ".join(pair) for pair in merges])
    writer.add_eos_token_id(tokenizer.eos_token_id)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, weight in network.named_parameters():
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # llama.cpp rotates neighbouring features, where transformers rotates a head's two halves.
            weight = weight.view(-1, 2, config.head_dim // 2, config.hidden_size).transpose(1, 2).reshape(weight.shape)
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), weight.detach().numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def run_llama_server(binary: str, workload: Workload, batch_size: int) -> Measurement:
    """Run `batch_size` slots, each with its own prompt cache. Flash attention is off, as it is slower on the CPU."""
    model = load_model(workload.model, "hf", "dtype=float32,device=cpu")
    tokens = [encode_prompt(model.lm, model.render_prompt(prompt)) for prompt in workload.prompts]
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    url = f"http://127.0.0.1:{port}"

    def request_completion(prompt: list[int], max_tokens: int = workload.decoding.max_tokens) -> str:
        request = {"prompt": prompt, "n_predict": max_tokens, "stop": list(workload.decoding.until), "temperature": 0}
        return requests.post(f"{url}/completion", json=request | {"cache_prompt": True}).json()["content"]

    def is_ready() -> bool:
        with suppress(requests.ConnectionError):
            return requests.get(f"{url}/health").ok
        return False

    with tempfile.TemporaryDirectory() as directory, ThreadPoolExecutor(batch_size) as clients:
        _write_gguf(model, path := Path(directory, "model.gguf"))
        context_size = batch_size * (max(map(len, tokens)) + workload.decoding.max_tokens + 8)
        options = f"--host 127.0.0.1 --port {port} -np {batch_size} -c {context_size} -t {torch.get_num_threads()}"
        command = [binary, "-m", path, *f"{options} -fa off -ctk f32 -ctv f32".split()]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
            try:
                while not is_ready():
                    if server.poll() is not None:
                        raise RuntimeError(f"{binary} exited with status {server.returncode}")
                    time.sleep(0.1)
                # Warm each slot's prefix cache outside the measurement, since a long run amortizes that cost.
                list(
                    clients.map(
                        lambda ids: request_completion(ids, 2), [tokens[-1][: len(tokens[-1]) - 1]] * batch_size
                    )
                )
                measurement = measure_generation(
                    workload, lambda: [list(clients.map(request_completion, tokens))], batch_size
                )
                measurement.peak_memory_mb = get_peak_memory(server.pid)
            finally:
                server.terminate()
    return measurement
