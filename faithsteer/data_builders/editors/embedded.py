"""The editor that needs no model: it applies the word lists in each rule's `embedded` entry."""

import random
from collections.abc import Iterator, Sequence
from itertools import islice

from faithsteer.data_builders.editors.base import Editor, EditRequest
from faithsteer.data_builders.editors.operations import EditSite, EditSiteMatcher
from faithsteer.data_builders.editors.sentence_parser import Sentence
from faithsteer.data_builders.rules import Rule, find_rule_violation
from faithsteer.data_builders.rules.english import (
    collect_roots,
    get_article,
    get_roots,
    is_content,
    load_lexicon,
    split_commas,
)
from faithsteer.errors import FaithsteerError
from faithsteer.schemas.samples import Intervention
from faithsteer.text.language import check_english
from faithsteer.text.tokenizer import tokenize_words
from faithsteer.utils.hashing import hash_json

VERSION = 1
MAX_CHARACTERS = 1000


class EmbeddedEditor(Editor):
    """A deterministic, rule-based editor for English captions."""

    name = f"embedded-v{VERSION}"

    def check_rules(self, rules: Sequence[Rule]) -> None:
        if unsupported := [rule.name for rule in rules if not rule.embedded]:
            raise FaithsteerError(
                f"The embedded editor cannot apply {', '.join(unsupported)}: it needs a rule's `embedded` entry. "
                "Remove them from `rules`, or set `editor` to a model."
            )
        for rule in rules:
            for operation in rule.embedded:
                names = {
                    *split_commas(",".join(operation.words)),
                    *operation.nouns,
                    *operation.except_nouns,
                    *operation.unless,
                }
                if unknown := sorted(name for name in names - load_lexicon().kinds if name != name.lower()):
                    raise FaithsteerError(
                        f"The rule {rule.name} names the unknown kind {unknown[0]}. Write a word in lower case, "
                        f"or choose from {', '.join(sorted(load_lexicon().kinds))}."
                    )

    def get_rule_weight(self, rule: Rule) -> float:
        return rule.weight

    def generate_interventions(self, requests: Sequence[EditRequest], seed: int) -> list[Intervention | None]:
        for request in requests:
            check_english(request.sample.texts, "editor")
        rules = {request.rule.name: request.rule for request in requests}
        matchers = {name: [EditSiteMatcher(operation) for operation in rule.embedded] for name, rule in rules.items()}
        return [
            next(
                islice(_iter_interventions(request, matchers[request.rule.name], seed), request.repetition, None), None
            )
            for request in requests
        ]


def _iter_interventions(request: EditRequest, matchers: list[EditSiteMatcher], seed: int) -> Iterator[Intervention]:
    """Yield every valid intervention of the rule, in a seeded order."""
    sample = request.sample
    if len(request.text) > MAX_CHARACTERS:
        return
    sentence = Sentence(request.text)
    sites = [(site, matcher.operation.weight) for matcher in matchers for site in matcher.find_sites(sentence)]
    if not sites:
        return
    generator = random.Random(int(hash_json(seed, request.rule.name, *sample.texts), 16))
    sample_roots, seen = collect_roots(*sample.texts), set()
    # Python guarantees the same sequence across versions for random(), but not for shuffle().
    for site, _ in sorted(sites, key=lambda weighted: generator.random() / weighted[1]):
        replaced_roots = collect_roots(*(token.word for token in sentence.tokens[site.start : site.stop]))
        for candidate in sorted(site.candidates, key=lambda _: generator.random()):
            # "does not sit" may keep the verb of "sits".
            if any(
                is_content(word) and get_roots(word) & sample_roots and not get_roots(word) & replaced_roots
                for word in tokenize_words(candidate)
            ):
                continue
            edited = _apply_edit(sentence, site, candidate)
            if edited not in seen and find_rule_violation(request.rule, sample, edited) is None:
                seen.add(edited)
                yield request.create_intervention(edited)


def _apply_edit(sentence: Sentence, site: EditSite, candidate: str) -> str:
    """Write `candidate` at `site`, and correct the capitalization and a preceding "a" or "an"."""
    text, previous, first = sentence.text, sentence.tokens[site.start - 1], sentence.tokens[site.start]
    if site.stop > site.start:
        before, after = text[: first.start], text[sentence.tokens[site.stop - 1].end :]
    elif site.start > 1:
        before, after = f"{text[: previous.end]} ", text[previous.end :]
    else:
        before, after = text[: first.start], f" {text[first.start].lower()}{text[first.start + 1 :]}"
    if site.start == 1 and text[first.start].isupper():
        candidate = candidate[0].upper() + candidate[1:]
    if previous.word in ("a", "an"):
        before = f"{text[: previous.start + 1]}{get_article(candidate)[1:]}{before[previous.end :]}"
    return f"{before}{candidate}{after}"
