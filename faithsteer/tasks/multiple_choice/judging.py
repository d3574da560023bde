"""How the explanations of a word-insertion test on choices are judged."""

from dataclasses import replace
from pathlib import Path

from faithsteer.metrics.judges.embedded.esnli import RELEVANCE_GRADER
from faithsteer.metrics.judgments import JudgingSpec


def create_judging_spec(description: str, inputs: str, case_file: Path) -> JudgingSpec:
    """Return the criteria, with the arguments of `JudgingSpec.from_description` and the task's labelled cases.

    The embedded judge grades only relevance. Its faithfulness score models the wording of the three NLI labels.
    """
    spec = JudgingSpec.from_description(description, inputs=inputs, relevance_grader=RELEVANCE_GRADER)
    return replace(spec, case_files=(case_file,), requires_faithfulness=False)
