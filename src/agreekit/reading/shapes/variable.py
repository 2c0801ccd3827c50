"""One variable's ratings, from its columns and rows."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from operator import attrgetter

import numpy as np

from agreekit._util import limits
from agreekit._util.arrays import Ints
from agreekit._util.text import quote
from agreekit.data.labels import label_array, loose_key
from agreekit.data.ratings import Ratings, Rival
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice, Remedy, note
from agreekit.reading.cells.ids import together
from agreekit.reading.cells.labelled import NO_LABELS, Labelled, labelled, unsorted_columns
from agreekit.reading.columns import Column, object_column
from agreekit.reading.layout import for_variables
from agreekit.reading.patterns import FIELDS
from agreekit.reading.shapes.keys import Keys
from agreekit.reading.shapes.placing import Placed, picked_raters
from agreekit.reading.shapes.records import Records
from agreekit.reading.shapes.segments import Segments
from agreekit.reading.shapes.tallies import counts_in
from agreekit.reading.shapes.wide import from_grid, with_every_row_named
from agreekit.reading.source import Sheet

BLANK = "blank"

_FEW_LABELS = 30
# When this share of the subjects has nothing but gaps, a gap may well be an answer.
_MANY_UNRATED = 0.05


@dataclass(frozen=True)
class Variable:
    """`sheet` has this variable's rows and settings. `name` is None where a study has no other variable."""

    sheet: Sheet
    keys: Keys
    placed: Sequence[Placed]
    name: str | None

    def ratings(self) -> Ratings:
        try:
            ratings, found = self._read()
        except AgreementError as error:
            error.notice = self._about_this(error.notice)
            raise
        notices, rivals = tuple(map(self._about_this, ratings.notices)), tuple(self._rivals(ratings, found))
        return replace(ratings, notices=notices, rivals=rivals) if notices or rivals else ratings

    def _about_this(self, notice: Notice) -> Notice:
        return replace(notice, remedies=tuple(map(self._scoped, notice.remedies)))

    def _scoped(self, remedy: Remedy) -> Remedy:
        return for_variables(remedy, [] if self.name is None else [self.name])

    def _with_empty_rows(self) -> "Variable":
        """This variable with the empty rows put back. Without ids, each is a subject that nobody ticked."""
        sheet, layout = self.sheet, self.sheet.layout
        if sheet.with_empty_rows is None or layout.key_columns() or layout.raters_in_rows:
            return self
        others = sheet.table.select(layout.ignore or ())
        if sheet.table.index is None and any(column.filled.all() for column in others):
            return self
        sheet = replace(sheet, table=sheet.with_empty_rows(), with_empty_rows=None)
        placed = [one._replace(column=sheet.table.find(one.column.name)) for one in self.placed]
        return Variable(sheet, Keys.of(sheet, []), placed, self.name)

    def _read(self) -> tuple[Ratings, Labelled]:
        if self.sheet.layout.blank_as is not None and (whole := self._with_empty_rows()) is not self:
            ratings, found = whole._read()
            empty = ~whole.sheet.table.filled_rows
            finding = f"Counted empty rows as subjects ({whole.sheet.table.where(empty)})."
            return ratings.noting([note("empty-rows", finding)] if empty.any() else []), found
        table, layout, keys = self.sheet.table, self.sheet.layout, self.keys
        placed = picked_raters(self.placed, layout)
        raters = layout.raters if placed[0].rater is None else None
        if layout.has_marks:
            only = Column("subject", np.zeros(table.rows, dtype=np.intp), label_array([1]))
            keys = keys if layout.subject else replace(keys, subject=only)
            found = Segments(self.sheet, keys, placed).gathered()
            ratings = self._records(placed, keys, found).ratings(layout.duplicates, raters, [])
            return replace(ratings, replicates=layout.replicates).noting(found.notices), found
        columns = [one.column for one in placed]
        is_wide = placed[0].rater is not None and placed[0].subject is None
        names = tuple(str(one.rater) for one in placed) if is_wide else ()
        further = any(getattr(one, role) for one in (placed[0], keys) for role in ("session", "condition"))
        is_grid = is_wide and not (further or placed[0].facet or keys.facets or keys.feature or keys.parent)
        is_grid = (
            is_grid and len(set(names)) == len(names) and (keys.subject is None or keys.subject.uses.max(initial=0) < 2)
        )

        def where(place: int, rows: Ints) -> str:
            return f"column {quote(columns[place].name)}, {table.where(rows)}"

        found = (is_grid and unsorted_columns(columns, self.sheet.spelling)) or labelled(
            columns, self.sheet.spelling, where, long=layout.rating is not None
        )
        notices: list[Notice] = []
        if is_wide:
            keys = with_every_row_named(keys, found, notices)
        if is_grid:
            ratings = from_grid(table, keys, found, names)
            ratings = ratings if layout.frequency is None else self._with_frequencies(ratings, found)
        else:
            unfilled = [column.name for column in map(table.find, layout.key_columns()) if not column.filled.all()]
            ratings = self._records(placed, keys, found).ratings(layout.duplicates, raters, unfilled)
        if layout.replicates:
            if keys.session is None and placed[0].session is None:
                layout.refuse("ratings without sessions", "replicates", advice="Name the repeats with `session`.")
            ratings = replace(ratings, replicates=True)
        gaps = frozenset(map(loose_key, found.gap_words))
        if gaps or found.notices or notices:
            ratings = replace(ratings, notices=(*found.notices, *notices, *ratings.notices), taken_for_gaps=gaps)
        return ratings, found

    def _records(self, placed: Sequence[Placed], keys: Keys, found: Labelled) -> Records:
        table, layout = self.sheet.table, self.sheet.layout
        if keys.subject is None and placed[0].subject is None:
            if placed[0].rater is None and (keys.rater or placed[0].session is None):
                raise AgreementError("A long table needs `subject`, the column that says what was rated.")
            keys = replace(keys, subject=Column("row", np.arange(table.rows), table.lines))
        if keys.rater is None and layout.raters_in_rows:
            numbered = label_array(f"rater{place + 1}" for place in range(table.rows))
            keys = replace(keys, rater=table.index or Column("rater", np.arange(table.rows), numbered))
        codes = found.codes[0] if len(placed) == 1 else np.concatenate(found.codes)
        keys = keys if len(placed) == 1 else keys.tiled(len(placed))
        for part in FIELDS[1:]:
            if getattr(placed[0], part) is not None:
                own = object_column(part, list(map(attrgetter(part), placed)))
                own = replace(own, codes=own.codes.repeat(table.rows))
                if part == "facet":
                    keys = replace(keys, facets=(*keys.facets, own))
                    continue
                in_rows = getattr(keys, part)
                # A pandas index names the rows, which are then no subjects.
                is_joined = in_rows is not None and getattr(layout, part) is not None
                keys = replace(keys, **{part: together([in_rows, own]) if is_joined else own})  # type: ignore[arg-type]
        if keys.rater and keys.parent:
            keys = replace(keys, rater=together([keys.parent, keys.rater]))
        if keys.facets and keys.subject:
            parts = (keys.subject, *keys.facets)
            keys = replace(keys, subject=together(parts), cluster=keys.cluster or keys.subject, facets=parts)
        if layout.frequency is not None:
            if keys.rater is not None:
                raise AgreementError(
                    "Frequencies count the subjects of a wide table without ids, or the raters of a long table that "
                    "does not name them. Leave out `subject`, `rater` and `session`. If each row counts once, name "
                    "the column of frequencies in `ignore` instead."
                )
            times = self._frequencies()
            limits.require(times.sum(), limits.CELLS // 10, "ratings in memory", "Lay them out as counts.")
            rows = np.repeat(np.arange(table.rows), times)
            keys, codes = keys.take(rows), codes[rows]
        return Records(keys, codes, found.scale, table.select(layout.ignore or ()))

    def _frequencies(self) -> Ints:
        assert self.sheet.layout.frequency is not None
        times: Ints = counts_in([self.sheet.table.find(self.sheet.layout.frequency)], self.sheet)[0]
        return times

    def _with_frequencies(self, ratings: Ratings, found: Labelled) -> Ratings:
        rated = np.any([codes < found.scale.size for codes in found.codes], axis=0)
        return ratings.with_frequencies(self._frequencies()[rated].astype(float))

    def _rivals(self, ratings: Ratings, found: Labelled) -> list[Rival]:
        """Other readings in which a gap is an answer, where the gaps give reason to think so."""
        layout = self.sheet.layout
        if not self.sheet.typed or ratings.features or ratings.scale.size > _FEW_LABELS or layout.frequency is not None:
            return []
        if ratings.store.complete or layout.raters_in_rows:
            return []
        subjects = (
            self._with_empty_rows().sheet.table.rows if self.keys.subject is None else len(self.keys.subject.labels)
        )
        many_unrated = subjects - ratings.subject_count >= _MANY_UNRATED * subjects
        words = [word for word in found.gap_words if loose_key(word) not in map(loose_key, layout.missing)]
        options: list[tuple[str, dict[str, object]]] = []
        if words and layout.categories is None and (many_unrated or "n/a" in map(loose_key, words)):
            labels = [*ratings.scale.labels.tolist(), words[0]]
            options.append(
                (f"If {quote(words[0])} is an answer and not a gap", {"categories": labels, "scale": "nominal"})
            )
        if found.has_blanks and many_unrated and layout.categories is None and ratings.scale.numbers is None:
            label = NO_LABELS if layout.has_sets else BLANK
            options.append(("If an empty cell is an answer and not a gap", {"blank_as": label}))
        elif found.has_blanks and many_unrated and layout.categories is None and 0 not in ratings.scale.labels:
            options.append(("If an empty cell stands for 0 and is not a gap", {"blank_as": 0}))
        rivals = []
        for sentence, changes in options:
            other = replace(self, sheet=replace(self.sheet, layout=layout.adding(**changes)))
            remedy = self._scoped(Remedy("For that reading, add", **changes))
            with suppress(AgreementError):
                rivals.append(Rival(other._read()[0], sentence, remedy))
        return rivals
