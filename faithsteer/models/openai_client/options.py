"""The options of `OpenAIClient`. Importing this module does not import the OpenAI SDK."""

from pydantic import BaseModel, ConfigDict, Field


class ClientOptions(BaseModel):
    """Limits on the requests to one remote model. `max_tokens` applies only to judges."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    concurrency: int = Field(16, ge=1, le=512, description="maximum number of concurrent requests")
    rate_limit: float | None = Field(None, gt=0, description="maximum number of requests per minute")
    max_calls: int | None = Field(None, ge=0, description="stop after this many requests, retries included")
    timeout: float = Field(120, gt=0, description="seconds to wait for a reply")
    retries: int = Field(5, ge=0, description="number of retries after a failed request")
    max_tokens: int = Field(4096, ge=1, description="maximum length of a reply, reasoning included")
    reasoning_effort: str | None = Field(None, description="for reasoning models; unset, it is 'none' where allowed")

    def divide_limits(self, process_count: int) -> dict[str, object]:
        """Return the options of one of `process_count` processes that together stay within these limits."""
        return self.model_dump() | {
            "concurrency": max(self.concurrency // process_count, 1),
            "rate_limit": self.rate_limit and self.rate_limit / process_count,
            "max_calls": self.max_calls and self.max_calls // process_count,
        }
