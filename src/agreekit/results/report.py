"""A result as plain values, which every output format is made from."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from agreekit._util.arrays import Array
from agreekit._util.text import count, show, unknown
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice
from agreekit.results import numbers
from agreekit.results.pictures import Picture

_CUT_SHORT = "-cut-short"
# The columns that a bare `lower` and `upper` may belong to, the likeliest first.
_ESTIMATES = ("estimate", "kappa", "difference")
# Numbers in these columns are names, and are never rounded.
_NAMES = ("subject", "rater", "category", "label", "group", "variable", "first", "second", "confused_with")
# How these facts begin under a journal's table.
_LEADS = {"Read": "The data are", "Interval": "CI, confidence interval:"}


class ByColumn(Sequence[tuple[Any, ...]]):
    """Rows that are kept as columns, since a tuple for each of a million subjects takes longer than their analysis."""

    def __init__(self, *columns: Array) -> None:
        self.columns = columns

    def __len__(self) -> int:
        return len(self.columns[0])

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        return zip(*(column.tolist() for column in self.columns), strict=True)

    def __getitem__(self, at: Any) -> Any:
        if isinstance(at, slice):
            return ByColumn(*(column[at] for column in self.columns))
        return tuple(column.item(at) for column in self.columns)


@dataclass(frozen=True)
class Table:
    """Cells are text, Python numbers or None."""

    columns: tuple[str, ...]
    rows: Sequence[Sequence[Any]]
    title: str = ""
    # How many rows there would be, where some are left out.
    total: int | None = None
    # Sentences to print under the table. One that a cell points to is a `numbers.Marked`, as is that cell.
    footnotes: tuple[str, ...] = ()
    # Its title in a journal, where the facts do not stand above it.
    caption: str = ""

    def locating(self, rows_of: Mapping[str, int]) -> "Table":
        """With each subject's row in the input beside it, where its name is not to be found there."""
        if not rows_of:
            return self
        at, name = self.columns.index("subject") + 1, "subject's row" if "row" in self.columns else "row"
        rows = [(*row[:at], rows_of.get(row[at - 1]), *row[at:]) for row in self.rows]
        return replace(self, columns=(*self.columns[:at], name, *self.columns[at:]), rows=rows)

    @classmethod
    def stacked(cls, parts: Sequence[tuple[Mapping[str, Any], "Table"]]) -> "Table":
        """Tables one below the other. Each comes with the cells that stand in front of each of its rows."""
        records = [{**front, **record} for front, table in parts for record in table.records()]
        columns = tuple(dict.fromkeys(column for front, table in parts for column in (*front, *table.columns)))
        footnotes = tuple(dict.fromkeys(line for _, table in parts for line in table.footnotes))
        rows = [[record.get(column) for column in columns] for record in records]
        return cls(columns, rows, parts[0][1].title, None, footnotes, parts[0][1].caption)

    @property
    def left_out(self) -> int:
        return (self.total or len(self.rows)) - len(self.rows)

    @property
    def all_footnotes(self) -> tuple[str, ...]:
        """With one on the rows that are left out."""
        return (*self.footnotes, f"Not shown: {count(self.left_out, 'more row')}.") if self.left_out else self.footnotes

    def records(self) -> list[dict[str, Any]]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]

    def select(self, columns: Sequence[str]) -> "Table":
        places = [self.columns.index(column) for column in columns]
        return replace(self, columns=tuple(columns), rows=[[row[place] for place in places] for row in self.rows])

    def without_empty_columns(self) -> "Table":
        return self.select(
            [name for at, name in enumerate(self.columns) if any(row[at] is not None for row in self.rows)]
        )

    def head(self, rows: int) -> "Table":
        return replace(self, rows=self.rows[:rows], total=self.total or len(self.rows))

    def numeric(self) -> list[bool]:
        """Which columns hold numbers."""
        kinds = (int, float, numbers.Figure)
        return [any(isinstance(row[place], kinds) for row in self.rows) for place in range(len(self.columns))]

    def for_print(self, level: float | None = None) -> "Table":
        """With words for headers, rounded numbers, and each estimate in one cell with its limits."""
        cells = {name: [row[place] for row in self.rows] for place, name in enumerate(self.columns)}
        printed = {name: (numbers.heading(name), _in_print(name, column)) for name, column in cells.items()}
        if {"mean", "sd"} <= cells.keys():
            both = zip(printed["mean"][1], printed.pop("sd")[1], strict=True)
            printed["mean"] = "Mean (SD)", [numbers.Figure(f"{mean} ({sd})") for mean, sd in both]
        for lower in self.columns:
            prefix = lower.removesuffix("lower")
            if prefix == lower or (upper := f"{prefix}upper") not in cells:
                continue
            name = prefix.rstrip("_")
            owner = name or next((one for one in _ESTIMATES if one in cells), "")
            limits = [[math.nan if end is None else end for end in cells[side]] for side in (lower, upper)]
            if not all(isinstance(end, int | float) for side in limits for end in side):
                continue
            del printed[upper]
            if owner in cells:
                del printed[lower]
                merged = [
                    "" if row[0] is None else numbers.interval(*row) for row in zip(cells[owner], *limits, strict=True)
                ]
                printed[owner] = numbers.interval_heading(numbers.heading(owner), level), merged
            else:
                ranges = [numbers.interval(None, *ends) for ends in zip(*limits, strict=True)]
                printed[lower] = numbers.interval_heading(numbers.heading(name or "limits"), level), [*ranges]
        return Table(
            tuple(header for header, _ in printed.values()),
            list(zip(*(column for _, column in printed.values()), strict=True)),
            self.caption or self.title,
            footnotes=self.all_footnotes,
            caption=self.caption,
        )


def _in_print(name: str, column: list[Any]) -> list[str]:
    def printed(value: Any) -> str:
        if isinstance(value, bool):
            return "yes" if value else "no"
        if isinstance(value, numbers.Named):
            return value.in_print
        if isinstance(value, str) and name in ("coefficient", "figure"):
            return numbers.heading(value)
        if isinstance(value, int):
            return numbers.Figure(value if name in _NAMES else f"{value:,}")
        if not isinstance(value, float):
            return value if isinstance(value, str) else "" if value is None else show(value)
        if name in _NAMES:
            return show(value)
        if name.endswith("p_value"):
            return numbers.p_value(value)
        return numbers.number(value, numbers.decimals_for(value) if has_many_units else decimals)

    decimals = numbers.decimals_for(*(value for value in column if isinstance(value, float)))
    # A standard error is in the unit of its row, and that of a coefficient may stand under that of a length.
    has_many_units = name in ("se", "estimate")
    return list(map(printed, column))


@dataclass(frozen=True)
class Report:
    """`facts` are the lines above the tables, such as {"Read": "40 subjects, 2 raters"}."""

    facts: Mapping[str, str]
    tables: Mapping[str, Table]
    notices: tuple[Notice, ...] = ()
    # What a person is shown, where that is less than the whole of `tables`.
    overview: Sequence[Table] | None = None
    # What JSON holds beside the notices; by default each table's records. A function, since some values take a fit.
    values: Callable[[], Mapping[str, Any]] | None = None
    # The files that were read, so that no output overwrites one.
    sources: tuple[Path, ...] = ()
    # Makes the tables for a journal, with all that their readers need in footnotes. By default `shown` is reworded.
    layout: Callable[[], Sequence[Table]] | None = None
    # The estimates that a pipeline's threshold applies to.
    headlines: tuple[float, ...] = ()
    # Further names for some of the tables.
    aliases: Mapping[str, str] = field(default_factory=dict)
    # Whether people type into the saved file, so that it may replace only an exact copy of itself.
    is_filled_in: bool = False
    # By the name of a fact, the sentence that takes its place under a journal's table. An empty one leaves it out.
    in_print: Mapping[str, str] = field(default_factory=dict)
    # Makes the main plot.
    picture: Callable[[], Picture] | None = None
    # The version and the options, for a file that is being saved.
    made_with: str | None = None

    @property
    def shown(self) -> Sequence[Table]:
        return [table for table in self.tables.values() if table.rows] if self.overview is None else self.overview

    @property
    def published(self) -> tuple[Table, ...]:
        """Tables of text that are ready for a journal. The facts and the warnings are among their footnotes."""
        warnings = [f"Warning: {notice.finding()}" for notice in self.notices if notice.severity != "note"]
        if self.layout is not None:
            tables, facts = list(self.layout()), []
        else:
            stated = re.match(r"([\d.]+)%", self.facts.get("Interval", ""))
            tables = [table.for_print(float(stated[1]) / 100 if stated else None) for table in self.shown]
            facts = [
                self.in_print.get(name, f"{_LEADS.get(name, f'{name}:')} {fact.removesuffix('.')}.")
                for name, fact in self.facts.items()
            ]
        *others, last = tables or [Table((), [])]
        footnotes = filter(None, [*last.footnotes, *facts, *warnings, self.made_with])
        return (*others, replace(last, footnotes=tuple(footnotes)))

    def records(self) -> dict[str, list[dict[str, Any]]]:
        return {name: table.records() for name, table in self.tables.items()}

    def table_name(self, name: str | None = None) -> str:
        """By default that of the first table with rows."""
        if name is None:
            return next((name for name, table in self.tables.items() if table.rows), next(iter(self.tables)))
        if (name := self.aliases.get(name, name)) not in self.tables:
            raise AgreementError(unknown("table", name, self.tables), code="bad-option")
        return name

    def table(self, name: str | None = None) -> Table:
        return self.tables[self.table_name(name)]

    def adding(self, facts: Mapping[str, str], values: Mapping[str, Any], **tables: Table) -> "Report":
        earlier = self.values or self.records
        return replace(
            self,
            facts={**self.facts, **facts},
            tables={**self.tables, **tables},
            values=lambda: {**earlier(), **values},
        )

    def only(self, name: str | None = None) -> "Report":
        """The whole of one table, without the facts or what is said about other tables."""
        name = self.table_name(name)
        notices = (one for one in self.notices if one.code == cut_short(name) or not one.code.endswith(_CUT_SHORT))
        table = replace(self.tables[name], title="")
        kept: dict[str, Any] = {"sources": self.sources, "is_filled_in": self.is_filled_in, "picture": self.picture}
        return Report({}, {name: table}, tuple(notices), [table], **kept)


def cut_short(table: str) -> str:
    """The code for the notice that this table lacks some rows."""
    return f"{table}{_CUT_SHORT}"


def own_labels(labels: Iterable[Any]) -> list[Any]:
    """Ids or labels as the user has them. A file's whole numbers are read as floats, and become whole again."""
    found = list(labels)
    is_whole = all(isinstance(one, float) and one.is_integer() and abs(one) < 2**53 for one in found)
    return list(map(int, found)) if is_whole else found
