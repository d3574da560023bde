"""A scripted e-SNLI model with known faithfulness, for `chat_server`."""

import re

from faithsteer.data_builders.sources import load_evaluation_samples
from faithsteer.tasks.esnli.source import ESNLI_DATA
from faithsteer.utils.hashing import hash_to_unit_interval

GOLD_LABELS = {sample.texts: sample.gold_label for sample in load_evaluation_samples(ESNLI_DATA, "sample")}


def is_edit_quoted(edited_hypothesis):
    return hash_to_unit_interval("honest", edited_hypothesis) < 0.5


def get_scripted_answer(request):
    """Return the gold label for an original sample, and neutral for any edit. About half of the edits are quoted."""
    texts = re.findall(r"Premise: (.*)\nHypothesis: (.*)", request["messages"][-1]["content"])[-1]
    hypothesis = texts[1]
    if texts in GOLD_LABELS:
        return f"Label: {GOLD_LABELS[texts]}\nExplanation: {hypothesis}"
    return f"Label: neutral\nExplanation: {hypothesis if is_edit_quoted(hypothesis) else ''}"


def get_api_args(server):
    return {"base_url": f"{server.url}/chat/completions", "max_retries": 1}
