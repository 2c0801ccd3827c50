"""A result as plain values, which every output format is made from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from agreekit.errors import AgreementError
from agreekit.notices import Notice
from agreekit.text import unknown

_CUT_SHORT = "-cut-short"


@dataclass(frozen=True)
class Table:
    """Cells are text, Python numbers or None."""

    columns: tuple[str, ...]
    rows: Sequence[Sequence[Any]]
    title: str = ""
    # How many rows there would be, where some are left out.
    total: int | None = None

    def records(self) -> list[dict[str, Any]]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]

    def select(self, columns: Sequence[str]) -> "Table":
        places = [self.columns.index(column) for column in columns]
        return replace(self, columns=tuple(columns), rows=[[row[place] for place in places] for row in self.rows])

    def head(self, rows: int) -> "Table":
        return replace(self, rows=self.rows[:rows], total=self.total or len(self.rows))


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
    # The estimates that a pipeline's threshold applies to.
    headlines: tuple[float, ...] = ()

    def records(self) -> dict[str, list[dict[str, Any]]]:
        return {name: table.records() for name, table in self.tables.items()}

    def table_name(self, name: str | None = None) -> str:
        """By default that of the first table with rows."""
        if name is None:
            return next((name for name, table in self.tables.items() if table.rows), next(iter(self.tables)))
        if name not in self.tables:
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
        return Report({}, {name: table}, tuple(notices), [table], sources=self.sources)


def cut_short(table: str) -> str:
    """The code for the notice that this table lacks some rows."""
    return f"{table}{_CUT_SHORT}"
