"""Lazy wide tables."""

import operator
from functools import cached_property, reduce
from typing import Any

from agreekit.errors import AgreementError
from agreekit.reading.columns import Column
from agreekit.reading.engine import Words, into_memory, looked_up, run
from agreekit.reading.formats.frames import as_table
from agreekit.reading.junk import subject_rows
from agreekit.reading.lazy import SAMPLED_ROWS, LazyRatings, Survey
from agreekit.reading.table import as_list
from agreekit.reading.wide import rater_names, wide_columns
from agreekit.text import listing, option, quote


class LazyWide(LazyRatings):
    @cached_property
    def _columns(self) -> tuple[list[Column], list[str]]:
        """The raters' columns, and notes on the others."""
        top, layout = self.table.top, self.layout
        layout.allow_only("a wide table", "raters", "subject", "cluster", "duplicates")
        self._refuse_footer()
        notes: list[str] = []
        raters, subject = wide_columns(top, layout, notes)
        if subject is not None:
            self._refuse_repeats([top.find(name) for name in as_list(layout.subject or subject.name)])
        if layout.raters is None:
            self._refuse_late_starters(
                [column for column in top.without(raters) if not layout.blanked(column).uses.any()]
            )
        return raters, notes

    def _refuse_late_starters(self, empty: list[Column]) -> None:
        for column in empty:
            if len(run(self.table.frame.filter(~self.table.expression(column).is_null()).head(1))):
                raise AgreementError(
                    f"{quote(column.name)} is empty in the first {SAMPLED_ROWS:,} rows but not below, so it is not "
                    f"clear whether it is a rater. Name the raters with {option('raters')}."
                )

    def _refuse_footer(self) -> None:
        frame = self.table.frame
        # Only Polars keeps the rows in order, so only there is there a last row.
        ends = (
            as_table(frame.to_native().tail(SAMPLED_ROWS).collect())
            if frame.implementation.is_polars()
            else self.table.top
        )
        if subject_rows(ends)[1]:
            raise AgreementError(
                f"Some rows of this lazy table, such as totals, are not subjects. Filter them out, or {into_memory()}."
            )

    def _refuse_repeats(self, ids: list[Column]) -> None:
        import narwhals as nw

        keys = {f"id{place}": self.table.expression(column) for place, column in enumerate(ids)}
        counted = self.table.frame.select(**keys).drop_nulls().group_by(list(keys)).agg(rows=nw.len())
        repeated = run(counted.filter(nw.col("rows") > 1).head(3))
        if len(repeated):
            examples = listing(map(quote, repeated["id0"].to_list()))
            raise AgreementError(
                f"Some subject ids stand in several rows ({examples}). Keep one row for each, or {into_memory()}."
            )

    def _survey(self) -> Survey:
        raters, notes = self._columns
        queries = [(self.table.frame.select(value=self.table.expression(column)), column) for column in raters]
        return Survey(*self._labelled(queries), rater_names(raters), notes)

    def _subjects(self, words: Words, by_rater: bool) -> Any:
        def term(rater: int, units: dict[int, int]) -> dict[Any, int]:
            codes = self.survey.codes[rater].items()
            if by_rater:
                return {value: (code + 1) * units[rater] for value, code in codes if rater in units}
            return {value: units[code] for value, code in codes if code in units}

        columns = {}
        for name in words.names:
            terms = ((column, term(rater, words.units(name))) for rater, column in enumerate(self._columns[0]))
            columns[name] = _sum([looked_up(self.table.expression(column), table) for column, table in terms if table])
        if self.layout.cluster is not None:
            columns["cluster"] = self.table.expression(self.table.top.find(self.layout.cluster))
        return self.table.frame.with_columns(**columns).select(list(columns))


def _sum(terms: list[Any]) -> Any:
    import narwhals as nw

    return reduce(operator.add, terms) if terms else nw.lit(0, nw.Int64)
