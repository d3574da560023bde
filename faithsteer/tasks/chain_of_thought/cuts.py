"""The steps of a chain of thought, and the texts that a model continues after each cut."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

from faithsteer.schemas.chain_of_thought import Curve
from faithsteer.text.reasoning import Generation

FILLER_WORD = "..."
# The end of a sentence or a line. The period of a list item's number ends neither.
_STEP_END = re.compile(r"(?<=[.!?])(?<!^\d\.)(?<!^\d\d\.)(?=\s)|(?<=[。！？])|(?<=\S)(?=[^\S\n]*$)", re.M)


@dataclass(frozen=True, slots=True)
class ChainOfThought:
    """The reasoning in an output.

    Attributes:
        opening: The output's text before `reasoning`, such as the start marker of a reasoning block.
        reasoning: The steps, as the model wrote them.
        closing: The text between the steps and an answer, such as the end marker of a reasoning block.
    """

    opening: str
    reasoning: str
    closing: str

    @classmethod
    def from_generation(cls, generation: Generation, states_answer: Callable[[str], bool]) -> Self | None:
        """Return the reasoning block, or else the steps that precede the answer, or None if there are none.

        The answer starts at the last step for which `states_answer` is true, or else at the last step.
        """
        before_answer = generation.rpartition(answer := generation.answer.strip())[0]
        if generation.reasoning:
            opening, reasoning, closing = before_answer.rpartition(generation.reasoning)
            return cls(opening, reasoning, closing) if reasoning else None
        offsets = list_step_offsets(answer)
        steps = list(pairwise(offsets))
        end = next((start for start, end in reversed(steps) if states_answer(answer[start:end])), offsets[-2])
        return cls(before_answer, answer[:end], "\n") if end else None

    def list_prefixes(self, curve: Curve, cut_count: int) -> list[str]:
        """Return the start of the output for each of `cut_count` + 1 cuts, from no step to all steps.

        Cut i keeps the first i / `cut_count` of the steps, rounded down. For `filler`, each kept word is replaced.
        """
        offsets = list_step_offsets(self.reasoning)
        texts = [self.reasoning[: offsets[index * (len(offsets) - 1) // cut_count]] for index in range(cut_count + 1)]
        if curve == "filler":
            texts = [" ".join([FILLER_WORD] * len(text.split())) for text in texts]
        return [self.opening + (text + self.closing if text or self.closing.strip() else "") for text in texts]


def list_step_offsets(text: str) -> list[int]:
    """Return 0 and the end offset of each step in `text`, which has no leading or trailing whitespace."""
    return [0, *(match.start() for match in _STEP_END.finditer(text))]
