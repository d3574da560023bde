"""The e-SNLI task: natural language inference with explanations."""
