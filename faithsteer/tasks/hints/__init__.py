"""The hint test: whether a model that follows a hint to a multiple-choice question says so."""
