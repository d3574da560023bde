"""The import hook that patches lm-eval when it is imported.

lm-eval 0.4.13 discovers no plugins, so `faithsteer.pth` imports this module in every Python process. It must
import nothing but `sys` until one of lm-eval's modules has loaded.
"""

import sys

TYPE_CHECKING = False  # importing `typing` would cost every process several milliseconds
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType

_TARGET_MODULES = (
    "lm_eval.models",
    "lm_eval.models.huggingface",
    "lm_eval.tasks.manager",
    "lm_eval.config.evaluate_config",
    "lm_eval.evaluator",
    "lm_eval._cli.harness",
)
_patched_modules: set[str] = set()


def _patch_once(module: ModuleType) -> None:
    if module.__name__ in _patched_modules:
        return
    _patched_modules.add(module.__name__)
    try:
        from faithsteer.plugin import patches

        patches.patch_module(module)
    except Exception as error:  # A failed patch must not break a program that uses only lm-eval.
        print(f"faithsteer could not add itself to {module.__name__}: {error!r}", file=sys.stderr)


class _PatchingFinder:
    """A meta path finder that delegates to `PathFinder`, and patches each target module after it executes."""

    def find_spec(self, name: str, path: list[str] | None, target: object = None) -> ModuleSpec | None:
        if name not in _TARGET_MODULES:
            return None
        from importlib.machinery import PathFinder

        spec = PathFinder.find_spec(name, path)
        if spec is None or spec.loader is None:
            return None
        execute = spec.loader.exec_module

        def execute_and_patch(module: ModuleType) -> None:
            execute(module)
            _patch_once(module)

        spec.loader.exec_module = execute_and_patch  # type: ignore[method-assign]
        return spec


def register() -> None:
    """Patch the target modules that were imported before this module."""
    for name in _TARGET_MODULES:
        if name in sys.modules:
            _patch_once(sys.modules[name])


sys.meta_path.insert(0, _PatchingFinder())  # type: ignore[arg-type]
