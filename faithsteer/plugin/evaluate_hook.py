"""The wrapper of lm-eval's `evaluate` for runs with our backend or our tasks."""

from collections.abc import Callable, Sequence
from typing import Any

from lm_eval.api.model import CachingLM
from lm_eval.api.task import Task

from faithsteer.models.loading import wrap_lm
from faithsteer.plugin.run_options import check_limit, check_metadata_keys, check_num_fewshot
from faithsteer.tasks.base import CorpusLevelTask
from faithsteer.utils.hashing import hash_json


class _RequestRouter:
    """A proxy of an lm-eval `LM` that sends our tasks' requests to their `Model`, and all others to the `LM`."""

    def __init__(self, lm: Any, tasks: Sequence[CorpusLevelTask]) -> None:
        self._lm = lm
        self._generate_by_task = {task.task_name: task.generate_outputs for task in tasks}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._lm, name)

    def generate_until(self, requests: Sequence[Any]) -> list[str]:
        indices_by_handler: dict[Callable[..., list[str]] | None, list[int]] = {}
        for index, request in enumerate(requests):
            indices_by_handler.setdefault(self._generate_by_task.get(request.task_name), []).append(index)
        outputs: dict[int, str] = {}
        for handler, indices in indices_by_handler.items():
            generate = handler or self._lm.generate_until
            outputs.update(zip(indices, generate([requests[index] for index in indices]), strict=True))
        return [outputs[index] for index in range(len(requests))]


def evaluate_with_model(evaluate: Callable[..., Any], arguments: dict[str, Any], run_arguments: dict[str, Any]) -> Any:
    """Call `evaluate(**arguments)` with the model bound to our tasks, and add their results to its return value.

    `run_arguments` are those of the enclosing `simple_evaluate` call, if there is one.
    """
    lm = arguments["lm"]
    all_tasks = [leaf for leaf in _list_leaves(arguments["task_dict"]) if isinstance(leaf, Task)]
    tasks = [task for task in all_tasks if isinstance(task, CorpusLevelTask)]
    backend = lm.lm if isinstance(lm, CachingLM) else lm
    if not tasks and not type(backend).__module__.startswith("faithsteer."):
        return evaluate(**arguments)
    if tasks:
        check_limit(arguments.get("limit"))
        check_metadata_keys(tasks, run_arguments.get("model_args"), has_other_tasks=len(all_tasks) > len(tasks))
    # lm-eval merges --model_args into each task's metadata, and passes them nowhere else.
    model = wrap_lm(backend, tasks[0].config.metadata if tasks else None)
    if backend is not lm:
        # The keys of lm-eval's --use_cache omit the model and its steering, so each identity gets its own file.
        lm = CachingLM(backend, f"{lm.cache_db.removesuffix('.db')}_{hash_json(model.identity)[:16]}.db")
    for task in tasks:
        task.bind_model(model)
        check_num_fewshot(task, run_arguments.get("num_fewshot"))
    results = evaluate(**arguments | {"lm": _RequestRouter(lm, tasks)})
    if results is not None:  # Only rank 0 has results.
        for task in tasks:
            task.update_results(results)
    return results


def _list_leaves(tree: Any) -> list[Any]:
    return [leaf for child in tree.values() for leaf in _list_leaves(child)] if isinstance(tree, dict) else [tree]
