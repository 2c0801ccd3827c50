"""From one record per rating to coded ratings: missing ids, repeats and clusters."""

from dataclasses import dataclass

import numpy as np

from agreekit.arrays import Array, Bools, Ints, renumber
from agreekit.data.ratings import Ratings, Subjects
from agreekit.data.store import Store
from agreekit.errors import AgreementError, Doubt
from agreekit.reading.columns import Column
from agreekit.reading.layout import Labelled
from agreekit.reading.table import ColumnNames, chosen_raters
from agreekit.text import count, listing, option, quote, show


@dataclass(frozen=True)
class Records:
    """Parallel columns. `labelled.codes` has one array, and `lines` says where the user finds each record."""

    subject: Column
    rater: Column
    labelled: Labelled
    lines: Ints
    feature: Column | None = None
    cluster: Column | None = None

    @property
    def codes(self) -> Ints:
        return self.labelled.codes[0]

    def coded(self, duplicates: str, raters: ColumnNames | None = None) -> Ratings:
        scale, notes = self.labelled.scale, list(self.labelled.notes)
        keep = self._identified(self.codes < scale.size, notes)
        if raters is not None:
            keep &= np.append(chosen_raters(raters, _names(self.rater.labels)), False)[self.rater.codes]
        rows = self._without_repeats(np.flatnonzero(keep), duplicates, notes)
        if not len(rows):
            raise AgreementError(f"There are no ratings: no row has a subject, a rater and a rating. {' '.join(notes)}")
        subjects, subject = renumber(self.subject.codes[rows], len(self.subject.labels))
        present, rater = renumber(self.rater.codes[rows], len(self.rater.labels))
        names, frequency, codes = (
            _names(self.rater.labels[present]),
            np.broadcast_to(1.0, len(subjects)),
            self.codes[rows],
        )
        features = None
        groups: list[Bools | slice] = [slice(None)]
        if self.feature is not None:
            found, feature = renumber(self.feature.codes[rows], len(self.feature.labels))
            features, groups = _names(self.feature.labels[found]), [feature == place for place in range(len(found))]
        stores = tuple(
            Store.from_entries(subject[at], rater[at], codes[at], frequency, scale.size, names) for at in groups
        )
        identity = Subjects(self.subject.labels[subjects], self._clusters(rows, subject, len(subjects)))
        return Ratings(stores, scale, identity, features, tuple(notes), self.labelled.taken_for_gaps).on_used_labels()

    def _identified(self, keep: Bools, notes: list[str]) -> Bools:
        for what, column in (("subject", self.subject), ("rater", self.rater), ("feature", self.feature)):
            if column is not None and (lost := keep & ~column.filled).any():
                lines = np.unique(self.lines[lost])
                where = f"{'row' if len(lines) == 1 else 'rows'} {listing(lines[:6], len(lines))}"
                notes.append(Doubt(f"Left out {count(lost.sum(), 'rating')} without a {what} id ({where})."))
                keep = keep & ~lost
        return keep

    def _without_repeats(self, rows: Ints, duplicates: str, notes: list[str]) -> Ints:
        keys: Array = self.subject.codes[rows].astype(np.int64) * len(self.rater.labels) + self.rater.codes[rows]
        if self.feature is not None:
            keys = keys * len(self.feature.labels) + self.feature.codes[rows]
        order = np.argsort(keys, kind="stable")
        rows, starts = rows[order], np.flatnonzero(np.diff(keys[order], prepend=-1))
        if len(starts) == len(rows):
            return rows
        codes, ends = self.codes[rows], np.append(starts[1:], len(rows))
        conflict = np.minimum.reduceat(codes, starts) != np.maximum.reduceat(codes, starts)
        if conflict.any() and duplicates == "error":
            examples = (
                self._describe(rows[start:end]) for start, end in zip(starts[conflict], ends[conflict], strict=True)
            )
            raise conflict_error(listing(examples, int(conflict.sum()), most=3))
        notes += repeat_notes(int((ends - starts - 1)[~conflict].sum()), int(conflict.sum()), duplicates)
        return rows[ends - 1] if duplicates == "last" else rows[starts[~conflict] if duplicates == "drop" else starts]

    def _describe(self, rows: Ints) -> str:
        given = (f"{quote(self.labelled.scale.labels[self.codes[row]])} in row {self.lines[row]}" for row in rows)
        return (
            f"{quote(self.rater.at(rows[0]))} on {quote(self.subject.at(rows[0]))} "
            f"({listing(given, len(rows), most=3)})"
        )

    def _clusters(self, rows: Ints, subject: Ints, subjects: int) -> Array | None:
        if self.cluster is None:
            return None
        codes = self.cluster.codes[rows]
        of_subject = np.full(subjects, len(self.cluster.labels))
        np.minimum.at(of_subject, subject, codes)
        split = rows[(codes != of_subject[subject]) & self.cluster.filled[rows]]
        if len(split):
            raise AgreementError(
                f"Subject {quote(self.subject.at(split[0]))} is in more than one cluster (row "
                f"{self.lines[split[0]]}). If ids start again in each cluster, give both: "
                f"{option('subject', [self.cluster.name, self.subject.name])}."
            )
        return cluster_labels(Column(self.cluster.name, of_subject, self.cluster.labels))


def conflict_error(examples: str) -> AgreementError:
    return AgreementError(
        f"A rater gave the same subject different ratings: {examples}. Correct them, or keep one with "
        f"{option('duplicates', 'first')} or {option('duplicates', 'last')}, or none with "
        f"{option('duplicates', 'drop')}."
    )


def repeat_notes(identical: int, conflicts: int, duplicates: str) -> list[str]:
    notes = [f"Left out {count(identical, 'repeated rating')} identical to an earlier one."] if identical else []
    if conflicts:
        kept = "none of them" if duplicates == "drop" else f"the {duplicates}"
        notes.append(f"In {count(conflicts, 'case')} a rater gave one subject different ratings; kept {kept}.")
    return notes


def cluster_labels(column: Column) -> Array:
    """Each subject's cluster, as text."""
    if not column.filled.all():
        lacking = count((~column.filled).sum(), "subject")
        raise AgreementError(f"The cluster is missing for {lacking}. Give each one, a cluster of its own if need be.")
    return np.array(_names(column.labels))[column.codes]


def _names(labels: Array) -> tuple[str, ...]:
    return tuple(map(show, labels.tolist()))
