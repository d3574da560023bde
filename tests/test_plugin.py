import subprocess
import sys
import tomllib

from packaging.requirements import Requirement


def run_python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)


def test_startup_imports_only_autoload():
    loaded = run_python("import sys; print(*sys.modules)").stdout.split()
    assert {name for name in loaded if name.startswith(("faithsteer", "lm_eval", "torch"))} == {
        "faithsteer",
        "faithsteer.autoload",
    }


def test_help_imports_no_heavy_library():
    code = """
import sys
from faithsteer import cli
for name in cli.COMMANDS:
    cli._create_parser(name).format_help()
print(*sys.modules)
"""
    assert not {"torch", "numpy", "lm_eval", "pydantic", "pyarrow"} & set(run_python(code).stdout.split())


def test_lm_eval_keeps_its_backends():
    code = "import lm_eval.models; from lm_eval.api.registry import model_registry as r; print(*r.keys())"
    assert {"hf", "steered_hf"} <= set(run_python(code).stdout.split())


def test_patch_failure_does_not_break_lm_eval():
    process = run_python("import sys; sys.modules['faithsteer.plugin'] = None; import lm_eval.models; print('fine')")
    assert process.stdout == "fine\n"
    assert "faithsteer could not add itself" in process.stderr


def test_requirements_have_upper_bounds_for_patched_libraries(pytestconfig):
    project = tomllib.loads((pytestconfig.rootpath / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    requirements = map(Requirement, [*project["dependencies"], *project["optional-dependencies"]["ray"]])
    specifiers = {requirement.name: requirement.specifier for requirement in requirements}
    assert not specifiers["lm-eval"].contains("0.5.0.dev1", prereleases=True)
    assert any(specifier.operator == "<" for specifier in specifiers["ray"])
