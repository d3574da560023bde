from hypothesis import given
from hypothesis import strategies as st

from faithsteer.text.diff import WordDiff, diff_words, find_changed_spans
from faithsteer.text.tokenizer import tokenize_words

sentences = st.lists(st.sampled_from(["A", "an", "dog,", "Isn’t", "3.5", "red-hot", "."]), max_size=8).map(" ".join)


def test_diff_words_ignores_article_change():
    assert diff_words("A man sits.", "An old man.") == WordDiff(("old",), ("sits",))


def test_find_changed_spans_returns_character_slices():
    original, edited = "The Dog runs, fast.", "The big, Red dog runs."
    spans = [(original[removed], edited[inserted]) for removed, inserted in find_changed_spans(original, edited)]
    assert spans == [("", "big, Red"), ("fast", "")]


@given(sentences, sentences)
def test_find_changed_spans_reconstructs_edited_words(original, edited):
    patched = original
    for removed, inserted in reversed(find_changed_spans(original, edited)):
        patched = f"{patched[: removed.start]} {edited[inserted]} {patched[removed.stop :]}"
    assert tokenize_words(patched) == tokenize_words(edited)
