"""Judges: the embedded one, registered ones, any language model, and panels of these."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

from faithsteer.errors import FaithsteerError
from faithsteer.metrics.judges.base import REFUSAL, Criterion, Judge, Score
from faithsteer.metrics.judges.llm import LLMJudge, RemoteJudge
from faithsteer.metrics.judges.options import JudgeOptions, parse_judge_options
from faithsteer.metrics.judges.panel import Panel
from faithsteer.registry import JUDGES

__all__ = [
    "EMBEDDED",
    "REFUSAL",
    "Criterion",
    "Judge",
    "JudgeOptions",
    "Score",
    "load_judge",
    "load_panel_members",
    "load_rank_judge",
    "parse_judge_options",
]

EMBEDDED = "embedded"


def load_judge(name: str = EMBEDDED, **options: Any) -> Judge:
    """Create a judge. Nothing is downloaded or sent before it grades an input.

    Args:
        name: A name in `JUDGES` such as `embedded`, a language model's name, or a panel of these joined by `+`.
        **options: The fields of `JudgeOptions`. With `backend`, that lm-eval backend loads the language model.
            Without it, the model is reached through `OPENAI_BASE_URL`.
    """
    members = load_panel_members(name, **options)
    return Panel(members) if len(members) > 1 else members[0]


def load_rank_judge(name: str, options: Mapping[str, Any], world_size: int) -> Judge:
    """Create the judge of one of `world_size` processes, which share a remote judge's limits."""
    judge_options = parse_judge_options(options)
    has_remote_member = not judge_options.backend and any(part not in JUDGES for part in _split_names(name))
    return load_judge(name, **judge_options.divide_limits(world_size) if has_remote_member else options)


def load_panel_members(name: str, **options: Any) -> list[Judge]:
    """Create one judge for each `+`-separated part of `name`, in sorted order."""
    judge_options, names = parse_judge_options(options), _split_names(name)
    if (changed := judge_options.list_changed_names()) and all(member_name in JUDGES for member_name in names):
        raise FaithsteerError(
            f"The judge option `{changed[0]}` does not apply to judge={name!r}. Remove it, or name a language model."
        )
    return [_load_member(member_name, judge_options) for member_name in sorted(names)]


def _split_names(name: str) -> list[str]:
    names = [part.strip() for part in str(name).split("+")]
    if not all(names) or len(set(names)) < len(names):
        raise FaithsteerError(
            f"Invalid judge={name!r}: expected '{EMBEDDED}', a model name, or distinct names joined by '+'."
        )
    return names


def _load_member(name: str, options: JudgeOptions) -> Judge:
    if name in JUDGES:
        return JUDGES.get_entry(name)()
    # Reject near-matches of registered names: any other name selects a remote judge and uploads the inputs.
    if matches := get_close_matches(name.lower(), JUDGES.list_names(), cutoff=0.75):
        raise FaithsteerError(f"Unknown judge {name!r}. Did you mean {matches[0]!r}?")
    if options.backend:
        from faithsteer.metrics.judges.backend_client import BackendClient

        return LLMJudge(BackendClient(name, options.backend, options.model_args, options.max_tokens))

    from faithsteer.models.openai_client.client import OpenAIClient

    return RemoteJudge(OpenAIClient(name, options), is_offline=options.max_calls == 0)
