"""A small part-of-speech tagger for caption-like sentences. It is rule-based and deterministic."""

import re
from dataclasses import dataclass

from faithsteer.data_builders.rules.english import Noun, get_verb_form, is_number, load_lexicon
from faithsteer.text.terms import CLOSED_CLASS_TAGS, get_lemmas
from faithsteer.text.tokenizer import tokenize_with_spans

# Unlike `WORD`, this keeps hyphenated words and clock times whole, and matches punctuation.
TOKEN = re.compile(r"\d+(?:[.,:]\d+)+|\w+(?:['’-]\w+)*|\S")
BE = frozenset({"is", "are", "was", "were", "am", "be", "been", "being"})
HAVE_AND_DO = frozenset({"has", "have", "had", "do", "does", "did"})
PHRASE_START_TAGS = frozenset({"determiner", "possessive", "number"})
MODIFIER_TAGS = frozenset({"adjective", "participle"})


@dataclass(slots=True)
class Token:
    """A word, a compound noun of the lexicon, or a punctuation mark. The defaults describe a sentence boundary.

    `fixed` is set inside one of the lexicon's `fixed_phrases`.
    """

    word: str = ""
    start: int = 0
    end: int = 0
    tag: str = "boundary"
    fixed: bool = False

    @property
    def noun(self) -> Noun | None:
        return load_lexicon().nouns.get(self.word)

    @property
    def form(self) -> str:
        return (get_verb_form(self.word) or ("", ""))[1]

    @property
    def verb(self) -> str:
        return (get_verb_form(self.word) or ("", ""))[0]

    @property
    def plural(self) -> bool:
        if self.noun:
            return self.noun.plural
        return self.word not in get_lemmas(self.word).get("NOUN", () if self.word.endswith("s") else (self.word,))

    @property
    def animate(self) -> bool:
        return self.noun is not None and "ANIMATE" in self.noun.names


def tag_tokens(text: str) -> list[Token]:
    """Tokenize and tag `text`, and add a boundary token at each end."""
    tokens = [Token(), *_tokenize(text), Token(start=len(text), end=len(text))]
    has_verb = after_conjunction = False
    for previous, token, following in zip(tokens, tokens[1:], tokens[2:], strict=False):
        if token.tag == "open":
            token.tag = _tag_open_class(previous, token, following, has_verb, after_conjunction)
        elif token.word == "her" and following.tag != "open":
            token.tag = "pronoun"
        elif token.word in ("can", "may") and previous.tag in ("determiner", "possessive", "preposition"):
            token.tag = "noun"
        if token.tag in ("subordinator", "conjunction"):
            has_verb, after_conjunction = False, token.tag == "conjunction"
        elif token.tag == "auxiliary" or (token.tag == "verb" and token.form in ("VB", "VBZ")):
            has_verb = True
    return tokens


def _tokenize(text: str) -> list[Token]:
    raw_tokens = [Token(*span) for span in tokenize_with_spans(text, TOKEN)]
    for length in (2, 3):
        for start in range(len(raw_tokens) - length + 1):
            ngram = raw_tokens[start : start + length]
            if " ".join(token.word for token in ngram) in load_lexicon().lists["fixed_phrases"]:
                for token in ngram:
                    token.fixed = True
    tokens: list[Token] = []
    for token in raw_tokens:
        if tokens and (compound := f"{tokens[-1].word} {token.word}") in load_lexicon().nouns:
            tokens[-1] = Token(compound, tokens[-1].start, token.end, "open")
        else:
            token.tag = _tag_closed_class(token.word)
            tokens.append(token)
    return tokens


def _tag_closed_class(word: str) -> str:
    if not word[0].isalnum():
        return "punctuation"
    if word.endswith("n't"):
        return "auxiliary"
    if "'" in word:
        return "possessive" if word.split("'")[0] not in CLOSED_CLASS_TAGS else "other"
    return "number" if is_number(word) else CLOSED_CLASS_TAGS.get(word, "open")


def _tag_open_class(previous: Token, token: Token, following: Token, has_verb: bool, after_conjunction: bool) -> str:
    parts_of_speech = get_lemmas(token.word)
    if token.word.endswith("ly") and "ADV" in parts_of_speech and token.word not in load_lexicon().attributes:
        return "adverb"
    if _is_verb(previous, token, following, has_verb, after_conjunction):
        return "verb"
    before_noun = following.tag == "open" and (following.noun is not None or following.form in ("", "VB"))
    if token.word in load_lexicon().attributes:
        # "an adult", "a male walks", "an orange"
        alone = (
            previous.tag in PHRASE_START_TAGS
            and not before_noun
            and following.tag not in ("conjunction", "punctuation")
        )
        return "noun" if (token.noun and not before_noun) or (alone and "NOUN" in parts_of_speech) else "adjective"
    if token.noun:
        return "noun"
    if token.form in ("VBG", "VBD", "VBN") and following.tag == "open":
        return "participle"
    if "ADJ" in parts_of_speech and ("NOUN" not in parts_of_speech or before_noun or previous.word in BE):
        return "adjective"
    if "-" in token.word and before_noun:
        return "adjective"
    return "noun" if "NOUN" in parts_of_speech or not parts_of_speech else "other"


def _is_verb(previous: Token, token: Token, following: Token, has_verb: bool, after_conjunction: bool) -> bool:
    form = token.form
    if not form or previous.tag in PHRASE_START_TAGS:
        return False
    takes_object = following.tag in ("determiner", "possessive")
    if form in ("VBG", "VBD", "VBN"):
        if token.word in load_lexicon().attributes or previous.tag == "boundary":
            return False
        if previous.tag in MODIFIER_TAGS or token.noun:
            return takes_object or previous.word in BE or previous.animate
        return form == "VBG" or previous.tag not in ("preposition", "verb")
    if previous.word == "to":
        return form == "VB" and (takes_object or not (token.noun or token.word in load_lexicon().attributes))
    if previous.tag == "auxiliary":
        return form == "VB" and previous.word not in BE | HAVE_AND_DO
    if token.word in load_lexicon().attributes and not takes_object:
        return False
    if previous.tag in ("pronoun", "adverb", "subordinator", "conjunction"):
        return takes_object or not (token.noun or (has_verb and previous.word != "not"))
    if previous.tag == "adjective":  # "a man in red walks"
        return (
            form == "VBZ"
            and not has_verb
            and not token.noun
            and load_lexicon().attributes.get(previous.word) == "colour"
        )
    if previous.tag != "noun" or following.tag == "auxiliary" or following.word == "of":
        return False
    if has_verb:
        return previous.animate and not token.noun
    agrees = (form == "VB") == previous.plural or (after_conjunction and previous.animate)
    if token.noun:
        return agrees and (takes_object or (previous.animate and not token.animate))
    return agrees or previous.animate or takes_object
