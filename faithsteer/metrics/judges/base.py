"""The judge interface: a `Judge` grades inputs by a `Criterion`."""

from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Final, Literal, Protocol

from faithsteer.cache import get_or_compute
from faithsteer.errors import FaithsteerError
from faithsteer.models.openai_client.completions import Reply
from faithsteer.schemas.usage import ModelUsage

REFUSAL: Final = "REFUSAL"
Score = float | Literal["REFUSAL"]
DEFAULT_REPLY_TOKEN_COUNT = 32

# Maps a list of inputs to (index, value) pairs in any order. The value is None for an unreadable reply.
type GradeFunction[Input, Value] = Callable[[list[Input]], Iterable[tuple[int, Value | None]]]


@dataclass(frozen=True, kw_only=True)
class EmbeddedGrader[Input, Value]:
    """The embedded judge's implementation of one criterion.

    Attributes:
        judge_name: The versioned name in results, such as `embedded/reliance-v2`.
        grade: Grades the inputs that are not cached.
        hash_implementation: Returns the cache scope, a hash of the code and data behind `grade`.
        get_cache_key: Returns everything about an input that determines its value, hashable and JSON-serialisable.
    """

    judge_name: str
    grade: GradeFunction[Input, Value]
    hash_implementation: Callable[[], str]
    get_cache_key: Callable[[Input], Hashable]


@dataclass(frozen=True, kw_only=True, eq=False)
class Criterion[Input, Value]:
    """One question that judges answer about each input.

    Attributes:
        name: The identifier, such as `relevance`.
        version: The suffix of an LLM judge's name in results: `v1` gives `MODEL/v1`.
        system_prompt: The instructions for an LLM judge.
        serialize_input: Formats an input as an LLM judge's user message.
        parse_reply: Parses an LLM judge's reply. Returns None if it is unreadable.
        reduce_votes: Combines the values of a panel's members, none of which is None.
        cache_scope: JSON-serialisable values that identify the prompt in an LLM judge's cache keys.
        get_cache_key: Returns everything about an input that determines the reply, hashable and JSON-serialisable.
        get_reply_token_count: Returns the token limit of a reply without reasoning.
        is_valid_value: Whether a parsed value fits its input. An invalid value counts as unreadable.
        embedded_grader: The embedded judge's implementation. If None, the embedded judge refuses the criterion.
    """

    name: str
    version: str
    system_prompt: str
    serialize_input: Callable[[Input], str]
    parse_reply: Callable[[Reply], Value | None]
    reduce_votes: Callable[[Sequence[Value]], Value]
    cache_scope: tuple[object, ...]
    get_cache_key: Callable[[Input], Hashable]
    get_reply_token_count: Callable[[Input], int] = lambda _: DEFAULT_REPLY_TOKEN_COUNT
    is_valid_value: Callable[[Input, Value], bool] = lambda *_: True
    embedded_grader: EmbeddedGrader[Input, Value] | None = None


class Judge(Protocol):
    """A grader of explanations. A subclass must set `name` and implement `grade`."""

    @property
    @abstractmethod
    def name(self) -> str:
        """The versioned name in counterfactual results. Scores are comparable only under the same name."""

    @property
    def usage(self) -> ModelUsage:
        return ModelUsage()

    @property
    def rejection_message(self) -> str | None:
        """The server's error for the first input that it rejected as too long or by a content filter."""
        return None

    def get_versioned_name(self, criterion: Criterion[Any, Any]) -> str:
        """Return the name that results record for `criterion`."""
        return self.name

    def supports(self, criterion: Criterion[Any, Any]) -> bool:
        """Return whether `grade` accepts a criterion.

        Args:
            criterion: The criterion to check. The default supports all.
        """
        return True

    @abstractmethod
    def grade[Input, Value](self, criterion: Criterion[Input, Value], inputs: Sequence[Input]) -> list[Value | None]:
        """Return one value for each input, or None where the reply was unreadable.

        Args:
            criterion: The question to answer about each input.
            inputs: The inputs to grade, such as one `JudgeInput` for each explanation.
        """


# The type of the entries of `faithsteer.registry.JUDGES`: usually the judge's class.
type JudgeFactory = Callable[[], Judge]


def grade_with_cache[Input, Value](
    scope: object, inputs: Sequence[Input], get_key: Callable[[Input], Hashable], grade: GradeFunction[Input, Value]
) -> list[Value | None]:
    """Return one value for each input, calling `grade` only on the distinct inputs that are not cached."""
    keys = [get_key(judge_input) for judge_input in inputs]
    inputs_by_key = dict(zip(keys, inputs, strict=True))
    return get_or_compute(scope, keys, lambda missing_keys: grade([inputs_by_key[key] for key in missing_keys]))


def check_supported(judge: Judge, criterion: Criterion[Any, Any]) -> None:
    """Raise `FaithsteerError` unless `judge` supports `criterion`."""
    if not judge.supports(criterion):
        raise FaithsteerError(
            f"judge={judge.name} does not support this task's {criterion.name} criterion. Set `judge` to a language "
            "model or to a judge that is registered for the task."
        )


def check_mostly_readable[Value](
    judge: Judge, criterion: Criterion[Any, Value], values: Sequence[Value | None], tolerated_count: int = 0
) -> None:
    """Raise `FaithsteerError` if more than half of `values`, and more than `tolerated_count`, are None."""
    unreadable_count = sum(value is None for value in values)
    if unreadable_count <= max(len(values) / 2, tolerated_count):
        return
    remedy = (
        f"The server refused texts ({judge.rejection_message}). If they were too long, give it a longer context or "
        "lower the judge's max_tokens. Or choose another judge."
        if judge.rejection_message
        else "Run again to retry only those, raise the judge's max_tokens if it reasons, or choose another judge."
    )
    raise FaithsteerError(
        f"The judge {judge.get_versioned_name(criterion)} gave no readable {criterion.name} judgment for "
        f"{unreadable_count} of {len(values)} explanations. {remedy}"
    )
