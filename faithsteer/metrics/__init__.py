"""Mention detection, judges, metrics and their statistics."""
