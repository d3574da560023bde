"""The adapter for lm-eval's `vllm`."""

from copy import copy
from typing import Any

from faithsteer.models.backends.generic import TRUNCATION_SUFFIX, GenericModel
from faithsteer.models.base import NEUTRAL_SETTINGS
from faithsteer.models.tokenization import truncate_prompt


class VLLMModel(GenericModel):
    """A `VLLM`. Its scheduler needs large chunks to keep the GPU saturated."""

    chunk_size = 4096
    default_settings = NEUTRAL_SETTINGS

    def _create_instrumented_lm(self) -> Any:
        def generate_with_suffix(**arguments: Any) -> Any:
            results = self.lm._model_generate(**arguments)
            for result in results:
                if result.outputs[0].finish_reason == "length":
                    result.outputs[0].text += TRUNCATION_SUFFIX
            return results

        lm = copy(self.lm)
        lm.think_end_token, lm._model_generate = None, generate_with_suffix
        return lm

    def _check_prompt_length(self, context: Any, max_tokens: int) -> None:
        truncate_prompt(self.lm, self.lm.tok_encode(context), max_tokens)
