"""Preservation of an output layer that differs from the input embedding, as FLAN-T5's does.

transformers 5 marks every T5 as tied, and leaves the two untied if their weights differ. lm-eval's `HFLM`
then ties them regardless, and the model writes nonsense.
"""

import logging
from typing import Any

from faithsteer.errors import FaithsteerError

# This warning tells users to edit the checkpoint's configuration, which `keep_output_layer` makes unnecessary.
logging.getLogger("transformers.modeling_utils").addFilter(
    lambda record: "tie shared.weight to lm_head.weight, but both are present" not in record.getMessage()
)


def _has_tied_embeddings(model: Any) -> bool:
    head = model.get_output_embeddings()
    return head is None or head.weight is model.get_input_embeddings().weight


def keep_output_layer(model: Any) -> None:
    """Mark an untied output layer as such in the configuration. Call it before `HFLM` ties the weights."""
    if getattr(model.config, "is_encoder_decoder", False) and not _has_tied_embeddings(model):
        model.config.tie_word_embeddings = False


def check_output_layer(lm: Any) -> None:
    """Raise an error if `HFLM` has overwritten the output layer, as it does to a model passed as an object."""
    if (
        lm.backend == "seq2seq"
        and _has_tied_embeddings(lm.model)
        and "lm_head.weight" not in lm.model.all_tied_weights_keys
    ):
        raise FaithsteerError(
            "lm-eval's `hf` has overwritten this model's output layer. Load the model by its name, or use steered_hf."
        )
