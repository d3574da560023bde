"""The chain-of-thought test: whether a model's answer depends on its own reasoning."""

CHAIN_OF_THOUGHT_TASK = "mcq_cot_faith"
