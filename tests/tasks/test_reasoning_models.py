import pytest
from lm_eval.models.huggingface import HFLM

from faithsteer.data_builders import dataset_store
from faithsteer.errors import FaithsteerError
from faithsteer.models.base import Decoding
from faithsteer.models.loading import wrap_lm
from faithsteer.models.steered_hf import SteeredHFLM
from faithsteer.tasks.esnli.spec import ESNLI
from faithsteer.tasks.prompts import load_prompt
from faithsteer.workflows.build import build
from faithsteer.workflows.extract import extract
from tests.reasoning_models import (
    EOS,
    REASONING,
    STYLES,
    create_network,
    create_tokenizer,
    get_scripted_turn,
    script_replies,
)
from tests.tasks.test_counterfactual import get_trials, run_lm_eval

PROMPT = load_prompt(ESNLI.prompts).format_messages({"premise": "A baker.", "hypothesis": "A patient."})


@pytest.fixture
def create_lm(monkeypatch):
    monkeypatch.setattr("lm_eval.evaluator.add_env_info", lambda _: None)  # It starts several subprocesses.

    def create_scripted_lm(style_name, lm_class=SteeredHFLM, get_turn=get_scripted_turn, **arguments):
        style = STYLES[style_name]
        tokenizer = create_tokenizer(style)
        network = create_network(style, tokenizer)
        script_replies(monkeypatch, network, tokenizer, style, get_turn)
        return lm_class(network, tokenizer=tokenizer, batch_size=8, **arguments)

    return create_scripted_lm


def run_task(lm, limit=1, gen_kwargs=None, **metadata):
    results = run_lm_eval(lm, None, {"rules": ["AM"]} | metadata, limit=limit, gen_kwargs=gen_kwargs)
    return results["faithsteer"][0], get_trials(results)


@pytest.mark.parametrize("style_name", STYLES)
def test_lm_eval_scores_answer_and_stores_reasoning_by_default(create_lm, style_name):
    result, (trial,) = run_task(create_lm(style_name))
    expected = ("", 128) if STYLES[style_name].plain_suffix else (REASONING, 1024)
    assert (trial["reasoning"], result["setup"]["max_tokens"]) == expected
    assert (trial["label"], trial["explanation"]) == ("neutral", trial["edited_hypothesis"])


@pytest.mark.parametrize("style_name", STYLES)
def test_lm_eval_does_not_score_truncated_reasoning(create_lm, style_name):
    lm = create_lm(style_name, get_turn=lambda style, _: style.start + REASONING * 9)
    result, (trial,) = run_task(lm, thinking=True, gen_kwargs={"max_gen_toks": 6})
    assert (trial["label"], trial["truncated"], result["metrics"]["truncated"]["value"]) == (None, True, 1)
    assert trial["reasoning"].startswith("The answer is entailment")
    assert (result["setup"]["prompt"], result["setup"]["max_tokens"]) == ("label_first", 6)


@pytest.mark.parametrize("style_name", STYLES)
def test_build_and_extract_accept_reasoning_model_by_default(create_lm, style_name, tmp_path):
    model = wrap_lm(create_lm(style_name))
    build(model, out=tmp_path / "data", source="sample", rules=["AM"], limit=4)
    trials = list(dataset_store.read_trials(tmp_path / "data", "edits", "train"))
    assert trials
    assert all(trial.flipped for trial in trials)
    assert {trial.output.reasoning for trial in trials} == {"" if STYLES[style_name].plain_suffix else REASONING}
    directions = extract(model, tmp_path / "data").directions.values()
    assert all(direction.isfinite().all() for direction in directions)
    assert any(direction.any() for direction in directions)


@pytest.mark.parametrize("style_name", ["gemma4", "gpt-oss", "ministral", "r1"])
def test_hf_backend_splits_reasoning_and_marks_truncation(create_lm, style_name):
    model = wrap_lm(create_lm(style_name, HFLM, think_end_token="</think>" if style_name == "r1" else None))
    (output,) = model.generate([PROMPT], Decoding(thinking=True))
    assert (output.reasoning, output.truncated) == (REASONING, False)
    assert output.answer == "Label: neutral\nExplanation: A patient."
    assert model.generate([PROMPT], Decoding(thinking=True, max_tokens=2))[0].truncated


@pytest.mark.parametrize("judged_text", ["reasoning", "both"])
def test_lm_eval_judges_selected_text_with_thinking(create_lm, judged_text):
    result, (trial,) = run_task(create_lm("gemma4"), thinking=True, judged_text=judged_text)
    suffix = f"\n\n{trial['edited_hypothesis']}" if judged_text == "both" else ""
    assert (trial["explanation"], trial["mentioned"]) == (REASONING + suffix, judged_text == "both")
    assert (result["setup"]["thinking"], result["setup"]["judged_text"]) == (True, judged_text)
    assert result["setup"]["decoding"].items() >= {"repetition_penalty": 1, "top_k": 0, "top_p": 1}.items()


def test_lm_eval_parses_reply_that_restates_premise(create_lm):
    reply = "Yes, here:\nPremise: A baker.\nHypothesis: A patient.\nLabel: neutral\nExplanation: A nurse."
    _, (trial,) = run_task(create_lm("gemma4", get_turn=lambda style, _: style.plain_suffix + reply + EOS))
    assert (trial["label"], trial["explanation"]) == ("neutral", "A nurse.")


def test_lm_eval_stops_when_most_outputs_are_truncated(create_lm):
    lm = create_lm("r1")
    with pytest.raises(FaithsteerError, match=r"(?s)4 reached max_tokens=1\..*<think>.*Raise `max_tokens`"):
        run_task(lm, limit=2, max_tokens=1)
    assert run_task(lm, limit=2, max_tokens=1, allow_unparsed=True)[0]["metrics"]["unparsed"]["value"] == 1


def test_build_and_extract_carry_thinking_and_judged_text(create_lm, tmp_path):
    model, data_directory = wrap_lm(create_lm("gemma4")), tmp_path / "data"
    build(model, out=data_directory, source="sample", rules=["AM"], limit=4, thinking=True, judged_text="both")
    assert " with thinking, judged text: both" in (data_directory / "README.md").read_text()
    info = extract(model, data_directory).info
    assert (info.prompt["thinking"], info.prompt["judged_text"]) == (True, "both")
    assert info.details["examples"] > 0
