"""Ratings as codes, with what is needed to speak of them in the user's terms."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np

from agreekit._util.arrays import Array, Bools, Floats, Ints, distinct_values, ones, rank_within
from agreekit._util.text import count, listing, printable, quote, show, unknown
from agreekit.data.frame import as_frame, long_columns
from agreekit.data.labels import loose_key
from agreekit.data.scale import Scale, Values, declared_scale, with_values
from agreekit.data.store import Store
from agreekit.data.sums import tally
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice, Remedy, sentences

if TYPE_CHECKING:
    from agreekit.reading.layout import OtherOptions, ReadOptions
    from agreekit.reading.lazy.ratings import LazyRatings


@dataclass(frozen=True)
class Subjects:
    """What identifies a store's rows. A cross table has nothing that does."""

    ids: Array | None = None
    clusters: Array | None = None
    # Which of the input's rows are still there, so that fits without ids can be paired by position.
    kept: Bools | None = None
    # Whether the ids, or without any the positions, are the labels of a pandas index.
    from_index: bool = False
    # Where subjects were rated in several sessions, each row is one subject in one session.
    subjects: Array | None = None
    sessions: Array | None = None
    # While a study is being split, each row is one subject in one group.
    groups: Array | None = None
    # Where subjects were rated under several conditions, each row is one subject under one of them.
    conditions: Array | None = None
    # Where there are facets, each row is one subject at one level of each. These are the subject itself and then each
    # facet, by the column's name.
    facets: tuple[tuple[str, Array], ...] = ()

    @property
    def names_rows(self) -> bool:
        return self.ids is not None or self.kept is not None

    def names(self, rows: Ints | slice = slice(None)) -> list[str]:
        """Each row's id, or without ids its place in the input."""
        if self.ids is None:
            return [f"#{place + 1}" for place in np.flatnonzero(np.asarray(self.kept))[rows].tolist()]
        return list(map(str if self.ids.dtype.kind in "UTiu" else show, self.ids[rows].tolist()))

    def take(self, keep: Bools) -> "Subjects":
        kept = None
        if self.kept is not None:
            kept = self.kept.copy()
            kept[self.kept] = keep
        by_row = ("ids", "clusters", "subjects", "sessions", "groups", "conditions")
        taken = {name: values[keep] for name in by_row if (values := getattr(self, name)) is not None}
        return replace(self, **taken, kept=kept, facets=tuple((name, labels[keep]) for name, labels in self.facets))


@dataclass(frozen=True, repr=False, eq=False)
class Ratings:
    """One variable's ratings, ready for any analysis. Make them with `read` or a `from_` method.

    There is one store, or for vector ratings one per feature, over the same rows, raters and scale.
    """

    stores: tuple[Store, ...]
    scale: Scale
    identity: Subjects
    features: tuple[str, ...] | None = None
    notices: tuple[Notice, ...] = ()
    # Words such as NA that a file's reader took for gaps, in case they are declared as categories afterwards.
    taken_for_gaps: frozenset[Any] = frozenset()
    # The files that were read, so that no output overwrites one.
    sources: tuple[Path, ...] = ()
    # Who rated, where the ratings have since been reduced to counts.
    pooled_raters: tuple[str, ...] = ()
    rivals: tuple["Rival", ...] = ()
    # Where several files were read, a pair of names for each rater and each file that has their ratings.
    files_of_raters: tuple[tuple[str, str], ...] = ()
    # The raters whom an export marks as models.
    models: tuple[str, ...] = ()
    # Whether the sessions are unlinked repeats, so that one subject's second has nothing to do with another's.
    replicates: bool = False
    # By group and condition, with None for either, how many of the table's subjects have no rating, and so no row.
    unrated: Mapping[tuple[str | None, str | None], int] = field(default_factory=dict)
    # The factors of the table that these were read from, in words.
    design: str | None = None
    # The input options that these were read with, as they were given or found.
    read_with: Mapping[str, Any] = field(default_factory=dict)
    # By role, the values behind the names of raters, sessions and so on, in the types that the table had.
    own_names: Mapping[str, Array] = field(default_factory=dict)
    # Where codes stand for the subjects' texts, the first row of the input that has each.
    text_rows: Mapping[str, int] = field(default_factory=dict)
    # The options of an analysis that a study file sets for this variable.
    choices: Mapping[str, Any] = field(default_factory=dict)

    # The readers lie in the layer above, so these four import them when called.

    @staticmethod
    def from_wide(table: Any, **options: "Unpack[ReadOptions]") -> "Ratings | LazyRatings":
        """A row per subject and a column per rater. It takes `read`'s options, and `cluster` as one label per row."""
        from agreekit.reading.api import Expected, from_table

        return from_table(table, Expected(wide=True), **options)

    @staticmethod
    def from_long(
        table: Any, *, subject: Any, rating: Any, rater: Any = None, **options: "Unpack[OtherOptions]"
    ) -> "Ratings | LazyRatings":
        """A row per rating. Without `rater` the raters are not named. It takes `read`'s options."""
        from agreekit.reading.api import from_table

        return from_table(table, subject=subject, rater=rater, rating=rating, **options)

    @staticmethod
    def from_counts(table: Any, **options: "Unpack[ReadOptions]") -> "Ratings":
        """A row per subject and a column per category, holding how many raters chose it."""
        from agreekit.reading.api import read

        options["counts"] = True
        return read(table, **options)

    @staticmethod
    def from_crosstab(table: Any, **options: "Unpack[ReadOptions]") -> "Ratings":
        """How many subjects got each label from one rater (rows) and each from the other (columns)."""
        from agreekit.reading.api import read

        options["crosstab"] = True
        return read(table, **options)

    def to_counts(self) -> Self:
        """The same ratings without who gave them."""
        return replace(
            self,
            stores=tuple(store.anonymous() for store in self.stores),
            pooled_raters=self.raters or self.pooled_raters,
        )

    def to_frame(self, *, backend: str = "polars") -> Any:
        """The ratings as they were read, with a row for each, for "polars", "pandas" or "pyarrow"."""
        return as_frame(long_columns(self), backend)

    def __repr__(self) -> str:
        return printable(f"Ratings: {self.describe()}; {self.scale.describe()}")

    @property
    def store(self) -> Store:
        if self.features is not None:
            raise AgreementError(
                "This analysis takes one rating per subject and rater. Pick one feature, or use kappa."
            )
        return self.stores[0]

    @property
    def raters(self) -> tuple[str, ...] | None:
        """The raters' names, or None for counts."""
        return self.stores[0].raters

    @property
    def _subject_of_rows(self) -> Array | None:
        """Where a subject has a row for each session or condition."""
        return self.identity.ids if self.identity.subjects is None and self.conditions else self.identity.subjects

    @property
    def subject_count(self) -> int:
        ids = self._subject_of_rows
        return round(self.stores[0].subjects) if ids is None else len(set(ids))

    @property
    def compared_count(self) -> int:
        """The subjects that were rated twice or more: in one session, unless sessions are only repeats."""
        compared = np.any([store.sizes > 1 for store in self.stores], axis=0)
        if self.replicates and self.identity.subjects is not None and self.sessions and self.raters:
            row, rater, _ = self.stores[0].entries()
            subject = np.unique(self.identity.subjects, return_inverse=True)[1][row]
            return len(np.unique(subject[rank_within(subject, rater) > 0]))
        ids = self._subject_of_rows
        return round(self.stores[0].total(compared)) if ids is None else len(set(ids[compared]))

    @property
    def sessions(self) -> tuple[str, ...] | None:
        return None if self.identity.sessions is None else tuple(np.unique(self.identity.sessions).tolist())

    @property
    def rating_count(self) -> int:
        return round(sum(store.total(store.sizes) for store in self.stores))

    @property
    def notes(self) -> tuple[str, ...]:
        return sentences(self.notices)

    def noting(self, notices: Iterable[Notice]) -> Self:
        added = tuple(notices)
        return replace(self, notices=(*self.notices, *added)) if added else self

    def take(self, keep: Bools) -> Self:
        if keep.all():
            return self
        return replace(self, stores=tuple(store.take(keep) for store in self.stores), identity=self.identity.take(keep))

    def without_empty_rows(self) -> Self:
        if any(store.size_range[0] for store in self.stores):
            return self
        rated = np.any([store.sizes > 0 for store in self.stores], axis=0)
        if not rated.any():
            raise AgreementError("There are no ratings: every cell is empty or missing.")
        groups = [None] * int((~rated).sum()) if self.identity.groups is None else self.identity.groups[~rated].tolist()
        return replace(self.take(rated), unrated=Counter((group, None) for group in groups) + Counter(self.unrated))

    def with_frequencies(self, frequency: Floats) -> Self:
        """Each row stands for that many subjects, who then have no ids."""
        if self.identity.clusters is not None:
            raise AgreementError(
                "Rows that stand for several subjects have no cluster. Leave out `cluster`. If each row is one "
                "subject, name the column of frequencies in `ignore` instead."
            )
        counted = replace(
            self, stores=(replace(self.store, frequency=frequency),), identity=Subjects(groups=self.identity.groups)
        )
        if not frequency.any():
            raise AgreementError("There are no ratings: every frequency is 0.")
        return counted.take(frequency > 0).on_used_labels()

    def split(self) -> dict[str, Self]:
        """The ratings of each group, on the scale of the whole and without the raters of other groups."""
        if self.identity.groups is None:
            raise AgreementError("A cross table has no rows to put into groups.")
        return replace(self, identity=replace(self.identity, groups=None))._split(self.identity.groups, 0)

    @property
    def conditions(self) -> tuple[str, ...]:
        """The conditions that are still to be parted. With a single one, there is nothing to pool."""
        found = () if self.identity.conditions is None else tuple(dict.fromkeys(self.identity.conditions.tolist()))
        return found if len(found) > 1 else ()

    def by_condition(self) -> dict[str, Self]:
        """The ratings under each condition, on one scale."""
        if self.identity.conditions is None:
            return {}
        parts = replace(self, identity=replace(self.identity, conditions=None))._split(self.identity.conditions, 1)
        return {name: parts[name] for name in dict.fromkeys(self.identity.conditions.tolist())}

    def _split(self, labels: Array, side: int) -> dict[str, Self]:
        names, group = np.unique(labels, return_inverse=True)
        whole, parts = replace(self, rivals=()), {}
        for place, name in enumerate(names.tolist()):
            unrated = {key: number for key, number in self.unrated.items() if key[side] == name}
            part = replace(whole.take(group == place), unrated=unrated)
            if part.raters is not None and not all(store.complete for store in part.stores):
                part = part.with_raters(np.any([store.active_raters() for store in part.stores], axis=0))
            parts[name] = part
        return parts

    def occasions(self) -> tuple[Array, Ints, bool]:
        """The sessions' names, each row's session, and whether these are each subject's own.

        They are if there are more of them than subjects in each, and nobody came to all, as with dates. They are then
        numbered in each subject's order.
        """
        assert self.identity.sessions is not None
        assert self.identity.subjects is not None
        names, session = np.unique(self.identity.sessions, return_inverse=True)
        if len(names) ** 2 <= len(session):
            return names, session, False
        turn = rank_within(np.unique(self.identity.subjects, return_inverse=True)[1], session)
        if turn.max() + 1 == len(names):
            return names, session, False
        return np.arange(1, turn.max() + 2).astype(str), turn, True

    def repeating_raters(self) -> tuple[str, ...]:
        """Those who took part in two or more sessions."""
        if self.identity.sessions is None or self.raters is None:
            return ()
        row, who, _ = self.store.entries()
        session = np.unique(self.identity.sessions, return_inverse=True)[1][row]
        first, last = np.full((2, len(self.raters)), [[len(row)], [-1]])
        np.minimum.at(first, who, session)
        np.maximum.at(last, who, session)
        return tuple(name for name, repeats in zip(self.raters, last > first, strict=True) if repeats)

    def within_raters(self, rater: str | None = None) -> Self:
        """The same ratings with the sessions in the place of the raters: those of one rater, or of all pooled."""
        identity = self.identity
        if identity.subjects is None or identity.sessions is None or identity.clusters is None or self.raters is None:
            raise AgreementError(
                "Agreement within raters needs named raters and sessions. Name their column with `session`."
            )
        if rater is not None and rater not in self.raters:
            raise AgreementError(unknown("rater", rater, self.raters))
        row, who, code = self.store.entries()
        sessions, session, _ = self.occasions()
        # Whoever took part in one session only has no say in that session's margins.
        kept = np.isin(self.raters, [name for name in self.repeating_raters() if rater in (None, name)])[who]
        if not kept.any():
            raise AgreementError("No rater has ratings in two sessions, so there is no agreement within raters.")
        row, who, code = (values[kept] for values in (row, who, code))
        used, session = np.unique(session[row], return_inverse=True)
        sessions = sessions[used]
        subject = np.unique(identity.subjects, return_inverse=True)[1][row]
        _, example, unit = np.unique(subject * len(self.raters) + who, return_index=True, return_inverse=True)
        store = Store.from_entries(unit, session, code, ones(len(example)), self.scale.size, tuple(sessions.tolist()))
        subjects = identity.subjects[row[example]]
        ids = np.char.add(np.char.add(subjects, " / "), np.array(self.raters)[who[example]])
        clusters = identity.clusters[row[example]]
        is_independent = len(np.unique(clusters)) == len(clusters)
        found = Subjects(ids, None if is_independent else clusters, subjects=subjects)
        return replace(self, stores=(store,), identity=found, rivals=())

    def with_raters(self, keep: Bools) -> Self:
        return replace(self, stores=tuple(store.with_raters(keep) for store in self.stores)).without_empty_rows()

    def _used_labels(self) -> Bools:
        used: Bools = np.any([tally(store, store.frequency, by_rater=False)[0] for store in self.stores], axis=0)
        return used

    def on_used_labels(self) -> Self:
        """The ratings without the labels that nobody uses any more, unless the scale was declared."""
        if self.scale.declared or (used := self._used_labels()).all():
            return self
        return self.recoded(
            replace(self.scale, labels=self.scale.labels[used]), np.where(used, np.cumsum(used) - 1, used.sum())
        )

    def recoded(self, scale: Scale, new_codes: Ints) -> Self:
        return replace(self, scale=scale, stores=tuple(store.recoded(new_codes, scale.size) for store in self.stores))

    def with_sorted_scale(self) -> Self:
        if not self.scale.unsorted:
            return self
        labels, places = distinct_values(self.scale.labels)
        return self.recoded(replace(self.scale, labels=labels, unsorted=False), places)

    def on_scale(self, categories: Iterable[Any] | None, values: Values | None = None) -> Self:
        """With the scale that the user declared."""
        ratings = self
        if isinstance(values, Mapping) and categories is None and not self.scale.declared:
            categories = list(values)
        if categories is not None:
            scale = replace(declared_scale(categories), stated_kind=self.scale.stated_kind)
            for label in scale.labels:
                if loose_key(label) in self.taken_for_gaps:
                    raise AgreementError(
                        f"{quote(label)} was read from the file as a gap. To keep it as a label, give "
                        f"`categories` to read() itself."
                    )
            by_position = self.scale.numbered and self.scale.size == scale.size
            places = np.arange(scale.size) if by_position else scale.places(self.scale.labels)
            if (places < 0).any():
                outside = self.scale.labels[(places < 0) & self._used_labels()]
                if len(outside):
                    raise AgreementError(
                        f"The ratings hold {listing(map(quote, outside[:6]), len(outside))}, but "
                        f"`categories` lists only {listing(map(quote, scale.labels), most=12)}. "
                        "Correct the spelling or add the label."
                    )
            ratings = self.recoded(scale, np.where(places < 0, scale.size, places))
        return ratings if values is None else replace(ratings, scale=with_values(ratings.scale, values))

    def facts(self, **own: str) -> dict[str, str]:
        """What every result says of its input, around its `own` facts."""
        return {"Read": self.describe(), **own} | ({"Design": self.design} if self.design else {})

    def describe(self) -> str:
        if not (names := self.raters or self.pooled_raters):
            raters = f"counts of up to {count(self.stores[0].full_size, 'rater')} each"
        else:
            raters = raters_in_words(names)
        features = "" if self.features is None else f", {count(len(self.features), 'feature')}"
        sessions = "" if self.sessions is None else f" in {count(len(self.sessions), 'session')}"
        compared = ""
        if self.compared_count < self.subject_count:
            times = "twice or more" if self.stores[0].full_size > 2 else "twice"
            compared = f" ({self.compared_count:,} rated {times})"
        return (
            f"{count(self.subject_count, 'subject')}{compared}{sessions}, {raters}{features}, "
            f"{count(self.rating_count, 'rating')}"
        )


def raters_in_words(names: Collection[str]) -> str:
    in_order = sorted(names, key=lambda name: (name.rstrip("0123456789"), len(name), name))
    return f"{count(len(names), 'rater')} ({listing(in_order, most=10)})"


@dataclass(frozen=True)
class Rival:
    """Another plausible reading of the same cells, such as blanks as a label.

    `sentence` is a condition with no full stop: "If 'N/A' is a label and not a gap". `remedy` selects this reading.
    """

    ratings: Ratings
    sentence: str
    remedy: Remedy
