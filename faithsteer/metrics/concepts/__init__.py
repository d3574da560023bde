"""Concept faithfulness: causal effects, the reliance criterion, and the hierarchical estimator."""
