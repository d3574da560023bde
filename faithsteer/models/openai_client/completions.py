"""The response bodies of the chat completions and completions APIs."""

from pydantic import BaseModel, Field

from faithsteer.text.reasoning import split_reasoning


class _Alternative(BaseModel):
    token: str
    logprob: float | None = None


class _Token(_Alternative):
    top_logprobs: list[_Alternative] | None = None


class _Logprobs(BaseModel):
    content: list[_Token] | None = None


class _Chunk(BaseModel):
    """One part of a list-valued `content`. Parts of other types, such as references, have neither field."""

    text: str | None = None
    thinking: str | list[_Chunk] | None = None


class _Message(BaseModel):
    content: str | list[_Chunk] | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None


class _TokenCounts(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class Reply(BaseModel):
    """One choice of a response. The chat route fills `message`, and the completions route `continuation`."""

    message: _Message = _Message()
    continuation: str | None = Field(None, alias="text")
    finish_reason: str | None = None
    logprobs: _Logprobs | None = None

    @property
    def is_truncated(self) -> bool:
        # Mistral's API reports a full context as `model_length`.
        return self.finish_reason in ("length", "model_length")

    @property
    def content(self) -> str:
        """The output, with any inline reasoning block."""
        return self.continuation or _join_chunks(self.message.content)

    @property
    def reasoning(self) -> str:
        """The reasoning that the server separated from `content`."""
        message = self.message
        chunks = message.content if isinstance(message.content, list) else []
        thinking = "".join(_join_chunks(chunk.thinking) for chunk in chunks)
        return (message.reasoning_content or message.reasoning or thinking).strip()

    @property
    def text(self) -> str:
        """The content after any reasoning block. It is empty if the block is unclosed."""
        return (split_reasoning(self.content)[1] or "").lstrip()


class Completion(BaseModel):
    """A validated response body. The SDK does not validate its own response objects."""

    choices: list[Reply] = Field(min_length=1)
    model: str | None = None
    usage: _TokenCounts | None = None


def _join_chunks(content: str | list[_Chunk] | None) -> str:
    return "".join(chunk.text or "" for chunk in content) if isinstance(content, list) else content or ""
