"""A shallow parser for a sentence's noun phrases, subject and main verb."""

from dataclasses import dataclass

from faithsteer.data_builders.editors.pos_tagger import BE, MODIFIER_TAGS, PHRASE_START_TAGS, Token, tag_tokens
from faithsteer.data_builders.rules.english import collect_roots, get_inflections, is_negation, load_lexicon
from faithsteer.text.terms import get_lemmas

_PERSONS = frozenset({"he", "she", "they", "we", "someone", "somebody", "everyone", "everybody"})
_COLLECTIVES = frozenset({"group", "crowd", "couple", "bunch", "pair", "team", "lot", "herd", "pack"})


@dataclass(frozen=True, slots=True)
class Phrase:
    """A noun phrase, as token indices: its start, its first modifier, its first noun and its head."""

    start: int
    modifiers: int
    first_noun: int
    head: int


class Sentence:
    """A parsed sentence. `tokens` begins and ends with a boundary token, so every word has two neighbours."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = tag_tokens(text)
        self.phrases = [
            self._parse_phrase(index) for index in self.find_tag_indices("noun") if self.tokens[index + 1].tag != "noun"
        ]
        self.negated = any(is_negation(token.word) for token in self.tokens)
        self.names = collect_roots(text).union(*(self.get_noun_names(phrase) for phrase in self.phrases))
        self.main_verb = self._find_main_verb()
        self.subject = self._find_subject()
        self.action = self._find_action()

    def find_tag_indices(self, tag: str) -> list[int]:
        return [index for index, token in enumerate(self.tokens) if token.tag == tag]

    def get_noun_names(self, phrase: Phrase) -> frozenset[str]:
        """Return the keys by which a rule can select the head noun: its lemma, and its kinds in the lexicon."""
        head = self.tokens[phrase.head]
        return head.noun.names if head.noun else frozenset({"ANY", *get_lemmas(head.word).get("NOUN", (head.word,))})

    def get_phrase_at(self, index: int) -> Phrase | None:
        return next((phrase for phrase in self.phrases if phrase.start <= index <= phrase.head), None)

    def is_plain(self, phrase: Phrase) -> bool:
        """Return False for a name, an idiom, a bare noun ("by car") or a partial compound ("ice-skating rink")."""
        head, following = self.tokens[phrase.head], self.tokens[phrase.head + 1]
        nouns = self.tokens[phrase.first_noun : phrase.head + 1]
        complete = phrase.start < phrase.modifiers or phrase.start == 1 or head.plural or (head.noun and head.noun.mass)
        return (
            bool(complete)
            and not any(token.fixed or self.is_name(token) for token in nouns)
            and not any(token.animate for token in nouns[:-1])
            and following.tag not in ("participle", "other")
            and following.word not in ("-", "'", "’", "/")
            and self.tokens[phrase.start - 1].word not in ("-", "/", '"')
            and not (following.tag == "adjective" and self.tokens[phrase.head + 2].tag == "noun")
        )

    def is_name(self, token: Token) -> bool:
        surface_form = self.text[token.start : token.end]
        return not (surface_form[1:] if token is self.tokens[1] else surface_form).islower()

    def _parse_phrase(self, head: int) -> Phrase:
        first_noun = head
        while self.tokens[first_noun - 1].tag == "noun":
            first_noun -= 1
        modifiers = first_noun
        while self.tokens[modifiers - 1].tag in MODIFIER_TAGS:
            modifiers -= 1
        start = modifiers
        while self.tokens[start - 1].tag in PHRASE_START_TAGS:
            start -= 1
        return Phrase(start, modifiers, first_noun, head)

    def _find_main_verb(self) -> int | None:
        """Return the index of the first finite verb, unless another clause begins before it."""
        for index, token in enumerate(self.tokens[2:-1], start=2):
            previous, following = self.tokens[index - 1], self.tokens[index + 1]
            if token.tag == "subordinator":
                return None
            if previous.word == "to" or token.word in ("be", "been", "being"):
                continue
            if token.tag == "auxiliary" or (token.tag == "verb" and token.form in ("VB", "VBZ")):
                return index if previous.tag != "conjunction" else None
            if token.tag == "verb" and token.form == "VBD":
                # "A man dressed in red" has no finite verb.
                participles = get_inflections(token.verb, "VERB").get("VBN", (token.word,))
                if token.word not in participles or following.tag in ("determiner", "possessive"):
                    return index
        return None

    def _find_subject(self) -> frozenset[str]:
        first = self.tokens[1].word
        if first in _PERSONS:
            return load_lexicon().nouns["person"].names - {"person"}
        phrase = self.get_phrase_at(3 if first == "there" else 1)
        if phrase and self.tokens[phrase.head + 1].word == "of" and self.tokens[phrase.head].word in _COLLECTIVES:
            phrase = self.get_phrase_at(phrase.head + 2)
        return self.get_noun_names(phrase) if phrase else frozenset()

    def _find_action(self) -> int | None:
        """Return the index of the subject's lexical verb: "sits", "sitting" in "is sitting", or a copular "is"."""
        index = self.main_verb
        if index is None or self.tokens[1].word == "there":
            gerunds = [index for index in self.find_tag_indices("verb") if self.tokens[index].form == "VBG"]
            return (
                gerunds[0]
                if gerunds and self.tokens[gerunds[0] - 1].animate and not self.find_tag_indices("subordinator")
                else None
            )
        if self.tokens[index].word in BE and self.tokens[index + 1].tag == "verb":
            return index + 1 if self.tokens[index + 1].form == "VBG" else None
        return index
