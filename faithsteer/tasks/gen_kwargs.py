"""Conversion of lm-eval's `--gen_kwargs` to a `Decoding`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from faithsteer.models.base import Decoding


@dataclass(frozen=True)
class _ExtendedDecoding(Decoding):
    """A `Decoding` with backend-specific arguments, such as `top_p`."""

    extra_kwargs: Mapping[str, Any] = field(default_factory=dict)

    def to_gen_kwargs(self) -> dict[str, Any]:
        return super().to_gen_kwargs() | dict(self.extra_kwargs)


def apply_gen_kwargs(decoding: Decoding, gen_kwargs: Mapping[str, Any]) -> Decoding:
    """Return `decoding` with the overrides in `gen_kwargs`. The seed defaults to the torch seed of lm-eval's --seed."""
    import torch
    from lm_eval.models.utils import normalize_gen_kwargs

    kwargs = dict(normalize_gen_kwargs({"until": list(decoding.until), **gen_kwargs}, decoding.max_tokens))
    del kwargs["do_sample"]  # `Decoding` samples if and only if the temperature is above 0.
    return _ExtendedDecoding(
        until=kwargs.pop("until"),
        max_tokens=kwargs.pop("max_gen_toks"),
        temperature=float(kwargs.pop("temperature", 0)),
        seed=kwargs.pop("seed", torch.initial_seed()),
        thinking=decoding.thinking,
        extra_kwargs=kwargs,
    )
