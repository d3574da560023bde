"""Functions that turn results into format-independent report blocks."""
