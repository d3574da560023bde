"""The exception for user errors."""

from typing import TYPE_CHECKING

from faithsteer.utils.redaction import redact_text

if TYPE_CHECKING:
    from pydantic import ValidationError


class FaithsteerError(Exception):
    """A problem with the input or set-up. The message names the cause and the fix, and is redacted."""

    def __init__(self, message: object = "") -> None:
        super().__init__(redact_text(str(message)))


def format_validation_error(error: ValidationError) -> str:
    """Format the first five validation errors on one line, without the input values."""
    return "; ".join(f"{'.'.join(map(str, e['loc'])) or 'the top level'}: {e['msg']}" for e in error.errors()[:5])
