"""The format-independent content of a report. Every string in it is plain text, never markup."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from faithsteer.schemas.estimates import Estimate
    from faithsteer.schemas.samples import ParsedOutput
    from faithsteer.schemas.trials import Trial


@dataclass(frozen=True, slots=True)
class Number:
    """A value with `digits` decimals. `signed` shows a plus sign, and `count` is a proportion's numerator."""

    value: float
    digits: int
    interval: tuple[float, float] | None = None
    sd: float | None = None
    signed: bool = False
    count: int | None = None

    @classmethod
    def from_estimate(cls, estimate: Estimate, digits: int, scale: float = 1, signed: bool = False) -> Number | None:
        """Return the value with its 95% interval, or None if it is undefined. `scale=100` gives a percentage."""
        if estimate.value is None:
            return None
        interval = estimate.interval()
        scaled = (interval[0] * scale, interval[1] * scale) if interval else None
        return cls(estimate.value * scale, digits, scaled, signed=signed)


class Code(str):
    """A cell that is set in a fixed-width font, such as a command."""


# None is an undefined value, and "" a cell to which no value applies.
Cell = str | int | Number | None


@dataclass(frozen=True, slots=True)
class Table:
    """A table. `name` is the stem of its files, and the HTML page collapses it if `folded` is set."""

    name: str
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""
    folded: bool = False

    def __post_init__(self) -> None:
        if any(len(row) != len(self.columns) for row in self.rows):
            raise ValueError(
                f"Table {self.name!r}: every row must have {len(self.columns)} cells, one for each column."
            )

    @classmethod
    def from_columns(
        cls, name: str, title: str, columns: Mapping[str, Sequence[Cell]], note: str = "", folded: bool = False
    ) -> Table:
        """Create a table from its columns, omitting those in which every cell is blank."""
        filled = {header: cells for header, cells in columns.items() if any(cell != "" for cell in cells)}
        return cls(name, title, list(filled), list(zip(*filled.values(), strict=True)), note, folded)

    @property
    def numeric_columns(self) -> list[bool]:
        """For each column, whether it holds numbers."""
        return [any(not isinstance(row[index], str) for row in self.rows) for index in range(len(self.columns))]


@dataclass(frozen=True, slots=True)
class Figure:
    """A drawn plot, from `reports.plots`. `name` is the stem of its files."""

    name: str
    title: str
    svg: bytes
    pdf: bytes
    note: str = ""


@dataclass(frozen=True, slots=True)
class Example:
    """A trial to show, with the steered model's output for the same input if there is one."""

    trial: Trial
    steered_output: ParsedOutput | None = None

    @property
    def rule(self) -> str:
        return self.trial.rule or ""


@dataclass(frozen=True, slots=True)
class Examples:
    """A list of examples, in order of priority: the HTML page paginates all, and Markdown shows the first few."""

    title: str
    examples: Sequence[Example]
    note: str = ""


@dataclass(frozen=True, slots=True)
class Section:
    """A heading over the blocks that follow it."""

    title: str
    facts: Mapping[str, str] | None = None


# A string is a paragraph.
Block = str | Section | Table | Figure | Examples


@dataclass(frozen=True, slots=True)
class Report:
    """A titled sequence of blocks. `facts` are name-value pairs that are shown below the title."""

    title: str
    facts: Mapping[str, str]
    blocks: Sequence[Block]
