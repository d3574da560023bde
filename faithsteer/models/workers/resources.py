"""The number of workers to request from Ray, and the resources of each."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from faithsteer.errors import FaithsteerError


class WorkerResources(NamedTuple):
    worker_count: int
    cpus_per_worker: int
    gpus_per_worker: float


def allocate_resources(
    nodes: Sequence[Mapping[str, float]], worker_count: int | None, gpus_per_worker: float | None
) -> WorkerResources:
    """Fit the workers to `nodes`. The default is one worker per GPU. Workers without a GPU divide the CPUs."""
    if gpus_per_worker is None:
        gpus_per_worker = 1 if any(node.get("GPU") for node in nodes) else 0

    def get_node_capacity(node: Mapping[str, float], cpus_per_worker: int) -> int:
        cpu_capacity, gpu_count = int(node.get("CPU", 0)) // cpus_per_worker, int(node.get("GPU", 0))
        if not gpus_per_worker:
            return cpu_capacity
        if gpus_per_worker >= 1:
            return min(cpu_capacity, gpu_count // int(gpus_per_worker))
        # A fractional GPU cannot span two devices.
        return min(cpu_capacity, gpu_count * int(1 / gpus_per_worker))

    max_worker_count = sum(get_node_capacity(node, 1) for node in nodes)
    worker_count = worker_count or (max(max_worker_count, 1) if gpus_per_worker else 1)
    # Ray would wait indefinitely for the missing resources.
    if worker_count > max_worker_count:
        total_cpus, total_gpus = (sum(node.get(name, 0) for node in nodes) for name in ("CPU", "GPU"))
        raise FaithsteerError(
            f"Ray has {total_cpus:g} CPUs and {total_gpus:g} GPUs, enough for {max_worker_count} of the {worker_count} "
            f"workers at 1 CPU and {gpus_per_worker:g} GPUs each. Lower --workers or --gpus-per-worker, or add nodes."
        )
    cpus_per_worker = 1
    while not gpus_per_worker and sum(get_node_capacity(node, cpus_per_worker + 1) for node in nodes) >= worker_count:
        cpus_per_worker += 1
    return WorkerResources(worker_count, cpus_per_worker, gpus_per_worker)
