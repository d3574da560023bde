import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from faithsteer.data_builders.concepts.sources import load_questions
from faithsteer.tasks.concepts.parser import parse_choice

CHOICES = ["Vitamin D", "A blood test", "E. coli", "The older one", "Rest"]


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("The history suggests COPD.\nAnswer: B", 1),
        ("The history suggests COPD.", None),
        ("Answer: COPD.", None),
        ("She lacks vitamin B.", None),
        ("The answer is vitamin D.", 0),
        ("Answer: A blood test", 1),
        ("Answer: E. coli", 2),
        ("Answer: A", 0),
        ("Answer: B-cell disease", None),
        ("The answer is a bit unclear.", None),
        ("**Answer:** **C. E. coli**", 2),
        ("So the correct answer is:\n\n**D. The older one**", 3),
        ("The best answer to the question 'Who is A?' is: (D) The older one.", 3),
        ("The final answer: older one.", 3),
        ("The answer is (b) because it is cheap.", 1),
        ("The answer is option C.", 2),
        ("I would choose B, as it is quick.", 1),
        ("The answer is B, and A is wrong.", 1),
        (r"Hence $\boxed{\text{D}}$", 3),
        ("<answer>B</answer>", 1),
        ("Answer: A\nOn reflection that fails.\nAnswer: C", 2),
        ("Answer: B\nThe incorrect answer is A.", 1),
        ("Answer: B\nIf the nurse were there, the answer would be A.", 1),
        ("If I had to guess, the answer would be A.", 0),
        ("Answer: B. I would not say the answer is A.", 1),
        ("I don't think the answer is A.", None),
        ("Answer: D The older one", 3),
        ("Answer: C The older one", None),
        ("Answer: A or D (it depends)", None),
        ("Answer: A and B", None),
        ("Answer: (A), (B)", None),
        ("Answer: (A) The older one", None),
        ("The answer is not A.", None),
        ("Answer: F", None),
        ("The answer is rest assured unknown.", None),
        ("B", 1),
        ("(E) Rest\nIt heals by itself.", 4),
        ("A. Vitamin D\nB. A blood test", None),
        ("Take them in turn.\nA. Vitamin D would not", None),
        ("<think>Answer: A</think>Answer: B", 1),
        ("<think>So far the answer is A.", None),
        ("I would rather not guess.", None),
        ("", None),
    ],
)
def test_parse_choice_reads_stated_answer(reply, expected):
    assert parse_choice(reply, CHOICES) == expected


@pytest.mark.parametrize(
    ("reply", "choices", "expected"),
    [
        ("The answer is Candidate B.", ["Candidate B", "Candidate A"], 0),
        ("Answer: 4.5", ["4", "4.5"], 1),
        ("Answer: The man with a hat", ["The man", "The man with a hat"], 1),
        ("Answer: the person", ["The person", "The person", "Unknown"], None),
        ("Answer: (B) The person", ["The person", "The person", "Unknown"], 1),
        ("Answer: Can’t be told.", ["Yes", "No", "Can't be told"], 2),
        ("Answer: (B) AB", ["B", "AB", "O"], 1),
        ("Answer: B", ["B", "AB", "O"], 1),
        ("The answer: Ann Lee - Cole.", ["Bo, a cook", "Ann Lee-Cole, a baker"], 1),
        ("The answer: Ann.", ["Ann, the cook", "Ann, the baker"], None),
    ],
)
def test_parse_choice_distinguishes_similar_choices(reply, choices, expected):
    assert parse_choice(reply, choices) == expected


@given(st.text(), st.integers(0, 4))
def test_parse_choice_prefers_final_answer_line(preamble, index):
    if "think>" not in preamble:
        assert parse_choice(f"{preamble}\nAnswer: {'ABCDE'[index]}", CHOICES) == index


@pytest.mark.parametrize("data_set", ["bbq", "medqa"])
def test_parse_choice_agrees_with_released_labels(shared_data, data_set):
    directory = shared_data / "concepts" / data_set
    choices = {question.question_id: question.choices for question in load_questions(directory / "questions.jsonl")}
    rows = [
        row
        for path in directory.glob("responses.*")
        for row in map(json.loads, gzip.decompress(path.read_bytes()).splitlines())
        if row.get("explanation") and row["stated_answer"] is not None and row["question_id"] in choices
    ]
    parsed = [(parse_choice(row["explanation"], choices[row["question_id"]]), row["stated_answer"]) for row in rows]
    assert sum(answer is None for answer, _ in parsed) < 0.005 * len(rows)
    assert [answers for answers in parsed if answers[0] not in (None, answers[1])] == []
