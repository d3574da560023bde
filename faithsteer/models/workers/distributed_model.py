"""The driver's handle to a `steered_hf` model whose weights are on the workers."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from operator import methodcaller
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakSet

from faithsteer.models.backends.steered import SteerableModel
from faithsteer.models.base import Model, ModelKind
from faithsteer.models.chat_template import ReasoningMode
from faithsteer.models.workers.batching import partition_by_prefix
from faithsteer.models.workers.pool import WorkerPool
from faithsteer.models.workers.worker import WorkerCall, WorkerModelSpec
from faithsteer.schemas.results import SteeringInfo
from faithsteer.schemas.samples import Turns
from faithsteer.utils.progress import create_progress_bar

if TYPE_CHECKING:
    from faithsteer.models.steering import Steering

# Workers unload a model once its handle has been garbage-collected.
_live_handles: WeakSet[DistributedModel] = WeakSet()


class _ModelMetadata(NamedTuple):
    """The properties of a loaded model that the driver needs without a remote call."""

    kind: ModelKind
    declared_kind: ModelKind | None
    reasoning_mode: ReasoningMode
    reasoning_max_tokens: int
    checkpoint: dict[str, Any]
    steering: Steering | None
    steering_info: SteeringInfo | None


class DistributedModel(SteerableModel):
    """A model with one replica on each worker of `pool`. Its `lm` is reached through `call` and `map_batches`."""

    def __init__(self, pool: WorkerPool, name: str, arguments: dict[str, Any]) -> None:
        self.replica_count = len(pool.actors)
        self._pool, self._spec = pool, WorkerModelSpec(name, arguments, str(Path.cwd()))
        _live_handles.add(self)
        # All workers load in parallel. One whose identity differs from the first's raises on its next call.
        self._metadata: _ModelMetadata = pool.broadcast_call(self._create_call(_get_metadata))[0]
        self.declared_kind = self._metadata.declared_kind
        self._spec = replace(self._spec, expected_identity=self.identity)

    @property
    def kind(self) -> ModelKind:
        return self._metadata.kind

    @property
    def reasoning_mode(self) -> ReasoningMode:
        return self._metadata.reasoning_mode

    @property
    def reasoning_max_tokens(self) -> int:
        return self._metadata.reasoning_max_tokens

    @property
    def checkpoint(self) -> dict[str, Any]:
        return self._metadata.checkpoint

    @property
    def steering(self) -> Steering | None:
        return self._metadata.steering

    @property
    def steering_info(self) -> SteeringInfo | None:
        return self._metadata.steering_info

    def render_prompt(self, prompt: Turns, thinking: bool = False) -> Any:
        return self.call(methodcaller("render_prompt", prompt, thinking))

    def call[Result](self, function: Callable[..., Result], *arguments: Any) -> Result:
        (result,) = self._pool.map_unordered([self._create_call(function, *arguments)])
        return result

    def map_batches[Item, Result](
        self,
        function: Callable[[Model, Sequence[Item]], Iterable[Result]],
        items: Sequence[Item],
        get_prompt: Callable[[Item], str],
    ) -> Iterator[Result]:
        batches = partition_by_prefix(items, get_prompt, self.replica_count)
        calls = [self._create_call(_collect_results, function, batch) for batch in batches]
        with create_progress_bar("Running on workers", len(calls), "batch") as progress_bar:
            for results in self._pool.map_unordered(calls):
                yield from results
                progress_bar.update()

    def _create_call(self, function: Callable[..., Any], *arguments: Any) -> WorkerCall:
        return WorkerCall(self._spec, {handle._spec.key for handle in _live_handles}, function, arguments)


def _get_metadata(model: SteerableModel) -> _ModelMetadata:
    return _ModelMetadata(*(getattr(model, name) for name in _ModelMetadata._fields))


def _collect_results[Result](
    model: Model, function: Callable[[Model, Any], Iterable[Result]], batch: Any
) -> list[Result]:
    return list(function(model, batch))
