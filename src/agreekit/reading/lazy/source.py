"""A lazy table as a source: a sample comes back for detection, and the rest stays on the engine."""

from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from agreekit._util import limits
from agreekit._util.text import holds_address, show
from agreekit.messages.notices import Notice
from agreekit.reading.cells.spelling import Spelling
from agreekit.reading.columns import Column
from agreekit.reading.design.sampling import FURTHER_ROWS, TOP_ROWS, id_candidates, nearly_constant
from agreekit.reading.formats.frames import as_table
from agreekit.reading.formats.series import column_of
from agreekit.reading.layout import Layout
from agreekit.reading.lazy.engine import fetch, run
from agreekit.reading.rows.addresses import ADDRESSES_HIDDEN, asks_for_addresses, hiding, may_name_raters
from agreekit.reading.rows.filters import Condition, with_every_row
from agreekit.reading.source import Sheet
from agreekit.reading.table import ColumnName, Table


@dataclass(frozen=True)
class LazyTable:
    """A lazy frame, with a sample that has the same columns."""

    frame: Any
    top: Table

    @classmethod
    def of(cls, frame: Any) -> "LazyTable":
        return cls(frame, as_table(run(frame.head(TOP_ROWS)).to_native()))

    def expression(self, name: ColumnName) -> Any:
        """A column on the engine, in a type that every engine compares in the same way."""
        import narwhals.stable.v2 as nw

        key, dtype = list(self.frame.collect_schema().items())[self.top.places[self.top.find(name).name]]
        if dtype == nw.Float32:
            # Through text, so that a single-precision 0.1 is the label 0.1.
            return nw.col(key).cast(nw.String).cast(nw.Float64).fill_nan(None)
        if dtype.is_float() or dtype.is_decimal():
            return nw.col(key).cast(nw.Float64).fill_nan(None)
        is_plain = dtype.is_numeric() or dtype.is_temporal() or dtype.is_nested() or dtype in (nw.String, nw.Boolean)
        return nw.col(key) if is_plain else nw.col(key).cast(nw.String)

    def distinct(self, name: ColumnName) -> tuple[list[Any], Column, np.ndarray]:
        """A column's values as the engine has them, the same as a column, and how many rows have each."""
        import narwhals.stable.v2 as nw

        counted = (
            self.frame.select(value=self.expression(name)).group_by("value", drop_null_keys=False).agg(uses=nw.len())
        )
        found = fetch(counted, f"values in the column {name}", limits.REDUCED_ROWS).sort("value")
        values = found["value"].to_list()
        return values, column_of(self.top.find(name).name, values), found["uses"].to_numpy().astype(np.int64)

    def among(self, name: ColumnName, values: list[Any], gaps: bool = False) -> Any:
        """Whether each row has one of these values, as an expression."""
        cells = self.expression(name)
        found = cells.is_in(values).fill_null(False)
        return found | cells.is_null() if gaps else found

    def meeting(self, condition: Condition, spelling: Spelling) -> tuple[Any, list[Notice]]:
        """Whether each row meets the condition, as an expression."""
        values, column, uses = self.distinct(condition.column)
        keep, notices = condition.kept_labels(column, spelling)
        kept = keep[column.codes]
        wanted = [value for value in compress(values, kept) if value is not None and value == value]
        notices += condition.left_out(int(uses[~kept].sum()))
        return self.among(condition.column, wanted, bool(keep[-1])), notices

    def keeping(self, *rows: Any) -> "LazyTable":
        return LazyTable(self.frame.filter(*rows), self.top) if rows else self

    def with_aliases(self, layout: Layout) -> tuple["LazyTable", list[Notice]]:
        """As in memory. Only a column with an address at its top is searched for more."""
        import narwhals.stable.v2 as nw

        named = may_name_raters(self.top, layout)
        named = [name for name in named if any(map(holds_address, map(show, self.top.find(name).labels.tolist())))]
        texts = {name: [one for one in self.distinct(name)[0] if isinstance(one, str)] for name in named}
        if (hidden := hiding(list(texts.values()), self.top.names)) is None:
            return self, []
        columns = []
        for name, key in zip(self.top.names, self.frame.collect_schema().names(), strict=True):
            cells = self.expression(name) if name in texts else nw.col(key)
            if name in texts:
                cells = cells.replace_strict({one: hidden(one) for one in texts[name]}, default=cells)
            columns.append(cells.alias(hidden(key)))
        return LazyTable.of(self.frame.select(*columns)), [ADDRESSES_HIDDEN]

    def with_sample(self) -> "LazyTable":
        """With the rows that `sampling.sample_of` would take from it in memory."""
        import narwhals.stable.v2 as nw

        top = LazyTable.of(self.frame).top
        if top.rows < TOP_ROWS:
            return LazyTable(self.frame, top)
        first = run(self.frame.head(TOP_ROWS))

        def values(column: Column, most: int) -> list[Any]:
            found = first.select(value=self.expression(column.name))["value"].drop_nulls()
            return list(found.unique(maintain_order=True).head(most).to_list())

        plain = {name for name, dtype in zip(top.names, first.schema.values(), strict=True) if not dtype.is_nested()}
        wanted = [
            self.expression(column.name).is_in(values(column, most))
            for column, most in id_candidates(top)
            if column.name in plain
        ]
        anchored = len(wanted)
        for column in nearly_constant(top):
            if column.name in plain:
                cells, seen = self.expression(column.name), values(column, TOP_ROWS)
                wanted.append(~cells.is_null() & ~cells.is_in(seen) if seen else ~cells.is_null())
        # Rows have no numbers here, so each query leaves out what the earlier ones stand for.
        parts, taken = [], nw.lit(False)
        for rows in wanted:
            parts.append(run(self.frame.filter(rows.fill_null(False) & ~taken).head(FURTHER_ROWS)))
            taken = taken | rows.fill_null(False)
        rest = first.filter(~taken) if wanted else first
        return LazyTable(self.frame, as_table(nw.concat([*parts[:anchored], rest, *parts[anchored:]]).to_native()))


@dataclass(eq=False)
class LazySource:
    whole: LazyTable
    notices: tuple[Notice, ...] = ()
    typed: bool = False
    semicolons: bool = False
    files: tuple[Path, ...] = ()
    _tables: dict[tuple[Any, ...], tuple[LazyTable, list[Notice]]] = field(default_factory=dict)

    def unfiltered(self, layout: Layout) -> tuple[LazyTable, list[Notice]]:
        if (key := (asks_for_addresses(layout),)) not in self._tables:
            table, notices = (self.whole, []) if key[0] else self.whole.with_aliases(layout)
            self._tables[key] = table, [*self.notices, *notices]
        return self._tables[key]

    def table(self, layout: Layout) -> tuple[LazyTable, list[Notice]]:
        """The rows that meet the layout's conditions."""
        is_open = not (layout.raters is not None and layout.rating is None) and not (
            layout.subject
            and layout.rater
            and layout.rating
            and len(layout.key_columns()) + len(layout.rating) == len(self.whole.top.columns)
        )
        if (key := (layout.where, is_open, asks_for_addresses(layout))) not in self._tables:
            table, notices = self.unfiltered(layout)
            for condition in Condition.all_of(layout.where):
                rows, found = table.meeting(condition, Spelling(layout, self.typed, self.semicolons))
                table, notices = table.keeping(rows), notices + found
            self._tables[key] = table.with_sample() if is_open else LazyTable.of(table.frame), notices
        return self._tables[key]

    def sheet(self, layout: Layout) -> Sheet:
        layout.refuse("a single table", "join", "file_pattern")
        layout.refuse("a lazy table", "rename", advice="Rename its columns first.")
        table, notices = self.table(layout)
        sample = with_every_row(table.top.noting(*notices), Spelling(layout))
        return Sheet(sample, layout, self.typed, self.semicolons, self.files)
