"""e-SNLI's data: its schema, its files on the Hugging Face hub, and its edit rules."""

from functools import partial
from pathlib import Path

from faithsteer.data_builders.edit_pipeline import EditSpec
from faithsteer.data_builders.rules.nli import LABELS, NLI_RULES
from faithsteer.data_builders.sources import SourceSpec
from faithsteer.io.hub import download_from_hub
from faithsteer.schemas.samples import Sample, Split

REPO_ID = "esnli/esnli"
REVISION = "refs/convert/parquet"  # The main branch holds only a loading script.

ESNLI_DATA = SourceSpec(
    input_fields=("premise", "hypothesis"),
    labels=LABELS,
    # The column names of SNLI, MNLI, ANLI, SICK and e-SNLI.
    column_aliases={
        "premise": ("sentence1", "context", "sentence_A"),
        "hypothesis": ("sentence2", "sentence_B"),
        "gold_label": ("label_text", "label", "gold", "entailment_judgment", "entailment_label"),
        "human_explanation": ("explanation_1", "explanation", "reason"),
    },
    label_aliases={label: (label[0],) for label in LABELS},  # ANLI uses initials.
    default_source="esnli",
    bundled_sources={"sample": Path(__file__).with_name("sample.tsv")},
    sample_noun="pair",
    group_noun="premise",
)
ESNLI_EDITING = EditSpec(editable_fields=("hypothesis",), default_rules="paper", rules=NLI_RULES)


def download_esnli_split(spec: SourceSpec, split: Split) -> list[Sample]:
    """Load one split. The hub is contacted only if the split's files are not in its local cache."""
    try:
        paths = _download_snapshot(split, local_files_only=True)
    except FileNotFoundError:
        paths = download_from_hub(
            REPO_ID,
            partial(_download_snapshot, split, local_files_only=False),
            revision=REVISION,
            source="esnli",
            remedy="Check the connection, or set `source` to a file of pairs, a directory with e-SNLI's CSV files, or "
            'the bundled `sample`: --metadata \'{"source": "sample"}\' for lm_eval, --source sample for faithsteer.',
        )
    return spec.with_label_order(LABELS).read_samples(paths)


def _download_snapshot(split: Split, local_files_only: bool) -> list[Path]:
    from huggingface_hub import snapshot_download

    pattern = f"plain_text/{split}/*.parquet"
    directory = snapshot_download(
        REPO_ID, repo_type="dataset", revision=REVISION, allow_patterns=pattern, local_files_only=local_files_only
    )
    if paths := sorted(Path(directory).glob(pattern)):
        return paths
    raise FileNotFoundError(f"{REPO_ID} has no {pattern}")
