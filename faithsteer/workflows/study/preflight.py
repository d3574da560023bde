"""The checks of the model and the judge that run before a study generates anything."""

from faithsteer.errors import FaithsteerError
from faithsteer.metrics.judges.base import check_supported
from faithsteer.models.residual_stream import get_layer_count
from faithsteer.schemas.samples import Intervention, JudgeInput
from faithsteer.utils.hashing import hash_json
from faithsteer.workflows.study.config import StudyConfig

_CHECKPOINT_ARGUMENTS = ("revision", "trust_remote_code", "subfolder", "gguf_file")


def check_layers(study: StudyConfig) -> None:
    """Check `model` and `layers` against the model's configuration, without loading its weights."""
    from lm_eval.utils import simple_parse_args_string
    from transformers import AutoConfig

    arguments = study.model_args if isinstance(study.model_args, dict) else simple_parse_args_string(study.model_args)
    checkpoint_arguments = {key: arguments[key] for key in _CHECKPOINT_ARGUMENTS if key in arguments}
    try:
        layer_count = get_layer_count(AutoConfig.from_pretrained(study.model, **checkpoint_arguments))
    except (OSError, ValueError) as error:
        raise FaithsteerError(f"The model {study.model} cannot be loaded. Check `model`. {error}") from error
    for layer in (*(study.get_layers("single_rule") or ()), *(study.get_layers("multi_rule") or ())):
        if layer >= layer_count:
            raise FaithsteerError(f"`layers` contains {layer}, but {study.model} has layers 0 to {layer_count - 1}.")


def probe_judge(study: StudyConfig) -> None:
    """Request one judgment, so that an invalid key or an unavailable judge fails before any generation."""
    task, judge = study.load_task(), study.load_judge()
    task.judging.check_judge(judge)
    if study.protocol == "paper":  # It selects a configuration by the faithfulness score.
        check_supported(judge, task.judging.faithfulness)
    sample = task.data.create_sample(dict.fromkeys((*task.data.input_fields, task.data.group_column), "A dog moves."))
    intervention = Intervention(None, task.editing.editable_fields[0], "A small dog moves.")
    # The plan's hash makes the input unique to the study, so that another study's cache entry cannot answer it.
    explanation = f"No size is given ({hash_json(study.to_plan())[:6]})."
    judge.grade(task.judging.relevance, [JudgeInput(sample, intervention, task.data.labels[0], explanation)])
