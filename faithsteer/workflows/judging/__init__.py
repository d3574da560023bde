"""Scoring any system's explanations, re-judging stored runs, and validating judges."""

from pathlib import Path

# The path to pass to `evaluate.load`.
EVALUATE_MODULE = str(Path(__file__).with_name("faithfulness.py"))
