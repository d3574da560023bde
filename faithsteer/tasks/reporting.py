"""The names and credits under which a task's results and data sets are published."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class ReportingSpec:
    """A task's names in results and its part of the dataset card.

    Attributes:
        subset_task_names: The task name in the results of each subset. The default is `TASK_SUBSET`.
        dataset_title: The title of the dataset card.
        dataset_languages: The card's ISO 639-1 language codes.
        dataset_tags: The card's tags, in addition to the common ones.
        source_licenses: The hub's license identifier for each named source. That of any other source is `unknown`.
        source_credit: A Markdown paragraph that credits the authors of the named sources.
    """

    subset_task_names: Mapping[str, str] = field(default_factory=dict)
    dataset_title: str = "Counterfactual edits and unfaithful explanations"
    dataset_languages: tuple[str, ...] = ("en",)
    dataset_tags: tuple[str, ...] = ()
    source_licenses: Mapping[str, str] = field(default_factory=dict)
    source_credit: str = ""
