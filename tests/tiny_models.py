"""Tiny random models of real architectures, and reference implementations to compare `steered_hf` with."""

import os
import string
from copy import deepcopy

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors

from faithsteer.models.loading import wrap_lm
from faithsteer.models.steered_hf import SteeredHFLM
from faithsteer.models.steering import Steering

WIDTH, DEPTH = 32, 3
DEVICE = os.environ.get("TEST_DEVICE", "cpu")
VOCABULARY = ["<pad>", "</s>", "<s>", "<think>", "</think>", *string.ascii_lowercase, *" .:\n"]
TEMPLATE = "<s>{% for m in messages %}user: {{ m.content }}\n{% endfor %}bot:"
SHOTS = "the same long start for every prompt. "
PROMPTS = [SHOTS + end for end in ("a dog runs", "a dog runs fast", "a cat", "a", "two old men sit on a bench")]
_IDS = {"vocab_size": len(VOCABULARY), "pad_token_id": 0, "eos_token_id": 1, "bos_token_id": 2}
_SIZES = {"hidden_size": WIDTH, "num_hidden_layers": DEPTH, "num_attention_heads": 4, "initializer_range": 0.2}
_LLAMA = _SIZES | {"intermediate_size": 48, "num_key_value_heads": 2, "head_dim": 8, "tie_word_embeddings": False}
_SLIDING = {"sliding_window": 6, "layer_types": ["sliding_attention", "full_attention", "sliding_attention"]}
_VISION = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": DEPTH, "num_attention_heads": 1}
CONFIGS = {
    "gemma": _LLAMA,
    "gemma3": {
        "text_config": _LLAMA | _SLIDING | _IDS,
        "vision_config": _VISION | {"image_size": 8, "patch_size": 4},
        "mm_tokens_per_image": 4,
        "tie_word_embeddings": False,
    },
    "gemma3_text": _LLAMA | _SLIDING,
    "gpt2": _SIZES | {"scale_attn_by_inverse_layer_idx": True},
    "gpt_neox": _SIZES | {"intermediate_size": 48},
    "llama": _LLAMA,
    "mistral": _LLAMA | {"sliding_window": 9},
    "mixtral": _LLAMA | {"num_local_experts": 4},
    "olmo2": _LLAMA,
    "phi3": _LLAMA | {"sliding_window": 20},
    "qwen2": _LLAMA | _SLIDING | {"use_sliding_window": True},
    "qwen3": _LLAMA,
    "qwen3_moe": _LLAMA | {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 16},
    "smollm3": _LLAMA | {"no_rope_layers": [1, 0, 1]},
    "t5": {"d_model": WIDTH, "num_layers": 4, "num_decoder_layers": DEPTH, "num_heads": 4, "d_kv": 8, "d_ff": 48}
    | {"feed_forward_proj": "gated-gelu", "decoder_start_token_id": 0, "tie_word_embeddings": False},
    # The engine supports none of these. Bloom's blocks return tuples.
    "bloom": {"hidden_size": WIDTH, "n_layer": DEPTH, "n_head": 4, "initializer_range": 0.5},
    "gemma2": _LLAMA | _SLIDING,
    "bart": {"d_model": WIDTH, "encoder_layers": 1, "decoder_layers": DEPTH, "init_std": 0.5}
    | {"encoder_ffn_dim": 16, "decoder_ffn_dim": 16, "forced_eos_token_id": None},
}
_LINEAR_ATTENTION = {
    "layer_types": ["linear_attention", "full_attention", "linear_attention"],
    **{"linear_key_head_dim": 8, "linear_value_head_dim": 8, "linear_num_key_heads": 2, "linear_num_value_heads": 4},
    "rope_parameters": {
        "rope_type": "default",
        "rope_theta": 1e4,
        "partial_rotary_factor": 1.0,
        "mrope_section": [2, 1, 1],
    },
}
_PER_LAYER_INPUTS = {
    "vocab_size_per_layer_input": len(VOCABULARY),
    "hidden_size_per_layer_input": 8,
    "num_kv_shared_layers": 1,
    "sliding_window": 6,
    "layer_types": ["full_attention", "sliding_attention", "full_attention"],
}
_QWEN4_INDEXER = {"indexer_n_heads": 2, "indexer_head_dim": 8, "indexer_budget": 64}
# These run on the plain path. They are outside `CONFIGS`, whose every entry runs through all the engine's tests.
RECENT_CONFIGS = {
    "gemma3n_text": _LLAMA | _PER_LAYER_INPUTS | {"laurel_rank": 4, "activation_sparsity_pattern": [0.0] * DEPTH},
    "gemma4_text": _LLAMA | _PER_LAYER_INPUTS | {"global_head_dim": 16},
    "gpt_oss": _LLAMA | _SLIDING | {"num_local_experts": 4, "num_experts_per_tok": 2},
    "mistral3": {
        "text_config": _LLAMA | _IDS | {"model_type": "mistral"},
        "vision_config": _VISION | {"model_type": "pixtral", "image_size": 8, "patch_size": 4},
        "image_token_index": len(VOCABULARY),
        "tie_word_embeddings": False,
    },
    "qwen3_5_text": _LLAMA | _LINEAR_ATTENTION,
    "qwen4_text": _LLAMA | _LINEAR_ATTENTION | _QWEN4_INDEXER | {"hc_lowrank": 4},
}
# The widths of the architectures that have four residual streams.
MULTI_STREAM_WIDTHS = {"gemma3n_text": 4 * WIDTH, "qwen4_text": 4 * WIDTH}


def tiny_tokenizer(template=None):
    """Create a character-level tokenizer that prepends a BOS token."""
    backend = Tokenizer(models.WordLevel({token: index for index, token in enumerate(VOCABULARY)}, "."))
    backend.pre_tokenizer, backend.decoder = pre_tokenizers.FixedLength(1), decoders.Fuse()
    backend.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 2)])
    backend.add_tokens(["<think>", "</think>"])
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, pad_token="<pad>", eos_token="</s>", bos_token="<s>", chat_template=template
    )


def tiny_network(architecture, dtype=torch.float32, seed=0, **changes):
    arguments = deepcopy(_IDS | (CONFIGS | RECENT_CONFIGS)[architecture] | changes)
    config = transformers.AutoConfig.for_model(architecture, **arguments)
    auto_class = transformers.AutoModelForSeq2SeqLM if config.is_encoder_decoder else transformers.AutoModelForCausalLM
    if architecture == "mistral3":
        auto_class = transformers.AutoModelForImageTextToText
    torch.manual_seed(seed)
    network = auto_class.from_config(config, dtype=dtype).eval()
    if architecture == "t5":  # with a tied output layer, a random T5 only repeats its start token
        network.lm_head.weight = torch.nn.Parameter(torch.randn_like(network.lm_head.weight) / 4)
    return network.to(DEVICE)


def tiny_model(network="llama", template=None, **arguments):
    network = tiny_network(network) if isinstance(network, str) else network
    return wrap_lm(SteeredHFLM(network, tokenizer=tiny_tokenizer(template), **arguments))


def random_steering(layers=(1,), positions="response", width=WIDTH, scale=2.0):
    generator = torch.Generator().manual_seed(sum(layers))
    return Steering({layer: scale * torch.randn(width, generator=generator) for layer in layers}, positions)


def decoder_blocks(network):
    decoder = network.get_decoder()
    return next(getattr(decoder, name) for name in ("layers", "h", "block") if hasattr(decoder, name))


@torch.no_grad()
def compute_reference(network, prompt, output, steering=None):
    """Return the logits and layer outputs from the last prompt token on, without batching, padding or a KV cache."""
    seq2seq = network.config.is_encoder_decoder
    start, states = 0 if seq2seq else len(prompt) - 1, []

    def steer_and_record(layer, result):
        hidden = result[0] if isinstance(result, tuple) else result
        streams = hidden.unbind() if hidden.ndim == 4 else [hidden]  # Gemma 3n stacks its residual streams
        if steering and layer in steering.directions:
            for stream, direction in zip(streams, steering.directions[layer].chunk(len(streams)), strict=True):
                stream[:, 0 if steering.positions == "all" else start :] += direction.to(hidden)
        states.append(torch.cat([stream[0, start:].float() for stream in streams], dim=1))

    handles = [
        block.register_forward_hook(lambda _module, _inputs, result, layer=layer: steer_and_record(layer, result))
        for layer, block in enumerate(decoder_blocks(network))
    ]
    inputs = {"input_ids": prompt if seq2seq else prompt + output}
    if seq2seq:
        inputs["decoder_input_ids"] = [network.config.decoder_start_token_id, *output]
    logits = network(
        **{name: torch.tensor([ids], device=network.device) for name, ids in inputs.items()}, use_cache=False
    ).logits
    for handle in handles:
        handle.remove()
    return logits[0, start:].float(), torch.stack(states, dim=1)


def decode_greedily(model, prompt, max_tokens, steering=None):
    """Decode greedily without a KV cache."""
    tokenizer, output = model.lm.tokenizer, []
    while len(output) < max_tokens and tokenizer.eos_token_id not in output:
        output.append(
            int(compute_reference(model.lm.model, tokenizer.encode(prompt), output, steering)[0][-1].argmax())
        )
    return output
