"""Sources of concept questions, and generation of their counterfactuals."""
