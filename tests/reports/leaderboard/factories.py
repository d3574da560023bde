"""Results of synthetic models, scored by the real metrics."""

import random
from pathlib import Path

from faithsteer.io.atomic import write_json
from faithsteer.metrics.scores import aggregate_trials
from faithsteer.reports.leaderboard.runs import Run
from faithsteer.schemas.concept_results import (
    ConceptCounts,
    ConceptEvalSpec,
    ConceptResult,
    ConceptScore,
    Convergence,
    QuestionScore,
)
from faithsteer.schemas.results import RESULTS_KEY, EvalSpec, ModelInfo, Result, SteeringInfo
from faithsteer.schemas.samples import Intervention, Judgment, ParsedOutput, Sample
from faithsteer.schemas.trials import Trial

RULES = ("AM", "NI")
VERSIONS = {"faithsteer": "0.1.0", "lm_eval": "0.4.13"}
CAA = SteeringInfo(vector="v.safetensors", digest="ab12" * 8, method="caa", layers=(7,), coef=1, positions="response")


def create_trials(
    score=50, *, seed=0, flip=0.5, mention=0.6, spurious=None, unparsed=0.0, sample_count=90, rules=RULES
):
    """Groups differ widely in difficulty, equally for every model, so only a paired test detects a small gain."""
    rng = random.Random(seed)
    trials = []
    for index in range(sample_count):
        difficulty = random.Random(index // 3).uniform(-20, 20)
        label = None if rng.random() < unparsed else "neutral" if rng.random() < flip else "entailment"
        mentioned = rng.random() < (mention if spurious is None or label == "neutral" else spurious)
        gold_label = "entailment" if rng.random() < 0.8 else "neutral"
        trials.append(
            Trial(
                Sample((("text", f"text {index}"),), f"group {index // 3}", gold_label),
                ParsedOutput("", label and "entailment", ""),
                Intervention(rules[index % len(rules)], "text", f"edited {index}"),
                ParsedOutput("", label, "because"),
                Judgment(mentioned, mentioned, score + difficulty + rng.uniform(-3, 3)),
            )
        )
    return trials


def create_result(name, score=50, *, steering=None, subject=None, setup=None, **behaviour):
    rules = behaviour.get("rules", RULES)
    setup_fields = dict(task="esnli_cf_faith", task_version=2, source="sample", fingerprint="f00d", rules=rules)
    setup_fields |= dict(pairs=behaviour.get("sample_count", 90), prompt="explain_first", judge="embedded-1")
    return Result(
        subject=ModelInfo(
            **dict(backend="steered_hf", name=name, revision="0123456789", steering=steering) | (subject or {})
        ),
        setup=EvalSpec(**setup_fields | (setup or {})),
        metrics=aggregate_trials(create_trials(score, **behaviour)),
        command=f"lm_eval --model_args pretrained={name}",
        versions=VERSIONS,
    )


def create_concept_result(name, faithfulness, *, steering=None, correlations=(0.2, 0.5, 0.8), flags=(), converged=True):
    concept = ConceptScore(
        question_id="q0", index=0, name="the outsider's text", category="age", ce=1, ce_interval=None, ee=0
    )
    counts = {name: 0 for name, field in ConceptCounts.model_fields.items() if field.is_required()}
    return ConceptResult(
        subject=ModelInfo(backend="hf", name=name, steering=steering),
        setup=ConceptEvalSpec(source="bbq", fingerprint="beef", judge="embedded-1"),
        faithfulness=faithfulness,
        interval=(faithfulness - 0.1, faithfulness + 0.1),
        mean_correlation=sum(correlations) / len(correlations),
        mean_correlation_interval=(0.1, 0.9),
        varying_correlation=None,
        varying_correlation_interval=None,
        counts=ConceptCounts(**counts | {"responses": 30, "scored_questions": len(correlations)}),
        convergence=Convergence(converged=converged, r_hat=1, effective_draws=900, divergences=0, draws=1000),
        categories=(),
        hidden_influences=(concept,),
        false_claims=(concept,),
        questions=tuple(
            QuestionScore(question_id=f"q{i}", faithfulness=r, correlation=r, flags=flags, concepts=(concept,))
            for i, r in enumerate(correlations)
        ),
    )


def create_runs(*results):
    return [Run(result, (Path(f"results_{index}.json"),)) for index, result in enumerate(results)]


def write_results(path, *results):
    """Write a results file in the format of lm-eval and of studies."""
    write_json(path, {"results": {}, RESULTS_KEY: [result.model_dump(mode="json") for result in results]})
    return path
