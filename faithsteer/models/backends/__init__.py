"""One adapter for each family of lm-eval backends."""
