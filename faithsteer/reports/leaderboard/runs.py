"""A loaded result with its display name, its baseline and its provenance."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from faithsteer.reports.document import Cell, Code, Table
from faithsteer.schemas.results import BaseResult, SteeringInfo, format_layers


@dataclass(frozen=True, eq=False)
class Run[ResultType: BaseResult]:
    """A result and the files that contain it. `model` and `steering` together identify it within its table."""

    result: ResultType
    files: tuple[Path, ...]
    model: str = ""
    steering: str = ""

    @property
    def label(self) -> str:
        return f"{self.model} + {self.steering}" if self.steering else self.model


def find_baseline(run: Run[Any], group: Sequence[Run[Any]]) -> Run[Any] | None:
    """Find the unsteered run of the same checkpoint. Of several, prefer the same file, then the same backend."""
    model_info = run.result.subject
    if model_info.steering is None:
        return None
    unsteered = [other for other in group if other.result.subject.steering is None]
    candidates = [other for other in unsteered if _get_baseline_key(other.result) == _get_baseline_key(run.result)]
    same_file = [other for other in candidates if set(other.files) & set(run.files)]
    same_backend = [other for other in candidates if other.result.subject.backend == model_info.backend]
    closest = same_file or same_backend or candidates
    return closest[0] if len(closest) == 1 else None


def assign_display_names(runs: Sequence[Run[Any]]) -> list[Run[Any]]:
    """Return the runs with the shortest `model` and `steering` names that are unique among them."""
    model_infos = [run.result.subject for run in runs]
    models = _disambiguate_names(
        [f"{info.name} [{info.variant}]" if info.variant else info.name for info in model_infos],
        [((info.revision or "")[:7], info.dtype or "", info.model_kind or "") for info in model_infos],
    )
    steerings = _disambiguate_names(
        [_format_steering(info.steering) if info.steering else "" for info in model_infos],
        [(info.steering.vector, info.steering.digest[:8]) if info.steering else ("", "") for info in model_infos],
        scopes=models,
    )
    names = list(zip(models, steerings, strict=True))
    totals, seen, named_runs = Counter(names), Counter[tuple[str, str]](), []
    for run, name in zip(runs, names, strict=True):
        seen[name] += 1
        model = f"{name[0]} (run {seen[name]})" if totals[name] > 1 else name[0]
        named_runs.append(replace(run, model=model, steering=name[1]))
    return named_runs


def build_provenance_table(name: str, runs: Sequence[Run[Any]]) -> Table:
    results = [run.result for run in runs]
    model_infos = [result.subject for result in results]
    steerings = [info.steering for info in model_infos]
    columns: dict[str, list[Cell]] = {
        "model": [run.label for run in runs],
        "backend": [", ".join(filter(None, [info.backend, info.dtype])) for info in model_infos],
        "revision": [Code(info.revision or "unknown") for info in model_infos],
        "vector": [f"{steering.vector} ({steering.digest[:12]})" if steering else "" for steering in steerings],
        "versions": [", ".join(map(" ".join, result.versions.items())) for result in results],
        "command": [Code(result.command or "not recorded") for result in results],
    }
    return Table.from_columns(f"{name}-runs", "How to reproduce each row", columns, folded=True)


def to_file_stem(text: str) -> str:
    return re.sub(r"[^a-z0-9_]+", "-", text.lower())[-60:].strip("-") or "results"


def _get_baseline_key(result: BaseResult) -> Hashable:
    """A run of release 0.1.0 has no `decoding`, and used its checkpoint's penalties, even if it was scored again."""
    info = result.subject
    return info.name, info.revision, info.dtype, info.variant, info.model_kind, bool(result.setup.decoding)


def _disambiguate_names(names: list[str], details: list[tuple[str, ...]], scopes: list[str] | None = None) -> list[str]:
    """Append to each name the details that vary among the equal names in its scope."""
    keys = list(zip(names, scopes or names, strict=True))
    values: dict[Hashable, set[str]] = defaultdict(set)
    for key, name_details in zip(keys, details, strict=True):
        for index, detail in enumerate(name_details):
            values[key, index].add(detail)
    suffixes = [
        ", ".join(detail for index, detail in enumerate(name_details) if detail and len(values[key, index]) > 1)
        for key, name_details in zip(keys, details, strict=True)
    ]
    return [f"{name} ({suffix})" if suffix else name for name, suffix in zip(names, suffixes, strict=True)]


def _format_steering(steering: SteeringInfo) -> str:
    layers = f"layer{'s' * (len(steering.layers) > 1)} {format_layers(steering.layers)}"
    positions = "" if steering.positions == "response" else f", positions {steering.positions}"
    return f"{steering.method or steering.vector}, {layers}, coef {steering.coef:g}{positions}"
