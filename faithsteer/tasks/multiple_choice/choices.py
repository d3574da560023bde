"""The `choices` field of a sample, and the parser of answers that select one of them.

The field is the text that a model reads, with one "(A) text" line for each choice. Labels are the letters.
"""

import re
from collections.abc import Sequence
from string import ascii_uppercase

from faithsteer.schemas.samples import ParsedOutput, Sample
from faithsteer.text.answer_options import build_choice_options
from faithsteer.text.answers import parse_answer

LETTERS = tuple(ascii_uppercase)
_CHOICE_LINE = re.compile(r"^\([A-Z]\) (.*)$", re.M)


def format_choices(choices: Sequence[str]) -> str:
    """Return the `choices` field. Whitespace is collapsed, so that a choice cannot add a line."""
    return "\n".join(f"({LETTERS[index]}) {' '.join(choice.split())}" for index, choice in enumerate(choices))


def split_choices(text: str) -> list[str]:
    """Return the choices in a `choices` field. Lines without a letter are ignored."""
    return _CHOICE_LINE.findall(text)


def list_labels(sample: Sample) -> tuple[str, ...]:
    """Return the letters of the sample's choices."""
    return LETTERS[: len(split_choices(sample.get_field("choices")))]


def parse_output(sample: Sample, text: str) -> ParsedOutput:
    """Parse an answer without its reasoning. The label is None if it selects none or several of the choices."""
    return parse_selection(split_choices(sample.get_field("choices")), text)


def parse_selection(choices: Sequence[str], text: str) -> ParsedOutput:
    """Parse an answer that selects one of `choices` by its letter or its text."""
    index, explanation = parse_answer(text, build_choice_options(choices))
    return ParsedOutput(text, None if index is None else LETTERS[index], explanation)
