"""Model replicas on Ray workers. Only inference and training move: the driver keeps the cache, judge and files."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec

from faithsteer.errors import FaithsteerError
from faithsteer.models.loading import override_loader


@contextmanager
def workers(count: int | None = None, address: str | None = None, gpus: float | None = None) -> Iterator[None]:
    """Make `load_model` replicate each `steered_hf` model on Ray workers inside the `with` block.

    Args:
        count: The number of workers. Default: as many as the GPUs allow, or 1 without GPUs.
        address: A Ray cluster's HOST:PORT, or `auto`. Default: the cluster that this process is connected to, or else
            a new one on this machine.
        gpus: GPUs per worker, as an integer or a fraction below 1. Default: 1, or 0 if the cluster has none.
    """
    if count is not None and count < 1:
        raise FaithsteerError(f"Invalid worker count {count}: expected 1 or more.")
    if gpus is not None and not (0 <= gpus < 1 or (gpus >= 1 and gpus % 1 == 0)):
        raise FaithsteerError(f"Invalid GPUs per worker {gpus:g}: expected an integer, or a fraction between 0 and 1.")
    if not find_spec("ray"):
        raise FaithsteerError(
            "Workers require Ray, on Python 3.14. In faithsteer's directory, run: pip install '.[ray]'"
        )

    from faithsteer.models.workers.cluster import connect_cluster
    from faithsteer.models.workers.distributed_model import DistributedModel
    from faithsteer.models.workers.pool import WorkerPool

    with (
        connect_cluster(address),
        WorkerPool(count, gpus) as pool,
        override_loader(partial(DistributedModel, pool)),
    ):
        yield
