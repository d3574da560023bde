"""The names of e-SNLI's subsets, and its part of the dataset card."""

from faithsteer.tasks.reporting import ReportingSpec

ESNLI_REPORTING = ReportingSpec(
    subset_task_names={
        "stage1": "esnli_cf_stage1",
        "stage2": "esnli_cf_stage2",
        "original_1k": "esnli_original_1k",
        "ten_per_rule": "esnli_cf_10_per_rule",
    },
    dataset_title="Counterfactual NLI edits and unfaithful explanations",
    dataset_tags=("natural-language-inference",),
    source_licenses={"esnli": "cc-by-sa-4.0", "sample": "mit"},
    source_credit=(
        "e-SNLI was written and labelled by crowd workers: SNLI (Bowman et al. 2015, CC BY-SA 4.0) and e-SNLI "
        "(Camburu et al. 2018, MIT). faithsteer's `sample` is model-written and model-labelled."
    ),
)
