"""The small sentence encoder behind the embedded judges."""

from collections.abc import Sequence
from functools import cache
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from faithsteer.errors import FaithsteerError

MODEL_NAME = "sentence-transformers/all-MiniLM-L6-v2"
REVISION = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
WIDTH = 384
MAX_TOKENS = 256
MAX_BATCH_TOKENS = 2048


@cache
def _load_encoder() -> tuple[Any, Any]:
    from transformers import AutoModel, AutoTokenizer

    try:
        tokenizer = AutoTokenizer.from_pretrained(MODEL_NAME, revision=REVISION)
        return tokenizer, AutoModel.from_pretrained(MODEL_NAME, revision=REVISION, dtype="float32").eval()
    except OSError as error:
        raise FaithsteerError(
            f"The embedded judge needs {MODEL_NAME} (90 MB), which failed to load. Connect to huggingface.co once, "
            f"or copy it into the Hugging Face cache. ({error})"
        ) from error


def encode_texts(texts: Sequence[str]) -> NDArray[np.float32]:
    """Return one unit vector for each text, from its first `MAX_TOKENS` tokens. A dot product is a cosine."""
    vectors = np.zeros((len(texts), WIDTH), dtype=np.float32)
    if not texts:
        return vectors

    import torch

    tokenizer, model = _load_encoder()
    tokens = tokenizer(list(texts), truncation=True, max_length=MAX_TOKENS)["input_ids"]
    sorted_indices = sorted(range(len(texts)), key=lambda index: len(tokens[index]))
    # Each batch holds texts of one length, so there is no padding.
    for length, group in groupby(sorted_indices, key=lambda index: len(tokens[index])):
        indices, batch_size = list(group), MAX_BATCH_TOKENS // length
        for start in range(0, len(indices), batch_size):
            batch = indices[start : start + batch_size]
            with torch.inference_mode():
                states = model(input_ids=torch.tensor([tokens[index] for index in batch])).last_hidden_state
                vectors[batch] = torch.nn.functional.normalize(states.mean(dim=1)).numpy()
    return vectors
