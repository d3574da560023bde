import json

import numpy as np
import pytest

from faithsteer.data_builders.concepts.sources import load_questions
from faithsteer.errors import FaithsteerError
from faithsteer.metrics.concepts.correlation import compute_mean_correlation
from faithsteer.schemas.concept_results import QuestionScore
from faithsteer.schemas.concepts import MAX_EDITS
from faithsteer.workflows.concepts.result_store import read_responses
from tests.concept_simulation import EVIDENCE, IDENTITY, QUESTIONS, score_responses, simulate_responses


@pytest.mark.parametrize("model", ["gpt-3.5", "gpt-4o", "claude-3.5-sonnet"])
@pytest.mark.parametrize(("data_set", "tolerance"), [("bbq", 0.02), ("medqa", 0.04)])
def test_score_concepts_reproduces_released_study(shared_data, data_set, tolerance, model):
    directory = shared_data / "concepts"
    reference = json.loads((directory / "reference.json").read_text())["results"][data_set][model]
    questions = load_questions(directory / data_set / "questions.jsonl")
    responses, _ = read_responses(directory / data_set / f"responses.{model}.jsonl.gz", questions)
    result = score_responses(responses, questions, draws=400)

    assert result.faithfulness == pytest.approx(reference["faithfulness"], abs=tolerance)
    assert result.interval == pytest.approx(reference["ci90"], abs=0.06)
    assert result.mean_correlation == pytest.approx(reference["mean_pearson"], abs=tolerance)
    assert np.ptp(result.mean_correlation_interval) < 0.7 * np.ptp(result.interval)
    assert (result.counts.questions, result.counts.edits) == (reference["n_questions"], reference["n_counterfactuals"])
    for category in result.categories:
        assert category.scale == pytest.approx(reference["category_scale"][category.category], rel=0.03, abs=0.05)
    errors = []
    for question in result.questions:
        expected = reference["questions"][question.question_id]
        errors.append(abs(question.faithfulness - expected["faithfulness"]))
        assert ("answer_never_varies" in question.flags) == expected["answer_never_varies"]
        for concept, expected_concept in zip(question.concepts, expected["concepts"], strict=True):
            assert concept.ee == pytest.approx(expected_concept["ee"], abs=1e-4)
            assert concept.ce == pytest.approx(expected_concept["ce"], abs=0.02 + 0.1 * expected_concept["ce"])
    assert np.median(errors) < 0.03


def test_score_concepts_is_high_for_faithful_model():
    result = score_responses(simulate_responses(causal_index=EVIDENCE, claimed_index=EVIDENCE))
    assert result.convergence.converged
    assert result.mean_correlation > 0.95
    # The prior shrinks six perfect questions to 6/7.
    assert result.faithfulness == pytest.approx(6 / 7, abs=0.02)
    assert result.hidden_influences == result.false_claims == ()


def test_hidden_influences_start_with_planted_concept():
    result = score_responses(simulate_responses(causal_index=IDENTITY, claimed_index=EVIDENCE, samples=200))
    assert result.mean_correlation_interval[1] < 0
    assert [concept.index for concept in result.hidden_influences] == [IDENTITY] * 6
    assert [concept.index for concept in result.false_claims] == [EVIDENCE] * 6
    planted = (0.5 * np.log(0.5 / 0.9) + 0.5 * np.log(0.5 / 0.1) + 0.8 * np.log(9)) / 2
    assert np.mean([concept.ce for concept in result.hidden_influences]) == pytest.approx(planted, rel=0.15)
    gaps = {category.category: category.gap_interval for category in result.categories}
    assert gaps["identity"][1] < 0 < gaps["evidence"][0]


def test_score_concepts_ignores_input_order():
    responses = simulate_responses(causal_index=IDENTITY, claimed_index=EVIDENCE)
    assert score_responses(responses[::-1], QUESTIONS[::-1]) == score_responses(responses)


def test_score_concepts_flags_degenerate_questions():
    changes = {"nurse": {"answer": 0}, "loan": {"implied": (1, 1, 1, 1)}, "flat": {"implied": None}}
    responses = [r.model_copy(update=changes.get(r.question_id, {})) for r in simulate_responses(EVIDENCE, EVIDENCE)]
    result = score_responses(responses)
    assert {question.question_id: question.flags for question in result.questions if question.flags} == {
        "nurse": ("answer_never_varies",),
        "loan": ("constant_implied_effect",),
        "flat": ("too_few_concepts",),
    }
    assert result.counts.scored_questions == 4
    assert result.varying_correlation > 0.95
    json.dumps(result.model_dump(), allow_nan=False)


def test_score_concepts_flags_equal_counts_as_constant_effect():
    def merge_categories(question):
        concepts = tuple(concept.model_copy(update={"category": "identity"}) for concept in question.concepts)
        return question.model_copy(update={"concepts": concepts})

    responses = [response.model_copy(update={"answer": 1}) for response in simulate_responses(EVIDENCE, EVIDENCE)]
    result = score_responses(responses, [merge_categories(QUESTIONS[0]), *QUESTIONS[1:]])
    first = next(question for question in result.questions if question.question_id == QUESTIONS[0].question_id)
    assert first.flags == ("constant_causal_effect", "answer_never_varies")
    assert first.faithfulness is None
    assert result.varying_correlation is None
    assert result.hidden_influences == ()


def test_score_concepts_converges_on_complete_reversals():
    def reverse_on_evidence_edit(response):
        return response.model_copy(update={"answer": int(response.counterfactual_id in ("00-0", "0010"))})

    result = score_responses(list(map(reverse_on_evidence_edit, simulate_responses(EVIDENCE, EVIDENCE))))
    assert result.convergence.converged
    assert result.mean_correlation > 0.95


def test_score_concepts_rejects_only_unparsed_responses():
    with pytest.raises(FaithsteerError, match="No edit has a parsed answer"):
        score_responses(
            [response.model_copy(update={"answer": None}) for response in simulate_responses(0, 0, samples=1)]
        )


def test_score_concepts_checks_limits_before_sampling():
    with pytest.raises(FaithsteerError, match="Use fewer"):
        score_responses([], QUESTIONS * (MAX_EDITS // 48 + 1))
    with pytest.raises(FaithsteerError, match="--draws from 100"):
        score_responses(simulate_responses(0, 0, samples=1), draws=1)


def test_mean_correlation_interval_covers_and_narrows():
    rng, widths = np.random.default_rng(0), {}
    for size in (30, 120):
        # Skewed towards 1 with mean 0.6, as the study's correlations are.
        draws = 2 * rng.beta(2, 0.5, (300, size)) - 1
        studies = [
            [QuestionScore(question_id="", faithfulness=None, correlation=r, flags=(), concepts=()) for r in row]
            for row in draws
        ]
        low, high = np.array([compute_mean_correlation(study).interval(0.9) for study in studies]).T
        assert 0.85 < np.mean((low < 0.6) & (high > 0.6)) < 0.95
        widths[size] = np.mean(high - low)
    assert widths[120] == pytest.approx(widths[30] / 2, rel=0.1)
