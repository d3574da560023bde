"""Leaderboards from result files."""

import csv
import json
import shlex

import pytest

from faithsteer.cli import main
from faithsteer.errors import FaithsteerError
from faithsteer.io.atomic import write_json
from faithsteer.workflows.leaderboard import leaderboard
from faithsteer.workflows.leaderboard.result_store import read_results, store_result
from tests.reports.leaderboard.factories import CAA, create_concept_result, create_result, write_results


def test_leaderboard_writes_directory_of_results_in_every_format(tmp_path, capsys):
    base, steered, directory, out = (
        create_result("a"),
        create_result("a", 60, steering=CAA),
        tmp_path / "runs",
        tmp_path / "out",
    )
    write_results(directory / "a" / "results_2027.json", base)
    write_results(directory / "study" / "results.json", base, steered)
    write_results(directory / "named_by_the_user.json", create_result("=b|c_d", setup={"judge": "other"}))
    write_json(directory / "bbq" / "concepts.json", create_concept_result("a", 0.5).model_dump(mode="json"))
    write_json(
        directory / "results_bbq.json",
        {"faithsteer_concepts": [create_concept_result("b", 0.2).model_dump(mode="json")]},
    )
    write_json(directory / "results_hellaswag.json", {"results": {"hellaswag": {}}})
    (directory / "config.json").write_text("not even JSON")

    assert main(["leaderboard", str(directory), "--out", str(out), "--json", "--rank-by", "faithfulness"]) == 0

    printed = json.loads(capsys.readouterr().out)
    sizes = {table["name"]: len(table["rows"]) for table in printed["tables"]}
    assert sizes == {"esnli_cf_faith": 2, "esnli_cf_faith.2": 1, "concepts-bbq": 2}
    assert len(printed["warnings"]) == 1 and "results_hellaswag.json" in printed["warnings"][0]
    first, second = csv.DictReader((out / "tables" / "esnli_cf_faith.csv").read_text(encoding="utf-8").splitlines())
    assert float(first["Δ baseline"]) == pytest.approx(10)
    assert float(second["faithfulness low"]) == pytest.approx(base.metrics["faithfulness"].interval()[0])
    assert float(second["unfaithful %"]) == pytest.approx(100 * base.metrics["unfaithful"].value)
    assert int(second["flips"]) == base.metrics["unmentioned"].n
    for name in "report.html", "report.md":
        page = (out / name).read_text(encoding="utf-8")
        assert all(fact in page for fact in ("0123456789", "lm_eval 0.4.13", base.command))
    assert "'=b|c_d" in (out / "tables" / "esnli_cf_faith.2.csv").read_text(encoding="utf-8")
    assert r"=b\textbar{}c\_d" in (out / "tables" / "esnli_cf_faith.2.tex").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("corrupt", "cause"),
    [
        (lambda text: text[:200], "not valid JSON"),
        (lambda text: "", "not valid JSON"),
        (lambda text: "[1, 2]", "contains no faithsteer results"),
        (lambda text: '{"results": {"hellaswag": {}}}', "contains no faithsteer results"),
        (lambda text: text.replace('"subject"', '"other"'), r"invalid result \(subject"),
        (lambda text: text.replace('"format": 1', '"format": 2'), "its format is 2"),
        (lambda text: text.replace('"value": 0.0,', '"value": NaN,'), r"\w+ is not a finite number"),
    ],
)
def test_leaderboard_names_invalid_file_and_writes_nothing(tmp_path, corrupt, cause):
    good, bad = write_results(tmp_path / "results.json", create_result("a")), tmp_path / "bad.json"
    bad.write_text(corrupt(good.read_text()))
    with pytest.raises(FaithsteerError, match=rf"bad\.json: {cause}(?s:.*)absent: no such file"):
        leaderboard([good, bad, tmp_path / "absent"], tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_read_results_rejects_invalid_file_in_directory(tmp_path):
    write_results(tmp_path / "results_1.json", create_result("a"))
    (tmp_path / "results_2.json").write_text('{"results": {')
    with pytest.raises(FaithsteerError, match=r"results_2\.json: not valid JSON"):
        read_results([tmp_path])


@pytest.mark.parametrize(
    ("options", "message"),
    [({"rank_by": "flip_rate"}, "expected one of informedness"), ({"keep": True}, "apply to a model list")],
)
def test_leaderboard_rejects_invalid_options(tmp_path, options, message):
    with pytest.raises(FaithsteerError, match=message):
        leaderboard([write_results(tmp_path / "results.json", create_result("a"))], tmp_path, **options)


def test_read_results_redacts_command(tmp_path):
    command = """lm_eval --model_args api_key=K1,base_url=http://me:K2@host/v1,think_end_token=x '{"token": "K3"}'"""
    file = write_results(tmp_path / "results.json", create_result("a").model_copy(update={"command": command}))
    redacted = command.replace("K1", "***").replace("me:K2", "***").replace("K3", "***")
    assert read_results([file]).runs[0].result.command == shlex.join(shlex.split(redacted))


def test_store_result_keeps_ranking_and_drops_text(tmp_path):
    full = [create_result("a"), create_result("a", 55, steering=CAA, seed=1), create_concept_result("a", 0.5)]
    write_results(tmp_path / "full" / "results.json", *full[:2])
    write_json(tmp_path / "full" / "concepts.json", full[2].model_dump(mode="json"))
    for index, result in enumerate(full):
        store_result(tmp_path / "stored" / f"{index}.json", result)
    leaderboards = [leaderboard([tmp_path / name], tmp_path / "out") for name in ("full", "stored")]
    assert leaderboards[0].rankings == leaderboards[1].rankings
    assert "outsider" not in (tmp_path / "stored" / "2.json").read_text()
