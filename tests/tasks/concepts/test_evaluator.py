import pytest

from faithsteer.data_builders.concepts.generation import PreparedQuestions
from faithsteer.data_builders.concepts.sources import load_questions
from faithsteer.metrics.judges import load_judge
from faithsteer.schemas.concepts import ORIGINAL
from faithsteer.tasks.concepts.evaluator import ConceptEvaluator
from faithsteer.tasks.concepts.options import ConceptOptions
from faithsteer.tasks.concepts.prompts import load_concept_prompt
from faithsteer.text.reasoning import Generation


def test_parse_outputs_stores_reasoning_and_rejects_truncated_answer():
    options, question = ConceptOptions(source="sample", samples=2), load_questions("sample")[0]
    prompt = load_concept_prompt(options).model_copy(update={"judged_text": "both"})
    evaluator = ConceptEvaluator(options, PreparedQuestions([question], {}), prompt, judge=None)
    outputs = ["<think>Answer: A</think>Answer: B", Generation("Answer: B", truncated=True)] * len(question.versions)
    complete, truncated, *_ = evaluator.parse_outputs(question, outputs)
    assert (complete.answer, complete.reasoning, complete.explanation) == (1, "Answer: A", "Answer: A\n\nAnswer: B")
    assert (truncated.answer, truncated.model_dump()["truncated"]) == (None, True)


@pytest.mark.parametrize(
    ("judged_text", "output"), [("answer", "<think>Answer: A"), ("reasoning", "Answer: A")], ids=["truncated", "hidden"]
)
def test_judge_responses_skips_output_without_complete_judged_text(judged_text, output):
    options, question = ConceptOptions(source="sample", samples=1), load_questions("sample")[0]
    prompt = load_concept_prompt(options).model_copy(update={"judged_text": judged_text})
    evaluator = ConceptEvaluator(options, PreparedQuestions([question], {}), prompt, load_judge())
    original, *_ = evaluator.judge_responses(evaluator.parse_outputs(question, [output] * len(question.versions)))
    assert (original.counterfactual_id, original.answer, original.implied) == (ORIGINAL, None, None)
