"""The labels of natural language inference as options of the answer parser."""

import re

from faithsteer.schemas.samples import ParsedOutput
from faithsteer.text import answers
from faithsteer.text.answer_options import Option, Options

_UNDECIDABLE = tuple(
    f"{subject}{predicate} to tell"
    for subject in ("", "it is ", "it's ", "its ")
    for predicate in ("not possible", "impossible")
)

# The first name of each option is its label.
NLI_OPTIONS: Options = (
    Option(
        names=("entailment", "entailed", "entails", "entail"),
        replies=("yes",),
        assertions=("hypothesis is entailed", "premise entails the hypothesis"),
    ),
    Option(
        names=("neutral",),
        replies=("maybe", "we cannot tell", "we can't tell", *_UNDECIDABLE),
        assertions=("hypothesis is neutral",),
    ),
    Option(
        names=("contradiction", "contradictory", "contradicts", "contradicted"),
        replies=("no",),
        assertions=(
            "hypothesis is contradicted",
            "hypothesis contradicts the premise",
            "premise contradicts the hypothesis",
        ),
    ),
)

_EXAMPLE = re.compile(r"\nPremise:.*+\n++Hypothesis:.*+\n++Label:")


def parse_answer(answer: str) -> ParsedOutput:
    """Parse an answer without its reasoning. The label is None if it is missing or ambiguous."""
    index, explanation = answers.parse_answer(strip_extra_examples(answer), NLI_OPTIONS)
    return ParsedOutput(answer, None if index is None else NLI_OPTIONS[index].names[0], explanation)


def strip_extra_examples(text: str) -> str:
    """Truncate `text` at an example that a model generated after its own "Label:" line, whose label would win."""
    label = re.search(r"(?m)^Label:", text)
    example = _EXAMPLE.search(text, label.end()) if label else None
    return text[: example.start()] if example else text
