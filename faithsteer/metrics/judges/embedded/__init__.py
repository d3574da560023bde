"""The default judge. It runs on the CPU and sends no data out."""

from collections.abc import Sequence
from typing import Any, cast

from faithsteer.metrics.judges.base import Criterion, EmbeddedGrader, Judge, check_supported, grade_with_cache

# Increment with any change to the relevance or faithfulness values: results are comparable only under one name.
VERSION = 2


class EmbeddedJudge(Judge):
    """Delegates to each criterion's `embedded_grader`, and refuses a criterion that has none."""

    name = f"embedded-v{VERSION}"

    def get_versioned_name(self, criterion: Criterion[Any, Any]) -> str:
        return self._get_grader(criterion).judge_name

    def supports(self, criterion: Criterion[Any, Any]) -> bool:
        return criterion.embedded_grader is not None

    def grade[Input, Value](self, criterion: Criterion[Input, Value], inputs: Sequence[Input]) -> list[Value | None]:
        grader = self._get_grader(criterion)
        scope = (grader.hash_implementation(), criterion.name)
        return grade_with_cache(scope, inputs, grader.get_cache_key, grader.grade)

    def _get_grader[Input, Value](self, criterion: Criterion[Input, Value]) -> EmbeddedGrader[Input, Value]:
        check_supported(self, criterion)
        return cast("EmbeddedGrader[Input, Value]", criterion.embedded_grader)
