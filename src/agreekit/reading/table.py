"""A table of encoded columns, whether one fits in memory, and how the user points at its columns."""

import fnmatch
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from agreekit._util import limits
from agreekit._util.arrays import Bools, Ints
from agreekit._util.text import count, listing, quote, show, unknown
from agreekit.data.labels import tidy
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice, Remedy
from agreekit.reading.columns import Column, other_columns, translate

ColumnName = str | int
ColumnNames = ColumnName | Sequence[ColumnName]
_ONE_NAME = (str, int, np.integer)
# A cell's code, and the masks that are made from it later.
_CODED_CELL_BYTES = 8


@dataclass(frozen=True)
class TextShape:
    """What delimited text tells beyond its cells. `widths` has the number of fields in each row of the file."""

    delimiter: str
    widths: Ints
    ends_with_newline: bool


@dataclass(frozen=True)
class Table:
    """`lines` are the row numbers that the user sees. `index` holds a pandas index that carries ids."""

    columns: tuple[Column, ...]
    lines: Ints
    named: bool = True
    index: Column | None = None
    notices: tuple[Notice, ...] = ()
    # Whether it came from pandas with the index 0, 1, 2, ...
    default_index: bool = False
    # Whether these are the raw rows of a file, among which a header has yet to be found.
    is_grid: bool = False
    text: TextShape | None = None
    # Where several tables were stacked, the columns that name each row's file, its sheet, or both.
    origins: tuple[str, ...] = ()
    # Which of the input's rows are still here, if not all.
    kept: Bools | None = None
    # The texts of a sheet that stand only in cells that are merged across columns.
    banners: frozenset[str] = frozenset()

    @property
    def rows(self) -> int:
        return len(self.lines)

    @property
    def origin(self) -> str | None:
        return self.origins[0] if self.origins else None

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.names)}

    def kept_rows(self) -> Bools:
        return np.ones(self.rows, dtype=bool) if self.kept is None else self.kept

    @cached_property
    def filled_rows(self) -> Bools:
        filled = np.zeros(self.rows, dtype=bool)
        for column in self.columns:
            filled |= column.filled
            if np.count_nonzero(filled) == self.rows:
                break
        return filled

    def noting(self, *notices: Notice) -> "Table":
        return replace(self, notices=(*self.notices, *notices)) if notices else self

    def take(self, rows: Bools | Ints) -> "Table":
        """Some of the rows, in their order."""
        if rows.dtype == bool and np.count_nonzero(rows) == len(rows):
            return self
        before, own = self.kept_rows(), np.zeros(self.rows, dtype=bool)
        own[rows] = True
        kept = before.copy()
        kept[before] = own
        return replace(self.at(_as_slice(own) if rows.dtype == bool else rows), kept=kept)

    def repeated(self, times: Ints) -> "Table":
        return replace(self.at(np.repeat(np.arange(self.rows), times)), kept=None)

    def at(self, rows: Bools | Ints | slice) -> "Table":
        columns = tuple(column.take(rows) for column in self.columns)
        return replace(self, columns=columns, lines=self.lines[rows], index=self.index and self.index.take(rows))

    def with_columns(self, changed: Iterable[Column]) -> "Table":
        """With these in the place of the columns of the same names."""
        by_name = {column.name: column for column in changed}
        return replace(self, columns=tuple(by_name.get(column.name, column) for column in self.columns))

    def renamed(self, pairs: Sequence[tuple[object, object]]) -> "Table":
        """Where several tables are read, each may have only some of the old names."""
        if not pairs:
            return self
        new = {place: str(name) for old, name in pairs for place in matching(str(old), self.names)}
        names = [new.get(place, name) for place, name in enumerate(self.names)]
        if twice := [name for name in new.values() if names.count(name) > 1]:
            raise AgreementError(f"`rename` would give two columns the name {quote(twice[0])}.", code="bad-option")
        return replace(
            self, columns=tuple(replace(one, name=name) for one, name in zip(self.columns, names, strict=True))
        )

    def where(self, rows: Bools | Ints) -> str:
        return rows_in_words(self.lines[rows])

    def find(self, name: ColumnName) -> Column:
        """By name, else by position: an int counts from 0 as in Python, digits as text from 1 as in a spreadsheet."""
        if isinstance(name, str) and name in self.places:
            return self.columns[self.places[name]]
        if self.index is not None and name == self.index.name:
            return self.index
        places = matching(name, self.names) if self.named or isinstance(name, str) else []
        if len(places) > 1:
            where = listing(place + 1 for place in places)
            raise AgreementError(f"Columns {where} are all called {quote(name)}. Pick by position, or rename them.")
        if not places and (isinstance(name, int | np.integer) or name.isdecimal()):
            first = 1 if isinstance(name, str) else 0
            if not 0 <= int(name) - first < len(self.columns):
                raise AgreementError(
                    f"There is no column {name}: there are {count(len(self.columns), 'column')}, counted from {first}."
                )
            places = [int(name) - first]
        if not places:
            raise AgreementError(unknown("column", name, self.names))
        return self.columns[places[0]]

    def select(self, names: ColumnNames) -> list[Column]:
        """The columns with these names, positions or glob patterns."""
        found: list[Column] = []
        if not (names := as_list(names)):
            return found
        if (
            len(names) > 1
            and str(names[0]) not in self.places
            and (whole := matching(",".join(map(str, names)), self.names))
        ):
            # The command has cut one name at its commas.
            return [self.columns[whole[0]]]
        for name in names:
            if isinstance(name, str) and name in self.places:
                found.append(self.columns[self.places[name]])
            else:
                found += [self.columns[place] for place in globbed(name, self.names)] or [self.find(name)]
        return list({id(column): column for column in found}.values())

    def without(self, columns: Iterable[Column | None]) -> list[Column]:
        return other_columns(self.columns, columns)


def _as_slice(rows: Bools) -> Bools | slice:
    """If they form one block, as they do when only a header or a footer goes. A view of that takes no memory."""
    start = int(rows.argmax())
    block = slice(start, start + int(np.count_nonzero(rows)))
    return block if rows[block].all() else rows


def rows_in_words(lines: Ints) -> str:
    return f"{'row' if len(lines) == 1 else 'rows'} {listing(lines[:6], len(lines))}"


def as_list(names: ColumnNames) -> list[ColumnName]:
    return [names] if isinstance(names, _ONE_NAME) else list(names)


@lru_cache(maxsize=1 << 16)
def name_key(name: object) -> str:
    return re.sub(r"[\s_.-]+", "", tidy(str(name)).casefold())


def matching(name: ColumnName, names: Sequence[str]) -> list[int]:
    """The places of the names that equal `name`, or failing that equal it but for case and separators."""
    exact = [place for place, other in enumerate(names) if other == str(name)]
    key = name_key(name)
    return exact or [place for place, other in enumerate(names) if name_key(other) == key]


def globbed(pattern: ColumnName, names: Sequence[str]) -> list[int]:
    if not isinstance(pattern, str) or pattern in names or not set(pattern) & set("*?["):
        return []
    return [place for place, name in enumerate(names) if fnmatch.fnmatchcase(name.casefold(), pattern.casefold())]


def places_of(wanted: ColumnNames, names: Sequence[str], what: str, strict: bool = True) -> list[int]:
    """The places of the wanted names and glob patterns, in the order given. If `strict`, each must find one."""
    found: list[int] = []
    for name in as_list(wanted):
        places = globbed(name, names) or matching(name, names)
        if not places and isinstance(name, int) and list(names[name : name + 1]) == [f"rater{name + 1}"]:
            # An array's columns have no names of their own.
            places = [name]
        if strict and not places:
            hidden = [Remedy("To keep e-mail addresses as names, read the table with", emails=True)]
            raise AgreementError(unknown(what, name, names), *(hidden if "@" in str(name) else []))
        found += places
    return list(dict.fromkeys(found))


def chosen(wanted: ColumnNames, names: Sequence[str], what: str, strict: bool = True) -> Bools:
    """The same as a mask."""
    keep = np.zeros(len(names), dtype=bool)
    keep[places_of(wanted, names, what, strict)] = True
    return keep


def named_raters(column: Column, wanted: ColumnNames, strict: bool = True) -> Column:
    """A column of raters with only the wanted ones. Their order decides the sign of a difference."""
    places = places_of(wanted, list(map(show, column.labels.tolist())), "rater", strict)
    new_codes = np.full(len(column.labels), len(places))
    new_codes[places] = np.arange(len(places))
    return Column(column.name, translate(column.codes, new_codes, len(places)), column.labels[places])


def require_cells(cells: int) -> None:
    remedy = "Pass the ratings as a Polars LazyFrame or another lazy table, or as counts."
    limits.require(cells, limits.CELLS, "cells in memory", remedy)


def is_too_sparse(cells: int, given: int, cell_bytes: int = _CODED_CELL_BYTES) -> bool:
    """Whether a grid of `cells` takes far more memory than the `given` ones warrant."""
    return cells * cell_bytes > max(limits.SPARSE_BYTES, given * limits.SPARSE_BYTES_PER_CELL)


def distinct_names(names: Sequence[str]) -> list[str]:
    """Later columns with the same name get .1, .2 and so on, as pandas and R would call them."""
    taken, times, found = set(names), Counter[str](), []
    for name in names:
        new = name
        while times[name] and new in taken:
            new = f"{name}.{times[name]}"
            times[name] += new in taken
        times[name] += 1
        taken.add(new)
        found.append(new)
    return found
