import pyarrow.parquet

from faithsteer.data_builders import dataset_store
from faithsteer.data_builders.sources import load_evaluation_samples
from faithsteer.schemas.samples import EditedSample, Intervention, Judgment, ParsedOutput
from faithsteer.schemas.trials import Trial
from faithsteer.tasks.esnli.source import ESNLI_DATA, ESNLI_EDITING
from tests.data_builders.factories import REVIEW_DATA


def test_create_schema_for_esnli_extends_release():
    assert dataset_store.create_schema(ESNLI_DATA, ESNLI_EDITING.editable_fields).names == [
        *("premise", "hypothesis", "edited_hypothesis", "rule", "inserted", "removed", "gold_label"),
        *("human_explanation", "original_label", "original_explanation", "label", "explanation", "output"),
        *("mentioned", "relevant", "original_reasoning", "reasoning", "original_truncated", "truncated"),
    ]


def test_dataset_writer_round_trips_fields_and_group_id(tmp_path, monkeypatch):
    sample = REVIEW_DATA.create_sample({"title": "Kettle", "review": "It boils", "product": "7"}, "Good", "It works")
    interventions = (Intervention("A", "review", "It never boils"), Intervention("B", "title", "Toaster"))
    original, counterfactual = ParsedOutput("", "Good", "yes"), ParsedOutput("Bad: no", "Bad", "no")
    trials = [Trial(sample, original, edit, counterfactual, Judgment(False, True)) for edit in interventions]
    with dataset_store.open_dataset_writer(tmp_path, REVIEW_DATA, ("review", "title")) as (append_trials, _):
        append_trials("edits", "test", trials)
    monkeypatch.setattr(dataset_store, "read_build_info", lambda directory: None)
    assert list(dataset_store.read_trials(tmp_path, "edits", "test")) == trials
    assert dataset_store.to_edited_samples(trials) == [EditedSample(sample, interventions)]
    assert load_evaluation_samples(REVIEW_DATA, tmp_path) == [sample]
    assert pyarrow.parquet.read_table(tmp_path / "edits" / "test.parquet")["inserted"].to_pylist() == [
        ["never"],
        ["toaster"],
    ]
