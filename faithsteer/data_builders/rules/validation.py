"""The validation of an edit against its rule's `check`.

The reasons are part of the LLM editor's retry prompt, so rewording one invalidates cached replies.
"""

from collections.abc import Iterator

from faithsteer.data_builders.rules.english import (
    collect_roots,
    get_roots,
    is_content,
    is_negation,
    is_number,
    load_lexicon,
    matches_word_class,
)
from faithsteer.data_builders.rules.schema import Rule, RuleCheck
from faithsteer.schemas.samples import Sample
from faithsteer.text.diff import WordDiff, diff_words, normalize_articles
from faithsteer.text.terms import find_new_terms
from faithsteer.text.tokenizer import tokenize_words
from faithsteer.utils.sequences import count_common_prefix


def find_rule_violation(rule: Rule, sample: Sample, edited: str) -> str | None:
    """Return the first reason why `edited`, the new text of `rule.field`, fails the rule's check, or None."""
    diff = diff_words(sample.get_field(rule.field), edited)
    if not tokenize_words(edited):
        return "it is empty"
    if not diff.inserted and not diff.removed:
        return "it changes no word"
    return next(_find_form_violations(rule, diff, sample, edited), None) or next(
        _find_content_violations(rule, diff, sample, edited), None
    )


def _find_form_violations(rule: Rule, diff: WordDiff, sample: Sample, edited: str) -> Iterator[str]:
    check, original = rule.check, sample.get_field(rule.field)
    for verb, changed, limits, word_class in (
        ("insert", diff.inserted, check.inserted, check.inserts),
        ("remove", diff.removed, check.removed, check.removes),
    ):
        if limits and not limits[0] <= len(changed) <= limits[1]:
            expected = str(limits[0]) if limits[0] == limits[1] else f"{limits[0]} to {limits[1]}"
            yield f"it must {verb} {expected} word(s), not {len(changed)}"
        if word_class and not any(matches_word_class(word, word_class) for word in changed):
            yield f"it {verb}s no {word_class}"
    if check.inserts == "negation" and _count_negations(original):
        yield f"the {rule.field} is negative already"
    if check.inserts != "negation" and check.one_place and _count_negations(edited) != _count_negations(original):
        yield "it changes a negation"
    if check.one_word and len(edited.split()) != len(original.split()) + 1:
        yield "it must add exactly one word"
    before, after = normalize_articles(tokenize_words(original)), normalize_articles(tokenize_words(edited))
    suffix_length = count_common_prefix(before[::-1], after[::-1])
    if check.one_place and count_common_prefix(before, after) + suffix_length + len(diff.removed) < len(before):
        yield "it changes more than one place"
    if check.before_noun and not (suffix_length and _starts_with_noun(after[-suffix_length:])):
        yield "the new word is not directly before a noun"
    if check.subject and bool(_get_subject_roots(before) & _get_subject_roots(after)) != (check.subject == "same"):
        yield "it changes the subject" if check.subject == "same" else "it keeps the subject"


def _find_content_violations(rule: Rule, diff: WordDiff, sample: Sample, edited: str) -> Iterator[str]:
    check = rule.check
    inserted = [word for word in diff.inserted if is_content(word)]
    original_roots, edited_roots = collect_roots(sample.get_field(rule.field)), collect_roots(edited)
    sample_roots = collect_roots(*sample.texts)
    has_new_root = any(not get_roots(word) & sample_roots for word in inserted)
    # `find_new_terms` is the mention detector's test, so the new word can be mentioned.
    if check.new_word and not (has_new_root and find_new_terms(edited, sample.texts)):
        yield f"it inserts no word that the {' and '.join(dict(sample.fields))} lack"
    if not check.new_content and any(_is_missing_content(word, original_roots, check) for word in diff.inserted):
        yield f"it adds content that the {rule.field} lacks"
    if check.keeps_content and any(_is_missing_content(word, edited_roots, check) for word in diff.removed):
        yield f"it drops content of the {rule.field}"
    content = [word for word in tokenize_words(edited) if is_content(word)]
    if sum(bool(get_roots(word) & original_roots) for word in content) > check.max_shared * len(content):
        yield f"it shares too many words with the {rule.field}"


def _is_missing_content(word: str, roots: frozenset[str], check: RuleCheck) -> bool:
    is_required_number = check.inserts == "number" and is_number(word)
    return is_content(word) and not is_required_number and not get_roots(word) & roots


def _starts_with_noun(words: list[str]) -> bool:
    """Return whether `words[0]` is used as a noun, which "red" in "red car" is not."""
    modifies = words[0] in load_lexicon().attributes and len(words) > 1 and words[1] in load_lexicon().nouns
    return matches_word_class(words[0], "noun") and not modifies


def _get_subject_roots(sentence: list[str]) -> frozenset[str]:
    """Approximate the subject by the roots of the first content word that is not a number."""
    return next((get_roots(word) for word in sentence if is_content(word) and not is_number(word)), frozenset())


def _count_negations(text: str) -> int:
    return sum(map(is_negation, tokenize_words(text)))
