"""The parser of a task's options in lm-eval's `--metadata`."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

from pydantic import BaseModel, ValidationError

from faithsteer.errors import FaithsteerError, format_validation_error


def read_metadata[Options: BaseModel](options_class: type[Options], metadata: Mapping[str, Any]) -> Options:
    """Parse `metadata`. lm-eval merges `--model_args` into it, so `plugin.run_options` checks most unknown keys."""
    option_names = options_class.model_fields.keys()
    for key in metadata.keys() - option_names:
        if matches := get_close_matches(key.lower(), option_names, n=1, cutoff=0.85):
            raise FaithsteerError(f"The task has no option {key!r}. Did you mean {matches[0]!r}?")
    try:
        return options_class(**{key: value for key, value in metadata.items() if key in option_names})
    except ValidationError as error:
        raise FaithsteerError(f"The task's --metadata is not valid: {format_validation_error(error)}") from error
