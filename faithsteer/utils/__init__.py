"""Hashing, progress bars and sequence helpers."""
