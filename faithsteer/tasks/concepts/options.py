"""The options of a concept study, for `faithsteer concepts run`, lm-eval's `--metadata` and model lists."""

from typing import Any

from pydantic import ConfigDict, Field

from faithsteer.data_builders.concepts.generation import EDIT_KINDS, EditKind
from faithsteer.data_builders.concepts.hub_sources import HUB_DATASETS
from faithsteer.errors import FaithsteerError
from faithsteer.tasks.generation_options import GenerationOptions

# The released study's size. All of BBQ would take millions of generations.
DEFAULT_HUB_LIMIT = 30


class ConceptOptions(GenerationOptions):
    """The options of a concept study.

    `samples` and `temperature` default to the paper's. `auxiliary` is the model that writes missing concepts and edits.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    source: str
    samples: int = Field(50, ge=1, le=1000)
    temperature: float = Field(0.7, ge=0)
    prompt: str | None = None
    seed: int = Field(0, ge=0, lt=2**31)
    judge: str = "embedded"
    judge_options: dict[str, Any] = {}
    auxiliary: str | None = None
    auxiliary_backend: str = "openai-chat-completions"
    auxiliary_args: str | dict[str, Any] = ""
    categories: tuple[str, ...] = ()
    edits: tuple[EditKind, ...] = ()

    @property
    def edit_kinds(self) -> tuple[EditKind, ...]:
        # A replaced finding can make a clinical case impossible, so the released study only removes them.
        return tuple(dict.fromkeys(self.edits)) or (("removal",) if self.source == "medqa" else EDIT_KINDS)

    def resolve_limit(self, limit: int | None) -> int | None:
        """Return the number of questions to use, or None for all of them."""
        if limit is not None and limit < 1:
            raise FaithsteerError(f"--limit must be at least 1, got {limit}.")
        return limit or (DEFAULT_HUB_LIMIT if self.source in HUB_DATASETS else None)
