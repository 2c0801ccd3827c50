"""What a report is made of, whichever format it is written in."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from agreekit.messages.notices import Notice
from agreekit.messages.syntax import Syntax
from agreekit.results.pictures import Picture
from agreekit.results.report import Table

_MOST_ROWS = 1000


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Lead:
    """The finding that the report opens with."""

    strong: str
    rest: str
    hint: str


@dataclass(frozen=True)
class Text:
    text: str
    is_hint: bool = False


@dataclass(frozen=True)
class Facts:
    facts: Mapping[str, str]


@dataclass(frozen=True)
class Bullets:
    """Each item is a sentence, and whether it is a warning."""

    items: Sequence[tuple[str, bool]]

    @classmethod
    def of(cls, notices: Iterable[Notice], syntax: Syntax) -> "Bullets":
        return cls([(notice.text(syntax), notice.severity == "warning") for notice in dict.fromkeys(notices)])


@dataclass(frozen=True)
class Grid:
    """A table of text, whose rows past the first `shown` are folded away."""

    table: Table
    shown: int | None = None

    @classmethod
    def of(cls, table: Table, level: float, shown: int | None = None) -> "Grid":
        """From a table of numbers."""
        printed = replace(table, rows=table.rows[:_MOST_ROWS], total=None).for_print(level)
        return cls(replace(printed, total=table.total or len(table.rows)), shown)


@dataclass(frozen=True)
class Beside:
    """Plots that stand side by side where there is room."""

    pictures: Sequence[Picture]


Block = Heading | Lead | Text | Facts | Bullets | Grid | Picture | Beside
