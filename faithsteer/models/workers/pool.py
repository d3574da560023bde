"""The pool of Ray actors. Ray schedules them, restarts one that dies, and retries its call."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

import ray
from ray.exceptions import RayError, RayTaskError
from ray.util import ActorPool

from faithsteer.errors import FaithsteerError
from faithsteer.models.workers.cluster import get_node_resources
from faithsteer.models.workers.resources import allocate_resources
from faithsteer.models.workers.worker import Worker, WorkerCall

# A call that kills its worker more often than this is assumed to fail deterministically.
MAX_TASK_RETRIES = 3
# Ray itself waits indefinitely for unavailable resources.
WORKER_TIMEOUT_SECONDS = 60
# The driver owns the cache and the progress bars.
_WORKER_ENVIRONMENT = {"FAITHSTEER_CACHE": "off", "TQDM_DISABLE": "1"}


class WorkerPool:
    """A context manager that starts `Worker` actors and kills them on exit."""

    def __init__(self, worker_count: int | None, gpus_per_worker: float | None) -> None:
        self._resources = allocate_resources(get_node_resources(), worker_count, gpus_per_worker)
        worker_count, cpus_per_worker, gpus_per_worker = self._resources
        print(
            f"Ray workers: {worker_count}, cores each: {cpus_per_worker}, GPUs each: {gpus_per_worker:g}",
            file=sys.stderr,
        )
        actor_class = ray.remote(
            num_cpus=cpus_per_worker,
            num_gpus=gpus_per_worker,
            max_restarts=-1,
            max_task_retries=MAX_TASK_RETRIES,
            # Ray exposes every GPU to a worker that requests none.
            runtime_env={"env_vars": _WORKER_ENVIRONMENT | ({} if gpus_per_worker else {"CUDA_VISIBLE_DEVICES": ""})},
        )(Worker)
        self.actors: list[Any] = [actor_class.remote() for _ in range(worker_count)]
        ready_refs = [actor.__ray_ready__.remote() for actor in self.actors]
        _, pending_refs = ray.wait(ready_refs, num_returns=worker_count, timeout=WORKER_TIMEOUT_SECONDS)
        if pending_refs:
            self.__exit__()
            raise FaithsteerError(
                f"{len(pending_refs)} of {worker_count} workers did not start within {WORKER_TIMEOUT_SECONDS} s. If "
                "other jobs are using the cluster's CPUs or GPUs (see `ray status`), wait for them or lower --workers."
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for actor in self.actors:
            ray.kill(actor)

    def broadcast_call(self, call: WorkerCall) -> list[Any]:
        """Execute `call` on every worker, and return the results."""
        with _translate_ray_errors():
            return ray.get([actor.execute_call.remote(call) for actor in self.actors])

    def map_unordered(self, calls: Sequence[WorkerCall]) -> Iterator[Any]:
        """Execute each call on the next idle worker, and yield the results in order of completion."""
        actor_pool = ActorPool(self.actors)
        with _translate_ray_errors():
            for call in calls:
                actor_pool.submit(lambda actor, call: actor.execute_call.remote(call), call)
            while actor_pool.has_next():
                try:
                    yield actor_pool.get_next_unordered(timeout=WORKER_TIMEOUT_SECONDS)
                except TimeoutError:
                    self._check_capacity()

    def _check_capacity(self) -> None:
        try:
            allocate_resources(get_node_resources(), self._resources.worker_count, self._resources.gpus_per_worker)
        except FaithsteerError as error:
            raise FaithsteerError(f"A node was lost. Rerun the command to resume from the cache. {error}") from error


@contextmanager
def _translate_ray_errors() -> Iterator[None]:
    try:
        yield
    except RayTaskError as error:
        if isinstance(error.cause, FaithsteerError):
            raise error.cause from None
        raise
    except RayError as error:
        raise FaithsteerError(
            "Ray could not keep a worker running. Check that each node has faithsteer and enough memory, then rerun "
            f"the command to resume from the cache.\n{error}"
        ) from error
