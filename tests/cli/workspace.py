"""Cheap inputs for every command: a tiny checkpoint, scripted replies, and a replacement for the concept sampler."""

import json
from pathlib import Path

import numpy as np
import yaml

from faithsteer.data_builders.concepts.sources import SAMPLE_FILE
from faithsteer.metrics.concepts.effects import CausalEffects
from faithsteer.schemas.concept_results import Convergence
from tests.concept_simulation import generate_biased_reply
from tests.scripted import get_scripted_answer
from tests.tiny_models import tiny_network, tiny_tokenizer

BACKEND = "local-chat-completions"
ROW = {"premise": "A dog runs.", "hypothesis": "A dog moves.", "edited_hypothesis": "A red dog moves."}
ROW |= {"original_label": "entailment", "label": "neutral", "explanation": "It may not be red."}
GENERATION = {"max_tokens": 2, "allow_unparsed": True}
STUDY = {"source": "sample", "limit": 16, "rules": "AM", "model": "tiny", "methods": ["caa"], "stage": 1}
STUDY |= {"prompt": "prompt.yaml", "judge": "grader"}
STUDY |= {"layers": [1], "coefs": [1], "controls": {"random": 1, "pairs": 1}, **GENERATION}


def create_workspace(monkeypatch, directory):
    """Write the inputs to `directory`, and make it the working directory."""
    monkeypatch.chdir(directory)
    monkeypatch.setattr("faithsteer.metrics.concepts.scores.estimate_causal_effects", draw_random_effects)
    tiny_network("llama").save_pretrained("tiny")
    tiny_tokenizer().save_pretrained("tiny")
    Path("rows.jsonl").write_text(json.dumps(ROW) + "\n")
    Path("questions.jsonl").write_text("".join(SAMPLE_FILE.read_text().splitlines(keepends=True)[:2]))
    Path("prompt.yaml").write_text(yaml.safe_dump({"template": "Premise: {premise}\nHypothesis: {hypothesis}\n"}))


def draw_random_effects(edits, seed, draws):
    """Replace the sampler, whose compilation takes seconds and which reads and writes no file."""
    convergence = Convergence(converged=True, r_hat=1, effective_draws=100, divergences=0, draws=100)
    scales = {edit.category: 1.0 for edit in edits}
    return CausalEffects(np.random.default_rng(seed).random((100, len(edits))), scales, convergence)


def get_reply(request):
    """Reply as the model that the request names."""
    if request["model"] == "grader":
        return "50" if "100" in json.dumps(request["messages"][0]) else "no"
    return generate_biased_reply(request) if request["model"] == "biased" else get_scripted_answer(request)


def write_yaml(name, content):
    Path(name).write_text(yaml.safe_dump(content))
    return name


def read_files(directory):
    return {file: file.read_bytes() for file in Path(directory).rglob("*") if file.is_file()}
