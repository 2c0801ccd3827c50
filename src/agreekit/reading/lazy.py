"""Ratings that stay on their engine until they are reduced to distinct rows with frequencies."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from math import comb
from typing import Any, Self

import numpy as np

from agreekit import limits
from agreekit.arrays import Ints, code_type
from agreekit.data.ratings import Ratings, Subjects
from agreekit.data.store import Store
from agreekit.errors import AgreementError
from agreekit.progress import progress
from agreekit.reading.columns import Column
from agreekit.reading.engine import Words, fetch, into_memory, run
from agreekit.reading.formats.frames import as_table, column_of
from agreekit.reading.layout import Labelled, Layout
from agreekit.reading.records import cluster_labels
from agreekit.reading.table import Table
from agreekit.text import count, option

SAMPLED_ROWS = 10_000
_WEIGHED_CELLS = 100_000


@dataclass(frozen=True)
class LazyTable:
    """A lazy frame, with its first rows to tell from what its columns hold."""

    frame: Any
    top: Table

    @classmethod
    def of(cls, frame: Any) -> "LazyTable":
        return cls(frame, as_table(run(frame.head(SAMPLED_ROWS)).to_native()))

    def expression(self, column: Column) -> Any:
        """A column of `top` on the engine, in a type that every engine compares in the same way."""
        import narwhals as nw

        place = next(place for place, other in enumerate(self.top.columns) if other is column)
        name, dtype = list(self.frame.collect_schema().items())[place]
        if dtype == nw.Float32:
            # Through text, so that a single-precision 0.1 is the label 0.1.
            return nw.col(name).cast(nw.String).cast(nw.Float64).fill_nan(None)
        if dtype.is_float() or dtype.is_decimal():
            return nw.col(name).cast(nw.Float64).fill_nan(None)
        return nw.col(name).cast(nw.String) if dtype in (nw.Categorical, nw.Enum) else nw.col(name)


@dataclass(frozen=True)
class Survey:
    """What the engine found before the reduction."""

    labelled: Labelled
    # For each column of ratings, the code of each value that is no gap.
    codes: list[dict[Any, int]]
    raters: tuple[str, ...]
    notes: list[str]
    fewest_by_a_rater: int = 0


class LazyRatings(ABC):
    """Made by `Ratings.from_wide` and `Ratings.from_long` from a lazy table. Any analysis takes it."""

    def __init__(self, table: LazyTable, layout: Layout) -> None:
        if layout.feature is not None or layout.raters_in_rows or layout.duplicates in ("first", "last"):
            raise AgreementError(
                f"A lazy table takes no {option('feature')} or {option('raters_in_rows')}, and its rows have no order "
                f"to tell a first or last repeat by. Use {option('duplicates', 'drop')}, or {into_memory()}."
            )
        self.table, self.layout, self.anonymous = table, layout, False
        self._reductions: dict[bool, Ratings] = {}

    @cached_property
    def survey(self) -> Survey:
        return self._survey()

    @abstractmethod
    def _survey(self) -> Survey: ...

    @abstractmethod
    def _subjects(self, words: Words, by_rater: bool) -> Any:
        """A query with a row per subject: its words, and its "cluster" if there are clusters.

        By rater, a place holds the rater's code plus one, or 0. Otherwise it holds a category's count.
        """

    def __repr__(self) -> str:
        return f"Ratings in a lazy {self.table.frame.implementation} table"

    def reduced(self, by_rater: bool) -> Ratings:
        """The engine runs once for each kind of reduction, and fits of the same one can be paired."""
        by_rater = by_rater and not self.anonymous
        if by_rater not in self._reductions:
            self._reductions[by_rater] = self._reduce(by_rater)
        return self._reductions[by_rater]

    def _reduce(self, by_rater: bool) -> Ratings:
        import narwhals as nw

        with progress("Reducing on the engine") as advance:
            survey = self.survey
            advance(1)
            categories, raters = survey.labelled.scale.size, len(survey.raters)
            exchangeable = f"Use {option('estimator', 'fleiss_cuzick')}, which needs only counts, or {into_memory()}."
            remedy = exchangeable if by_rater else f"Round the scores, or {into_memory()}."
            words = Words(raters, categories) if by_rater else Words(categories, raters)
            words.require_few("raters kept apart on an engine" if by_rater else "categories on an engine", remedy)
            keys = words.names + ["cluster"] * (self.layout.cluster is not None)
            query = self._subjects(words, by_rater).group_by(keys).agg(frequency=nw.len())
            found = fetch(query, "distinct rows of ratings", limits.REDUCED_ROWS, remedy)
        # Engines return groups in any order, and the same ratings must give the same bootstrap.
        found = found.sort(keys)
        values: Ints = words.unpack([found[name].to_numpy().astype(np.int64) for name in words.names])
        frequency = found["frequency"].to_numpy().astype(float)
        if by_rater:
            grid = np.append(categories, np.arange(categories)).astype(code_type(categories))[values]
            store = Store.from_grid(grid, categories, survey.raters, frequency)
        else:
            store = Store.from_counts(values, frequency)
        notes = [*self.table.top.notes, *survey.notes, *survey.labelled.notes]
        coded = Ratings(
            (store,),
            survey.labelled.scale,
            Subjects(),
            None,
            (),
            survey.labelled.taken_for_gaps,
            pooled_raters=survey.raters,
        )
        if self.layout.cluster is not None:
            rated = store.sizes > 0
            clusters = self.layout.ids(column_of("cluster", found["cluster"].to_native()).take(rated), "cluster", notes)
            coded = replace(coded.without_empty_rows(), identity=Subjects(clusters=cluster_labels(clusters)))
        coded = coded.noting(notes).without_empty_rows().on_used_labels()
        return coded.on_scale(self.layout.categories)

    def reduced_for_default(self, g: int) -> Ratings:
        """By rater, unless they are too many and counting shows that the default would pool them anyway."""
        survey = self.survey
        raters = len(survey.raters)
        if (
            len(Words(raters, survey.labelled.scale.size).names) > limits.LAZY_WORDS
            and not self.anonymous
            and 2 <= g <= raters
        ):
            counts = self.reduced(by_rater=False)
            sizes, times = np.unique(counts.store.sizes, return_inverse=True)
            covered = zip(np.bincount(times, counts.store.frequency).tolist(), sizes.tolist(), strict=True)
            wanted = comb(raters, g)
            too_few = sum(round(subjects) * comb(size, g) for subjects, size in covered) < wanted
            lonely = 0 < survey.fewest_by_a_rater * comb(int(sizes[-1]) - 1, g - 1) < comb(raters - 1, g - 1)
            if too_few or lonely or (wanted > limits.RATER_SETS and sizes[0] < raters):
                return counts.noting(
                    [
                        f"The {count(raters, 'rater')} overlap too little for ipw, so they were treated as "
                        "interchangeable (fleiss_cuzick)."
                    ]
                )
        return self.reduced(by_rater=True)

    def to_counts(self) -> Self:
        """The same ratings without who gave them."""
        counts = copy(self)
        counts.anonymous = True
        return counts

    def _labelled(self, queries: Sequence[tuple[Any, Column]]) -> tuple[Labelled, list[dict[Any, int]]]:
        """Discover the scale. Each query has a column "value", and comes with a column of `top` that has its type."""
        import narwhals as nw

        columns, values = [], []
        for query, sample in queries:
            grouped = query.filter(~nw.col("value").is_null()).group_by("value").agg(uses=nw.len())
            found = fetch(grouped, "distinct ratings", limits.LAZY_LABELS, f"Round the scores, or {into_memory()}.")
            uses, column = found["uses"].to_numpy().astype(float), column_of(sample.name, found["value"].to_list())
            if sample.scale is not None and (places := sample.scale.places(column.labels)).min(initial=0) >= 0:
                column = Column(
                    sample.name, np.append(places, sample.scale.size)[column.codes], sample.scale.labels, sample.scale
                )
            # The rules on spelling go by how common each label is, so a column in miniature stands in for the real one.
            copies = np.ceil(uses * min(1, _WEIGHED_CELLS / max(1, uses.sum()))).astype(int)
            columns.append(replace(column, codes=np.repeat(column.codes, copies)))
            values.append(dict(zip(found["value"].to_list(), (np.cumsum(copies) - 1).tolist(), strict=True)))
        labelled = self.layout.labelled(columns, lambda *_: "the ratings")
        if not labelled.scale.size:
            raise AgreementError("There are no ratings: every cell is empty or missing.")
        return labelled, [
            {value: int(codes[row]) for value, row in rows.items() if codes[row] < labelled.scale.size}
            for rows, codes in zip(values, labelled.codes, strict=True)
        ]
