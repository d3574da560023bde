"""Downloads from the Hugging Face hub, with a timeout."""

from collections.abc import Callable

from faithsteer.errors import FaithsteerError

HUB_TIMEOUT_SECONDS = 8


def download_from_hub[Data](
    repo_id: str, download: Callable[[], Data], *, source: str, remedy: str, revision: str | None = None
) -> Data:
    """Return `download()`, after checking that the hub answers within `HUB_TIMEOUT_SECONDS`.

    The libraries' download functions block for minutes on an unresponsive hub. HF_HUB_OFFLINE skips the check.

    Args:
        repo_id: The data set repository that `download` reads.
        download: A call of `snapshot_download` or `load_dataset`.
        source: The value of the `source` option, for the error message.
        remedy: The sentence that ends the error message.
        revision: The revision that `download` reads.
    """
    import huggingface_hub

    try:
        if not huggingface_hub.constants.HF_HUB_OFFLINE:
            huggingface_hub.dataset_info(repo_id, revision=revision, timeout=HUB_TIMEOUT_SECONDS)
        return download()
    except Exception as error:  # The hub client propagates the exceptions of its HTTP library.
        reason = str(error).strip().partition("\n")[0][:200]
        raise FaithsteerError(
            f"source={source} could not be loaded from {repo_id} on the Hugging Face hub "
            f"({type(error).__name__}: {reason}). {remedy}"
        ) from error
