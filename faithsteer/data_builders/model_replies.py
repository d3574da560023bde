"""Replies of the models that write data: the editor and the auxiliary model."""

from collections.abc import Sequence
from dataclasses import replace

from faithsteer.models.base import Decoding, Generation, Model


def generate_replies(model: Model, prompts: Sequence[str], decoding: Decoding) -> list[Generation]:
    """Generate with the token limit of `decoding`, and raise it where the model needs tokens to reason."""
    token_limit = max(decoding.max_tokens, model.reasoning_max_tokens if model.may_reason(decoding.thinking) else 0)
    extended = replace(decoding, max_tokens=token_limit)
    if model.reasoning_mode != "unknown":
        return model.generate(prompts, extended)
    # Most API models do not reason, and providers count the token limit against the rate limit.
    replies = dict(zip(prompts, model.generate(prompts, decoding), strict=True))
    if truncated_prompts := [prompt for prompt, reply in replies.items() if reply.truncated]:
        replies.update(zip(truncated_prompts, model.generate(truncated_prompts, extended), strict=True))
    return [replies[prompt] for prompt in prompts]
