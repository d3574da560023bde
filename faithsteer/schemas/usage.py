"""Request and token counts of a remote model."""

from dataclasses import astuple, dataclass


@dataclass(frozen=True, slots=True)
class ModelUsage:
    """The requests sent, retries included, and the tokens that the server counted. Cache hits are not counted."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    def __add__(self, other: ModelUsage) -> ModelUsage:
        return ModelUsage(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    def __str__(self) -> str:
        return f"{self.calls:,} calls, {self.input_tokens:,} input and {self.output_tokens:,} output tokens"
