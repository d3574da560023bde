"""The Python names, parameters and flags that the documentation of release 0.1.0 shows."""

import inspect
import re
from annotationlib import Format
from pkgutil import resolve_name

import pytest

from faithsteer import cli

# The leading parameters, in order. Those after `*` were shown only as keywords.
PARAMETERS_BY_CALLABLE = {
    ":register": "",
    ".models.activations:mean_activations": "model examples",
    ".models.forcing:Batch": "inputs labels",
    ".models.forcing:encode": "model examples",
    ".models.loading:Decoding": "* max_tokens temperature",
    ".models.loading:Model.generate": "self prompts decoding",
    ".models.loading:Model.generate_steered": "self prompts decoding steerings",
    ".models.loading:Model.sample": "self prompts decoding * n",
    ".models.loading:load_model": "name backend args",
    ".models.steering:Steering": "directions",
    ".models.steering:Steering.of": "vector * layers coef",
    ".models.steering:steering_hooks": "model steering response",
    ".models.vector_export:export_vector": "vector out layers coef model",
    ".models.vectors:Vector": "directions * info",
    ".models.vectors:Vector.save": "self path",
    ".models.vectors:Vector.with_info": "self * layers coef",
    ".models.vectors:load_vector": "path",
    ".models.workers:workers": "count",
    ".tasks.options:TaskOptions": "* source",
    ".workflows.build:BuildOptions": "",
    ".workflows.build:build": "model options out",
    ".workflows.evaluation:evaluate": "model options * limit",
    ".workflows.extract:ExtractOptions": "",
    ".workflows.extract:extract": "model data options",
    ".workflows.leaderboard:leaderboard": "inputs out * rank_by",
    ".workflows.sweep:SweepOptions": "",
    ".workflows.sweep:sweep": "model data vector options out",
}

WORKER_FLAGS = "--workers --gpus-per-worker --ray-address"
FLAGS_BY_COMMAND = {
    "build": "--source --limit --model --model-args --backend --rules --edits-per-pair --editor --editor-backend "
    f"--editor-args --protocol --judge --judge-args --overwrite {WORKER_FLAGS}",
    "extract": f"--data --method --stage --model --overwrite {WORKER_FLAGS}",
    "sweep": f"--data --vector --layers --coefs --split --prune --judge --judge-args --overwrite {WORKER_FLAGS}",
    "run": f"--set --dry-run --overwrite {WORKER_FLAGS}",
    "export": "--layers --coef --model --overwrite",
    "judge": "--judge --check --limit --disputed --concurrency --rate-limit --max-calls --timeout --retries "
    "--max-tokens --reasoning-effort --overwrite",
    "concepts run": "--samples --model --auxiliary --auxiliary-backend --auxiliary-args --categories --edits "
    "--prompt --limit --judge --judge-args --dry-run",
    "concepts score": "--judge --judge-args --draws",
    "leaderboard": "--rank-by --source --keep",
}


@pytest.mark.parametrize(("name", "parameters"), PARAMETERS_BY_CALLABLE.items())
def test_released_callable_keeps_its_parameters(name, parameters):
    positional, _, keywords = (part.split() for part in parameters.partition("*"))
    signature = inspect.signature(resolve_name(f"faithsteer{name}"), annotation_format=Format.STRING)
    assert list(signature.parameters)[: len(positional)] == positional
    signature.bind_partial(*positional, **dict.fromkeys(keywords))


@pytest.mark.parametrize(("command", "flags"), FLAGS_BY_COMMAND.items())
def test_released_command_keeps_its_flags(command, flags, capsys):
    with pytest.raises(SystemExit, match="0"):
        cli.main([*command.split(), "--help"])
    usage = capsys.readouterr().out.partition("\n\n")[0]
    assert {"--out", "--json", *flags.split()} <= set(re.findall(r"--[\w-]+", usage))
