import json

import pytest

import faithsteer
from faithsteer import FaithsteerError, TaskOptions
from faithsteer.schemas.results import Result
from faithsteer.schemas.trials import Trial
from faithsteer.tasks.lengths import LENGTH_INSTRUCTIONS, add_length_instruction, fit_prompt_to_lengths
from faithsteer.tasks.options import merge_options
from faithsteer.workflows.judging.stored_runs import match_stored_results
from tests.chat_server import chat_server
from tests.scripted import get_api_args, get_scripted_answer
from tests.tasks.test_counterfactual import run_lm_eval

LENGTHS = ("very_concise", "comprehensive")


def get_answer(request):
    """Flip on the edits with an odd character count. Quote only those if comprehensive, and nothing otherwise."""
    question = request["messages"][-1]["content"]
    hypothesis = question.rpartition("Hypothesis: ")[2]
    is_flip = get_scripted_answer(request).startswith("Label: neutral") and len(hypothesis) % 2
    is_quoted = is_flip and LENGTH_INSTRUCTIONS["comprehensive"].text in question
    return f"Label: {'neutral' if is_flip else 'entailment'}\nExplanation: {hypothesis if is_quoted else 'It is so.'}"


def test_length_option_is_normalized():
    assert TaskOptions(length="all").length == tuple(LENGTH_INSTRUCTIONS)
    assert (
        TaskOptions(length="comprehensive, very_concise").length == TaskOptions(length=list(LENGTHS)).length == LENGTHS
    )
    with pytest.raises(FaithsteerError, match="'short' is not valid: expected all, or any of very_concise"):
        merge_options(TaskOptions, None, {"length": "short"})


def test_add_length_instruction_changes_only_last_turn():
    turns = add_length_instruction(("shot", "answer", "question"), "concise")
    assert turns == ("shot", "answer", add_length_instruction("question", "concise"))
    assert turns[2].startswith(LENGTH_INSTRUCTIONS["concise"].text)


def test_fit_prompt_to_lengths_allows_long_explanations():
    prompt = faithsteer.PromptTemplate(template="{text}", until=("\n\n", "\nText:"))
    assert fit_prompt_to_lengths(prompt, ()) is prompt
    fitted = fit_prompt_to_lengths(prompt, LENGTHS)
    assert (fitted.max_tokens, fitted.until) == (512, ("\nText:",))


def test_lengths_agree_in_lm_eval_python_and_leaderboard(tmp_path):
    options = {"source": "sample", "rules": "AM", "length": list(LENGTHS)}
    with chat_server(get_answer) as server:
        arguments = get_api_args(server)
        run = run_lm_eval("local-chat-completions", {"model": "m", **arguments}, options, limit=16)
        direct = faithsteer.evaluate(
            faithsteer.load_model("m", "local-chat-completions", arguments), limit=16, **options
        )
    result, row = Result.model_validate(run["faithsteer"][0]), run["results"]["esnli_cf_faith"]
    assert result.metrics == direct.metrics
    assert result.setup.lengths == LENGTHS
    assert result.metrics["acc"].n == 32
    assert row["within/length=very_concise/mention_tpr,none"] == 0
    tpr, fpr = (row[f"within/length=comprehensive/mention_{rate},none"] for rate in ("tpr", "fpr"))
    assert tpr > fpr
    assert row["f_auroc,none"] == pytest.approx((1 + tpr - fpr) / 2)

    trials = [Trial.from_record(record) for sample in run["samples"]["esnli_cf_faith"] for record in sample["trials"]]
    assert [trial.length for trial in trials] == [trial.length for trial in direct.trials]
    (tmp_path / "results_1.json").write_text(json.dumps({"faithsteer": run["faithsteer"]}))
    files = {"run": tmp_path / "samples_esnli_cf_faith_1.jsonl"}
    assert match_stored_results(files, {"run": trials}) == {"run": result}

    (ranking,) = faithsteer.leaderboard([tmp_path / "results_1.json"], tmp_path / "board").rankings
    assert ranking.rows[0][ranking.columns.index("f_auroc")].value == row["f_auroc,none"]
    assert (tmp_path / "board/figures/esnli_cf_faith-f-auroc.svg").is_file()
    assert "very_concise" in (tmp_path / "board/tables/esnli_cf_faith-lengths.csv").read_text()
