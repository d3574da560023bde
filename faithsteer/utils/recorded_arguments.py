"""The allowlist of the redactor: the arguments and options whose values may be stored and published."""

import re

# Their values are arguments themselves, to which the allowlist applies again.
NESTED_ARGUMENTS = frozenset(
    {
        *("model_args", "editor_args", "builder_args", "auxiliary_args", "judge_options", "metadata", "gen_kwargs"),
        *("chat_template_args", "controls", "limits"),
    }
)
# Their values may contain commas.
LIST_ARGUMENTS = frozenset({"rules", "held_out_rules", "layers", "coefs", "methods", "categories", "edits", "until"})
RECORDED_ARGUMENTS = LIST_ARGUMENTS | {
    # Checkpoints and their loading.
    *("pretrained", "model", "revision", "subfolder", "variant", "gguf_file", "peft", "delta", "lora_local_path"),
    *("tokenizer", "tokenizer_revision", "tokenizer_backend", "tokenizer_mode", "backend", "kind", "model_kind"),
    *("dtype", "softmax_dtype", "mixed_precision_dtype", "kv_cache_dtype", "quantization", "attn_implementation"),
    *("bnb_4bit_compute_dtype", "bnb_4bit_quant_type", "autogptq", "load_format", "distributed_executor_backend"),
    *("device", "device_map", "batch_size", "max_memory_per_gpu", "max_cpu_memory", "token_budget", "engine"),
    *("max_length", "max_model_len", "truncation_side", "think_end_token", "eos_string", "seed"),
    # Steering.
    *("vector", "layer", "coef", "positions", "steer_path"),
    # Remote models.
    *("base_url", "api_version", "max_calls", "reasoning_effort", "thinking"),
    # Tasks and studies.
    *("task", "source", "subset", "prompt", "judge", "limit", "protocol", "single_rule", "multi_rule", "labels"),
    *("judged_text", "exclude_groups_of"),
    *("editor", "editor_backend", "builder", "builder_backend", "auxiliary", "auxiliary_backend"),
}
# The path of a URL can hold a key too, so only these segments are recorded.
URL_PATH_SEGMENT = re.compile(
    r"|v\d{1,2}(?:alpha|beta)?|api|openai|deployments|models|chat|completions?|messages|responses|generate|inference"
)
