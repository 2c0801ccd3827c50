"""Ratings that stay on their engine until they are reduced to distinct rows with frequencies."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from math import comb
from operator import and_
from typing import Any, NoReturn, Self

import numpy as np

from agreekit._util import limits
from agreekit._util.arrays import Ints, code_type
from agreekit._util.progress import progress
from agreekit._util.text import count
from agreekit.data.labels import loose_key, tidy
from agreekit.data.ratings import Ratings, Subjects
from agreekit.data.store import Store
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice, Remedy, note
from agreekit.reading.cells.ids import NO_IDS, PADDED_NUMBER, UNTIDY
from agreekit.reading.cells.labelled import Labelled, labelled
from agreekit.reading.columns import Column
from agreekit.reading.formats.series import column_of
from agreekit.reading.lazy.engine import INTO_MEMORY, Words, fetch, run
from agreekit.reading.lazy.source import LazyTable
from agreekit.reading.rows.filters import Condition
from agreekit.reading.shapes import finished
from agreekit.reading.shapes.groups import may_lack_labels, may_pick_subjects, with_labels_of
from agreekit.reading.shapes.keys import cluster_labels
from agreekit.reading.shapes.placing import Placed
from agreekit.reading.source import Sheet
from agreekit.reading.table import ColumnName
from agreekit.reading.texts import hidden_name, unquoted

_WEIGHED_CELLS = 100_000


@dataclass(frozen=True)
class Survey:
    """What the engine found before the reduction."""

    labelled: Labelled
    # For each column of ratings, the code of each value that is no gap.
    codes: list[dict[Any, int]]
    raters: tuple[str, ...]
    notices: list[Notice]
    fewest_by_a_rater: int = 0


class LazyRatings(ABC):
    """One variable of a lazy table. Any analysis takes it."""

    def __init__(
        self,
        table: LazyTable,
        sheet: Sheet,
        placed: Sequence[Placed],
        notices: tuple[Notice, ...] = (),
        unfiltered: LazyTable | None = None,
    ) -> None:
        """`unfiltered` has this variable's rows before `where` left any out."""
        self._unfiltered = unfiltered
        self.table, self.sheet, self.layout, self.placed, self.notices = table, sheet, sheet.layout, placed, notices
        self.anonymous = False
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
        import narwhals.stable.v2 as nw

        with progress("Reducing on the engine") as advance:
            survey = self.survey
            advance(1)
            categories, raters = survey.labelled.scale.size, len(survey.raters)
            remedies = [Remedy("Only counts have to come back with", estimator="fleiss_cuzick")] if by_rater else []
            words = Words(raters, categories) if by_rater else Words(categories, raters)
            words.require_few("raters kept apart on an engine" if by_rater else "categories on an engine", *remedies)
            keys = words.names if self.layout.cluster is None else [*words.names, "cluster"]
            query = self._subjects(words, by_rater).group_by(keys).agg(frequency=nw.len())
            found = fetch(query, "distinct rows of ratings", limits.REDUCED_ROWS, *remedies)
        # Engines return groups in any order, and the same ratings must give the same bootstrap.
        found = found.sort(keys)
        values: Ints = words.unpack([found[name].to_numpy().astype(np.int64) for name in words.names])
        frequency = found["frequency"].to_numpy().astype(float)
        if by_rater:
            grid = np.roll(np.arange(categories + 1), 1).astype(code_type(categories))[values]
            store = Store.from_grid(grid, categories, survey.raters, frequency)
        else:
            store = Store.from_counts(values, frequency)
        notices = [*survey.notices, *survey.labelled.notices]
        ratings = Ratings(
            (store,),
            survey.labelled.scale,
            Subjects(),
            taken_for_gaps=frozenset(map(loose_key, survey.labelled.gap_words)),
            sources=self.sheet.files,
            pooled_raters=survey.raters,
        )
        if self.layout.cluster is not None:
            clusters = column_of("cluster", found["cluster"].to_native()).take(store.sizes > 0)
            identity = Subjects(clusters=cluster_labels(self.sheet.spelling.ids(clusters, "cluster", notices)))
            ratings = replace(ratings.without_empty_rows(), identity=identity)
        ratings = finished(ratings.noting(notices).without_empty_rows().on_used_labels(), self.layout, self.notices)
        # As in memory, a fault in rows that were left out must not stop the run.
        with suppress(AgreementError):
            if may_lack_labels(ratings.scale) and self._other_groups is not None:
                return with_labels_of(ratings, self._other_groups.reduced(by_rater=False).scale)
        return ratings

    @cached_property
    def _other_groups(self) -> Self | None:
        """The whole subjects that `where` left out, as `groups.with_other_groups` finds them in memory."""
        whole, sheet = self._unfiltered, self.sheet
        if whole is None or not (candidates := may_pick_subjects(sheet)):
            return None
        # Usually the other rows have no other label, which is quickly seen.
        names = [one.column.name for one in self.placed]
        if all(len(whole.distinct(name)[0]) == len(self.table.distinct(name)[0]) for name in names):
            return None
        rows = {one: whole.meeting(one, sheet.spelling)[0] for one in Condition.all_of(self.layout.where)}
        ids = self._subject_ids

        def picks_subjects(condition: Condition) -> bool:
            if not ids:
                return bool(condition.comparison or whole.distinct(condition.column)[2].max() > 1)
            rest = whole.keeping(*(own for one, own in rows.items() if one != condition))
            kept, left_out = (rest.keeping(own).frame.select(**ids) for own in (rows[condition], ~rows[condition]))
            return not len(run(left_out.join(kept, on=list(ids), how="semi").head(1)))

        if not (picking := list(filter(picks_subjects, candidates))):
            return None
        is_kept = reduce(and_, (rows[one] for one in picking))
        others = whole.keeping(~is_kept, *(own for one, own in rows.items() if one not in picking))
        return type(self)(others, sheet, self.placed)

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
                finding = (
                    f"The {count(raters, 'rater')} overlap too little for ipw, so they were treated as "
                    "interchangeable (fleiss_cuzick)."
                )
                return counts.noting([note("raters-pooled", finding)])
        return self.reduced(by_rater=True)

    def to_counts(self) -> Self:
        """The same ratings without who gave them."""
        counts = copy(self)
        counts.anonymous = True
        return counts

    def to_frame(self, *, backend: str = "polars") -> NoReturn:
        raise AgreementError(
            "The ratings of a lazy table stay on its engine, so there is no row for each.",
            INTO_MEMORY,
            code="lazy-table",
        )

    def _named(self, subject: Any) -> Any:
        """A subject as a message may quote it."""
        ids = self.table.top.select(self.layout.subject or ())[0]
        return subject if unquoted(ids, self.layout)[0] is ids else hidden_name(str(subject))

    @cached_property
    def _subject_ids(self) -> dict[str, Any]:
        return {f"subject{place}": self._ids(name) for place, name in enumerate(self.layout.subject or ())}

    def _ids(self, name: ColumnName) -> Any:
        """The key of `spelled_ids` on the engine. Only ids with unusual characters come back to be tidied."""
        import narwhals.stable.v2 as nw

        ids = self.table.expression(name)
        if not all(isinstance(label, str) for label in self.table.top.find(name).labels[:1]):
            return ids
        if not self.sheet.typed:
            return nw.when(ids.str.strip_chars() != "").then(ids)
        untidy = self.table.frame.select(id=ids).filter(nw.col("id").str.contains(UNTIDY)).unique()
        texts = fetch(untidy, "ids with spaces or unusual characters", limits.REDUCED_ROWS)["id"].to_list()
        tidied = {text: tidy(text) if self.layout.keep_case else tidy(text).casefold() for text in texts}
        if tidied := {text: key for text, key in tidied.items() if key != text}:
            ids = ids.replace_strict(tidied, default=ids, return_dtype=nw.String)
        folded = ids.str.to_lowercase()
        spelled = (ids if self.layout.keep_case else folded).str.replace(PADDED_NUMBER, "${1}")
        return nw.when(~folded.is_in(sorted(NO_IDS))).then(spelled)

    def _labelled(self, queries: Sequence[tuple[Any, Column]]) -> tuple[Labelled, list[dict[Any, int]]]:
        """Discover the scale. Each query has a column "value", and comes with a column of `top` that has its type."""
        import narwhals.stable.v2 as nw

        columns, values = [], []
        for query, sample in queries:
            grouped = query.filter(~nw.col("value").is_null()).group_by("value").agg(uses=nw.len())
            counted = fetch(grouped, "distinct ratings", limits.LAZY_LABELS)
            uses, column = counted["uses"].to_numpy().astype(float), column_of(sample.name, counted["value"].to_list())
            if sample.scale is not None and (places := sample.scale.places(column.labels)).min(initial=0) >= 0:
                codes = np.append(places, sample.scale.size)[column.codes]
                column = Column(sample.name, codes, sample.scale.labels, sample.scale)
            # The rules on spelling go by how common each label is, so a column in miniature stands in for the real one.
            copies = np.ceil(uses * min(1, _WEIGHED_CELLS / max(1, uses.sum()))).astype(int)
            columns.append(replace(column, codes=np.repeat(column.codes, copies)))
            values.append(dict(zip(counted["value"].to_list(), (np.cumsum(copies) - 1).tolist(), strict=True)))
        found = labelled(columns, self.sheet.spelling)
        if not found.scale.size:
            raise AgreementError("There are no ratings: every cell is empty or missing.")
        return found, [
            {value: int(codes[row]) for value, row in rows.items() if codes[row] < found.scale.size}
            for rows, codes in zip(values, found.codes, strict=True)
        ]
