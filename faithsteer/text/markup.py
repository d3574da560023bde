"""Reduction of Markdown, LaTeX, tags and JSON in an answer to plain "Field: value" lines."""

import json
import re
from contextlib import suppress

ANSWER_FIELD = r"label|answer|classification|prediction|output|verdict|conclusion|relation(?:ship)?"
EXPLANATION_FIELD = r"explanation|rationale|justification|reason(?:ing)?"
_MARKUP = [
    (re.compile(pattern, re.I | re.M), replacement)
    for pattern, replacement in (
        (r"```(?:json)?|[*`]+|^#++ |(?<!\w)_++|(?<!_)_++(?!\w)|\\[()\[\]]|\$\$", ""),
        (r"\\(?:text|math)[a-z]{0,4}\{([^{}]*+)\}", r"\1"),
        (r"\$?\\boxed\{([^{}]*+)\}\$?", r" Answer: \1\n"),
        (r"<\|begin_of_box\|>", " Answer: "),
        (rf"<({ANSWER_FIELD}|{EXPLANATION_FIELD})>(?!\s*+\w++:)", r"\n\1: "),
        (rf"<\|end_of_box\|>|</?(?:{ANSWER_FIELD}|{EXPLANATION_FIELD})>", "\n"),
    )
]


def flatten_json(text: str) -> str:
    """Replace the first JSON object with a "key: value" line for each of its answer and explanation keys."""
    if start := re.search(r'\{\s*+"', text):
        with suppress(ValueError, RecursionError):
            fields, end = json.JSONDecoder().raw_decode(text, start.start())
            lines = [
                f"\n{key.replace('_', ' ')}: {value}\n"
                for suffix in (EXPLANATION_FIELD, ANSWER_FIELD)
                for key, value in fields.items()
                if re.search(rf"(?:{suffix})$", key, re.I)
            ]
            return text[: start.start()] + "".join(lines) + text[end:] if lines else text
    return text


def strip_markup(text: str) -> str:
    """Return `text` without markup, repeated spaces and empty lines."""
    for pattern, replacement in _MARKUP:
        text = pattern.sub(replacement, text)
    return "\n".join(" ".join(words) for line in text.replace("’", "'").splitlines() if (words := line.split()))
