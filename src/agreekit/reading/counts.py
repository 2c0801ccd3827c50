"""Tables of counts: a row per subject, a column per category."""

from collections.abc import Sequence

import numpy as np

from agreekit.arrays import Ints, code_type
from agreekit.data.labels import loose_key
from agreekit.data.ratings import Ratings, Subjects
from agreekit.data.store import Store
from agreekit.errors import AgreementError
from agreekit.reading.columns import Column, other_columns
from agreekit.reading.count_cells import counts_in, heads_gaps, scale_of_headers
from agreekit.reading.junk import without_junk
from agreekit.reading.layout import Layout
from agreekit.reading.names import suggests
from agreekit.reading.records import cluster_labels
from agreekit.reading.roles import Roles, plain_roles
from agreekit.reading.table import Table
from agreekit.text import option, quote


def from_counts(table: Table, layout: Layout) -> Ratings:
    layout.allow_only("counts", "subject", "cluster", "counts")
    table, kept = without_junk(table)
    notes = list(table.notes)
    columns = table.without(map(table.find, layout.id_columns()))
    subject = table.index if layout.subject is None else layout.subject_ids(table, notes)
    if table.named or layout.spelling is not None:
        roles = _roles(columns, layout)
        columns, subject = other_columns(columns, [column for column, _ in roles.aside]), subject or roles.subject
        notes += roles.notes()
    counts = counts_in(columns, table, layout)
    if table.named:
        counts = _without_totals(columns, counts, notes)
        if not (layout.spelling and layout.spelling.categories):
            _refuse_other_columns(columns, counts)
    scale, places = scale_of_headers([[column.name for column in columns]] if table.named else None, len(columns))
    if subject is not None and not (subject.is_distinct and subject.filled.all()):
        if layout.subject is not None:
            raise AgreementError(
                f"In counts each subject has one row, but the ids in {quote(subject.name)} repeat or are missing."
            )
        subject = None
    clusters = (
        None if layout.cluster is None else cluster_labels(layout.ids(table.find(layout.cluster), "cluster", notes))
    )
    identity = Subjects(None if subject is None else subject.labels[subject.codes], clusters, kept)
    store = Store.from_counts(counts[np.argsort(places[0])].astype(code_type(int(counts.max(initial=0)))))
    return Ratings((store,), scale, identity, notices=tuple(notes))


def _roles(columns: list[Column], layout: Layout) -> Roles:
    gaps = [column for column in columns if heads_gaps(column.name, layout)]
    columns = other_columns(columns, gaps)
    roles, names = plain_roles(columns), {loose_key(column.name) for column in columns}
    even = len(columns) > 1 and np.ptp(sum(np.nan_to_num(column.values()) for column in columns)) == 0

    def is_category(column: Column, why: str) -> bool:
        """A named column of blanks is a category that nobody used, and counts may happen to rise like row numbers."""
        if why == "empty":
            return not column.name.startswith("column")
        return column.is_numeric and (even or (why == "row numbers" and bool(names & {"yes", "y"})))

    aside = [(column, why) for column, why in roles.aside if not is_category(column, why)]
    subject = roles.subject if any(column is roles.subject for column, _ in aside) else None
    return Roles([], subject, aside + [(column, "missing ratings") for column in gaps])


def _without_totals(columns: list[Column], counts: Ints, notes: list[str]) -> Ints:
    """Also takes the column off the list. Under another name than "total", chance must be no explanation."""
    for place, column in enumerate(columns):
        telling = suggests(column.name, "summary") or (counts.shape[1] > 3 and np.ptp(counts, axis=1).any())
        if len(columns) > 2 and telling and np.array_equal(2 * counts[place], counts.sum(axis=0)):
            notes.append(f"Set aside {quote(columns.pop(place).name)} (totals).")
            return np.delete(counts, place, axis=0)
    return counts


def _refuse_other_columns(columns: Sequence[Column], counts: Ints) -> None:
    totals = counts.sum(axis=0)
    for column, own in zip(columns, counts, strict=True):
        rest, several = totals - own, len(columns) > 2 and len(totals) > 3
        spoils_even_totals = several and np.ptp(totals) > 0 and np.ptp(rest) == 0 and rest[0] > 0
        dwarfs_the_rest = (
            several and len(column.labels) > 8 and own.min() > rest.max() and 2 * len(column.labels) > len(own)
        )
        if (
            suggests(column.name, "id")
            or (np.ptp(totals) > 0 and loose_key(column.name) == "age")
            or spoils_even_totals
            or dwarfs_the_rest
        ):
            raise AgreementError(
                f"{quote(column.name)} does not look like a category's counts. Leave it out with "
                f"{option('missing', [column.name])} or {option('subject', column.name)}; if it is a category, list "
                f"it in {option('categories')}."
            )
