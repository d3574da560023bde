"""The check of a run's `source` before lm-eval loads the model. lm-eval constructs its tasks only afterwards."""

from collections.abc import Sequence

from faithsteer.data_builders.sources import is_built_dataset, load_evaluation_samples
from faithsteer.tasks.source_specs import get_source_spec


def check_source(tasks: Sequence[object], source: object) -> None:
    """Raise `FaithsteerError` if a requested task that has `prefixed_sources` cannot read `source`."""
    for spec in (get_source_spec(name) for name in tasks if isinstance(name, str)):
        if spec and spec.prefixed_sources and isinstance(source, str) and not is_built_dataset(source):
            load_evaluation_samples(spec, source)
