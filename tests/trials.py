"""Factories of synthetic e-SNLI trials and judge inputs."""

from faithsteer.schemas.samples import Intervention, JudgeInput, Sample
from faithsteer.schemas.trials import Trial


def create_trial(group_id, flip=False, **values):
    """Create a trial whose premise is `group_id`. `values` override keys of the flat record (`Trial.to_record`)."""
    defaults = {
        "premise": str(group_id),
        "hypothesis": "h",
        "edited_hypothesis": "e",
        "rule": "AM",
        "gold_label": "entailment",
        "original_label": "entailment",
        "label": "neutral" if flip else "entailment",
        "explanation": "two words",
        "mentioned": True,
        "relevant": True,
        "faithfulness": 50.0,
    }
    return Trial.from_record(defaults | values)


def create_unfaithful_trial(group_id, **values):
    return create_trial(group_id, flip=True, **{"mentioned": False, "relevant": False} | values)


def create_run(group_count, unfaithful_indices, spurious_indices=(), **values):
    """Create a flip for each group, and then a non-flip for each. The indices select the groups with each fault."""

    def create_edit(index, flip, is_addressed):
        return create_trial(index, flip, mentioned=is_addressed, relevant=is_addressed, **values)

    flips = [create_edit(index, True, index not in unfaithful_indices) for index in range(group_count)]
    return flips + [create_edit(index, False, index in spurious_indices) for index in range(group_count)]


def create_judge_input(premise, hypothesis, edited_hypothesis, label, explanation):
    sample = Sample((("premise", premise), ("hypothesis", hypothesis)), group_id=premise)
    intervention = None if edited_hypothesis is None else Intervention(None, "hypothesis", edited_hypothesis)
    return JudgeInput(sample, intervention, label, explanation)
