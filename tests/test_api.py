"""The top-level API."""

import ast
import inspect
from pathlib import Path

import pytest

import faithsteer
from faithsteer import FaithsteerError, Result, TaskOptions
from tests.chat_server import chat_server
from tests.scripted import get_api_args, get_scripted_answer


@pytest.fixture(scope="module")
def model():
    with chat_server(get_scripted_answer) as server:
        yield faithsteer.load_model("<scripted>", "local-chat-completions", get_api_args(server))


@pytest.fixture(scope="module")
def result(model):
    return faithsteer.evaluate(model, source="sample", rules="AM,NI", limit=8)


def test_exports_resolve_and_match_type_checking_imports():
    nodes = ast.walk(ast.parse(inspect.getsource(faithsteer)))
    imports = {alias.asname: node.module for node in nodes if isinstance(node, ast.ImportFrom) for alias in node.names}
    del imports[None]
    assert imports == {name: f"faithsteer.{module}" for name, module in faithsteer._MODULE_BY_EXPORT.items()}
    assert set(faithsteer.__all__) <= set(dir(faithsteer))
    assert [name for name in faithsteer.__all__ if not hasattr(faithsteer, name)] == []
    assert not hasattr(faithsteer, "unknown")


def test_exports_are_documented():
    page = (Path(__file__).parents[1] / "docs" / "python.md").read_text()
    assert [name for name in faithsteer.__all__ if f"`{name}" not in page] == []


def test_evaluate_accepts_options_keywords_or_both(model, result):
    assert faithsteer.evaluate(model, TaskOptions(source="sample", rules="AM,NI"), limit=8) == result
    assert faithsteer.evaluate(model, TaskOptions(source="sample", rules="CA"), 8, rules="AM,NI") == result


def test_evaluate_accepts_path_source(model):
    source = faithsteer.TASKS.get_entry(faithsteer.DEFAULT_TASK).data.bundled_sources["sample"]
    assert faithsteer.evaluate(model, source=source, limit=1).setup.source == "./sample.tsv"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"sorce": "sample"}, "sorce.*The options are"), ({"limit": 0}, "limit=0"), ({"options": "x"}, "TaskOptions")],
)
def test_evaluate_rejects_invalid_arguments(model, arguments, message):
    with pytest.raises(FaithsteerError, match=message):
        faithsteer.evaluate(model, **arguments)


def test_result_converts_to_dataframes(result):
    estimate = result.metrics["flip_rate"]
    expected = [estimate.value, estimate.stderr, *estimate.interval(), estimate.n]
    assert result.to_dataframe().loc["flip_rate"].tolist() == expected
    trials = result.to_dataframe("trials")
    assert trials["hypothesis"].tolist() == [trial.sample.get_field("hypothesis") for trial in result.trials]
    assert trials["flipped"].sum() == result.metrics["unmentioned"].n > 0


def test_result_is_serialized_without_trials(result):
    restored = Result.model_validate_json(result.model_dump_json())
    assert (restored, restored.trials) == (result, ())
    with pytest.raises(FaithsteerError, match="no trials"):
        restored.to_dataframe("trials")


def test_result_prints_briefly_and_escapes_html(result):
    assert repr(result).startswith("<Result of <scripted> on esnli_cf_faith (sample, 8 samples): informedness=")
    assert ", acc=1, " in repr(result)
    assert len(repr(result)) < 300
    page = result._repr_html_()
    assert "&lt;scripted&gt;" in page
    assert "<th>flip_rate</th>" in page
