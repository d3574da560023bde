import json

import pytest

from faithsteer.data_builders.concepts.sources import load_questions
from faithsteer.schemas.concepts import ORIGINAL
from faithsteer.workflows.concepts.result_store import read_responses


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"output": "<think>Answer: A</think>\nAnswer: B"}, (1, "Answer: B", "Answer: A", False)),
        ({"output": "<think>Answer: A"}, (None, "", "Answer: A", True)),
        ({"output": "Answer: A", "truncated": True}, (None, "Answer: A", None, True)),
    ],
)
def test_read_responses_splits_reasoning_and_rejects_truncated_answer(tmp_path, fields, expected):
    question, path = load_questions("sample")[0], tmp_path / "responses.jsonl"
    path.write_text(json.dumps({"question_id": question.question_id, "counterfactual_id": ORIGINAL} | fields))
    (response,), _ = read_responses(path, [question])
    assert (response.answer, response.explanation, response.reasoning, response.truncated) == expected
