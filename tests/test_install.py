"""The package as users get it: installed outside the checkout, and used as the README says."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from huggingface_hub import scan_cache_dir

from faithsteer.models.loading import load_model
from faithsteer.tasks.options import TaskOptions
from faithsteer.workflows.evaluation import evaluate
from tests.hub_server import hub_server

ROOT = Path(__file__).parents[1]
# The environment inherits our dependencies, so nothing is downloaded.
OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index"]
SMALL, BASE = "google/flan-t5-small", "google/flan-t5-base"


def run_command(*command, **arguments):
    process = subprocess.run(command, capture_output=True, text=True, **arguments)
    assert process.returncode == 0, process.stderr[-3000:]
    return process.stdout


class Environment:
    def __init__(self, directory):
        venv.create(directory, symlinks=True)
        self.directory, self.python = directory, directory / "bin" / "python"
        (self.site,) = directory.glob("lib/python*/site-packages")
        # A directory that a .pth file names has its own .pth files ignored, so the checkout is not importable.
        (self.site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
        lm_eval_script = Path(sys.executable).with_name("lm_eval").read_text()
        (directory / "bin" / "lm_eval").write_text(f"#!{self.python}\n" + lm_eval_script.partition("\n")[2])
        (directory / "bin" / "lm_eval").chmod(0o755)

    def run_pip(self, *arguments):
        run_command(self.python, "-m", "pip", *arguments, cwd=self.directory)

    def read_files(self):
        paths = [path for path in self.site.rglob("*") if path.is_file() and "__pycache__" not in path.parts]
        return {str(path.relative_to(self.site)): path.read_bytes() for path in paths if "dist-info" not in str(path)}

    def list_backends(self):
        code = "import lm_eval.models; from lm_eval.api.registry import model_registry as r; print(*r.keys())"
        return run_command(self.python, "-c", code, cwd=self.directory).split()


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    directory = tmp_path_factory.mktemp("clone")
    shutil.copytree(ROOT / "faithsteer", directory / "faithsteer")
    for name in ("pyproject.toml", "faithsteer.pth", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, directory)
    run_command("git", "init", cwd=directory)
    run_command("git", "add", ".", cwd=directory)
    run_command(
        "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "test", cwd=directory
    )
    return directory


def test_install_matches_between_git_url_and_wheel_and_uninstalls_cleanly(clone, tmp_path):
    environment = Environment(tmp_path / "env")
    before = environment.read_files()
    environment.run_pip("wheel", *OFFLINE, "--wheel-dir", tmp_path, clone)
    installed = []
    for source in (*tmp_path.glob("*.whl"), f"git+{clone.as_uri()}"):
        environment.run_pip("install", *OFFLINE, "--ignore-installed", "--no-compile", source)
        installed.append(environment.read_files())
        environment.run_pip("uninstall", "--yes", "faithsteer")
        assert environment.read_files() == before
    from_wheel, from_git = installed
    assert from_wheel == from_git
    assert {name.split("/")[0] for name in from_git.keys() - before.keys()} == {"faithsteer", "faithsteer.pth"}
    assert "hf" in (backends := environment.list_backends())
    assert "steered_hf" not in backends


def list_readme_commands():
    fences = re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / "README.md").read_text(), re.DOTALL | re.MULTILINE)
    blocks = [block for language, block in fences if not language]
    return [line.partition("#")[0].strip() for block in blocks for line in block.replace("\\\n", "").splitlines()]


def test_readme_commands_succeed(clone, tmp_path):
    """flan-t5-small answers under the default model's name, in a third of the time. `make test` is this run."""
    evaluate(load_model(SMALL), TaskOptions(source="sample"), limit=1)  # The loopback hub has no models.
    models = [repo.repo_id for repo in scan_cache_dir().repos if repo.repo_type == "model" and repo.repo_id != BASE]
    work, environment = tmp_path / "work", Environment(tmp_path / "work" / ".venv")
    environment.run_pip("install", *OFFLINE, "--ignore-installed", clone)
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, work)
    (work / ".venv" / "installed").touch()

    stdout_by_command = {}
    with hub_server(tmp_path, models=models) as hub:
        cache = Path(hub.env["HF_HUB_CACHE"])
        (cache / "models--google--flan-t5-base").symlink_to(cache / "models--google--flan-t5-small")
        variables = hub.env | {"PATH": f"{work}/.venv/bin{os.pathsep}{os.environ['PATH']}"}
        for command in list_readme_commands():
            if command != "make test":
                stdout_by_command[command] = run_command(command, shell=True, cwd=work, env=variables)

    assert "Baseline" in stdout_by_command["make demo"]
    assert "esnli_cf_faith (esnli " in stdout_by_command["lm_eval --model steered_hf --tasks esnli_cf_faith --limit 8"]
    assert json.loads((work / "out/demo/results.json").read_text())["funnel"]["stage1"] > 0
    assert "caa, layer 7, coef 1" in (leaderboard := (work / "out/leaderboard/report.md").read_text())
    assert "no single baseline" not in leaderboard
