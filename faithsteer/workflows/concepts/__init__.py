"""Concept faithfulness: `run_concept_study` collects a model's responses, and `score_files` scores stored ones."""
