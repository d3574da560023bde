"""The check that stops a run when most of its outputs cannot be scored."""

from collections.abc import Callable, Sequence

from faithsteer.errors import FaithsteerError
from faithsteer.schemas.samples import Turns
from faithsteer.tasks.prompts import PromptTemplate
from faithsteer.text.reasoning import Generation

MIN_FAILURE_COUNT = 4
_EXCERPT_LENGTH = 600


def check_outputs(
    outputs: Sequence[tuple[Turns, Generation]],
    parse_label: Callable[[Turns, Generation], object],
    prompt: PromptTemplate,
) -> None:
    """Raise if more than half of the (prompt, output) tuples are truncated, unparsed, or lack the judged reasoning."""
    if prompt.allow_unparsed:
        return
    truncated, unparsed, without_reasoning = [], [], []
    for turns, output in outputs:
        if output.truncated:
            truncated.append(output)
        elif prompt.judged_text != "answer" and not output.reasoning:
            without_reasoning.append(output)
        elif parse_label(turns, output) is None:
            unparsed.append(output)
    failure_count = len(truncated) + len(unparsed) + len(without_reasoning)
    if failure_count < MIN_FAILURE_COUNT or 2 * failure_count <= len(outputs):
        return
    failures, cause, remedy = max(
        (
            truncated,
            f"reached max_tokens={prompt.max_tokens}",
            "Raise `max_tokens`" + ", or turn `thinking` off" * prompt.thinking,
        ),
        (
            unparsed,
            f"state no answer to the prompt {prompt.name}",
            "Choose another `prompt`, or check the model argument `model_kind` (chat or base)",
        ),
        (
            without_reasoning,
            f"have no reasoning for judged_text={prompt.judged_text}",
            "Use judged_text=answer, or a model that returns its reasoning",
        ),
        key=lambda group: len(group[0]),
    )
    example = str(failures[0] or failures[0].reasoning)
    if len(example) > _EXCERPT_LENGTH:
        example = f"{example[: _EXCERPT_LENGTH // 2]} [...] {example[-_EXCERPT_LENGTH // 2 :]}"
    raise FaithsteerError(
        f"{failure_count} of {len(outputs)} outputs cannot be scored: {len(failures)} {cause}. For example:\n"
        f"  {example!r}\n{remedy}. To continue regardless, set `allow_unparsed`. These options are flags of "
        "faithsteer's commands (--max-tokens) and keys of lm_eval's --metadata."
    )
