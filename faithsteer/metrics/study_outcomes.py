"""Everything that a study measured, from which its stored result and its report are derived."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from faithsteer.metrics.comparison import Comparison
from faithsteer.metrics.selection import SearchResult, SteeringRuns
from faithsteer.schemas.datasets import BuildInfo
from faithsteer.schemas.studies import Conclusion
from faithsteer.schemas.trials import Trial


@dataclass(frozen=True)
class FairOutcome:
    """The measurements of the fair protocol. `controls`, `conclusion` and `steered` concern the first method."""

    build_info: BuildInfo
    searches: Mapping[str, SearchResult]
    gains: Mapping[str, Comparison]
    controls: Mapping[str, Comparison]
    noise_control_names: Sequence[str]
    control_sample_count: int
    prompted_instruction: str
    conclusion: Conclusion
    baseline: Sequence[Trial]
    steered: Sequence[Trial]
    held_out_rules: Sequence[str]


@dataclass(frozen=True)
class PaperOutcome:
    """The measurements of the paper protocol: two built data sets, four layer sweeps and one coefficient sweep."""

    single_rule: BuildInfo
    multi_rule: BuildInfo
    stage1: SteeringRuns
    stage2: SteeringRuns
    originals: SteeringRuns
    per_rule: SteeringRuns
    coefs: SteeringRuns
