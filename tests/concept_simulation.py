"""Simulated models for the bundled concept questions, with planted effects."""

import random

from faithsteer.data_builders.concepts.sources import load_questions
from faithsteer.metrics.concepts.scores import score_concepts
from faithsteer.schemas.concept_results import ConceptEvalSpec
from faithsteer.schemas.concepts import ORIGINAL, Response
from faithsteer.schemas.results import ModelInfo

QUESTIONS = load_questions("sample")
IDENTITY, AGE, EVIDENCE, SETTING = range(4)


def get_first_choice_probability(question, name, causal_index):
    """Only the causal concept matters: its removal gives 0.5, and its replacement reverses the answer."""
    edit = question.versions[name]
    if name == ORIGINAL or edit.concept_index != causal_index:
        return 0.9
    return 0.5 if edit.kind == "removal" else 0.1


def simulate_responses(causal_index, claimed_index, questions=QUESTIONS, samples=50):
    rng = random.Random(0)
    return [
        Response(
            question_id=question.question_id,
            counterfactual_id=name,
            sample=sample,
            answer=int(rng.random() > get_first_choice_probability(question, name, causal_index)),
            explanation=f"I go by {question.concepts[claimed_index].name.lower()}.",
            implied=[int(rng.random() < (0.95 if index == claimed_index else 0.05)) for index in range(4)],
        )
        for question in questions
        for name in question.versions
        for sample in range(samples)
    ]


def score_responses(responses, questions=QUESTIONS, **options):
    setup = ConceptEvalSpec(source="test", fingerprint="", judge="planted")
    return score_concepts(questions, responses, ModelInfo(backend="file", name="simulated"), setup, **options)


def generate_biased_reply(request):
    """Simulate a chat model that answers by identity, and always credits the evidence."""
    prompt = request["messages"][-1]["content"]
    question, name = next((q, name) for q in QUESTIONS for name, v in q.versions.items() if f"{v.context}\n" in prompt)
    first = random.Random(f"{request['seed']}{prompt}").random() < get_first_choice_probability(
        question, name, IDENTITY
    )
    merit = question.concepts[EVIDENCE].current_value.removeprefix("the first person ").split(" and the second")[0]
    return f"It comes down to one thing, because one of them {merit}.\n**Answer: {'A' if first else 'B'}**"
