"""Checks that apply to an input file of any format."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from faithsteer.errors import FaithsteerError


@contextmanager
def check_input_file(path: Path, max_bytes: int) -> Iterator[None]:
    """Reject a missing or oversized file, and convert the block's decoding and I/O errors to FaithsteerError."""
    if not path.is_file():
        raise FaithsteerError(f"There is no file {path}. Check the path.")
    if path.stat().st_size > max_bytes:
        raise FaithsteerError(f"{path} is over the limit of {max_bytes >> 20:,} MiB. Split the file, or use a subset.")
    try:
        yield
    except UnicodeDecodeError as error:
        raise FaithsteerError(f"{path} is not UTF-8 text. Save it as UTF-8 (in Excel: 'CSV UTF-8').") from error
    except (OSError, EOFError, zlib.error, RecursionError) as error:
        raise FaithsteerError(f"{path} cannot be read ({error}). Check the file, or copy it again.") from error
