import pytest

from faithsteer.errors import FaithsteerError
from faithsteer.models.workers.resources import WorkerResources, allocate_resources

HEAD_NODE, GPU_NODE = {"memory": 1}, {"CPU": 16, "GPU": 4}


@pytest.mark.parametrize(
    ("nodes", "worker_count", "gpus_per_worker", "expected"),
    [
        ([HEAD_NODE, GPU_NODE, GPU_NODE], None, None, WorkerResources(8, 1, 1)),
        ([HEAD_NODE, GPU_NODE], 2, None, WorkerResources(2, 1, 1)),
        ([GPU_NODE, GPU_NODE], None, 3, WorkerResources(2, 1, 3)),
        ([GPU_NODE], None, 0.4, WorkerResources(8, 1, 0.4)),
        ([GPU_NODE], 2, 0, WorkerResources(2, 8, 0)),
        ([{"CPU": 8}, {"CPU": 8}], 3, None, WorkerResources(3, 4, 0)),
        ([{"CPU": 8}], None, None, WorkerResources(1, 8, 0)),
    ],
)
def test_allocate_resources_fits_each_worker_on_one_node(nodes, worker_count, gpus_per_worker, expected):
    assert allocate_resources(nodes, worker_count, gpus_per_worker) == expected


@pytest.mark.parametrize(
    ("nodes", "worker_count", "gpus_per_worker", "capacity"),
    [([GPU_NODE], 5, None, 4), ([{"CPU": 2}], 3, None, 2), ([{"CPU": 2}], None, 1, 0), ([GPU_NODE] * 2, 1, 8, 0)],
)
def test_allocate_resources_rejects_workers_beyond_capacity(nodes, worker_count, gpus_per_worker, capacity):
    with pytest.raises(FaithsteerError, match=f"enough for {capacity} of"):
        allocate_resources(nodes, worker_count, gpus_per_worker)
