"""A judge whose values a test specifies."""

from faithsteer.metrics.judges.base import Judge


class FixedJudge(Judge):
    """Each of `relevant` and `score` is a value or a function of the input.

    `graded_inputs` maps each criterion's name to the inputs that were graded by it.
    """

    name = "fixed"

    def __init__(self, relevant, score, name="fixed"):
        self.name, self.graded_inputs, self._values = name, {}, {"relevance": relevant, "faithfulness": score}

    def grade(self, criterion, inputs):
        self.graded_inputs.setdefault(criterion.name, []).extend(inputs)
        value = self._values[criterion.name]
        return [value(judge_input) if callable(value) else value for judge_input in inputs]
