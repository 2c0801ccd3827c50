"""Long tables, and one table per rater."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from agreekit.arrays import Ints, distinct_columns
from agreekit.data.labels import label_array
from agreekit.data.ratings import Ratings
from agreekit.errors import AgreementError, Doubt
from agreekit.reading.columns import Column, stacked
from agreekit.reading.layout import Layout
from agreekit.reading.names import family, suggests
from agreekit.reading.records import Records
from agreekit.reading.roles import plain_roles
from agreekit.reading.table import Table, as_list
from agreekit.text import count, listing, option, quote


def from_long(table: Table, layout: Layout) -> Ratings:
    layout = completed_long_layout(table, layout)
    assert layout.rater is not None
    assert layout.rating is not None
    notes = list(table.notes)
    subject = layout.subject_ids(table, notes)
    rater, feature, cluster = (
        None if name is None else layout.ids(table.find(name), what, notes)
        for what, name in (("rater", layout.rater), ("feature", layout.feature), ("cluster", layout.cluster))
    )
    assert rater is not None
    labelled = layout.labelled([table.find(layout.rating)], lambda _, rows: table.where(rows))
    records = Records(subject, rater, replace(labelled, notes=notes + labelled.notes), table.lines, feature, cluster)
    return records.coded(layout.duplicates, layout.raters)


def completed_long_layout(table: Table, layout: Layout) -> Layout:
    """The layout with its subject column, which may go without saying, and with no column in two roles."""
    layout.allow_only("a long table", "raters", "subject", "rater", "rating", "feature", "cluster", "duplicates")
    needed = (
        f"A long table needs {option('subject')}, {option('rater')} and {option('rating')}; its columns are "
        f"{listing(table.names, most=12)}."
    )
    if layout.rater is None or layout.rating is None:
        raise AgreementError(needed)
    given = [table.find(name) for name in (layout.rater, layout.rating, layout.feature) if name is not None]
    if layout.subject is None:
        rest = table.without([*given, None if layout.cluster is None else table.find(layout.cluster)])
        if len(rest) != 1:
            raise AgreementError(needed)
        layout = replace(layout, subject=rest[0].name)
    assert layout.subject is not None
    given += [table.find(name) for name in as_list(layout.subject)]
    if len({id(column) for column in given}) < len(given):
        raise AgreementError(f"One column was given two roles. {needed}")
    return layout


def from_rater_tables(tables: Mapping[str, Table], layout: Layout) -> Ratings:
    """Join one table per rater on the subject ids."""
    layout.allow_only("one file or sheet per rater", "raters", "subject", "rating", "feature", "cluster", "duplicates")
    notes = [f"{name}: {note}" for name, table in tables.items() for note in table.notes]
    names, parts = list(tables), [_rater_columns(name, table, layout) for name, table in tables.items()]
    subject = layout.ids(stacked([ids for ids, _ in parts]), "subject", notes)
    feature, cluster = (
        None if column is None else layout.ids(stacked([table.find(column) for table in tables.values()]), what, notes)
        for what, column in (("feature", layout.feature), ("cluster", layout.cluster))
    )
    rater = Column(
        "rater", np.repeat(np.arange(len(names)), [table.rows for table in tables.values()]), label_array(names)
    )

    def where(place: int, rows: Ints) -> str:
        return f"{names[place]}, {tables[names[place]].where(rows)}"

    labelled = layout.labelled([rating for _, rating in parts], where)
    notes.append(f"Joined {count(len(names), 'rater')} on {quote(parts[0][0].name)}.")
    notes += _unmatched_ids(subject, rater)
    if layout.subject is None:
        _refuse_rival_ids(list(tables.values()), parts, subject)
    labelled = replace(labelled, codes=[np.concatenate(labelled.codes)], notes=notes + labelled.notes)
    lines = np.concatenate([table.lines for table in tables.values()])
    return Records(subject, rater, labelled, lines, feature, cluster).coded(layout.duplicates, layout.raters)


def _rater_columns(name: str, table: Table, layout: Layout) -> tuple[Column, Column]:
    taken = [table.find(column) for column in (layout.rating, layout.feature, layout.cluster) if column is not None]
    if layout.subject is not None:
        subject = layout.subject_ids(table, [])
        taken += [table.find(column) for column in as_list(layout.subject)]
    else:
        # A nameless column under a header is a program's row numbers, and joining on those is joining by position.
        subject = _id_column(
            name, [column for column in table.without(taken) if family(column.name) is not None or not table.named]
        )
        taken.append(subject)
    if layout.rating is not None:
        return subject, taken[0]
    rest = table.without(taken)
    candidates = plain_roles(rest).rest if len(rest) > 1 else rest
    if len(candidates) != 1:
        raise AgreementError(
            f"Each file or sheet is taken as one rater, but it is not clear which column of {name} holds the ratings "
            f"({listing(column.name for column in rest) or 'none is left'}). Name it with {option('rating')}. Batches "
            "of one wide table have to be put into one file."
        )
    return subject, candidates[0]


def _id_column(name: str, columns: Sequence[Column]) -> Column:
    named = [column for column in columns if suggests(column.name, "id")] or [
        column for column in columns if suggests(column.name, "subject")
    ]
    found = named[0] if len(named) == 1 else None if named else plain_roles(columns).subject
    if found is None:
        raise AgreementError(
            f"Raters' files are joined on the subject id, never by position, and {name} has no plain id column "
            f"({listing(column.name for column in columns)}). Name it with {option('subject')}."
        )
    return found


def _refuse_rival_ids(tables: list[Table], parts: list[tuple[Column, Column]], subject: Column) -> None:
    """A running number that each file gives in its own order would join the raters by position."""
    for column in tables[0].without(parts[0]):
        if column.is_numeric and not suggests(column.name, "id", "subject"):
            continue
        if all(table.names.count(column.name) == 1 and table.find(column.name).is_distinct for table in tables):
            rival = stacked([table.find(column.name) for table in tables])
            both = rival.filled & subject.filled
            pairs = len(distinct_columns(np.stack([rival.codes[both], subject.codes[both]]).astype(np.int64))[0])
            if 2 * (rival.uses > 1).sum() > len(rival.labels) and pairs > len(rival.labels):
                raise AgreementError(
                    f"Both {quote(subject.name)} and {quote(column.name)} look like subject ids, and they pair the "
                    f"rows differently. Say which to join on with {option('subject')}."
                )


def _unmatched_ids(subject: Column, rater: Column) -> list[str]:
    lone = np.flatnonzero(subject.uses == 1)
    if not len(lone):
        return []
    shared = np.bincount(rater.codes, np.append(subject.uses > 1, False)[subject.codes])
    if not shared.all():
        raise AgreementError(
            f"{quote(rater.labels[shared.argmin()])} has no subject id in common with the other raters. Check the "
            f"ids, name their column with {option('subject')}, or leave that file or sheet out."
        )
    examples = listing(map(quote, subject.labels[lone[:6]]), len(lone))
    return [
        Doubt(
            f"Only one of the {len(rater.labels)} raters has {count(len(lone), 'subject id')} ({examples}). Check for "
            "misspelled ids."
        )
    ]
