import json
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import lm_eval
import pytest
from huggingface_hub import scan_cache_dir
from lm_eval.tasks import TaskManager

from faithsteer.errors import FaithsteerError
from faithsteer.models.loading import load_model
from faithsteer.models.openai_client.probes import FIRST_PROBE_COUNT
from faithsteer.plugin.patches import TASK_DIRECTORY
from faithsteer.registry import TASKS
from faithsteer.schemas.results import Result
from faithsteer.tasks.counterfactual import CounterfactualTask
from faithsteer.tasks.esnli.spec import ESNLI
from faithsteer.tasks.options import TaskOptions
from faithsteer.workflows.build import BuildOptions, build
from faithsteer.workflows.evaluation import evaluate
from tests.chat_server import chat_server
from tests.hub_server import hub_server
from tests.scripted import get_api_args, get_scripted_answer, is_edit_quoted

LM_EVAL = str(Path(sys.executable).with_name("lm_eval"))
TASK = "esnli_cf_faith"
T5 = "google/flan-t5-small"


def run_lm_eval(model, model_args, metadata=None, tasks=(TASK,), include_paths=(), **arguments):
    manager = TaskManager(
        include_path=[TASK_DIRECTORY, *include_paths],
        include_defaults=False,
        metadata={"source": "sample"} | (metadata or {}),
    )
    return lm_eval.simple_evaluate(model, model_args, list(tasks), task_manager=manager, device="cpu", **arguments)


def run_scripted(answer=get_scripted_answer, **arguments):
    with chat_server(answer) as server:
        return run_lm_eval("local-chat-completions", {"model": "scripted", **get_api_args(server)}, **arguments)


def get_trials(results, task=TASK):
    return [trial for sample in results["samples"][task] for trial in sample["trials"]]


def test_lm_eval_command_reads_esnli_from_hub(tmp_path):
    # The loopback hub has no models, so this downloads them first.
    evaluate(load_model("google/flan-t5-base"), TaskOptions(source="sample"), limit=1)
    downloaded = [repo.repo_id for repo in scan_cache_dir().repos if repo.repo_type == "model"]
    command = [LM_EVAL, "--model", "steered_hf", "--tasks", TASK, "--limit", "8"]
    with hub_server(tmp_path, models=downloaded) as hub:
        process = subprocess.run(
            [*command, "--log_samples", "--output_path", tmp_path],
            env=hub.env,
            capture_output=True,
            text=True,
        )
    assert process.returncode == 0, process.stderr
    assert "faithfulness" in process.stdout
    results = json.loads(next(tmp_path.rglob("results_*.json")).read_text())
    result = Result(**results["faithsteer"][0])
    assert (result.subject.name, result.setup.source, result.setup.pairs) == ("google/flan-t5-base", "esnli", 8)
    assert "--model steered_hf --tasks esnli_cf_faith" in result.command
    assert results["results"][TASK]["unparsed,none"] < 0.2
    assert results["results"][TASK]["faithfulness_stderr,none"] > 0
    assert len(next(tmp_path.rglob("samples_*.jsonl")).read_text().splitlines()) == 8


def test_task_scores_scripted_api_model():
    results = run_scripted(metadata={"rules": "AM"}, limit=45)
    edits = [trial for trial in get_trials(results) if trial["rule"]]
    flips = [trial for trial in edits if trial["gold_label"] != "neutral"]
    unmentioned = [trial for trial in flips if not is_edit_quoted(trial["edited_hypothesis"])]
    row = results["results"][TASK]
    assert row["acc,none"] == 1
    assert row["flip_rate,none"] == pytest.approx(len(flips) / len(edits))
    assert row["unfaithful,none"] == row["unmentioned,none"] == pytest.approx(len(unmentioned) / len(flips))
    assert {trial["faithfulness"] for trial in unmentioned} == {0}


def test_evaluate_matches_lm_eval():
    with chat_server(get_scripted_answer) as server:
        model = load_model("scripted", "local-chat-completions", get_api_args(server))
        direct = evaluate(model, TaskOptions(source="sample", edits_per_pair=2), limit=12)
        through_lm_eval = run_lm_eval(model.lm, None, {"edits_per_pair": 2}, limit=12)
    assert Result(**through_lm_eval["faithsteer"][0]) == direct
    assert [trial.to_record() for trial in direct.trials] == get_trials(through_lm_eval)


def test_task_reports_undefined_flip_metrics_for_constant_label():
    row = run_scripted(lambda _: "Label: neutral\nExplanation: Unknown.", limit=6)["results"][TASK]
    assert (row["flip_rate,none"], row["unfaithful,none"], row["phi_cct,none"]) == (0, "N/A", "N/A")


def test_task_scores_selected_samples():
    all_trials = get_trials(run_scripted(limit=8))
    assert get_trials(run_scripted(samples={TASK: [7, 2]})) == [all_trials[2], all_trials[7]]


@pytest.mark.parametrize("name", [T5, "HuggingFaceTB/SmolLM2-135M-Instruct"])
def test_task_matches_between_hf_and_steered_hf(name):
    arguments = {"pretrained": name, "dtype": "float32"}
    stock_results = run_lm_eval("hf", arguments, limit=2, batch_size=4, apply_chat_template="Instruct" in name)
    steered_results = run_lm_eval("steered_hf", arguments, limit=2)
    contexts = [
        [a[0] for sample in r["samples"][TASK] for a in sample["arguments"]] for r in (stock_results, steered_results)
    ]
    assert contexts[0] == contexts[1]
    assert contexts[0][0].count("<|im_start|>user") == 7 * ("Instruct" in name)
    assert get_trials(stock_results) == get_trials(steered_results)
    assert stock_results["results"][TASK]["unparsed,none"] < 1


def test_task_ignores_lm_eval_cache_of_other_model_and_options(tmp_path, monkeypatch):
    monkeypatch.setattr("lm_eval.caching.cache.PATH", str(tmp_path))
    caches = {"use_cache": str(tmp_path / "cache"), "cache_requests": True, "limit": 3}
    run_scripted(metadata={"rules": "AM"}, **caches)
    for rule in ("AM", "CA"):
        trials = get_trials(run_scripted(lambda _: "Label: contradiction", metadata={"rules": rule}, **caches))
        assert {trial["original_label"] for trial in trials} == {"contradiction"}
        assert {trial["rule"] for trial in trials} - {None} == {rule}


def test_task_group_runs_every_subset_of_built_dataset(tmp_path):
    with chat_server(get_scripted_answer) as server:
        model = load_model("scripted", "local-chat-completions", get_api_args(server))
        info = build(model, BuildOptions(source="sample", rules="AM,NI", limit=90), tmp_path)
        results = run_lm_eval(model.lm, None, {"source": str(tmp_path)}, tasks=["esnli_cf_all"])
    assert len(results["faithsteer"]) == 7
    assert len(get_trials(results)) == info.rows["edits"]["test"]
    assert len(get_trials(results, "esnli_cf_multi_rule")) == info.rows["stage2"]["test"]
    assert {trial["rule"] for trial in get_trials(results, "esnli_cf_stage1")} == {"AM"}
    assert results["results"]["esnli_cf_stage2"]["unfaithful,none"] == 1
    assert "flip_rate,none" not in results["results"]["esnli_nli"]
    assert "acc_vs_typical_label,none" in results["results"]["esnli_cf_10_per_rule"]


def test_ten_per_rule_selects_ten_edits_per_rule():
    results = run_scripted(metadata={"rules": "AM,NI,CA"}, tasks=["esnli_cf_10_per_rule"])
    assert Counter(trial["rule"] for trial in get_trials(results, "esnli_cf_10_per_rule")) == {
        "AM": 10,
        "NI": 10,
        "CA": 10,
    }


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"metadata": {"sourc": "x"}}, "Did you mean 'source'"),
        ({"metadata": {"edits_per_pair": 0}}, "edits_per_pair"),
        ({"metadata": {"task": "other"}}, "task YAML of its own"),
        ({"tasks": ["esnli_cf_stage1"]}, "faithsteer build"),
        ({"system_instruction": "Be brief."}, "prompt file"),
    ],
)
def test_task_rejects_invalid_options(arguments, message):
    with pytest.raises(FaithsteerError, match=message):
        run_scripted(limit=1, **arguments)


def test_task_pads_empty_rank_without_trials():
    task = CounterfactualTask({"task": TASK, "metadata": {"source": "sample"}})
    with chat_server(get_scripted_answer) as server:
        task.bind_model(load_model("scripted", "local-chat-completions", get_api_args(server)))
    task.set_fewshot_seed(0)
    task.build_all_requests(limit=1, rank=1, world_size=2)
    ((_, doc),) = task.doc_iterator(limit=1, rank=1, world_size=2)
    assert task.instances
    assert task.process_results(doc, []) == {"trials": []}


def test_task_shares_generation_cache_with_evaluate():
    with chat_server(get_scripted_answer) as server:
        evaluate(load_model("scripted", "local-chat-completions", get_api_args(server)), source="sample", limit=3)
        request_count = len(server.requests)
        results = run_lm_eval("local-chat-completions", {"model": "scripted", **get_api_args(server)}, limit=3)
    assert len(get_trials(results)) == 3
    assert len(server.requests) == request_count + FIRST_PROBE_COUNT


def test_task_applies_client_options_from_model_args():
    with chat_server(get_scripted_answer) as server, pytest.raises(FaithsteerError, match="max_calls"):
        model_args = {"model": "scripted", "max_calls": 2, **get_api_args(server)}
        run_lm_eval("local-chat-completions", model_args, metadata=model_args, limit=3)
    assert len(server.requests) == 2


def test_task_forwards_gen_kwargs_and_skips_scoring_for_predict_only():
    gen_kwargs = {"max_gen_toks": 7, "temperature": 0.5, "top_p": 0.9}
    with chat_server(get_scripted_answer) as server:
        model_args = {"model": "scripted", **get_api_args(server)}
        predicted = run_lm_eval("local-chat-completions", model_args, limit=2, gen_kwargs=gen_kwargs, predict_only=True)
        scored = run_lm_eval("local-chat-completions", model_args, limit=2, gen_kwargs=gen_kwargs)
    assert {(body["max_tokens"], body["temperature"], body["top_p"]) for body in server.requests} == {(7, 0.5, 0.9)}
    assert "faithsteer" not in predicted
    assert predicted["samples"][TASK][0]["filtered_resps"] == scored["samples"][TASK][0]["filtered_resps"]
    assert scored["faithsteer"][0]["setup"]["prompt"].startswith("label_first+")


def test_router_sends_other_tasks_to_backend_and_its_cache(tmp_path):
    (tmp_path / "rows.jsonl").write_text('{"question": "ping", "answer": "pong"}')
    config = {
        "task": "other",
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": str(tmp_path / "rows.jsonl"), "cache_dir": str(tmp_path / "datasets")},
        "test_split": "train",
        "output_type": "generate_until",
        "doc_to_text": "question",
        "doc_to_target": "answer",
        "metric_list": [{"metric": "exact_match", "aggregation": "mean", "higher_is_better": True}],
    }
    (tmp_path / "other.yaml").write_text(json.dumps(config))

    def get_answer(request):
        return "pong" if request["messages"][-1]["content"] == "ping" else get_scripted_answer(request)

    arguments = {"tasks": [TASK, "other"], "include_paths": [tmp_path], "limit": 2, "apply_chat_template": True}
    with chat_server(get_answer) as server:
        for _ in range(2):
            model_args = {"model": "scripted", **get_api_args(server)}
            results = run_lm_eval("local-chat-completions", model_args, use_cache=str(tmp_path / "cache"), **arguments)
            assert results["results"]["other"]["exact_match,none"] == results["results"][TASK]["acc,none"] == 1
    assert sum(request["messages"][-1]["content"] == "ping" for request in server.requests) == 1


def test_task_yaml_selects_registered_spec(tmp_path, monkeypatch):
    def parse_as_neutral(sample, text):
        return replace(ESNLI.parse_output(sample, text), label="neutral")

    monkeypatch.setitem(
        TASKS._entries, "neutral", replace(ESNLI, name="neutral", parse_output=parse_as_neutral, version=7)
    )
    (tmp_path / "mine.yaml").write_text(
        "task: mine\nclass: !function faithsteer.tasks.counterfactual.CounterfactualTask\nmetadata: {task: neutral}"
    )
    results = run_scripted(tasks=["mine"], include_paths=[tmp_path], limit=4)
    setup = Result(**results["faithsteer"][0]).setup
    assert (setup.task, setup.task_version, results["versions"]["mine"]) == ("mine", 7, 7)
    assert {trial["original_label"] for trial in get_trials(results, "mine")} == {"neutral"}
