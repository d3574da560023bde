"""The choices of a question as options of the answer parser."""

from collections.abc import Sequence

from faithsteer.text.answer_options import build_choice_options
from faithsteer.text.answers import parse_answer
from faithsteer.text.reasoning import Generation


def parse_choice(output: str, choices: Sequence[str]) -> int | None:
    """Return the index of the choice that `output` selects, or None if it is truncated, or selects none or several."""
    generation = Generation.from_text(output)
    return None if generation.truncated else parse_answer(generation.answer, build_choice_options(choices))[0]
