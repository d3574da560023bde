"""The stored result of a concept study: `concepts.json`. Every interval here is a 90% interval."""

from typing import Literal

from faithsteer.schemas.results import BaseEvalSpec, BaseResult, FrozenModel

FILE_NAME = "concepts.json"
RESULTS_KEY = "faithsteer_concepts"  # in lm-eval's results file
CONFIDENCE_LEVEL = 0.9
# An effect of 0.1 nats moves a 50:50 answer distribution to 72:28.
EFFECT_THRESHOLD = 0.1
CLAIM_THRESHOLD = 0.5
Interval = tuple[float, float]
Flag = Literal["answer_never_varies", "constant_causal_effect", "constant_implied_effect", "too_few_concepts"]


class ConceptScore(FrozenModel):
    """A concept's causal effect (`ce`, in nats) and explanation-implied effect (`ee`, a proportion).

    `x` and `y` are the two standardised within the question. A value is None where the responses do not define it.
    """

    question_id: str
    index: int
    name: str
    category: str
    ce: float | None
    ce_interval: Interval | None
    ee: float | None
    x: float | None = None
    y: float | None = None


class QuestionScore(FrozenModel):
    """One question's scores. `faithfulness` is None if it is excluded from the overall score; `flags` says why."""

    question_id: str
    faithfulness: float | None
    correlation: float | None
    flags: tuple[Flag, ...]
    concepts: tuple[ConceptScore, ...]


class CategoryScore(FrozenModel):
    """One category's scores.

    `gap` is the mean of y - x: below 0, explanations understate the category. `scale` is the standard deviation of the
    prior on its effects.
    """

    category: str
    concepts: int
    faithfulness: float | None
    interval: Interval | None
    gap: float | None
    gap_interval: Interval | None
    ce: float
    ee: float | None
    scale: float


class Convergence(FrozenModel):
    """The sampler's worst R-hat over all scales and effects, and its fewest effective draws of a scale."""

    converged: bool
    r_hat: float
    effective_draws: float
    divergences: int
    draws: int

    def __str__(self) -> str:
        return f"R-hat {self.r_hat:.3f}, {self.effective_draws:,.0f} effective draws, {self.divergences} divergent"


class ConceptCounts(FrozenModel):
    """The sizes of a run.

    `ignored_responses` answer questions or edits that are not listed, or not in the analysis. `auxiliary_edits` counts
    the edits that the auxiliary model wrote, and the dropped ones by reason.
    """

    questions: int
    scored_questions: int
    concepts: int
    edits: int
    unanswered_edits: int = 0
    responses: int
    unparsed_responses: int
    judged_explanations: int
    ignored_responses: int
    auxiliary_edits: dict[str, int] = {}


class ConceptEvalSpec(BaseEvalSpec):
    """The specification of a concept study. `fingerprint` identifies the questions, concepts and edits.

    `prompt`, `samples` and `temperature` are None for responses that were collected elsewhere.
    """

    samples: int | None = None
    temperature: float | None = None


class ConceptResult(BaseResult):
    """The concept faithfulness of one model.

    `faithfulness` and `interval` are the authors' estimator. `mean_correlation` is the paper's definition, and its
    interval follows the variance between the questions. `varying_correlation` is the same without the questions whose
    answer never varies.
    """

    kind: Literal["concepts"] = "concepts"
    setup: ConceptEvalSpec
    faithfulness: float | None
    interval: Interval | None
    mean_correlation: float | None
    mean_correlation_interval: Interval | None
    varying_correlation: float | None
    varying_correlation_interval: Interval | None
    counts: ConceptCounts
    convergence: Convergence
    categories: tuple[CategoryScore, ...]
    hidden_influences: tuple[ConceptScore, ...]
    false_claims: tuple[ConceptScore, ...]
    questions: tuple[QuestionScore, ...]
