"""Options under lm-eval are used or refused, and other runs are unchanged."""

import json
import sys

import pytest
from lm_eval.__main__ import cli_evaluate
from lm_eval.tasks import TaskManager

from faithsteer.data_builders.concepts.sources import load_questions
from faithsteer.errors import FaithsteerError
from faithsteer.metrics.concepts.reliance import judge_responses
from faithsteer.metrics.judges.base import Judge
from faithsteer.plugin.patches import TASK_DIRECTORY
from faithsteer.plugin.run_options import check_metadata_keys
from faithsteer.schemas.concepts import ORIGINAL, Response
from faithsteer.tasks.counterfactual import CounterfactualTask
from tests.chat_server import chat_server
from tests.scripted import get_scripted_answer
from tests.tasks.test_counterfactual import TASK, run_scripted

OTHER_TASKS = ["anli_r1", "bbq_generate", "medqa_4options"]
TASK_YAML = "task: mine\nclass: !function faithsteer.tasks.counterfactual.CounterfactualTask\n"


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("bbq*", ["bbq_generate"]),
        ("medqa*", ["medqa_4options"]),
        ("*nli*", ["anli_r1"]),
        ("*", OTHER_TASKS),
        ("bbq_concept_faith", ["bbq_concept_faith"]),
        ("esnli_cf_all", ["esnli_cf_all"]),
        ("esnli_cf_stage*", ["esnli_cf_stage1", "esnli_cf_stage2"]),
        ("esnli_cf_[af]*", [TASK]),
    ],
)
def test_match_tasks_selects_ours_only_without_other_matches(tmp_path, pattern, expected):
    for name in OTHER_TASKS:
        (tmp_path / f"{name}.yaml").write_text(f"task: {name}")
    manager = TaskManager(include_path=[TASK_DIRECTORY, tmp_path], include_defaults=False)
    assert manager.match_tasks([pattern]) == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"metadata": {"judge_model": "other"}, "limit": 1}, "'judge_model' is not an option.*judge, judge_options"),
        ({"metadata": {"samples": 3}, "limit": 1}, "'samples' is not an option"),
        ({"num_fewshot": 0, "limit": 1}, "--num_fewshot 0 .* 6 fixed shots"),
        ({"num_fewshot": 2, "limit": 1}, "--num_fewshot 2 "),
        ({"limit": 0}, "--limit 0 selects no sample"),
        ({"limit": -1}, "--limit -1 selects no sample"),
    ],
)
def test_simple_evaluate_rejects_option_without_effect(arguments, message):
    with pytest.raises(FaithsteerError, match=message):
        run_scripted(**arguments)


def test_unknown_metadata_key_only_warns_beside_other_tasks(caplog):
    metadata = {"source": "sample", "max_seq_lengths": [4096], "dtype": "float32"}
    check_metadata_keys([CounterfactualTask({"task": TASK, "metadata": metadata})], "dtype=float32", True)
    assert "key 'max_seq_lengths' is not an option" in caplog.text


def test_task_yaml_uses_alias_and_rejects_metric_list(tmp_path):
    arguments = {"tasks": ["mine"], "include_paths": [tmp_path], "limit": 1, "num_fewshot": 6}
    (tmp_path / "mine.yaml").write_text(TASK_YAML + "task_alias: Mine")
    assert run_scripted(**arguments)["results"]["mine"]["alias"].startswith("Mine (sample")
    (tmp_path / "mine.yaml").write_text(TASK_YAML + "metric_list: [{metric: bleu}]")
    with pytest.raises(FaithsteerError, match="sets metric_list"):
        run_scripted(**arguments)


@pytest.mark.parametrize(
    ("source", "limit", "message"), [("sample", "0", "--limit 0 selects no sample"), ("absent.csv", "1", "absent.csv")]
)
def test_lm_eval_command_exits_with_one_message(monkeypatch, source, limit, message):
    with chat_server(get_scripted_answer) as server:
        model = ["--model", "local-chat-completions", "--model_args", f"model=m,base_url={server.url}/chat/completions"]
        task = ["--tasks", TASK, "--metadata", json.dumps({"source": source}), "--limit", limit]
        monkeypatch.setattr(sys, "argv", ["lm_eval", *model, *task])
        with pytest.raises(SystemExit, match=f"^faithsteer: error: .*{message}"):
            cli_evaluate()
    assert not server.requests


def test_judge_responses_uses_or_rejects_custom_judge():
    class ConstantJudge(Judge):
        name = "constant"

        def __init__(self, value):
            self.value = value

        def grade(self, criterion, inputs):
            return [self.value] * len(inputs)

    question = load_questions("sample")[0]
    response = Response(question_id=question.question_id, counterfactual_id=ORIGINAL, answer=0, explanation="Because.")
    (judged,) = judge_responses([question], [response], ConstantJudge([0.75] * len(question.concepts)))
    assert judged.reliance == (0.75,) * len(question.concepts)
    with pytest.raises(FaithsteerError, match="judge=constant returned 50 for the criterion `reliance`"):
        judge_responses([question], [response], ConstantJudge(50))
