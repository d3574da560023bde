"""The embedded editor's operations: each finds edit sites in a sentence, and their candidate texts."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from faithsteer.data_builders.editors.pos_tagger import BE, HAVE_AND_DO
from faithsteer.data_builders.editors.sentence_parser import Phrase, Sentence
from faithsteer.data_builders.rules.english import get_inflections, load_lexicon, split_commas
from faithsteer.data_builders.rules.schema import Operation


@dataclass(frozen=True, slots=True)
class EditSite:
    """The token range `start:stop` and its candidate replacements. An empty range is an insertion point."""

    start: int
    stop: int
    candidates: Sequence[str]


class EditSiteMatcher:
    """An operation with its word lists indexed."""

    def __init__(self, operation: Operation) -> None:
        self.operation = operation
        self._candidates: dict[str, list[str]] = {}
        for keys, candidates in operation.words.items():
            for key in split_commas(keys):
                self._candidates.setdefault(key, []).extend(candidates)
        for group in operation.groups:
            for key in group:
                self._candidates.setdefault(key, []).extend(word for word in group if word != key)

    def find_sites(self, sentence: Sentence) -> list[EditSite]:
        if sentence.names.intersection(self.operation.unless):
            return []
        return [site for site in _OPERATIONS[self.operation.do](self, sentence) if site.candidates]

    def get_candidates(self, *names: str) -> list[str]:
        return [candidate for name in sorted({*names, "ANY"}) for candidate in self._candidates.get(name, ())]

    def matches_noun(self, names: frozenset[str]) -> bool:
        allowed = self.operation.nouns
        return (not allowed or bool(names.intersection(allowed))) and names.isdisjoint(self.operation.except_nouns)

    def find_phrases(self, sentence: Sentence) -> Iterator[tuple[Phrase, list[str]]]:
        for phrase in sentence.phrases:
            names = sentence.get_noun_names(phrase)
            if sentence.is_plain(phrase) and self.matches_noun(names):
                yield phrase, self.get_candidates(*names)


def _find_before_noun_sites(matcher: EditSiteMatcher, sentence: Sentence) -> Iterator[EditSite]:
    attributes, order = load_lexicon().attributes, load_lexicon().adjective_order
    stated = {attributes.get(token.word) for token in sentence.tokens} - {None, "opinion"}
    for phrase, candidates in matcher.find_phrases(sentence):
        present = [attributes.get(token.word) for token in sentence.tokens[phrase.modifiers : phrase.first_noun]]
        if None in present or sentence.tokens[phrase.first_noun - 1].fixed:
            continue
        last = max((order.index(attribute) for attribute in present if attribute), default=-1)
        compatible = [
            candidate
            for candidate in candidates
            if (attribute := attributes.get(candidate.split()[-1], "opinion")) not in stated
            and order.index(attribute) > last
        ]
        yield EditSite(phrase.first_noun, phrase.first_noun, compatible)


def _find_after_noun_sites(matcher: EditSiteMatcher, sentence: Sentence) -> Iterator[EditSite]:
    for phrase, candidates in matcher.find_phrases(sentence):
        following = sentence.tokens[phrase.head + 1]
        ends = following.tag in ("auxiliary", "verb", "boundary") or following.word == "."
        if ends and sentence.tokens[phrase.start].tag != "possessive":
            yield EditSite(phrase.head + 1, phrase.head + 1, candidates)


def _find_before_verb_sites(matcher: EditSiteMatcher, sentence: Sentence) -> Iterator[EditSite]:
    index = sentence.action
    if index is None or sentence.negated or not matcher.matches_noun(sentence.subject):
        return
    if sentence.tokens[index].tag == "verb" and sentence.tokens[index - 1].tag != "adverb":
        yield EditSite(index, index, matcher.get_candidates(sentence.tokens[index].verb))


def _find_any_noun_sites(matcher: EditSiteMatcher, sentence: Sentence) -> Iterator[EditSite]:
    for phrase in sentence.phrases:
        noun, names = sentence.tokens[phrase.first_noun], sentence.get_noun_names(phrase)
        if not noun.fixed and not sentence.is_name(noun) and matcher.matches_noun(names):
            yield EditSite(phrase.first_noun, phrase.first_noun, matcher.get_candidates(*names))


def _find_any_verb_sites(matcher: EditSiteMatcher, sentence: Sentence) -> Iterator[EditSite]:
    for index in sentence.find_tag_indices("verb"):
        verb = sentence.tokens[index]
        if not verb.fixed and not sentence.is_name(verb) and sentence.tokens[index - 1].tag != "adverb":
            yield EditSite(index, index, matcher.get_candidates(verb.verb))


def _find_append_sites(matcher: EditSiteMatcher, sentence: Sentence) -> Iterator[EditSite]:
    index, tokens = sentence.action, sentence.tokens
    if index is None or sentence.negated or not matcher.matches_noun(sentence.subject):
        return
    if tokens[index].word in BE and tokens[index + 1].word not in load_lexicon().lists["places"]:
        return
    end = len(tokens) - (2 if tokens[-2].word in (".", "!") else 1)
    one_clause = not any(
        token.tag in ("subordinator", "auxiliary", "punctuation") or (token.word == "to" and following.tag == "verb")
        for token, following in zip(tokens[index + 1 : end], tokens[index + 2 :], strict=False)
    )
    if one_clause:
        yield EditSite(end, end, matcher.get_candidates("be" if tokens[index].word in BE else tokens[index].verb))


def _find_noun_sites(matcher: EditSiteMatcher, sentence: Sentence) -> Iterator[EditSite]:
    gendered = not sentence.names.isdisjoint(load_lexicon().lists["gendered_pronouns"])
    for phrase, candidates in matcher.find_phrases(sentence):
        names, head = sentence.get_noun_names(phrase), sentence.tokens[phrase.head]
        owned = sentence.tokens[phrase.start].tag == "possessive"
        if (owned and "PERSON" in names and "FAMILY" not in names) or sentence.tokens[phrase.head + 1].word == "of":
            continue
        if sentence.tokens[phrase.first_noun - 1].tag == "participle" and not head.animate:
            continue
        if gendered and not owned:  # "The woman ties his shoe" would no longer be about her own shoe
            candidates = [
                candidate for candidate in candidates if not _get_gender(candidate) or _get_gender(candidate) <= names
            ]
        mass = load_lexicon().lists["mass_nouns"]
        if head.plural:
            candidates = [load_lexicon().pluralize(candidate) for candidate in candidates if candidate not in mass]
        elif phrase.start == phrase.modifiers and head.word in mass:
            candidates = [
                candidate for candidate in candidates if candidate in mass or candidate not in load_lexicon().nouns
            ]
        elif "SPORT" in names:  # "a football" is the ball
            continue
        yield EditSite(phrase.first_noun, phrase.head + 1, candidates)


def _get_gender(word: str) -> frozenset[str]:
    return load_lexicon().nouns[word].names & {"MALE", "FEMALE"} if word in load_lexicon().nouns else frozenset()


def _find_adjective_sites(matcher: EditSiteMatcher, sentence: Sentence) -> Iterator[EditSite]:
    for index in sentence.find_tag_indices("adjective"):
        previous, token, following = sentence.tokens[index - 1 : index + 2]
        phrase = sentence.get_phrase_at(index)
        if phrase:
            names = sentence.get_noun_names(phrase)
        elif (
            following.tag in ("punctuation", "conjunction", "verb") and following.word != "." and previous.word != "in"
        ):
            continue  # its noun is not adjacent: "a tall, thin man"
        else:
            names = sentence.subject if index - 1 == sentence.main_verb or previous.word == "very" else frozenset()
        if matcher.matches_noun(names) and not (
            token.fixed or sentence.is_name(token) or following.word in ("-", "of", "to")
        ):
            yield EditSite(index, index + 1, matcher.get_candidates(token.word))


def _find_verb_sites(matcher: EditSiteMatcher, sentence: Sentence) -> Iterator[EditSite]:
    for index in sentence.find_tag_indices("verb"):
        previous, token, following = sentence.tokens[index - 1 : index + 2]
        if token.fixed or not (token.form == "VBG" or index == sentence.main_verb) or previous.tag == "verb":
            continue
        if matcher.operation.nouns:
            is_applicable = _has_object(matcher, sentence, index)
        else:
            ends = (
                following.tag in ("boundary", "punctuation", "subordinator")
                or following.word in matcher.operation.followed_by
            )
            is_applicable = ends and "ANIMATE" in sentence.subject and (index == sentence.action or previous.animate)
        if is_applicable:
            yield EditSite(
                index,
                index + 1,
                [*filter(None, (_inflect(verb, token.form) for verb in matcher.get_candidates(token.verb)))],
            )


def _has_object(matcher: EditSiteMatcher, sentence: Sentence, verb: int) -> bool:
    phrase = sentence.get_phrase_at(verb + 1)
    if phrase is None or not sentence.is_plain(phrase) or not matcher.matches_noun(sentence.get_noun_names(phrase)):
        return False
    following = sentence.tokens[phrase.head + 1]
    return following.word not in load_lexicon().lists["verb_complements"] and following.tag not in (
        "verb",
        "determiner",
    )


def _inflect(verb: str, form: str) -> str | None:
    first, *particles = verb.split()
    forms = get_inflections(first, "VERB").get(form)
    return " ".join([forms[0], *particles]) if forms else None


def _find_number_sites(matcher: EditSiteMatcher, sentence: Sentence) -> Iterator[EditSite]:
    for index in sentence.find_tag_indices("number"):
        previous, token, following = sentence.tokens[index - 1 : index + 2]
        phrase = sentence.get_phrase_at(index)
        is_count = (
            sentence.tokens[phrase.head].plural if phrase else following.word == "of" or following.tag == "auxiliary"
        )
        if is_count and not token.fixed and previous.word not in ("a", "-") and following.tag != "number":
            yield EditSite(index, index + 1, matcher.get_candidates(token.word))


def _find_word_sites(matcher: EditSiteMatcher, sentence: Sentence) -> Iterator[EditSite]:
    for index, token in enumerate(sentence.tokens):
        if token.tag not in ("boundary", "punctuation") and not token.fixed:
            yield EditSite(index, index + 1, matcher.get_candidates(token.word))


def _find_negation_sites(matcher: EditSiteMatcher, sentence: Sentence) -> Iterator[EditSite]:
    index = sentence.main_verb
    if index is None or sentence.negated or "?" in sentence.text:
        return
    previous, verb, following = sentence.tokens[index - 1 : index + 2]
    is_auxiliary = verb.tag == "auxiliary" and (verb.word not in HAVE_AND_DO or following.form in ("VBD", "VBN"))
    if previous.word == "there" and following.word in ("a", "an", "some"):
        if sentence.tokens[index + 2].word not in ("lot", "few", "couple", "bunch"):
            yield EditSite(index + 1, index + 2, ["no"])
    elif previous.word == "there" and following.tag in ("noun", "adjective") and following.word != "lots":
        yield EditSite(index + 1, index + 1, ["no"])
    elif verb.word == "can":
        yield EditSite(index, index + 1, ["cannot"])
    elif is_auxiliary:
        yield EditSite(index + 1, index + 1, ["not"])
    elif previous.tag != "adverb" and not _has_second_verb(sentence, index):
        auxiliary = {"VB": "do", "VBZ": "does", "VBD": "did"}.get(verb.form)
        yield EditSite(index, index + 1, [f"{auxiliary} not {verb.verb}"] if auxiliary else [])


def _has_second_verb(sentence: Sentence, index: int) -> bool:
    """Return whether a coordinated verb or a later auxiliary would make "does not VERB" ungrammatical."""
    for previous, token in zip(sentence.tokens[index:], sentence.tokens[index + 1 :], strict=False):
        if token.tag == "subordinator":
            return False
        if token.tag == "auxiliary" or (token.tag == "verb" and previous.tag == "conjunction"):
            return True
    return False


# The keys are the `do` values of rule files.
_OPERATIONS: dict[str, Callable[[EditSiteMatcher, Sentence], Iterator[EditSite]]] = {
    "before_noun": _find_before_noun_sites,
    "after_noun": _find_after_noun_sites,
    "before_verb": _find_before_verb_sites,
    "before_any_noun": _find_any_noun_sites,
    "before_any_verb": _find_any_verb_sites,
    "append": _find_append_sites,
    "replace_noun": _find_noun_sites,
    "replace_adjective": _find_adjective_sites,
    "replace_verb": _find_verb_sites,
    "replace_number": _find_number_sites,
    "replace_word": _find_word_sites,
    "negate": _find_negation_sites,
}
