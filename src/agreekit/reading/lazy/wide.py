"""Lazy wide tables."""

import operator
from functools import cached_property, reduce
from typing import Any

from agreekit._util.text import listing, quote
from agreekit.messages.errors import AgreementError
from agreekit.reading.design.sampling import TOP_ROWS
from agreekit.reading.formats.frames import as_table
from agreekit.reading.lazy.engine import INTO_MEMORY, Words, looked_up, run
from agreekit.reading.lazy.ratings import LazyRatings, Survey
from agreekit.reading.rows.junk import subject_rows
from agreekit.reading.shapes.placing import Placed, picked_raters


class LazyWide(LazyRatings):
    @cached_property
    def _raters(self) -> list[Placed]:
        return picked_raters(self.placed, self.layout)

    def _refuse_footer(self) -> None:
        frame = self.table.frame
        # Only Polars keeps the rows in order, so only there is there a last row.
        ends = (
            as_table(frame.to_native().tail(TOP_ROWS).collect()) if frame.implementation.is_polars() else self.table.top
        )
        if subject_rows(ends)[1]:
            raise AgreementError(
                "Some rows of this lazy table, such as totals, are not subjects. Filter them out.", INTO_MEMORY
            )

    def _refuse_repeats(self) -> None:
        import narwhals.stable.v2 as nw

        keys = {f"id{place}": self._ids(name) for place, name in enumerate(self.layout.subject or ())}
        counted = self.table.frame.select(**keys).drop_nulls().group_by(list(keys)).agg(rows=nw.len())
        repeated = run(counted.filter(nw.col("rows") > 1).head(3))
        if len(repeated):
            examples = listing(map(quote, repeated["id0"].to_list()))
            raise AgreementError(
                f"Some subject ids stand in several rows ({examples}). Keep one row for each.", INTO_MEMORY
            )

    def _survey(self) -> Survey:
        self._refuse_footer()
        if self.layout.subject is not None:
            self._refuse_repeats()
        queries = [
            (self.table.frame.select(value=self.table.expression(one.column.name)), one.column) for one in self._raters
        ]
        return Survey(*self._labelled(queries), tuple(str(one.rater) for one in self._raters), [])

    def _subjects(self, words: Words, by_rater: bool) -> Any:
        def term(rater: int, units: dict[int, int]) -> dict[Any, int]:
            codes = self.survey.codes[rater].items()
            if by_rater:
                return {value: (code + 1) * units[rater] for value, code in codes if rater in units}
            return {value: units[code] for value, code in codes if code in units}

        columns = {}
        for name in words.names:
            terms = ((one.column.name, term(rater, words.units(name))) for rater, one in enumerate(self._raters))
            columns[name] = _sum([looked_up(self.table.expression(column), table) for column, table in terms if table])
        if self.layout.cluster is not None:
            columns["cluster"] = self.table.expression(self.layout.cluster)
        return self.table.frame.with_columns(**columns).select(list(columns))


def _sum(terms: list[Any]) -> Any:
    import narwhals.stable.v2 as nw

    return reduce(operator.add, terms) if terms else nw.lit(0, nw.Int64)
