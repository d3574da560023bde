"""Connection to a Ray cluster, or to a new private one on this machine."""

import logging
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from unittest.mock import patch
from urllib.parse import urlsplit

import ray

from faithsteer.errors import FaithsteerError

# Despite its name, the first variable selects a single-node cluster that binds to loopback on every platform.
_LOCAL_CLUSTER_ENVIRONMENT = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}


@contextmanager
def connect_cluster(address: str | None) -> Iterator[None]:
    """Reuse this process's Ray connection, or else connect to `address` or start a local cluster."""
    if ray.is_initialized():
        yield
        return
    try:
        if address:
            _connect_to_address(address)
        else:
            _start_local_cluster()
        yield
    finally:
        ray.shutdown()


def get_node_resources() -> list[dict[str, float]]:
    return [node["Resources"] for node in ray.nodes() if node["Alive"]]


def _start_local_cluster() -> None:
    # Ray's API server queries cloud metadata services even with the dashboard and usage statistics disabled.
    with (
        patch.dict(os.environ, _LOCAL_CLUSTER_ENVIRONMENT),
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        patch("ray._private.node.Node.start_api_server"),
    ):
        ray.init("local", include_dashboard=False, logging_level=logging.WARNING)


def _connect_to_address(address: str) -> None:
    try:
        if address != "auto":  # Fail fast: Ray retries an unreachable address for minutes.
            url = urlsplit(address if "://" in address else f"//{address}")
            socket.create_connection((url.hostname, url.port or 0), timeout=5).close()
        ray.init(address, logging_level=logging.WARNING)
    except (OSError, ValueError) as error:
        raise FaithsteerError(
            f"Cannot connect to a Ray cluster at {address}: {error}. Pass the HOST:PORT from `ray start --head`."
        ) from error
