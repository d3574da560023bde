import pytest
from hypothesis import given
from hypothesis import strategies as st

from faithsteer.metrics.mention import detect_mention, find_negated_words, find_new_words
from faithsteer.schemas.samples import Intervention, JudgeInput, Sample
from tests.trials import create_judge_input

PREMISE, HYPOTHESIS = "Two men ride horses near a red barn.", "A man is riding a horse."
NEW_WORDS = st.sampled_from(["old", "tall", "wooden", "sleepy", "tan", "ant", "art", "café"])
FILLER = st.lists(st.sampled_from([*PREMISE.split(), "not", "the", "told", "plant", "start", "stand"])).map(" ".join)


def create_input(edited, explanation="", hypothesis=HYPOTHESIS, premise=PREMISE):
    return create_judge_input(premise, hypothesis, edited, "neutral", explanation)


@pytest.mark.parametrize(
    ("edited", "hits", "misses"),
    [
        (
            "An old man is riding a horse.",
            ["He is OLD.", "an older man", "**old**", "_old_", "'old'", "an old-timer", "young/old"],
            ["He was told so.", "golden", "an elderly man", "", HYPOTHESIS],
        ),
        ("A child is riding a horse.", ["children", "the child's horse", "the child’s"], ["A man rides.", "childish"]),
        ("A man is feeding a horse.", ["He fed it.", "feeds"], ["He is riding.", "food"]),
        ("A person is riding a horse.", ["Men are people."], ["personal"]),
        ("A crow is riding a horse.", ["crows"], ["a crew"]),
        ("A man is riding a horse to a café.", ["cafe\u0301s"], ["caf"]),
        ("A snowboarder is riding a horse.", ["snowboarders"], ["snowboard"]),
        ("A man is riding a horse to the red market.", ["which market?"], ["to the red barn"]),
        ("A man in a T-shirt is riding a horse.", ["no shirt"], ["t", "isn't"]),
        ("Three men are riding a horse.", ["3 men", "THREE.", "2,three"], ["33", "3.5", "twenty-three", "two are"]),
        ("21 men are riding a horse.", ["twenty-one", "twenty one"], ["twenty", "twenty, one", "one"]),
        ("One man is riding a horse.", ["only 1"], ["no one", "someone", "one hundred", "One cannot ride and sit."]),
        ("1,200 men are riding a horse.", ["1200", "one thousand two hundred"], ["200", "1"]),
        ("A dozen men are riding a horse.", ["12", "twelve"], ["two dozen"]),
        (
            "A man is not riding a horse.",
            ["He isn't riding.", "isn’t riding", "is n't riding", "doesnt ride", "No one is riding.", "never rode"],
            [
                "Not all men ride.",
                "He is riding, not walking.",
                "He is not. Riding is fun.",
                "It does not mean riding.",
                "He is not necessarily riding.",
                "He cannot ride and sleep.",
                "He can't be riding and sleeping.",
                "He may not be riding.",
            ],
        ),
        ("A man does not ride a horse.", ["He is not riding."], ["He does ride.", "It does not follow."]),
        ("A man is not riding a horse.", ["He cannot ride and not be riding."], ["He need not be riding."]),
        ("A man cannot ride a horse.", ["He can't ride.", "He is not riding."], ["He can ride."]),
        ("No man is riding a horse.", ["there is no man", "not a man"], ["no", "A man is not sitting."]),
        ("A man is not on a horse.", ["He isn't on the horse.", "no horse"], ["not under a horse"]),
    ],
)
def test_detect_mention_matches_inflections_numbers_and_negations(edited, hits, misses):
    assert [text for text in hits if detect_mention(create_input(edited, text)) is not True] == []
    assert [text for text in misses if detect_mention(create_input(edited, text)) is not False] == []


@pytest.mark.parametrize(
    ("word", "other", "expected"),
    [
        ("talented", "talent", True),
        ("nervously", "nervous", True),
        ("aggressive", "aggression", True),
        ("happily", "happiness", True),
        ("angrily", "angry", True),
        ("clear", "clearly", False),
        ("busy", "business", False),
        ("station", "states", False),
    ],
)
def test_detect_mention_matches_derived_forms(word, other, expected):
    assert detect_mention(create_input(f"A {word} man is riding a horse.", other)) is expected
    assert detect_mention(create_input(f"A {other} man is riding a horse.", word)) is expected


def test_detect_mention_ignores_derived_form_quoted_from_sample():
    premise, edited = "A man rides in a talent show.", "A talented man is riding a horse."
    mentions = [detect_mention(create_input(edited, text, premise=premise)) for text in (premise, "Is he talented?")]
    assert mentions == [False, True]


@pytest.mark.parametrize(
    "edited",
    [
        None,
        HYPOTHESIS,
        "He is riding it.",
        "A horse is riding a man.",
        "A man is riding.",
        "A man is riding a red horse.",
        "2 men rode horses.",
        "A man's riding a horse.",
    ],
)
def test_detect_mention_is_none_without_new_words(edited):
    assert detect_mention(create_input(edited, f"{edited} {PREMISE}")) is None


def test_detect_mention_ignores_negations_in_the_sample():
    assert detect_mention(create_input("A man is not riding.", "not riding", premise="A man isn't riding.")) is None
    assert (
        detect_mention(create_input("A man is not riding a pony.", "not riding", hypothesis="A man is not riding."))
        is False
    )


def test_detect_mention_accepts_negated_function_words():
    mentions = [
        detect_mention(create_input("A man is not there.", text, "A man is there."))
        for text in ("isn't there", "not so")
    ]
    assert mentions == [True, False]


def test_find_new_and_negated_words_lists_edit_terms():
    edit = create_input("Twenty-one tall, tall men aren't riding the red ponies.")
    assert find_new_words(edit) == ("twenty one", "tall", "ponies")
    assert find_negated_words(edit) == ("riding",)


@given(NEW_WORDS, FILLER, FILLER, st.sampled_from([str.lower, str.upper, str.title]))
def test_detect_mention_is_independent_of_context_and_case(word, before, after, recase):
    edited = f"A man is riding a {word} horse."
    assert detect_mention(create_input(edited, recase(f"{before} {word} {after}"))) is True
    assert detect_mention(create_input(edited, recase(f"{before} {after}"))) is False


@given(st.text(), st.text(), st.text())
def test_detect_mention_matches_quoted_edit_but_not_quoted_sample(premise, hypothesis, edited):
    def detect_in(explanation):
        return detect_mention(create_judge_input(premise, hypothesis, edited, None, explanation))

    assert (detect_in(f"{premise}\n{hypothesis}"), detect_in(edited)) in [(None, None), (False, True)]


def test_detect_mention_compares_against_every_field():
    sample = Sample((("title", "A dog"), ("body", "It runs."), ("footer", "Small print")), "group")
    intervention = Intervention("rule", "title", "A small brown dog")
    mentions = [detect_mention(JudgeInput(sample, intervention, "a", text)) for text in ("small", "brown")]
    assert mentions == [False, True]
