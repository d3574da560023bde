"""The patch for each of lm-eval's modules. `autoload` applies it when the module is imported."""

import functools
import inspect
import sys
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from faithsteer.errors import FaithsteerError

TASK_DIRECTORY = Path(__file__).parents[1] / "tasks"
_only_our_tasks = ContextVar("only_our_tasks", default=False)
# The arguments of the enclosing `simple_evaluate` call. It passes neither `model_args` nor `num_fewshot` to `evaluate`.
_run_arguments: ContextVar[dict[str, Any] | None] = ContextVar("run_arguments", default=None)


def patch_module(module: Any) -> None:
    {
        "lm_eval.models": _register_backend,
        "lm_eval.models.huggingface": _patch_output_layer,
        "lm_eval.tasks.manager": _register_tasks,
        "lm_eval.config.evaluate_config": _skip_default_task_index,
        "lm_eval.evaluator": _wrap_evaluate,
        "lm_eval._cli.harness": _report_errors,
    }[module.__name__](module)


def _register_backend(_: Any) -> None:
    # This must follow the import of `lm_eval.models`, which registers its own backends only in an empty registry.
    from lm_eval.api.registry import model_registry

    if "steered_hf" not in model_registry:
        model_registry.register("steered_hf", target="faithsteer.models.steered_hf:SteeredHFLM")


def _patch_output_layer(module: Any) -> None:
    """Keep a checkpoint's untied output layer. The model loads before the tasks, so this applies to every `hf` run."""
    from faithsteer.models.tied_embeddings import keep_output_layer

    original = module.HFLM._create_model

    @functools.wraps(original)
    def create_model(lm: Any, *args: Any, **kwargs: Any) -> None:
        original(lm, *args, **kwargs)
        keep_output_layer(lm.model)
        # These arguments select a checkpoint's weights. HFLM discards them, and the model's identity needs them.
        lm.weights_choice = {name: kwargs[name] for name in ("subfolder", "gguf_file", "variant") if kwargs.get(name)}

    module.HFLM._create_model = create_model


def _register_tasks(module: Any) -> None:
    original = module.TaskManager.__init__

    @functools.wraps(original)
    def init(*args: Any, **kwargs: Any) -> None:
        call = inspect.signature(original).bind(*args, **kwargs)
        # Our tasks count as defaults. They precede the user's `include_path`, which may override them.
        if call.arguments.get("include_defaults", True):
            paths = call.arguments.get("include_path") or []
            call.arguments["include_path"] = [TASK_DIRECTORY, *(paths if isinstance(paths, list | tuple) else [paths])]
            call.arguments["include_defaults"] = not _only_our_tasks.get()
        original(*call.args, **call.kwargs)

    module.TaskManager.__init__ = init
    _restrict_patterns(module)


def _restrict_patterns(module: Any) -> None:
    """Make a pattern match our tasks only if it matches no other, so that `bbq*` selects what it does without us."""
    original = module.TaskManager.match_tasks

    def match_pattern(manager: Any, pattern: str) -> list[str]:
        names = original(manager, [pattern])
        paths = {name: manager.task_index[name].yaml_path for name in names}
        other_names = [name for name, path in paths.items() if not (path and path.is_relative_to(TASK_DIRECTORY))]
        # lm-eval rejects a run that has both a group and one of its tasks.
        return other_names or [name for name in names if name not in manager.all_groups] or names

    @functools.wraps(original)
    def match_tasks(manager: Any, task_list: list[str]) -> list[str]:
        patterns = [task_list] if isinstance(task_list, str) else task_list
        return sorted({name for pattern in patterns for name in match_pattern(manager, pattern)})

    module.TaskManager.match_tasks = match_tasks


def _skip_default_task_index(module: Any) -> None:
    """Skip indexing lm-eval's own tasks, which takes most of its start-up time, if only ours are requested."""
    original = module.EvaluatorConfig.process_tasks

    @functools.wraps(original)
    def process_tasks(config: Any, *args: Any, **kwargs: Any) -> Any:
        our_names = {path.stem for path in TASK_DIRECTORY.rglob("*.yaml")}
        requested = config.tasks if isinstance(config.tasks, list) else [config.tasks]
        names = {name for task in requested for name in str(task).split(",")}
        token = _only_our_tasks.set(names <= our_names and not config.include_path)
        try:
            return original(config, *args, **kwargs)
        finally:
            _only_our_tasks.reset(token)

    module.EvaluatorConfig.process_tasks = process_tasks


def _wrap_evaluate(module: Any) -> None:
    original, original_simple = module.evaluate, module.simple_evaluate

    @functools.wraps(original_simple)
    def simple_evaluate(*args: Any, **kwargs: Any) -> Any:
        arguments = inspect.signature(original_simple).bind(*args, **kwargs).arguments
        if source := (arguments.get("metadata") or {}).get("source"):
            from faithsteer.plugin.source_check import check_source

            check_source(arguments.get("tasks") or [], source)
        with _run_arguments.set(arguments):
            return original_simple(*args, **kwargs)

    @functools.wraps(original)
    def evaluate(*args: Any, **kwargs: Any) -> Any:
        # If neither module is loaded, the run uses neither our backend nor our tasks, so nothing is imported.
        if sys.modules.keys().isdisjoint({"faithsteer.models.steered_hf", "faithsteer.tasks.base"}):
            return original(*args, **kwargs)
        from faithsteer.plugin.evaluate_hook import evaluate_with_model

        arguments = inspect.signature(original).bind(*args, **kwargs).arguments
        return evaluate_with_model(original, arguments, _run_arguments.get() or {})

    module.evaluate, module.simple_evaluate = evaluate, simple_evaluate


def _report_errors(module: Any) -> None:
    """Make the `lm_eval` command exit with the message of a `FaithsteerError`, and no traceback."""
    original = module.HarnessCLI.execute

    @functools.wraps(original)
    def execute(*args: Any, **kwargs: Any) -> None:
        try:
            original(*args, **kwargs)
        except FaithsteerError as error:
            raise SystemExit(f"faithsteer: error: {error}") from None

    module.HarnessCLI.execute = execute
