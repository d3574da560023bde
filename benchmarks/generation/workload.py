"""The workload that every implementation runs, and its measurement."""

import resource
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from torch import Tensor, nn

from faithsteer.models.base import Decoding
from faithsteer.schemas.samples import Turns


@dataclass(frozen=True)
class Workload:
    """Each prompt under each (layer, direction). A layer of None is unsteered."""

    model: str
    prompts: list[Turns]
    decoding: Decoding
    directions: dict[int | None, Tensor | None]


@dataclass
class Measurement:
    """`outputs` is keyed by (layer, prompt). `throughput` is in outputs per second. Memory is resident memory."""

    outputs: dict[tuple[int | None, Turns], str]
    throughput: float
    peak_memory_mb: float
    batch_size: int | None = None
    extra_metrics: dict[str, float] = field(default_factory=dict)


def get_peak_memory(pid: int | str = "self") -> float:
    if sys.platform != "linux":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    # On Linux, `ru_maxrss` is inherited from the parent process.
    with open(f"/proc/{pid}/status") as status:  # noqa: PTH123
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) * 1.024e-3


def page_in_weights(network: nn.Module) -> None:
    """Read the memory-mapped weights once, so that no measurement includes their page faults."""
    for weight in network.parameters():
        weight.data.sum()


def measure_generation(
    workload: Workload, generate: Callable[[], list[list[str]]], batch_size: int | None = None
) -> Measurement:
    """Time `generate`, which returns one list of outputs for each direction."""
    start = time.perf_counter()
    texts_by_direction = generate()
    throughput = len(workload.prompts) * len(workload.directions) / (time.perf_counter() - start)
    outputs = {
        (layer, prompt): text
        for layer, texts in zip(workload.directions, texts_by_direction, strict=True)
        for prompt, text in zip(workload.prompts, texts, strict=True)
    }
    return Measurement(outputs, throughput, get_peak_memory(), batch_size)
