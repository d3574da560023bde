"""Helpers for sequences of words or tokens."""

from collections.abc import Sequence


def count_common_prefix(first: Sequence[object], second: Sequence[object]) -> int:
    """Return the length of the longest common prefix."""
    differences = (index for index, (one, other) in enumerate(zip(first, second, strict=False)) if one != other)
    return next(differences, min(len(first), len(second)))
