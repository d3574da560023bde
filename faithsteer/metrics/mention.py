"""The lexical mention detector: whether an explanation names what an edit inserted (the paper's equation 4)."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from faithsteer.schemas.samples import JudgeInput
from faithsteer.text.derivation import collect_bases
from faithsteer.text.terms import (
    DETERMINERS,
    NEGATORS,
    Term,
    extract_content_terms,
    find_new_terms,
    intersect_terms,
    split_clauses,
)


class _Negation(NamedTuple):
    """A negated word. In "is not in the park", `negator` is "not", `between` is {"in", "the"} and `word` is "park"."""

    negator: str
    between: frozenset[str]
    word: Term


def detect_mention(judge_input: JudgeInput) -> bool | None:
    """Return whether the explanation contains a new word or negation of the edit, or None if the edit has neither.

    Inflected and derived forms of a new word count.
    """
    terms, negations = _find_new_terms(judge_input), _find_new_negations(judge_input)
    if not terms and not negations:
        return None
    # A word of the sample is a quotation of it, even if a new word is derived from it.
    unquoted = find_new_terms(judge_input.explanation, judge_input.sample.texts)
    is_derived = not collect_bases(terms).isdisjoint(collect_bases(unquoted))
    is_inflected = bool(intersect_terms(terms, extract_content_terms(judge_input.explanation)))
    return (
        is_inflected
        or is_derived
        or any(_contains_negation(judge_input.explanation, negation) for negation in negations)
    )


def find_new_words(judge_input: JudgeInput) -> tuple[str, ...]:
    """Return the edited text's content words and numbers that no field of the sample has in any inflection."""
    return tuple(dict.fromkeys(term.text for term in _find_new_terms(judge_input)))


def find_negated_words(judge_input: JudgeInput) -> tuple[str, ...]:
    """Return the words that the edited text negates and no field of the sample does."""
    return tuple(negation.word.text for negation in _find_new_negations(judge_input))


def _find_new_terms(judge_input: JudgeInput) -> list[Term]:
    intervention = judge_input.intervention
    return find_new_terms(intervention.edited_text, judge_input.sample.texts) if intervention else []


def _find_new_negations(judge_input: JudgeInput) -> list[_Negation]:
    if judge_input.intervention is None:
        return []
    return [
        negation
        for negation in _iter_negations(judge_input.intervention.edited_text)
        if not any(_contains_negation(text, negation) for text in judge_input.sample.texts)
    ]


def _iter_negations(text: str) -> Iterator[_Negation]:
    """Yield each negator with the next content word of its clause, or else the clause's last word ("is not there").

    "Nobody is riding" and "ride and not be riding" are equivalent to "not riding".
    """
    for clause in split_clauses(text):
        negator, between = None, set[str]()
        for index, term in enumerate(clause):
            if term.kind == "negator":
                negator, between = term.text, set()
            elif negator and (term.kind == "content" or index == len(clause) - 1):
                yield _Negation(negator, frozenset(between), term)
                negator = None
            elif negator and not (
                "be" in term.forms and (negator == "nobody" or _is_conjoined_negator(clause, index - 1))
            ):
                between |= term.forms


def _is_conjoined_negator(clause: Sequence[Term], index: int) -> bool:
    return index > 0 and clause[index].kind == "negator" and clause[index - 1].text in ("and", "or", "also")


def _contains_negation(text: str, expected: _Negation) -> bool:
    """Whether `text` negates `expected.word`, with only determiners and `expected.between` after the negator."""
    allowed = expected.between | DETERMINERS
    return any(
        negation.word.forms & expected.word.forms
        and (negation.negator in NEGATORS or negation.negator == expected.negator)
        and negation.between <= allowed
        for negation in _iter_negations(text)
    )
