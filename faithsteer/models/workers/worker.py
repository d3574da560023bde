"""The Ray actor. Every call carries its model's specification, so a restarted worker needs no initialization."""

import os
import socket
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from faithsteer import __version__
from faithsteer.errors import FaithsteerError
from faithsteer.models.base import Model
from faithsteer.models.loading import load_model
from faithsteer.utils.hashing import hash_json


@dataclass(frozen=True)
class WorkerModelSpec:
    """The arguments of `load_model` on a worker. `expected_identity` is None until the first load has finished."""

    name: str
    arguments: dict[str, Any]
    working_directory: str
    expected_identity: dict[str, Any] | None = None
    driver_version: str = __version__

    @property
    def key(self) -> str:
        return hash_json(self.name, repr(self.arguments), self.working_directory)


class WorkerCall(NamedTuple):
    """A request to run `function(model, *arguments)`. `live_keys` identifies the models that the driver still uses."""

    spec: WorkerModelSpec
    live_keys: set[str]
    function: Callable[..., Any]
    arguments: tuple[Any, ...]


class Worker:
    """Holds a replica of every model that the driver has a handle to, such as an editor and a builder."""

    def __init__(self) -> None:
        self._models: dict[str, Model] = {}

    def execute_call(self, call: WorkerCall) -> Any:
        spec = call.spec
        if spec.driver_version != __version__:
            raise FaithsteerError(
                f"Version mismatch on {socket.gethostname()}: the worker has faithsteer {__version__} and the driver "
                f"{spec.driver_version}. Install the same version on every node."
            )
        # A new handle reloads its model, because a local checkpoint may have changed.
        self._unload_models_except(call.live_keys if spec.expected_identity else call.live_keys - {spec.key})
        if spec.key not in self._models:
            self._models[spec.key] = _load_replica(spec)
        model = self._models[spec.key]
        identity = model.identity
        for key, expected in (spec.expected_identity or {}).items():
            if (actual := identity.get(key)) != expected:
                raise FaithsteerError(
                    f"Identity mismatch of {spec.name} on {socket.gethostname()}: {key}={actual!r}, expected "
                    f"{expected!r}. Set `revision` and `dtype` in the model's arguments, and preserve modification "
                    "times when copying a checkpoint (rsync -a)."
                )
        return call.function(model, *call.arguments)

    def _unload_models_except(self, keys: set[str]) -> None:
        from accelerate.utils.memory import clear_device_cache

        if self._models.keys() - keys:
            self._models = {key: model for key, model in self._models.items() if key in keys}
            clear_device_cache(garbage_collection=True)


def _load_replica(spec: WorkerModelSpec) -> Model:
    with suppress(OSError):  # Resolve relative paths as the driver does, if this node has its working directory.
        os.chdir(spec.working_directory)
    try:
        return load_model(spec.name, args=spec.arguments)
    except FaithsteerError as error:
        raise FaithsteerError(
            f"A worker on {socket.gethostname()} failed to load its model. A local directory or file must be at the "
            f"same path on each node. {error}"
        ) from error
