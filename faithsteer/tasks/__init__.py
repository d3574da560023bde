"""Task specifications, prompts, the evaluator and the lm-eval task classes."""
