"""The adapter for lm-eval's `hf` and its subclasses."""

import hashlib
import uuid
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from pathlib import Path
from typing import Any

import torch

from faithsteer.models.backends.generic import TRUNCATION_SUFFIX, BackendRequest, GenericModel
from faithsteer.models.base import NEUTRAL_SETTINGS
from faithsteer.models.identity import build_identity, resolve_revision
from faithsteer.models.outputs import MarkerDecoder, RawOutput
from faithsteer.models.tied_embeddings import check_output_layer
from faithsteer.models.tokenization import encode_prompt, truncate_prompt
from faithsteer.utils.hashing import hash_json

_IGNORED_CONFIG_KEYS = {"transformers_version", "_name_or_path", "_from_model_config", "_commit_hash"}
_TOKENIZER_SETTINGS = (
    "bos_token_id",
    "chat_template",
    "clean_up_tokenization_spaces",
    "eos_token_id",
    "split_special_tokens",
)


class HFModel(GenericModel):
    """An `HFLM`. It takes no seed with a request, so each chunk seeds torch's global generator."""

    default_settings = NEUTRAL_SETTINGS

    def __init__(self, lm: Any, arguments: Mapping[str, Any]) -> None:
        check_output_layer(lm)
        super().__init__(lm, arguments)
        self._identity_at_load = get_hf_identity(lm) if isinstance(lm.pretrained, str) else None

    @staticmethod
    def get_default_arguments(lm_class: type) -> dict[str, Any]:
        """Use the default of the `lm_eval` command: with this value, `HFLM` falls back to the CPU."""
        return {"device": "cuda:0"}

    @property
    def identity(self) -> dict[str, Any]:
        return refresh_identity(self.lm, self._identity_at_load)

    def _generate_chunk(self, requests: list[BackendRequest], seed: int) -> Sequence[RawOutput | None]:
        torch.manual_seed(int(hash_json(seed, requests)[:15], 16))
        return super()._generate_chunk(requests, seed)

    def _create_instrumented_lm(self) -> Any:
        decoder = MarkerDecoder(self.lm, self.lm.model.generation_config.eos_token_id)

        def decode_output(token_ids: int | list[int], skip_special_tokens: bool = True) -> str:
            if isinstance(token_ids, int) or not skip_special_tokens:
                return self.lm.tok_decode(token_ids, skip_special_tokens)
            # An encoder-decoder's output begins with its start token, which may be the EOS token.
            has_ended = not decoder.eos_token_ids.isdisjoint(token_ids[self.kind == "seq2seq" :])
            return decoder.decode(token_ids) + ("" if has_ended else TRUNCATION_SUFFIX)

        lm = copy(self.lm)
        lm.think_end_token, lm.tok_decode = None, decode_output
        return lm

    def _get_seed_settings(self, seed: int, sample_index: int) -> dict[str, int]:
        return {}

    def _check_prompt_length(self, context: Any, max_tokens: int) -> None:
        truncate_prompt(self.lm, encode_prompt(self.lm, context), max_tokens)


def get_hf_identity(lm: Any) -> dict[str, Any]:
    """Return the identity of an `HFLM`. A model that was passed in as an object is identified by its weights."""
    loaded_by_name, choice = isinstance(lm.pretrained, str), getattr(lm, "weights_choice", {})
    config_file = Path(str(choice.get("subfolder", "")), choice.get("gguf_file", "config.json")).as_posix()
    hooks = getattr(lm, "hook_to_steer", {})  # the vectors of lm-eval's own `steered` backend
    revision = (
        resolve_revision(lm.pretrained, lm.revision, [config_file]) if loaded_by_name else _hash_weights(lm.model)
    )
    fields = {
        "name": lm.pretrained if loaded_by_name else lm.model.name_or_path or type(lm.model).__name__,
        "revision": revision,
        "dtype": str(lm.model.dtype).removeprefix("torch."),
        "adapters": [(name, resolve_revision(name, lm.revision)) for name in (lm.peft, lm.delta) if name],
        "config": _serialize_config(lm.model.config),
        "generation_config": _serialize_config(lm.model.generation_config),
        **get_tokenizer_identity(lm),
        "truncated_at": lm.max_length if lm.truncation else None,
        **{f"hook {name}": _hash_values([*hook.keywords, *hook.keywords.values()]) for name, hook in hooks.items()},
    }
    return build_identity(lm, fields)


def refresh_identity(lm: Any, identity_at_load: dict[str, Any] | None) -> dict[str, Any]:
    """Return the identity with the parts hashed again that a caller can change: the tokenizer, or for None, all."""
    return identity_at_load | get_tokenizer_identity(lm) if identity_at_load else get_hf_identity(lm)


def get_tokenizer_identity(lm: Any) -> dict[str, str]:
    """Return a hash of the tokenizer's content. Its name does not identify one that was changed in memory."""
    tokenizer = lm.tokenizer
    if backend := getattr(tokenizer, "backend_tokenizer", None):
        # The serialization of the whole backend includes its padding and truncation, which every call sets.
        stages = (backend.normalizer, backend.pre_tokenizer, backend.model, backend.post_processor, backend.decoder)
        content = [backend.get_added_tokens_decoder(), *(stage.__getstate__() for stage in stages if stage is not None)]
    else:
        content = [sorted(tokenizer.get_vocab().items())]
    return {"tokenizer_hash": _hash_values([*content, *(getattr(tokenizer, key, None) for key in _TOKENIZER_SETTINGS)])}


def _hash_values(values: Iterable[Any]) -> str:
    digest = hashlib.sha256()
    for value in values:
        if isinstance(value, torch.Tensor) and not value.is_meta:
            digest.update(value.detach().cpu().contiguous().view(-1).view(torch.uint8).numpy().data)
        else:
            digest.update(repr(value).encode())
    return digest.hexdigest()[:16]


def _hash_weights(model: Any) -> str:
    """Hash the parameters. Offloaded ones cannot be read, so a model with any gets a unique hash."""
    nonce = [uuid.uuid4()] if any(parameter.is_meta for parameter in model.parameters()) else []
    return "weights-" + _hash_values([*model.parameters(), *nonce])


def _serialize_config(config: Any) -> dict[str, Any]:
    return {key: value for key, value in config.to_diff_dict().items() if key not in _IGNORED_CONFIG_KEYS}
