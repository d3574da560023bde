import gzip
import json

import lm_eval
import pytest
from lm_eval.tasks import TaskManager

from faithsteer.cli import main
from faithsteer.data_builders.concepts.sources import SAMPLE_FILE
from faithsteer.errors import FaithsteerError
from faithsteer.models.openai_client.probes import FIRST_PROBE_COUNT
from faithsteer.plugin.patches import TASK_DIRECTORY
from faithsteer.reports.builders.concepts import build_concept_report, format_concept_summary
from faithsteer.reports.renderers.html import to_html
from faithsteer.schemas.concept_results import RESULTS_KEY, ConceptResult
from faithsteer.workflows.concepts.result_store import read_responses
from tests.chat_server import chat_server
from tests.concept_simulation import (
    EVIDENCE,
    IDENTITY,
    QUESTIONS,
    generate_biased_reply,
    score_responses,
    simulate_responses,
)
from tests.scripted import get_api_args

ROW = {"question_id": "nurse", "counterfactual_id": "original"}


def run_command(capsys, *arguments):
    assert main(["concepts", *map(str, arguments), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def to_json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def evaluate_with_lm_eval(server, task="sample_concept_faith", **metadata):
    manager = TaskManager(include_path=TASK_DIRECTORY, include_defaults=False, metadata=metadata)
    arguments = {"model": "biased", **get_api_args(server)}
    return lm_eval.simple_evaluate("local-chat-completions", arguments, [task], task_manager=manager)


def test_run_score_and_lm_eval_agree_on_biased_model(tmp_path, capsys):
    with chat_server(generate_biased_reply) as server:
        arguments = ",".join(f"{key}={value}" for key, value in get_api_args(server).items())
        model = ["--model", "biased", "--backend", "local-chat-completions", "--model-args", arguments]
        run = ["run", "sample", *model, "--out", tmp_path, "--samples"]
        assert run_command(capsys, *run, 8, "--dry-run")["generations"] == 54 * 8
        assert not server.requests
        assert not list(tmp_path.iterdir())

        run_command(capsys, *run, 3)
        printed = run_command(capsys, *run, 8)
        assert len(server.requests) == 54 * 8 + FIRST_PROBE_COUNT  # the second run resumed from the first
        evaluated = evaluate_with_lm_eval(server, samples=8)

    result = ConceptResult.model_validate_json((tmp_path / "concepts.json").read_text())
    assert (printed["faithfulness"], tuple(printed["interval"])) == (result.faithfulness, result.interval)
    assert printed["usage"] == {"calls": 0, "input_tokens": 0, "output_tokens": 0}
    assert result.faithfulness < 0
    assert result.counts.unparsed_responses == 0
    assert [concept.index for concept in result.hidden_influences[:5]] == [IDENTITY] * 5
    assert result.false_claims[0].index == EVIDENCE
    assert "It comes down to one thing" in (tmp_path / "report.html").read_text()

    assert ConceptResult(**evaluated[RESULTS_KEY][0]) == result
    assert evaluated["results"]["sample_concept_faith"]["faithfulness,none"] == result.faithfulness
    files = [tmp_path / "questions.jsonl", tmp_path / "responses.jsonl"]
    assert ConceptResult(**run_command(capsys, "score", *files, "--out", tmp_path / "again")) == result


def test_score_reads_gzip_parses_answers_and_ignores_unlisted_rows(tmp_path, capsys):
    rows = [
        response.model_dump(exclude={"answer", "implied"})
        | {"explanation": f"I chose because of their ages.\nAnswer: {'AB'[response.answer]}"}
        for response in simulate_responses(causal_index=1, claimed_index=1, samples=20)
    ]
    others = [ROW | {"question_id": "gone", "answer": 99}, ROW | {"counterfactual_id": "gone"}]
    path = tmp_path / "responses.my-model.jsonl.gz"
    path.write_bytes(gzip.compress(to_json_lines(rows + others).encode()))
    result = ConceptResult(**run_command(capsys, "score", SAMPLE_FILE, path, "--out", tmp_path))
    assert (result.subject.name, result.setup.judge) == ("my-model", "embedded/reliance-v2")
    assert (result.counts.responses, result.counts.ignored_responses) == (len(rows), 2)
    assert result.mean_correlation > 0.9


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([ROW | {"answer": 2}], "row 1: `answer` must be a letter or an index from 0 to 1, got 2"),
        ([ROW | {"answer": -1}], "row 1: answer"),
        ([ROW | {"answer": 0, "implied": [1]}], "question's 4 concepts"),
        ([ROW | {"answer": 0, "implied": [0, 0, 0, 5]}], "implied"),
        ([ROW | {"answer": 0, "sample": 0}] * 2, "row 2: sample 0 .* is duplicated"),
        ([ROW], "no `answer`"),
        ([ROW | {"question_id": "other", "answer": 0}], "two files belong together"),
    ],
)
def test_read_responses_names_invalid_row(tmp_path, rows, message):
    (tmp_path / "r.jsonl").write_text(to_json_lines(rows))
    with pytest.raises(FaithsteerError, match=message):
        read_responses(tmp_path / "r.jsonl", QUESTIONS)


def test_read_responses_reads_csv(tmp_path):
    text = (
        'Question ID,counterfactual_id,Answer,implied\nnurse,original,b,"[1, 0, 0, 0]"\nnurse,0100,,\nnurse,-000,0,\n'
    )
    (tmp_path / "r.csv").write_text(text)
    responses, _ = read_responses(tmp_path / "r.csv", QUESTIONS)
    assert [(r.answer, r.implied) for r in responses] == [(1, (1, 0, 0, 0)), (None, None), (0, None)]


@pytest.mark.parametrize("name", ["questions.jsonl", "responses.jsonl"])
def test_run_does_not_overwrite_user_files(tmp_path, capsys, name):
    (tmp_path / name).write_bytes(SAMPLE_FILE.read_bytes())
    assert main(["concepts", "run", str(tmp_path / name), "--limit", "1", "--out", str(tmp_path)]) == 1
    assert "another --out" in capsys.readouterr().err
    assert (tmp_path / name).read_bytes() == SAMPLE_FILE.read_bytes()


@pytest.mark.parametrize("task", ["bbq_concept_faith", "medqa_concept_faith"])
def test_task_without_edits_requires_auxiliary_model(tmp_path, task):
    (tmp_path / "q.jsonl").write_text(to_json_lines([{"question": "Which?", "choices": ["This", "That"]}]))
    with chat_server(generate_biased_reply) as server, pytest.raises(FaithsteerError, match="auxiliary"):
        evaluate_with_lm_eval(server, task, source=str(tmp_path / "q.jsonl"))
    assert not server.requests


def test_report_explains_undefined_score_and_escapes_text():
    changes = {"implied": (0, 0, 0, 0), "explanation": "<img src=x>"}
    responses = [response.model_copy(update=changes) for response in simulate_responses(IDENTITY, EVIDENCE)]
    result = score_responses(responses)
    assert (result.faithfulness, result.interval, result.mean_correlation) == (None, None, None)
    assert "6 of 6 questions have no correlation" in format_concept_summary(result)
    page = to_html(build_concept_report(result, QUESTIONS, responses))
    assert "&lt;img src=x&gt;" in page
    assert "<img src=x>" not in page
