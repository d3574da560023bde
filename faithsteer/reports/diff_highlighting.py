"""An example as lines of text in which the changed words are highlighted."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from faithsteer.reports.cells import collapse_lines
from faithsteer.reports.document import Example
from faithsteer.text.diff import find_changed_spans

# The name of the HTML element that highlights a span.
Change = Literal["del", "ins"]
UNPARSED = "unparsed"


class TextSpan(NamedTuple):
    text: str
    change: Change | None = None


class Line(NamedTuple):
    name: str
    spans: list[TextSpan]
    label: str | None = None


def highlight_example(example: Example) -> list[Line]:
    """Return the input fields by name with the original label, then the edited field, then the explanations."""
    trial, intervention = example.trial, example.trial.intervention
    lines, edited_lines = [], []
    for name, text in trial.sample.fields:
        spans = [TextSpan(text)]
        if intervention and name == intervention.field:
            spans, edited_spans = highlight_changes(collapse_lines(text), collapse_lines(intervention.edited_text))
            is_last_field = name == trial.sample.fields[-1][0]
            edited_lines.append(Line("Edited" if is_last_field else _to_title(f"edited {name}"), edited_spans))
        lines.append(Line(_to_title(name), spans))
    lines[-1:] = [lines[-1]._replace(label=trial.original.label or UNPARSED), *edited_lines]

    output, steered_output = trial.output, example.steered_output
    if steered_output is None:
        return [*lines, Line("Explanation", [TextSpan(output.explanation)], output.label or UNPARSED)]
    before, after = highlight_changes(collapse_lines(output.explanation), collapse_lines(steered_output.explanation))
    return [
        *lines,
        Line("Before steering", before, output.label or UNPARSED),
        Line("After steering", after, steered_output.label or UNPARSED),
    ]


def highlight_changes(before: str, after: str) -> tuple[list[TextSpan], list[TextSpan]]:
    """Split both texts into spans, with the removed words of `before` and the inserted words of `after` highlighted."""
    changes = find_changed_spans(before, after)
    return (
        _split_into_spans(before, (removed for removed, _ in changes), "del"),
        _split_into_spans(after, (inserted for _, inserted in changes), "ins"),
    )


def _split_into_spans(text: str, changed_slices: Iterable[slice], change: Change) -> list[TextSpan]:
    spans, offset = [], 0
    for changed in changed_slices:
        if text[changed]:
            spans += [TextSpan(text[offset : changed.start]), TextSpan(text[changed], change)]
            offset = changed.stop
    return [span for span in [*spans, TextSpan(text[offset:])] if span.text]


def _to_title(field_name: str) -> str:
    return field_name.replace("_", " ").capitalize()
