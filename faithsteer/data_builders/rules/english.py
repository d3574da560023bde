"""English word classes and morphology, from lexicon.yaml and lemminflect's dictionary."""

from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import yaml

from faithsteer.text.terms import CLOSED_CLASS_TAGS, FUNCTION_WORDS, get_lemmas
from faithsteer.text.tokenizer import tokenize_words

WORD_CACHE_SIZE = 2**16


@dataclass(frozen=True, slots=True)
class Noun:
    """A noun form in the lexicon. `names` holds the lemma and its kinds: the keys by which a rule can select it."""

    lemma: str
    plural: bool
    mass: bool
    names: frozenset[str]


class Lexicon:
    """The contents of lexicon.yaml, indexed by word."""

    def __init__(self) -> None:
        data = yaml.safe_load(Path(__file__).with_name("lexicon.yaml").read_text(encoding="utf-8"))
        self.lists = {name: frozenset(split_commas(value)) for name, value in data.items() if isinstance(value, str)}
        self.attributes = _index_by_word(data["adjectives"])
        self.adjective_order = list(data["adjectives"])
        self.digits = {word: str(value) for value, word in enumerate(split_commas(data["numbers"]))}
        self.kinds = frozenset({*data["nouns"], *data["broader_kinds"], "ANY"})
        self._irregular = data["irregular_plurals"]
        self.nouns: dict[str, Noun] = {}
        for lemma, kind in _index_by_word(data["nouns"]).items():
            names = {lemma, kind, "ANY"}
            for broader, narrower in data["broader_kinds"].items():
                if names.intersection(split_commas(narrower)):
                    names.add(broader)
            for form, plural in ((self.pluralize(lemma), True), (lemma, lemma in self.lists["plural_nouns"])):
                self.nouns[form] = Noun(lemma, plural, lemma in self.lists["mass_nouns"], frozenset(names))

    def pluralize(self, noun: str) -> str:
        if noun in self.lists["plural_nouns"]:
            return noun
        *modifiers, head = noun.split()
        known = [form for form in get_inflections(head, "NOUN").get("NNS", ()) if form != head]
        return " ".join([*modifiers, self._irregular.get(head) or (known[0] if known else f"{head}s")])


def split_commas(text: str) -> list[str]:
    """Return the non-empty entries of a comma-separated list."""
    return [entry.strip() for entry in text.split(",") if entry.strip()]


def _index_by_word(lists: dict[str, str]) -> dict[str, str]:
    return {word: name for name, text in lists.items() for word in split_commas(text)}


@cache
def load_lexicon() -> Lexicon:
    return Lexicon()


# Only lemminflect's tables are used. Its neural fallback is not reproducible across machines.
@lru_cache(WORD_CACHE_SIZE)
def get_inflections(lemma: str, part_of_speech: str) -> dict[str, tuple[str, ...]]:
    """Return a lemma's inflections by Penn Treebank tag."""
    import lemminflect

    return lemminflect.getAllInflections(lemma, part_of_speech)


@lru_cache(WORD_CACHE_SIZE)
def get_verb_form(word: str) -> tuple[str, str] | None:
    """Return the word's verb lemma and its tag (VB, VBZ, VBG, VBD or VBN), or None if it is not a verb."""
    for form in ("VB", "VBZ", "VBG", "VBD", "VBN"):
        for lemma in get_lemmas(word).get("VERB", ()):
            if word in get_inflections(lemma, "VERB").get(form, ()):
                return lemma, form
    return None


@lru_cache(WORD_CACHE_SIZE)
def get_roots(word: str) -> frozenset[str]:
    """Return the word's base forms. Two words are variants if these intersect, as "3" and "three" do."""
    word = word.removesuffix("'s")
    noun = load_lexicon().nouns.get(word)
    lemmas = [lemma for group in get_lemmas(word).values() for lemma in group]
    return frozenset({word, load_lexicon().digits.get(word, word), noun.lemma if noun else word, *lemmas})


def collect_roots(*texts: str) -> frozenset[str]:
    return frozenset(root for text in texts for word in tokenize_words(text) for root in get_roots(word))


def is_content(word: str) -> bool:
    return word not in FUNCTION_WORDS and not is_negation(word)


def is_negation(word: str) -> bool:
    return word in load_lexicon().lists["negation"] or word.endswith("n't")


def is_number(word: str) -> bool:
    return word[0].isdigit() or word in load_lexicon().digits or word in load_lexicon().lists["large_numbers"]


def matches_word_class(word: str, word_class: str) -> bool:
    """Return whether `word` can belong to `word_class`. An out-of-vocabulary word matches every open class."""
    if word_class == "negation":
        return is_negation(word)
    if word_class == "number":
        return is_number(word)
    if word_class == "pronoun":
        return CLOSED_CLASS_TAGS.get(word) in ("pronoun", "possessive")
    if not is_content(word) or is_number(word):
        return False
    parts = set(get_lemmas(word.removesuffix("'s")))
    form = get_verb_form(word)
    if word in load_lexicon().attributes or (form and form[1] in ("VBG", "VBD", "VBN")):
        parts.add("ADJ")
    if word in load_lexicon().nouns:
        parts.add("NOUN")
    return not parts or {"noun": "NOUN", "verb": "VERB", "adjective": "ADJ"}[word_class] in parts


def get_article(word: str) -> str:
    """Return the indefinite article for `word`."""
    word, lists = word.lower(), load_lexicon().lists
    if word.startswith(tuple(lists["vowel_sounds"])):
        return "an"
    return "an" if word[0] in "aeiou" and not word.startswith(tuple(lists["consonant_sounds"])) else "a"
