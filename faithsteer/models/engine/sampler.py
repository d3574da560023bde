"""Conversion of logits to tokens, with the same settings as transformers' `generate`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor

from faithsteer.models.sequence import TokenSequence

# Setting name -> (class, transformers' default, value that disables it), in the order that `generate` applies them.
_WARPERS = {
    "temperature": (transformers.TemperatureLogitsWarper, 1.0, 1.0),
    "top_k": (transformers.TopKLogitsWarper, 50, 0),
    "top_p": (transformers.TopPLogitsWarper, 1.0, 1.0),
    "min_p": (transformers.MinPLogitsWarper, None, 0.0),
}
_SUPPORTED_SETTINGS = {
    *_WARPERS,
    *("do_sample", "repetition_penalty", "max_length", "max_new_tokens", "use_cache", "cache_implementation"),
    *("bos_token_id", "eos_token_id", "pad_token_id", "decoder_start_token_id"),
    *("output_attentions", "output_hidden_states", "transformers_version", "_from_model_config"),
}
_NO_OP_VALUES = {
    "num_beams": 1,
    "num_return_sequences": 1,
    "no_repeat_ngram_size": 0,
    "min_length": 0,
    "length_penalty": 1,
}


class Sampler:
    """Greedy or seeded random sampling, under the checkpoint's generation config overridden by `settings`.

    `unsupported_reason` names the first setting that only `generate` can apply, if there is one.
    """

    def __init__(self, model: Any, settings: dict[str, Any]) -> None:
        defaults = {name: value for name, value in model.generation_config.to_diff_dict().items() if value is not None}
        settings = defaults | settings
        unsupported = [n for n in settings if n not in _SUPPORTED_SETTINGS and settings[n] != _NO_OP_VALUES.get(n)]
        self.unsupported_reason = f"the setting {unsupported[0]}" if unsupported else None
        self._do_sample = settings["do_sample"]
        penalty = float(settings.get("repetition_penalty") or 1)
        self._apply_penalty = transformers.RepetitionPenaltyLogitsProcessor(penalty) if penalty != 1 else None
        self._warpers = [
            warper_class(value)
            for name, (warper_class, default, no_op_value) in _WARPERS.items()
            if self._do_sample and (value := settings.get(name, default)) not in (None, no_op_value)
        ]

    def sample_tokens(self, queries: Sequence[tuple[TokenSequence, int]], logits: Tensor) -> list[int]:
        """Return the next token ID for each (sequence, position) in `queries`, from the matching row of `logits`."""
        logits = logits.float()
        if self._apply_penalty:
            # Pad by repeating the first token, which does not change the set of penalized tokens.
            max_position = max(position for _, position in queries)
            input_ids = np.array(
                [s.token_ids[: position + 1] + s.token_ids[:1] * (max_position - position) for s, position in queries]
            )
            logits = self._apply_penalty(torch.from_numpy(input_ids).to(logits.device), logits)
        if not self._do_sample:
            # On the CPU, NumPy's argmax is five times as fast as PyTorch's.
            return (logits.numpy() if logits.device.type == "cpu" else logits).argmax(1).tolist()
        for warper in self._warpers:
            logits = warper(None, logits)
        # Inverse CDF sampling, seeded per (sequence, position), so that a sample does not depend on the batch.
        quantiles = [1 - np.random.default_rng([s.seed, position + 1]).random() for s, position in queries]
        cdf = logits.softmax(dim=1).cumsum(dim=1)
        return torch.searchsorted(cdf, cdf.new_tensor(quantiles)[:, None] * cdf[:, -1:])[:, 0].tolist()
