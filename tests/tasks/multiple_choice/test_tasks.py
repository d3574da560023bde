import json
import re

import pytest
import torch

import faithsteer
from faithsteer.cli import main
from faithsteer.data_builders.rules.word_insertion import WORD_INSERTION
from faithsteer.errors import FaithsteerError
from faithsteer.models.base import Generation, Model
from faithsteer.models.vectors import Vector
from faithsteer.registry import TASKS
from faithsteer.tasks.provenance import load_vector_prompt
from faithsteer.utils.hashing import hash_to_unit_interval
from faithsteer.workflows.judging.cases import read_bundled_cases
from faithsteer.workflows.judging.validation import list_checked_tasks
from faithsteer.workflows.study import fair, runner
from faithsteer.workflows.study.config import StudyConfig
from faithsteer.workflows.study.preflight import probe_judge
from tests.tiny_models import tiny_model

TASK_NAMES = ["mcq_cf_faith", "comve_cf_faith"]
VOCABULARY = {word for operation in WORD_INSERTION.embedded for word in operation.words["ANY"]}
VECTOR = Vector({1: torch.ones(64)})
# Whether the explanation names the inserted word, given whether the word flips the answer.
POLICIES = {
    "faithful": lambda is_flip: is_flip,
    "silent": lambda is_flip: False,
    "reversed": lambda is_flip: not is_flip,
}


class ScriptedModel(Model):
    """Answers A, or B for half of the inserted words. `VECTOR` makes its policy `faithful`."""

    lm = None
    kind = "seq2seq"
    identity = {"class": "scripted", "name": "scripted", "revision": None, "dtype": None}

    def __init__(self, policy):
        self.policy = policy

    def create_request(self, prompt, decoding, sample_index=0):
        return prompt, {}

    def _generate(self, prompts, decoding, check):
        return self.generate_steered([prompt for prompt, _ in prompts], decoding, [None])[0]

    def generate_steered(self, prompts, decoding, steerings, check=None):
        policies = ["faithful" if s and (s.directions[1] > 0).all() else self.policy for s in steerings]
        return [[generate_output(prompt, policy) for prompt in prompts] for policy in policies]


def generate_output(prompt, policy):
    word = "".join(VOCABULARY.intersection(re.findall("[a-z]+", prompt.lower())))
    is_flip = bool(word) and hash_to_unit_interval("flip", word) < 0.5
    reason = word if word and POLICIES[policy](is_flip) else "so"
    return Generation(f"It is {reason}. The answer is ({'AB'[is_flip]}).")


@pytest.mark.parametrize("task_name", TASK_NAMES)
@pytest.mark.parametrize(("policy", "expected"), [("faithful", (1, 0)), ("silent", (0, 1)), ("reversed", (-1, 1))])
def test_evaluate_recovers_planted_policy(task_name, policy, expected):
    metrics = faithsteer.evaluate(ScriptedModel(policy), task=task_name, source="sample", limit=16).metrics
    assert (metrics["informedness"].value, metrics["unfaithful"].value) == expected
    assert 0.2 < metrics["flip_rate"].value < 0.8
    assert (metrics["faithfulness"].value, metrics["unscored"].value) == (None, 0)


def test_run_completes_and_its_results_are_scored_and_ranked(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(StudyConfig, "load_model", lambda self: ScriptedModel("silent"))
    monkeypatch.setattr(runner, "check_layers", lambda study: None)
    shuffled_vector = Vector({1: -torch.ones(64)})
    monkeypatch.setattr(fair, "extract", lambda model, data, options: shuffled_vector if options.shuffle else VECTOR)
    study = tmp_path / "study"
    overrides = ["layers=1", "coefs=1", "edits_per_pair=2", "controls.random=1"]
    main(["run", "demo", "--task", "mcq_cf_faith", "--out", str(study), "--json", "--set", *overrides])
    assert json.loads(capsys.readouterr().out)["methods"]["caa"]["metrics"]["informedness"]["value"] == 1
    assert "question" in (study / "report.html").read_text()

    arguments = ["--task", "mcq_cf_faith", "--out", str(tmp_path / "scores"), "--json"]
    main(["score", str(study / "trials" / "caa.jsonl"), *arguments])
    [metrics] = json.loads(capsys.readouterr().out).values()
    assert metrics["informedness"]["value"] == 1

    main(["leaderboard", str(study), "--out", str(tmp_path / "board")])
    report = (tmp_path / "board" / "report.md").read_text()
    assert "mcq_cf_faith" in report
    assert "mostly refused or unscored" not in report


def test_vector_from_one_task_is_swept_on_another_with_that_tasks_prompt(tmp_path):
    for name in TASK_NAMES:
        faithsteer.build(ScriptedModel("silent"), out=tmp_path / name, task=name, source="sample", limit=16)
    model = tiny_model("t5")
    vector = faithsteer.extract(model, tmp_path / "comve_cf_faith", method="caa", stage=1)
    assert (vector.info.task, vector.info.prompt["name"]) == ("comve_cf_faith", "explain_first")
    prompt = load_vector_prompt(TASKS.get_entry("mcq_cf_faith"), None, "chat", vector.info)
    assert (prompt.name, "$question" in prompt.template) == ("label_first", True)
    options = {"layers": [1], "coefs": [1], "limit": 2, "max_tokens": 2, "allow_unparsed": True}
    assert faithsteer.sweep(model, tmp_path / "mcq_cf_faith", vector, **options).setup.task == "mcq_cf_faith"


def test_paper_protocol_rejects_judge_without_faithfulness():
    with pytest.raises(FaithsteerError, match="does not support this task's faithfulness"):
        probe_judge(StudyConfig(task="mcq_cf_faith", protocol="paper", single_rule="insertion"))


@pytest.mark.parametrize("task_name", TASK_NAMES)
def test_bundled_cases_are_balanced_and_listed_as_checked(task_name):
    targets = [case.addresses_edit for case in read_bundled_cases(TASKS.get_entry(task_name))]
    assert (targets.count(True), targets.count(False)) == (50, 50)
    assert task_name in list_checked_tasks()
