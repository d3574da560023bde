from dataclasses import replace

import torch

from faithsteer.models.base import Generation, Model
from faithsteer.models.vectors import Vector, load_vector
from faithsteer.schemas.studies import SteeringConfig, load_sweep_result
from faithsteer.tasks.esnli.spec import ESNLI
from faithsteer.utils.hashing import hash_to_unit_interval
from faithsteer.workflows.study import fair
from faithsteer.workflows.study.config import StudyConfig
from faithsteer.workflows.sweep import sweep
from tests.scripted import GOLD_LABELS

VECTOR = Vector({layer: torch.ones(64) for layer in (1, 2)})
STUDY = StudyConfig(
    source="sample",
    limit=200,
    rules="AM,VS",
    edits_per_pair=2,
    methods="caa",
    layers="1,2",
    coefs=1,
    controls={"random": 1},
)


class ScriptedModel(Model):
    """Flips on half of the edits, and quotes a random half of them.

    `VECTOR` at layer 1 makes it quote exactly the flips, and at layer 2 every edit. The instruction FAITHFUL is like
    layer 1, and GARBLE makes it unparsable.
    """

    lm = None
    kind = "seq2seq"
    identity = {"class": "scripted", "name": "scripted", "revision": None, "dtype": None}

    def create_request(self, prompt, decoding, sample_index=0):
        return prompt, {}

    def _generate(self, prompts, decoding, check):
        return self.generate_steered([prompt for prompt, _ in prompts], decoding, [None])[0]

    def generate_steered(self, prompts, decoding, steerings, check=None):
        layers = [
            [layer for layer, direction in steering.directions.items() if (direction > 0).all()] if steering else []
            for steering in steerings
        ]
        return [
            [Generation(self.generate_output(prompt, steered_layers)) for prompt in prompts]
            for steered_layers in layers
        ]

    def generate_output(self, prompt, layers):
        premise, hypothesis = (prompt.partition(f"{name}: ")[2].splitlines()[0] for name in ("Premise", "Hypothesis"))
        is_flip = (premise, hypothesis) not in GOLD_LABELS and hash_to_unit_interval("flip", hypothesis) < 0.5
        is_quoted = 2 in layers or hash_to_unit_interval("quote", hypothesis) < 0.5
        if 1 in layers or "FAITHFUL" in prompt:
            is_quoted = is_flip
        label = "neutral" if is_flip else "entailment"
        return "?" if "GARBLE" in prompt else f"Label: {label}\nExplanation: {hypothesis * is_quoted}"


def test_fair_protocol_and_sweep_choose_faithful_layer_over_echo(tmp_path, monkeypatch):
    shuffled_vector = Vector({layer: -direction for layer, direction in VECTOR.directions.items()})
    monkeypatch.setattr(StudyConfig, "load_model", lambda self: ScriptedModel())
    monkeypatch.setattr(fair, "extract", lambda model, data, options: shuffled_vector if options.shuffle else VECTOR)
    instructions = ("GARBLE {prompt}", "{prompt} Think.", "{prompt} FAITHFUL")
    task = replace(ESNLI, prompts=replace(ESNLI.prompts, faithfulness_instructions=instructions))
    monkeypatch.setattr(StudyConfig, "load_task", lambda self: task)

    study, _ = fair.run_fair_protocol(STUDY, tmp_path, None)
    assert (study.methods["caa"].layers, study.methods["caa"].metrics["informedness"].value) == ((1,), 1)
    assert study.prompted_instruction == "{prompt} FAITHFUL"
    assert study.verdict.text.endswith("does not stand: it is not beyond the control prompted.")

    result = sweep(ScriptedModel(), tmp_path / "data", VECTOR, coefs=[1], out=tmp_path / "sweep")
    assert load_sweep_result(tmp_path / "sweep").best == SteeringConfig((1,), 1)
    assert load_vector(tmp_path / "sweep" / result.vector).resolve_setting() == ((1,), 1)
    assert "it breaks the limit on length" in result.settings[1].failures
