"""Lazy long tables."""

from functools import cached_property
from math import ceil
from typing import Any

import numpy as np

from agreekit import limits
from agreekit.arrays import Ints
from agreekit.data.labels import MISSING_WORDS
from agreekit.errors import AgreementError, Doubt
from agreekit.reading.engine import Words, fetch, into_memory, looked_up, run
from agreekit.reading.formats.frames import column_of
from agreekit.reading.lazy import LazyRatings, Survey
from agreekit.reading.long import completed_long_layout
from agreekit.reading.records import conflict_error, repeat_notes
from agreekit.reading.table import ColumnName, as_list, chosen_raters
from agreekit.text import count, listing, option, quote, show

# Polars groups in memory, so the search for repeats takes the raters in batches of about this many ratings.
_RATINGS_AT_ONCE = 15_000_000


class LazyLong(LazyRatings):
    _checked: Any
    _rater_places: dict[Any, int]

    @cached_property
    def _records(self) -> Any:
        """The table with the columns subject0, subject1, ..., rater, value and perhaps cluster."""
        layout = completed_long_layout(self.table.top, self.layout)
        assert layout.subject is not None
        assert layout.rater is not None
        assert layout.rating is not None
        columns = {f"subject{place}": self._ids(name) for place, name in enumerate(as_list(layout.subject))}
        columns |= {
            "rater": self._ids(layout.rater, tidy=False),
            "value": self.table.expression(self.table.top.find(layout.rating)),
        }
        if layout.cluster is not None:
            columns["cluster"] = self._ids(layout.cluster)
        return self.table.frame.select(**columns)

    @property
    def _subject(self) -> list[str]:
        return [name for name in self._records.collect_schema().names() if name.startswith("subject")]

    def _ids(self, name: ColumnName, tidy: bool = True) -> Any:
        """The engine's version of `Spelling.ids`, for ids too many to bring back."""
        import narwhals as nw

        column, spelling = self.table.top.find(name), self.layout.spelling
        ids = self.table.expression(column)
        if not tidy or not all(isinstance(label, str) for label in column.labels[:1]):
            return ids
        trimmed = ids.str.strip_chars()
        if spelling is None:
            return nw.when(trimmed != "").then(ids)
        folded = trimmed.str.to_lowercase()
        spelled = (trimmed if spelling.keep_case else folded).str.replace(r"^0*(\d+)(\.0+)?$", "${1}")
        return nw.when(~folded.is_in(sorted(MISSING_WORDS))).then(spelled)

    def _survey(self) -> Survey:
        import narwhals as nw

        assert self.layout.rating is not None
        labelled, (codes,) = self._labelled([(self._records, self.table.top.find(self.layout.rating))])
        rated = self._records.with_columns(
            value=looked_up(nw.col("value"), {value: code + 1 for value, code in codes.items()})
        ).filter(nw.col("value") > 0)
        notes: list[str] = []
        rated, raters, given = self._with_known_raters(rated, notes)
        self._checked = self._without_repeats(rated, int(given.sum()), notes)
        return Survey(labelled, [codes], raters, notes, int(given.min()))

    def _with_known_raters(self, rated: Any, notes: list[str]) -> tuple[Any, tuple[str, ...], Ints]:
        """The ratings that have ids and a wanted rater, those raters, and how many each gave."""
        import narwhals as nw

        has_subject = nw.all_horizontal(*(~nw.col(name).is_null() for name in self._subject), ignore_nulls=True)
        counted = (
            rated.with_columns(known=has_subject.cast(nw.Int64))
            .group_by("rater", drop_null_keys=False)
            .agg(nw.len(), nw.col("known").sum())
        )
        found = fetch(counted, "raters", limits.REDUCED_ROWS, f"Check the rater column, or {into_memory()}.").sort(
            "rater"
        )
        spellings, known = found["rater"].to_list(), found["known"].to_numpy().astype(np.int64)
        raters = self.layout.ids(column_of("rater", spellings), "rater", notes)
        for what, lost in (("subject", found["len"].sum() - known.sum()), ("rater", known[~raters.filled].sum())):
            if lost:
                notes.append(Doubt(f"Left out {count(lost, 'rating')} without a {what} id."))
        given = np.bincount(raters.codes, known)[: len(raters.labels)].astype(np.int64)
        if self.layout.raters is not None:
            given *= chosen_raters(self.layout.raters, list(map(show, raters.labels)))
        if not given.any():
            raise AgreementError(f"There are no ratings: no row has a subject, a rater and a rating. {' '.join(notes)}")
        raters, rated = raters.keeping(given > 0), rated.filter(has_subject & ~nw.col("rater").is_null())
        if left_out := found["rater"].filter((~raters.filled).tolist()).drop_nulls().to_list():
            rated = rated.filter(~nw.col("rater").is_in(left_out))
        # Each rater goes by one of their spellings. Usually it is the only one, and nothing has to be rewritten.
        codes = {spellings[row]: int(raters.codes[row]) for row in np.flatnonzero(raters.filled)}
        chosen = {code: spelling for spelling, code in codes.items()}
        if respelled := {spelling: chosen[code] for spelling, code in codes.items() if spelling != chosen[code]}:
            rated = rated.with_columns(nw.col("rater").replace_strict(respelled, default=nw.col("rater")))
        self._rater_places = {spelling: code for code, spelling in chosen.items()}
        return rated, tuple(map(show, raters.labels)), given[given > 0]

    def _without_repeats(self, rated: Any, ratings: int, notes: list[str]) -> Any:
        import narwhals as nw

        keys = [*self._subject, "rater", *["cluster"] * (self.layout.cluster is not None)]

        def merged(frame: Any) -> Any:
            return frame.group_by(keys).agg(rows=nw.len(), value=nw.col("value").min(), most=nw.col("value").max())

        names, conflict = list(self._rater_places), nw.col("value") != nw.col("most")
        batches = min(len(names), ceil(ratings / _RATINGS_AT_ONCE)) if rated.implementation.is_polars() else 1
        identical = conflicts = 0
        for batch in range(batches):
            part = rated if batches == 1 else rated.filter(nw.col("rater").is_in(names[batch::batches]))
            repeats = merged(part).filter(nw.col("rows") > 1)
            found = run(
                repeats.with_columns(conflict=conflict).group_by("conflict").agg(nw.len(), nw.col("rows").sum())
            )
            for is_conflict, cases, rows in found.select("conflict", "len", "rows").rows():
                if is_conflict and self.layout.duplicates == "error":
                    examples = run(repeats.filter(conflict).head(3)).select("rater", "subject0").rows()
                    raise conflict_error(
                        listing(
                            (f"{quote(rater)} on {quote(subject)}" for rater, subject in examples), int(cases), most=3
                        )
                    )
                identical, conflicts = (
                    identical + (0 if is_conflict else int(rows - cases)),
                    conflicts + int(cases) * bool(is_conflict),
                )
        notes += repeat_notes(identical, conflicts, "drop")
        return merged(rated).filter(~conflict) if identical or conflicts else rated

    def _subjects(self, words: Words, by_rater: bool) -> Any:
        import narwhals as nw

        terms = {}
        for name in words.names:
            units = words.units(name)
            if by_rater:
                terms[name] = nw.col("value") * looked_up(
                    nw.col("rater"),
                    {rater: units[place] for rater, place in self._rater_places.items() if place in units},
                )
            else:
                terms[name] = looked_up(nw.col("value"), {code + 1: unit for code, unit in units.items()})
        keys = self._subject
        if self.layout.cluster is not None:
            self._refuse_split_subjects()
            keys = [*keys, "cluster"]
        summed = self._checked.with_columns(**terms).group_by(keys).agg(nw.col(words.names).sum())
        # Some engines widen a sum to a type that would come back as a float.
        return summed.with_columns(nw.col(words.names).cast(nw.Int64))

    def _refuse_split_subjects(self) -> None:
        import narwhals as nw

        memberships = self._checked.group_by(*self._subject, "cluster").agg(ratings=nw.len())
        split = run(memberships.group_by(self._subject).agg(clusters=nw.len()).filter(nw.col("clusters") > 1).head(1))
        if len(split):
            raise AgreementError(
                f"Subject {quote(split['subject0'][0])} is in more than one cluster. If ids start again in each "
                f"cluster, give both columns as {option('subject')}."
            )
