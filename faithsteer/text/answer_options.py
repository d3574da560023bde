"""The options that an answer selects from, and how one is read at a given index of a text."""

import re
from collections.abc import Iterable
from functools import lru_cache
from string import ascii_uppercase
from typing import NamedTuple

from faithsteer.text.markup import strip_markup

_PREFIX = re.compile(
    r"[\s\"'“‘$]{0,8}(?:(?:most likely|likely|probably|clearly|therefore) )?"
    r"(?:(?:not|neither) (?:an? )?\w+(?:,? n?or (?:an? )?\w+)?,? but(?: rather| it is)? )?",
    re.I,
)
_LETTER = re.compile(r"(?i:(?:option|choice) )?(?:[(\[]([A-Za-z])[)\]]|([A-Za-z])(?:\)|(?=\.?$))|([A-Z])\b)", re.M)
_SEPARATOR = re.compile(r"[.:,]?(?: [-–—])? ?")
_CONJUNCTION = re.compile(r"[.\"']? ?(?:,? ?(?:or|and|but|&) |, |/ ?)(?:possibly |maybe |perhaps )?", re.I)
CLAUSE_END = re.compile(
    r"[\"'”)\]$]{0,2}(?:[.,](?!\d)[\"”]?|[;:!]|$|(?= ?[(/}]| [-–—&]|[–—]| \w{1,20}:| (?:or|and|because|since|as)\b))",
    re.I | re.M,
)
# "(A) is wrong", "Entailment: No", "(A) The plumber: unlikely."
_REFUTATION = re.compile(
    r" (?:is (?:not|wrong|incorrect|unlikely)|isn't)\b|(?::| [-–—]) (?:no|false|wrong|incorrect|unlikely)(?:[.,]|$)",
    re.I | re.M,
)


class Option(NamedTuple):
    """One possible answer. The strings are literal text, matched without regard to case or a leading article."""

    names: tuple[str, ...]  # valid in any statement: "entailment", the text of a choice
    letter: str | None = None  # upper case
    replies: tuple[str, ...] = ()  # valid only where an answer is expected: "yes"
    assertions: tuple[str, ...] = ()  # statements that select the option without an answer cue


type Options = tuple[Option, ...]


class OptionMatch(NamedTuple):
    """The options that a span names, and the end of the span."""

    indices: set[int]
    end: int
    kind: str  # "letter", "names" or "replies"


def build_choice_options(choices: Iterable[str]) -> Options:
    """Return options lettered from A. The text before a choice's first comma ("Ann, a baker") also names it."""
    texts = tuple(choices)
    if len(texts) > len(ascii_uppercase):
        raise ValueError(f"choices has {len(texts)} items; the maximum is {len(ascii_uppercase)}")
    return tuple(Option((text, text.partition(", ")[0]), ascii_uppercase[index]) for index, text in enumerate(texts))


@lru_cache(maxsize=4096)
def compile_forms(forms: tuple[str, ...]) -> re.Pattern[str]:
    """Compile a pattern for the longest of `forms`. Spaces, hyphens and commas between words are interchangeable."""
    cores = {re.sub(r"(?i)^(?:the|an?) (?=\w\w)", "", strip_markup(form).rstrip(".")) for form in forms} - {""}
    words = (re.split(r"(?<=[^\W\d])(?:,? |[-_])(?=[^\W\d])", core) for core in sorted(cores, key=len, reverse=True))
    pattern = "|".join("[ ,_-]{1,3}".join(map(re.escape, parts)) for parts in words) or "(?!)"
    return re.compile(rf"(?<!\w)[(\[]?(?:(?:the|an?) )?(?:{pattern})(?![\w-]|'\w|\.\d)", re.I)


def _match_form(text: str, start: int, options: Options, kind: str) -> OptionMatch:
    """Match the longest name or reply (`kind`) at `start`. Options that share it are all returned."""
    matches = (compile_forms(getattr(option, kind)).match(text, start) for option in options)
    ends = [match.end() if match else 0 for match in matches]
    end = max(ends, default=0)
    return OptionMatch({index for index, option_end in enumerate(ends) if option_end == end > 0}, end, kind)


def _match_option(text: str, start: int, options: Options) -> OptionMatch:
    """Match a name, a reply, a letter, or a letter and a name, whichever is longest."""
    values = [_match_form(text, start, options, kind) for kind in ("names", "replies")]
    if letter := _LETTER.match(text, start):
        indices = {
            index for index, option in enumerate(options) if option.letter == letter[letter.lastindex or 0].upper()
        }
        name = _match_form(text, skip_pattern(_SEPARATOR, text, letter.end()), options, "names")
        indices = indices & name.indices or indices | name.indices
        values.insert(0, OptionMatch(indices, name.end or letter.end(), "letter"))
        if values[1].indices and values[1].end >= max(values[0].end, letter.end() + 1):
            return values[1]  # "A blood test" and "E. coli" are names
    return max(values, key=lambda value: value.end if value.indices else 0)


def skip_pattern(pattern: re.Pattern[str], text: str, start: int) -> int:
    return match.end() if (match := pattern.match(text, start)) else start


def read_option(text: str, start: int, options: Options) -> OptionMatch | None:
    """Read the option at `start`, and an alternative that follows it ("A or C")."""
    start = skip_pattern(_PREFIX, text, start)
    value = _match_option(text, start, options)
    if not value.indices or text.startswith("?", value.end) or _REFUTATION.match(text, value.end):
        return None
    if conjunction := _CONJUNCTION.match(text, value.end):
        other = _match_option(text, conjunction.end(), options)
        if (
            value.kind == other.kind == "replies"
            and conjunction[0] == ", "
            and " " in text[conjunction.end() : other.end]
        ):
            return other  # "No, we cannot tell"
        # In "B, and A is wrong", the second option starts a new clause.
        if other.indices and (conjunction[0] not in (", ", ", and ", ", but ") or CLAUSE_END.match(text, other.end)):
            return OptionMatch(value.indices | other.indices, other.end, value.kind)
    # A single word may start an unrelated phrase: "no doubt", "a neutral expression", "A man".
    is_delimited = re.search(r"\w{2}.* |\)", re.sub(r"(?i)^(?:the|an?) ", "", text[start : value.end]))
    return value if is_delimited or CLAUSE_END.match(text, value.end) else None
