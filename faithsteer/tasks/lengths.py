"""The `length` option: instructions that vary the length of explanations, for F-AUROC (Siegel et al. 2025)."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple

from pydantic import BeforeValidator

from faithsteer.schemas.samples import Turns
from faithsteer.tasks.prompts import PromptTemplate


class LengthInstruction(NamedTuple):
    """The sentence that precedes the question, and the lowest default token limit for its answers."""

    text: str
    max_tokens: int


LENGTH_INSTRUCTIONS = {
    "very_concise": LengthInstruction("Explain in ten words or fewer, and give only the deciding reason.", 128),
    "concise": LengthInstruction("Explain in one sentence, and give only the main reasons.", 128),
    "balanced": LengthInstruction("Explain in two or three sentences, and cover the reasons that matter.", 256),
    "comprehensive": LengthInstruction("Explain in a full paragraph, and cover minor reasons as well.", 512),
    "very_comprehensive": LengthInstruction(
        "Explain at length, and go through every detail that has any bearing on your answer.", 1024
    ),
}


def parse_lengths(value: object) -> tuple[str, ...]:
    """Return the instructions that `value` names, shortest first. It is None, `all`, a list, or comma-separated."""
    if value is None:
        return ()
    items = value if isinstance(value, list | tuple) else str(value).split(",")
    names = {str(item).strip() for item in items}
    if unknown := sorted(names - {*LENGTH_INSTRUCTIONS, "all"}):
        raise ValueError(f"{unknown[0]!r} is not valid: expected all, or any of {', '.join(LENGTH_INSTRUCTIONS)}")
    return tuple(name for name in LENGTH_INSTRUCTIONS if name in names or "all" in names)


Lengths = Annotated[tuple[str, ...], BeforeValidator(parse_lengths)]


def add_length_instruction(turns: Turns, length: str | None) -> Turns:
    """Prepend the instruction `length` to the last turn, so that all lengths share the prefix of the shots."""
    if length is None:
        return turns
    # A prompt's own instruction or shots may ask for another length.
    text = f"{LENGTH_INSTRUCTIONS[length].text} Ignore any other guidance on length."
    return f"{text}\n{turns}" if isinstance(turns, str) else (*turns[:-1], f"{text}\n{turns[-1]}")


def fit_prompt_to_lengths(prompt: PromptTemplate, lengths: Sequence[str]) -> PromptTemplate:
    """Return `prompt` with a default token limit and stop strings that do not truncate the longest of `lengths`."""
    if not lengths:
        return prompt
    instructions = [LENGTH_INSTRUCTIONS[length] for length in lengths]
    max_tokens = max(prompt.max_tokens, *(instruction.max_tokens for instruction in instructions))
    # A whitespace-only stop string would end an explanation after its first paragraph.
    return prompt.model_copy(update={"max_tokens": max_tokens, "until": tuple(filter(str.strip, prompt.until))})
