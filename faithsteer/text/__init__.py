"""Word tokenization, terms, diffs and reasoning blocks."""
