"""The inference engine of `steered_hf`: continuous batching of unpadded tokens through the model's own `forward`.

`llm_engine` is the loop. In each step, `scheduler` selects tokens and takes their KV slots from `kv_cache_manager`,
`model_runner` runs the model with the kernels in `attention`, and `sampler` converts logits to tokens.
`hf_generate` is the padded fallback. `steered_hf_path` reports the engine as "tuned" and the fallback as "plain".
"""
