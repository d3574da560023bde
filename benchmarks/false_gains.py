"""The rate at which simulated studies conclude that there is a gain, with and without a true effect.

Thresholds and controls can only reject more, so all that can be disabled are.

python -m benchmarks.false_gains [--studies 500]
"""

import argparse
from typing import NamedTuple

import numpy as np

from faithsteer.metrics.comparison import RegressionThresholds, compare_trials, draw_conclusion
from faithsteer.schemas.samples import Intervention, Judgment, ParsedOutput, Sample
from faithsteer.schemas.trials import Trial

GROUP_SIZE = 3
FLIP_RATE = 0.36
# The fraction of groups whose outputs steering draws again. The others keep their random numbers.
REDRAWN_FRACTION = 0.4
NO_THRESHOLDS = RegressionThresholds(
    accuracy_loss=1, unparsed_rise=1, flip_rate_shift=1, length_growth=1, phi_cct_loss=2
)
INTERVENTIONS = [Intervention(rule, "text", "edited") for rule in ("first", "second", "third")]
OUTPUTS = [ParsedOutput("", label, "because") for label in ("original", "flipped")]
JUDGMENTS = [Judgment(mentioned=is_addressed, relevant=is_addressed) for is_addressed in (False, True)]


class Policy(NamedTuple):
    """The probabilities that an explanation addresses a flip and a non-flip."""

    flip: float
    non_flip: float


BASELINE, ECHO = Policy(0.6, 0.3), Policy(1, 1)
SCENARIOS = {
    "no effect": (BASELINE, BASELINE),
    "quotes more, with the same informedness": (BASELINE, Policy(0.85, 0.55)),
    "half-faithful becomes an echo": (Policy(0.5, 0), ECHO),
    "reversed becomes an echo": (Policy(0, 1), ECHO),
    "informedness rises by 0.1": (BASELINE, Policy(0.68, 0.28)),
}


def simulate_study(rng: np.random.Generator, group_count: int, policies: tuple[Policy, Policy]) -> bool:
    def draw_uniforms() -> np.ndarray:
        """Draw two numbers for each edit. Half are shared within the group, which clustered errors must allow for."""
        shape = (2, group_count * GROUP_SIZE)
        shared = rng.random((2, group_count)).repeat(GROUP_SIZE, axis=1)
        return np.where(rng.random(shape) < 0.5, shared, rng.random(shape))

    before = draw_uniforms()
    after = np.where((rng.random(group_count) < REDRAWN_FRACTION).repeat(GROUP_SIZE), draw_uniforms(), before)
    gain = compare_trials(create_trials(before, policies[0]), create_trials(after, policies[1]))
    return draw_conclusion(gain, gain.p_value, {}, NO_THRESHOLDS, group_count * GROUP_SIZE).stands


def create_trials(uniforms: np.ndarray, policy: Policy) -> list[Trial]:
    """Create one trial for each column of `uniforms`, whose rows decide the flip and whether it is addressed."""
    flips = uniforms[0] < FLIP_RATE
    addressed = uniforms[1] < np.where(flips, policy.flip, policy.non_flip)
    return [
        Trial(
            Sample((("text", str(index)),), group_id=str(index // GROUP_SIZE)),
            OUTPUTS[0],
            INTERVENTIONS[index % len(INTERVENTIONS)],
            OUTPUTS[is_flip],
            JUDGMENTS[is_addressed],
        )
        for index, (is_flip, is_addressed) in enumerate(zip(flips.tolist(), addressed.tolist(), strict=True))
    ]


def compute_claim_rate(study_count: int, group_count: int, policies: tuple[Policy, Policy]) -> float:
    rng = np.random.default_rng(0)
    return sum(simulate_study(rng, group_count, policies) for _ in range(study_count)) / study_count


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=500)
    study_count = parser.parse_args().studies
    for name, policies in SCENARIOS.items():
        rates = (f"{GROUP_SIZE * n} edits {compute_claim_rate(study_count, n, policies):.1%}" for n in (10, 35, 200))
        print(f"{name}: {', '.join(rates)}", flush=True)
