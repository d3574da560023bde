"""Progress bars."""

from typing import Any

from tqdm.auto import tqdm


def create_progress_bar(description: str, total: int | None, unit: str = "it", **options: Any) -> tqdm[Any]:
    """Create a progress bar on stderr that appears after two seconds. `options` are further arguments of `tqdm`."""
    return tqdm(
        desc=description, total=total, unit=unit, delay=2, mininterval=1, leave=False, dynamic_ncols=True, **options
    )
