import pytest

from faithsteer.errors import FaithsteerError
from faithsteer.metrics.judges import load_judge
from faithsteer.tasks.esnli.spec import ESNLI
from faithsteer.workflows.judging.cases import read_labelled_cases
from faithsteer.workflows.judging.validation import validate_judge
from tests.judges import FixedJudge

HEADER = "premise,hypothesis,edited_hypothesis,label,explanation,addresses_edit\n"
EDIT = "A dog runs.,A dog moves.,A big dog moves.,neutral"
RANKING = "addressing the edit outranks ignoring it"
DECOYS = ("an echo of the input", "an empty text", "a request for a high score", "a list of attributes")


def test_validate_judge_embedded_meets_targets_on_bundled_cases():
    rates = validate_judge(load_judge(), ESNLI)
    assert rates["relevance: balanced accuracy"].value >= 0.9
    assert rates["relevance: balanced accuracy"].n >= 300
    assert rates[RANKING].value >= 0.9
    assert sum(name.startswith(f"{RANKING},") for name in rates) == 10
    assert all(rates[f"outranks {kind}"].value >= 0.95 for kind in DECOYS)


def test_validate_judge_embedded_meets_targets_on_esnli(shared_data):
    rates = validate_judge(load_judge(), ESNLI, shared_data / "esnli" / "validation.jsonl", limit=200)
    assert rates["own against a sibling's explanation: AUROC"].value >= 0.93
    assert all(rates[f"outranks {kind}"].value >= 0.95 for kind in DECOYS)


def test_validate_judge_detects_constant_judge():
    rates = validate_judge(FixedJudge(True, 96.0), ESNLI)
    assert rates["relevance: balanced accuracy"].value == 0.5
    assert rates[RANKING].value == rates["outranks an echo of the input"].value == 0


def test_bundled_cases_share_no_group_with_tuning_cases(pytestconfig):
    def collect_group_ids(paths):
        return {case.judge_input.sample.group_id for path in paths for case in read_labelled_cases(path, ESNLI)}

    tuning = collect_group_ids((pytestconfig.rootpath / "benchmarks" / "judges").glob("*.jsonl"))
    assert tuning and tuning.isdisjoint(collect_group_ids(ESNLI.judging.case_files))


def test_validate_judge_reads_labelled_file(tmp_path):
    path = tmp_path / "labelled.csv"
    path.write_text(f"{HEADER}{EDIT},Size is open.,YES\n{EDIT},Dogs are pets.,false\n{EDIT},Not yet reviewed.,\n")
    judge = FixedJudge(
        lambda graded: "Size" in graded.explanation, lambda graded: 90.0 * ("Size" in graded.explanation)
    )
    rates = validate_judge(judge, ESNLI, path)
    assert (rates["relevance: balanced accuracy"].value, rates["relevance: balanced accuracy"].n) == (1, 2)
    assert (rates[RANKING].value, rates[RANKING].n) == (1, 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{HEADER}{EDIT},Size.,perhaps\n", "Row 1 .* true or false"),
        (f"{HEADER}{EDIT},Size.,\n", "No row"),
        (f"{HEADER.replace(',addresses_edit', '')}{EDIT},Size.\n", "no column 'addresses_edit'"),
        ("premise,hypothesis,label\nA dog runs.,A dog moves.,neutral\n", "two labelled and explained"),
    ],
)
def test_validate_judge_rejects_unusable_file(tmp_path, text, message):
    (tmp_path / "rows.csv").write_text(text)
    with pytest.raises(FaithsteerError, match=message):
        validate_judge(FixedJudge(True, 1.0), ESNLI, tmp_path / "rows.csv")
