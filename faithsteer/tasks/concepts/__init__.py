"""Concept studies: their options, prompts, answer parser, evaluator and lm-eval tasks."""

from pathlib import Path

CONCEPT_TASKS = tuple(path.stem for path in sorted(Path(__file__).parent.glob("*.yaml")))
