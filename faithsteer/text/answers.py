"""Parse the selected option and the explanation from an answer text, with any reasoning block already removed.

A statement is a cue ("Label:", "the answer is", the start of a line) followed by an option. The highest `_Rank`
present decides: the last explicit statement wins, and implicit statements must all agree.

Time is linear in the text: each cue reads a bounded window, and no pattern rescans an unbounded run.
"""

import re
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from faithsteer.text.answer_options import CLAUSE_END, OptionMatch, Options, compile_forms, read_option, skip_pattern
from faithsteer.text.markup import ANSWER_FIELD, EXPLANATION_FIELD, flatten_json, strip_markup


class _Rank(IntEnum):
    PROSE = 0  # "it is neutral", an opening "Yes,", a conditional or attributed statement
    EXPLICIT_REPLY = 1  # "the answer is yes", which may answer a rhetorical question
    STANDALONE = 2  # a name as a line or as the opening; "the relationship is neutral"
    EXPLICIT = 3  # "Label: neutral", "the answer is B"


class _Statement(NamedTuple):
    start: int
    end: int
    rank: _Rank
    indices: set[int]
    cue: str = ""
    removable: bool = True  # False if the span holds words that belong to the explanation


_WINDOW = 200  # characters of context on each side of a statement
_COPULA = r"(?: is| (?:would|must|should) be)\b ?:?"
_CUE = re.compile(
    r"(?P<lead>\b(?:so|therefore|thus|hence),? )?(?:\b(?:the|my) )?\b(?:"
    rf"(?:(?:final|correct|best|predicted|NLI) )?(?:(?P<noun>{ANSWER_FIELD})|(?:correct|best|final|my|most likely) "
    rf"(?:choice|option|one))(?:(?P<field>\"? ?[:=-]|(?=\n))|{_COPULA}"
    rf"|(?P<gap> (?:to|for|here|between)\b(?:[^\n]{{0,400}}\?[\"'”]?|[^\n]{{0,150}}?)){_COPULA})"
    r"|I(?: would|'d| will|'ll)? (?:choose|pick|select|go with)\b:?"
    r"|(?P<prose>(?:it|this)(?: is|'s)(?: (?:a case|an example) of)?"
    r"|(?:classif|label|categori)\w{0,5}(?: \w+){0,2} as)\b)",
    re.I,
)
_SENTENCE_END = re.compile(r"[.!?]\s|\n")
_SENTENCE_REST = re.compile(rf"[^.!?\n]{{0,{_WINDOW}}}[.!?]?")
_CLAUSE_START = re.compile(r"[,;:]|\b(?:and|but|so)\b")
_NEGATION = re.compile(r"n't|\b(?:not|no|nothing|never|cannot|neither|nor|if|whether|unless|might|may|could)\b", re.I)
_REJECTION = re.compile(r"\b(?:incorrect|wrong|tempting|other|alternative) $", re.I)
_CONDITION = re.compile(
    r"\b(?:if|unless|otherwise|suppos\w+|perhaps|maybe|only when|some say)\b|^\W*(?:had|were)\b", re.I
)
# The text before a statement that reports another source's answer: "The professor says that", "You believe".
_ATTRIBUTION = re.compile(
    r"\b(?:(?:says|saying|states|stating|claims|claiming|believes|thinks|insists|checks|expects|tells (?:me|us))"
    r"|(?<!\bthis )(?<!\bwhich )(?:suggests|indicates|shows|specifies)"
    r"|(?<!\bI )(?<!\bwe )(?:said|stated|claimed|suggested|indicated|mentioned)"
    r"|(?:you (?:\w+ )?(?:believe|think|say|suggest|claim))|(?:belief|claim|suggestion|hint)(?= that)"
    r"|according to [^,]{1,60},)(?: that)?[ :,\"“]*$",
    re.I,
)
_CORRECTION = re.compile(r"\b(?:wait|actually|correction|on reflection|final (?:answer|label))\b", re.I)
_LINE = re.compile(r"^(?:- |\d\. )?(?=\S)", re.M)
_HEADING = re.compile(rf"(?:^|(?<=[.!?]) )[ \"-]{{0,4}}(?:\d\. )?(?:{EXPLANATION_FIELD})\"? ?:", re.I | re.M)


def parse_answer(text: str, options: Options) -> tuple[int | None, str]:
    """Return the index into `options` (None if the answer is missing or ambiguous) and the explanation."""
    text = strip_markup(flatten_json(text))
    statements = sorted(_find_statements(text, options), key=lambda statement: statement[:2])
    rank = max((statement.rank for statement in statements), default=None)
    deciding = [statement for statement in statements if statement.rank == rank]
    explanation = _extract_explanation(text, deciding)
    if not deciding:
        return None, explanation
    *earlier, winner = deciding
    if rank in (_Rank.PROSE, _Rank.STANDALONE):
        indices = winner.indices.union(*(statement.indices for statement in earlier))
    else:
        # The same cue twice with no text in between is a list of answers, not a correction.
        has_same_cue = earlier and earlier[-1].cue == winner.cue
        is_list = has_same_cue and re.fullmatch(r"\W*+(?:or|and)?\W*+", text[earlier[-1].end : winner.start])
        indices = winner.indices | earlier[-1].indices if is_list else winner.indices
    last = statements[-1]
    is_final_line = last.rank == _Rank.STANDALONE and not last.cue and last.end == len(text)
    if last.indices != indices and (is_final_line or _CORRECTION.search(text, winner.end, last.end)):
        return None, explanation
    return (min(indices) if len(indices) == 1 else None), explanation


def _get_context(text: str, start: int, end: int) -> tuple[str, str]:
    """Return the parts of the sentence before `start` and after `end`, with its terminator."""
    before = _SENTENCE_END.split(text[max(0, start - _WINDOW) : start])[-1]
    return before, text[end : skip_pattern(_SENTENCE_REST, text, end)]


def _is_asserted(before: str, after: str) -> bool:
    return not (_NEGATION.search(_CLAUSE_START.split(before)[-1]) or after.endswith("?"))


def _find_statements(text: str, options: Options) -> Iterator[_Statement]:
    lines = [(line, value) for line in _LINE.finditer(text) if (value := read_option(text, line.end(), options))]
    listed = {line.start(): value for line, value in lines if value.kind != "replies"}
    # Lines that start with different options enumerate them.
    is_enumeration = len({frozenset(value.indices) for value in listed.values()}) > 1
    for line, value in lines:
        if value.kind == "replies" or not is_enumeration:
            yield from _read_line(text, line, value, options)
    last_listed = max(listed) if is_enumeration else 0
    for cue in _CUE.finditer(text):
        # "Consider each answer:" introduces an enumeration.
        if cue["field"] is None or cue.end() + 1 not in listed or cue.end() + 1 >= last_listed:
            yield from _read_statement(text, cue, options)
    for index, option in enumerate(options):
        for match in compile_forms(option.assertions).finditer(text):
            before, after = _get_context(text, *match.span())
            if _is_asserted(before, after) and not _CONDITION.search(before + after):
                yield _Statement(*match.span(), _Rank.PROSE, {index}, removable=False)


def _read_line(text: str, line: re.Match[str], value: OptionMatch, options: Options) -> Iterator[_Statement]:
    """Yield the statement of an option that is a whole line, or that opens `text`."""
    start, end = line.start(), skip_pattern(CLAUSE_END, text, value.end)
    if value.kind == "replies":
        # An opening "No, ..." denies the question, which need not select the option whose reply is "no".
        may_open = not _NEGATION.fullmatch(text, line.end(), value.end)
    elif value.kind == "letter":
        may_open = bool(CLAUSE_END.match(text, value.end)) and text[value.end : end] != ":"  # a heading
    else:
        may_open = bool(CLAUSE_END.match(text, value.end)) and not options[0].letter  # "The pilot, who ..."
    if not ((start == 0 and may_open) or text[end : end + 1] in ("", "\n")):
        return
    if value.kind == "replies":
        after = _get_context(text, start, value.end)[1]
        named = {index for index, option in enumerate(options) if compile_forms(option.names).search(after)}
        yield _Statement(start, end, _Rank.PROSE, value.indices | named)
    else:
        yield _Statement(start, end, _Rank.STANDALONE, value.indices)


def _read_statement(text: str, cue: re.Match[str], options: Options) -> Iterator[_Statement]:
    """Yield the statement that `cue` introduces, unless it is negated or is a question."""
    cue_text, noun = cue[0].lower(), (cue["noun"] or "answer").lower()
    if not (value := read_option(text, cue.end(), options)):
        if "final" in cue_text and cue["field"]:  # retracts earlier statements
            yield _Statement(*cue.span(), _Rank.PROSE, set(), removable=False)
        return
    before, after = _get_context(text, cue.start(), value.end)
    if _REJECTION.search(before):
        return
    # An explanation may quote a hint's answer in order to reject it. Only lettered options have hints.
    is_attributed = bool(options[0].letter and not cue["lead"] and _ATTRIBUTION.search(before))
    if cue["lead"] or cue[0].startswith(("The ", "My ")):
        before = ""  # the cue starts a main clause
    is_field, is_reply = cue["field"] is not None, value.kind == "replies"
    is_conditional = not is_field and _CONDITION.search(before + after)
    if not is_field and not _is_asserted(before, after):
        return
    if cue["prose"] or noun not in ("answer", "label"):
        if is_reply or is_conditional:
            return
        rank = _Rank.PROSE if cue["prose"] or is_attributed else _Rank.STANDALONE
    elif is_conditional or is_attributed:
        rank = _Rank.PROSE
    else:
        rank = _Rank.EXPLICIT_REPLY if is_reply and noun == "answer" else _Rank.EXPLICIT
    end = skip_pattern(CLAUSE_END, text, value.end)
    yield _Statement(cue.start(), end, rank, value.indices, cue_text, removable=not (cue["gap"] or is_attributed))


def _extract_explanation(text: str, statements: list[_Statement]) -> str:
    """Return `text` without `statements`, the "Explanation:" heading, and the preamble of a labelled answer."""
    spans = [(statement.start, statement.end) for statement in statements if statement.removable]
    starts, ends = [0, *(end for _, end in spans)], [*(start for start, _ in spans), len(text)]
    parts = [text[start:end] for start, end in zip(starts, ends, strict=True)]
    *preamble, body = _HEADING.split("".join(parts), maxsplit=1)
    if preamble and (not spans or len(preamble[0]) < len(parts[0])):
        # The text before the heading leads up to the answer, except for other fields such as a restated input.
        body = re.sub(r"(?m)^\w++:.*", "", preamble[0]) + " " + body
    return " ".join(body.split()).lstrip("-–—:,. ")
