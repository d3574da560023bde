"""Multiple-choice questions: their data, prompts and parser, and the word-insertion test on them."""
