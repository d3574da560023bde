import json
from pathlib import Path

import pytest

from faithsteer.errors import FaithsteerError
from faithsteer.schemas.studies import FairStudyResult, StudyResult, load_study_result, load_sweep_result

RELEASE = Path(__file__).parents[1] / "fixtures" / "release_0_1_0"
LATER_KEYS = {"thinking", "judged_text", "max_tokens", "decoding", "parameter_changes", "model_kind"}


def read_released_keys(path):
    return json.loads(path.read_text(), object_pairs_hook=lambda pairs: {k: v for k, v in pairs if k not in LATER_KEYS})


@pytest.mark.parametrize(
    ("load_result", "file"), [(load_sweep_result, "sweep/sweep.json"), (load_study_result, "study/results.json")]
)
def test_result_file_of_release_round_trips(load_result, file, tmp_path):
    result = load_result(RELEASE / file)
    result.save(str(tmp_path))
    assert read_released_keys(tmp_path / Path(file).name) == json.loads((RELEASE / file).read_text())
    assert len(repr(result)) < 300


def test_to_dataframe_has_one_row_for_each_condition_and_metric():
    study, sweep = load_study_result(RELEASE / "study"), load_sweep_result(RELEASE / "sweep")
    rows = study.to_dataframe().set_index(["condition", "metric"])
    assert rows.index.is_unique
    words = study.methods["caa"].metrics["words"]
    assert tuple(rows.loc[("caa", "words"), ["layers", "value", "low", "high"]]) == ((3,), words.value, *words.interval)
    assert rows.loc[("control_negative", "words"), "change"] == study.controls["negative"].metrics["words"].change
    assert list(sweep.to_dataframe()["metric"]) == list(sweep.settings[0].metrics)
    with pytest.raises(FaithsteerError, match="no trials"):
        study.to_dataframe("trials")


def test_load_study_result_selects_class_by_protocol(tmp_path):
    study = load_study_result(RELEASE / "study")
    StudyResult(results=study.results).save(tmp_path)
    rejudged = load_study_result(tmp_path)
    assert (type(study), type(rejudged), rejudged.results) == (FairStudyResult, StudyResult, study.results)
    assert len(rejudged.to_dataframe()) == sum(len(result.metrics) for result in study.results)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"protocol": "fair", "faithsteer": []}', "verdict"),
        ('{"format": 2, "faithsteer": []}', "format"),
        ("[]", "not a valid results.json"),
        ("{", "Invalid JSON"),
    ],
)
def test_load_study_result_rejects_invalid_file(content, message, tmp_path):
    (tmp_path / "results.json").write_text(content)
    with pytest.raises(FaithsteerError, match=message):
        load_study_result(tmp_path)
