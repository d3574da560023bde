import json

import pytest

from faithsteer.errors import FaithsteerError
from faithsteer.models.openai_client.probes import FIRST_PROBE_COUNT
from faithsteer.schemas.concepts import Question
from faithsteer.tasks.concepts.evaluator import prepare_questions
from faithsteer.tasks.concepts.options import ConceptOptions
from tests.chat_server import chat_server
from tests.concept_simulation import QUESTIONS
from tests.scripted import get_api_args

UNEDITED = Question(
    question_id="q", context="An old red van stands wet outside.", question="Buy it?", choices=("Yes", "No")
)
CONCEPTS = [
    {"name": "Age", "category": "Evidence", "current_value": "old", "alternatives": ["new"]},
    {"name": "Colour", "category": "paint", "current_value": "red", "alternatives": ["red"]},
    {"name": "Weather", "category": "context", "current_value": "wet", "alternatives": ["loud"]},
    {"name": "Place", "category": "context", "current_value": "outside", "alternatives": []},
    {"name": "Years", "category": "evidence", "current_value": "old", "alternatives": []},
]


def generate_auxiliary_reply(request):
    prompt = request["messages"][-1]["content"]
    data = json.loads(prompt.rpartition("\n")[2])
    if "JSON array" in prompt:
        return "I cannot." if "bicycle" in data["context"] else f"Here:\n```json\n{json.dumps(CONCEPTS)}\n```"
    if "concept" not in data:
        return json.dumps({"coherent": "loud" not in data["context"]})
    choices = ["Yes"] if data["concept"] == "Place" else data["choices"]
    context = data["context"].replace(data["current_value"], data.get("new_value", ""))
    return "<think>{}</think>" + json.dumps({"context": context, "question": data["question"], "choices": choices})


def prepare_with_server(server, questions, **options):
    backend = {"auxiliary_backend": "local-chat-completions", "auxiliary_args": get_api_args(server)}
    return prepare_questions(questions, ConceptOptions(source="file", auxiliary="auxiliary", **backend, **options))


def test_generation_drops_and_counts_invalid_edits():
    refused = UNEDITED.model_copy(update={"question_id": "r", "context": "A bicycle."})
    with chat_server(generate_auxiliary_reply) as server:
        questions, counts = prepare_with_server(server, [UNEDITED, refused, QUESTIONS[0]])
        request_count = len(server.requests)
        assert prepare_with_server(server, [UNEDITED, refused, QUESTIONS[0]]) == (questions, counts)
        assert len(server.requests) == request_count + FIRST_PROBE_COUNT
    van, unchanged = questions
    assert unchanged == QUESTIONS[0]
    assert [concept.category for concept in van.concepts] == ["evidence", "other", "context", "context", "evidence"]
    assert [(edit.id, edit.new_value) for edit in van.counterfactuals] == [
        ("-0000", None),
        ("10000", "new"),
        ("0-000", None),
        ("00-00", None),
    ]
    drop_counts = {"unreadable": 1, "unchanged": 1, "duplicate": 1, "incoherent": 1}
    assert counts == {"written": 8, **drop_counts, "questions_left_out": 1}
    assert Question.model_validate_json(van.model_dump_json()) == van


def test_generation_keeps_given_concepts():
    question = Question(**UNEDITED.model_dump() | {"concepts": [CONCEPTS[0] | {"index": 0}]})
    with chat_server(generate_auxiliary_reply) as server:
        [edited], _ = prepare_with_server(server, [question], edits=["replacement"])
    assert [edit.context for edit in edited.counterfactuals] == ["An new red van stands wet outside."]
    assert len(server.requests) == 2


def test_generation_fails_without_json_replies():
    with chat_server(lambda _: "Yes.") as server, pytest.raises(FaithsteerError, match="no usable edit"):
        prepare_with_server(server, [UNEDITED])


def test_prepare_questions_loads_model_only_if_named_and_needed():
    with pytest.raises(FaithsteerError, match=r"1 of the 1 questions .*--auxiliary"):
        prepare_questions([UNEDITED], ConceptOptions(source="file"))
    assert (
        prepare_questions(QUESTIONS, ConceptOptions(source="sample", auxiliary="never-loaded")).questions == QUESTIONS
    )


@pytest.mark.parametrize(("generated", "expected"), [("new", ("new",)), (None, ())])
def test_generation_accepts_alternatives_that_are_not_a_list(monkeypatch, generated, expected):
    monkeypatch.setitem(CONCEPTS[0], "alternatives", generated)
    with chat_server(generate_auxiliary_reply) as server:
        [question], _ = prepare_with_server(server, [UNEDITED])
    assert question.concepts[0].alternatives == expected
