from hypothesis import given
from hypothesis import strategies as st

from faithsteer.text.terms import extract_content_terms

UNITS = "zero one two three four five six seven eight nine".split()  # noqa: SIM905
TENS = {2: "twenty", 4: "forty", 9: "ninety"}


@given(st.integers(1, 9), st.sampled_from(list(TENS)), st.integers(1, 9), st.sampled_from([" ", " and "]))
def test_extract_content_terms_parses_number_words(hundreds, tens, units, separator):
    (term,) = extract_content_terms(f"{UNITS[hundreds]} hundred{separator}{TENS[tens]}-{UNITS[units]}")
    assert term.forms == {f"{hundreds}{tens}{units}"}


def test_extract_content_terms_separates_adjacent_numbers():
    assert [term.text for term in extract_content_terms("two three-year-olds and four and five")] == [
        *("two", "three", "year", "olds", "four", "five")
    ]
