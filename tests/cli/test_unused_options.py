"""An option that would have no effect is refused."""

import pytest

from faithsteer.cli import main
from faithsteer.workflows.study.config import load_study

BUILD = "build --source sample --model absent/absent/absent --out out"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (f"{BUILD} --judge-args max_calls=5", "embedded"),
        (f"{BUILD} --editor-args dtype=float16", "do not apply to the editor embedded"),
        (f"{BUILD} --editor-backend hf", "do not apply to the editor embedded"),
        (f"{BUILD} --backend hf --workers 2", "--workers requires"),
        ("run demo --dry-run --set single_rule=CA", "`single_rule` does not apply to the fair protocol"),
        ("run paper --dry-run --set controls.random=5", "`controls` does not apply to the paper protocol"),
        ("run demo --dry-run --set builder_args=dtype=float16", "need `builder`"),
        (
            "concepts run sample --dry-run --out out --auxiliary writer",
            "--auxiliary applies to questions without edits",
        ),
        ("concepts run sample --dry-run --out out --edits removal", "--edits applies to questions without edits"),
        ("concepts score sample responses.jsonl --out out --judge-args max_calls=5", "--judge-args needs --judge"),
        ("leaderboard models.yaml --keep --out out", "--keep stores"),
    ],
)
def test_command_refuses_option_without_effect(command, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(command.split()) == 1
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("value", ["max_calls", "max_calls=1,max_calls=2"])
def test_judge_args_refuses_missing_value_and_repeated_key(value, capsys):
    with pytest.raises(SystemExit):
        main([*BUILD.split(), "--judge-args", value])
    assert "distinct keys" in capsys.readouterr().err


def test_load_study_drops_fields_of_overridden_protocol():
    assert load_study("demo", {"protocol": "paper"}).protocol == "paper"


def test_load_study_warns_if_no_method_uses_layers(caplog):
    load_study("demo", {"methods": "trained"})
    assert "`layers` has no effect" in caplog.text
