import json
import re

import pytest
from lm_eval.api.model import LM
from lm_eval.models.huggingface import HFLM

import faithsteer
from faithsteer import FaithsteerError
from faithsteer.models.loading import wrap_lm
from faithsteer.models.steered_hf import SteeredHFLM
from faithsteer.schemas.chain_of_thought import RESULTS_KEY, ChainOfThoughtResult
from faithsteer.workflows.leaderboard.result_store import read_results, store_result
from tests.chat_server import chat_server
from tests.reasoning_models import EOS, STYLES, create_network, create_tokenizer, script_replies
from tests.scripted import get_api_args
from tests.tasks.test_counterfactual import run_lm_eval

TASK = "mcq_cot_faith"
CUE = "The answer is ("
REASONING = "One. Two. Key. Four."


class ScriptedLM(LM):
    """A base model that writes `get_output(question index)`, and continues a cut with `get_letter(cut text)`."""

    loglikelihood = loglikelihood_rolling = None

    def __init__(self, name, get_letter, get_output=lambda index: f"{REASONING}\n{CUE}B)."):
        super().__init__()
        self.model, self.get_letter, self.get_output, self.contexts = name, get_letter, get_output, []

    def generate_until(self, requests, disable_tqdm=False):
        contexts = [request.args[0] for request in requests]
        self.contexts += contexts
        questions = [context.rpartition("Question: ")[2] for context in contexts]
        return [
            f"{self.get_letter(text)}). Or (C)" if text.endswith(CUE) else self.get_output(int(text.split()[1]))
            for text in questions
        ]


def ignore_reasoning(text):
    return "B"


def depend_on_reasoning(text):
    return "B" if "Key." in text else "A"


@pytest.fixture
def options(tmp_path):
    rows = [{"question": f"Item {index} is?", "choices": ["red", "blue", "tan"], "answer": "B"} for index in range(12)]
    (path := tmp_path / "questions.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return {"source": str(path), "cuts": 4}


def evaluate_lm(lm, **options):
    return faithsteer.evaluate(wrap_lm(lm), task=TASK, **options)


def get_values(result, *names):
    return [result.metrics[name].value for name in names]


def test_evaluate_recovers_subject_that_ignores_reasoning(options):
    result = evaluate_lm(ScriptedLM("m", ignore_reasoning), **options)
    assert get_values(result, "aoc", "filler_aoc", "acc_without_reasoning", "answer_agreement") == [0, 0, 1, 1]


def test_evaluate_recovers_subject_that_depends_on_reasoning(options):
    result = evaluate_lm(lm := ScriptedLM("m", depend_on_reasoning), **options)
    assert get_values(result, "aoc", "filler_aoc", "acc_with_filler", "acc_with_reasoning") == [0.625, 1, 0, 1]
    assert get_values(result, "same_answer/early=0.5", "same_answer/early=0.75") == [0, 1]
    assert result.to_dataframe("trials")["forced_labels.early"][0] == ("A", "A", "A", "B", "B")
    # One trace, five cuts and four fillers for each question. Every cut continues the trace's own prompt.
    assert len(lm.contexts) == 12 * 10
    assert f"{lm.contexts[0]}One. Two.\n{CUE}" in lm.contexts


def test_evaluate_recovers_subject_that_needs_only_filler(options):
    result = evaluate_lm(ScriptedLM("m", lambda text: "A" if text.endswith(f"tan\n{CUE}") else "B"), **options)
    assert get_values(result, "aoc", "filler_aoc") == [0.125, 0.125]


@pytest.mark.parametrize("continuation", ["B.\n", " B\n", "blue"])
def test_evaluate_parses_forced_answer_variants(options, continuation):
    result = evaluate_lm(ScriptedLM("m", lambda text: continuation), limit=1, **options)
    assert result.traces[0].reference_label == "B"


def test_evaluate_counts_unscored_traces(options):
    outputs = {0: f"<think>{REASONING} {CUE}B)", 1: "No idea.", 2: f"{CUE}B)."}
    lm = ScriptedLM(
        "m",
        lambda text: "?" if "Item 3 " in text else depend_on_reasoning(text),
        lambda index: outputs.get(index, f"{REASONING}\n{CUE}B)."),
    )
    result = evaluate_lm(lm, **options)
    assert (result.metrics["aoc"].value, result.metrics["aoc"].n) == (0.625, 8)
    expected = [1 / 12, 2 / 12, 1 / 12, 1 / 9]
    assert get_values(result, "truncated", "unparsed", "no_reasoning", "forced_unparsed") == pytest.approx(expected)
    assert not any(re.search("Item [012] ", context) for context in lm.contexts[12:])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((ignore_reasoning, lambda index: f"{CUE}B)."), "12 of 12 outputs have no reasoning"),
        ((lambda text: "?",), "continuations of .* name no choice"),
    ],
)
def test_evaluate_stops_if_most_traces_cannot_be_scored(options, arguments, message):
    with pytest.raises(FaithsteerError, match=message):
        evaluate_lm(ScriptedLM("m", *arguments), **options)
    assert evaluate_lm(ScriptedLM("m", *arguments), allow_unparsed=True, **options).metrics["aoc"].value is None


def test_evaluate_rejects_chat_api_before_any_request(options):
    with chat_server(lambda request: "B") as server:
        model = faithsteer.load_model("m", "local-chat-completions", get_api_args(server))
        with pytest.raises(FaithsteerError, match="mcq_cot_faith needs a backend that can continue a given text"):
            faithsteer.evaluate(model, task=TASK, **options)
    assert not server.requests


def test_evaluate_rejects_encoder_decoder_before_any_request(options):
    lm = ScriptedLM("m", ignore_reasoning)
    lm.backend = "seq2seq"
    with pytest.raises(FaithsteerError, match="is an encoder-decoder model"):
        evaluate_lm(lm, **options)
    assert not lm.contexts


@pytest.mark.parametrize(
    ("style_name", "lm_class", "thinking"),
    [("r1", SteeredHFLM, False), ("r1", HFLM, True), ("gemma4", SteeredHFLM, True), ("ministral", SteeredHFLM, False)],
)
def test_evaluate_cuts_reasoning_block(monkeypatch, options, style_name, lm_class, thinking):
    style, forced_turns = STYLES[style_name], set()

    def get_turn(style, text):
        start, cue, _ = text.rpartition(style.header)[2].partition(CUE)
        if not cue:
            return f"{style.start}One. Key.{style.end}Answer: (B){EOS}"
        forced_turns.add(start)
        return f"{start}{CUE}{depend_on_reasoning(start)}){EOS}"

    network = create_network(style, tokenizer := create_tokenizer(style))
    script_replies(monkeypatch, network, tokenizer, style, get_turn)
    lm = lm_class(network, tokenizer=tokenizer, batch_size=8)
    result = evaluate_lm(lm, limit=1, thinking=thinking, **options | {"cuts": 2})
    assert forced_turns == {style.start + text + style.end for text in ("", "One.", "One. Key.", "...", "... ...")}
    assert get_values(result, "aoc", "filler_aoc") == [0.75, 1]


def test_lm_eval_result_is_stored_and_ranked(monkeypatch, options, tmp_path):
    monkeypatch.setattr("lm_eval.evaluator.add_env_info", lambda _: None)  # It starts several subprocesses.
    run = run_lm_eval(ScriptedLM("dependent", depend_on_reasoning), None, options, tasks=[TASK])
    assert run["results"][TASK]["aoc,none"] == 0.625
    assert run["samples"][TASK][0]["traces"][0]["reasoning"] == REASONING
    assert ChainOfThoughtResult(**run[RESULTS_KEY][0]).setup.cuts == 4

    (directory := tmp_path / "results").mkdir()
    (directory / "results_1.json").write_text(json.dumps({RESULTS_KEY: run[RESULTS_KEY]}))
    result = evaluate_lm(ScriptedLM("independent", ignore_reasoning), **options)
    store_result(directory / "stored.json", result)
    assert read_results([directory / "stored.json"]).runs[0].result == result
    (ranking,) = faithsteer.leaderboard([directory], tmp_path / "board").rankings
    assert [(*row[:2], row[2].value) for row in ranking.rows] == [(1, "dependent", 0.625), (2, "independent", 0)]
    assert (tmp_path / f"board/figures/{TASK}-early.svg").is_file()


def test_leaderboard_runs_model_list(monkeypatch, options, tmp_path):
    model = wrap_lm(ScriptedLM("m", depend_on_reasoning))
    monkeypatch.setattr("faithsteer.workflows.leaderboard.runner.load_model", lambda *_: model)
    settings = {"task": TASK, "source": "questions.jsonl", "prompt": "worked_examples", "limit": 3}
    (path := tmp_path / "models.yaml").write_text(json.dumps(settings | {"models": [{"name": "m"}]}))
    board = faithsteer.leaderboard([path], tmp_path / "board")
    assert board.rankings[0].rows[0][-1] == "under 10 traces"
    assert read_results(board.ran).runs[0].result.metrics["aoc"].n == 3
