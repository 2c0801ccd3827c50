"""Tables of counts (a row per subject, a column per category) and two raters' cross tables."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from agreekit import limits
from agreekit.arrays import Ints, code_type
from agreekit.errors import AgreementError
from agreekit.io.columns import Column
from agreekit.io.junk import without_junk
from agreekit.io.layout import Layout
from agreekit.io.names import suggests
from agreekit.io.numerals import respelled_numbers
from agreekit.io.records import cluster_labels
from agreekit.io.roles import plain_roles
from agreekit.io.spelling import Spelling
from agreekit.io.table import Table, as_list
from agreekit.model.coded import CodedRatings, Subjects
from agreekit.model.labels import label_array, loose_key, numeric_values, tidy
from agreekit.model.panel import Panel
from agreekit.model.scale import Scale
from agreekit.text import listing, option, quote


def from_counts(table: Table, layout: Layout) -> CodedRatings:
    layout.allow_only("counts", "subject", "cluster", "counts")
    table, kept = without_junk(table)
    notes = list(table.notes)
    named = [
        *as_list(layout.subject if layout.subject is not None else []),
        *([] if layout.cluster is None else [layout.cluster]),
    ]
    columns = table.without(map(table.find, named))
    subject = table.index if layout.subject is None else layout.subject_ids(table, notes)
    if table.named or layout.spelling is not None:
        roles = plain_roles(columns)
        # A named column of blanks is a category that nobody used.
        aside = [(column, why) for column, why in roles.aside if why != "empty" or column.name.startswith("column")]
        columns = [column for column in columns if not any(column is other for other, _ in aside)]
        notes += replace(roles, aside=aside).notes()
        subject = subject or roles.subject
    counts = _counts(columns, table, layout)
    totals = [place for place, column in enumerate(columns) if suggests(column.name, "summary", "row number")]
    for place in totals:
        if np.array_equal(2 * counts[place], counts.sum(axis=0)):
            notes.append(f"Set aside {quote(columns.pop(place).name)} (totals).")
            counts = np.delete(counts, place, axis=0)
            break
    _refuse_other_columns(columns, counts)
    scale, places = _scale([[column.name for column in columns]] if table.named else None, len(columns))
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
    panel = Panel.from_counts(counts[np.argsort(places[0])].astype(code_type(int(counts.max(initial=0)))))
    return CodedRatings((panel,), scale, identity, notes=tuple(notes))


def _refuse_other_columns(columns: Sequence[Column], counts: Ints) -> None:
    for column in columns:
        if suggests(column.name, "id") or (
            len(columns) > 2
            and column.is_distinct
            and len(column.labels) > 8
            and 2 * column.numbers.min() > counts.sum(axis=0).max()
        ):
            raise AgreementError(
                f"{quote(column.name)} looks like an id, not like a category's counts. Say so with "
                f"{option('subject', column.name)} or {option('cluster', column.name)}, or rename it."
            )


def from_crosstab(table: Table, layout: Layout) -> CodedRatings:
    layout.allow_only("a cross table", "crosstab")
    table = table.take(table.filled_rows())
    columns = [column for column in table.columns if column.filled.any() or not column.name.startswith("column")]
    heads = table.index
    if heads is None and table.named and columns and _holds_row_labels(columns, table.rows):
        heads, columns = columns[0], columns[1:]
    counts, notes = _counts(columns, table, layout).T, list(table.notes)
    column_labels: list[Any] = [column.name for column in columns]
    row_labels = list(column_labels) if heads is None else [heads.at(row) for row in range(table.rows)]
    if heads is None and counts.shape[0] != counts.shape[1]:
        raise AgreementError(
            f"A cross table without row labels must be square, but this one is {counts.shape[0]} x {counts.shape[1]}."
        )
    for axis, labels in enumerate((row_labels, column_labels)):
        titled = len(labels) > 1 and (labels[-1] is None or suggests(str(labels[-1]), "summary"))
        if titled and np.array_equal(2 * counts.take(-1, axis), counts.sum(axis=axis)):
            notes.append(f"Set aside the {('row', 'column')[axis]} of totals, {quote(labels.pop() or '')}.")
            counts = np.delete(counts, -1, axis)
    if None in row_labels:
        raise AgreementError(
            "A row of the cross table has no label. Give each row the label that the first rater gave."
        )
    scale, places = _scale([column_labels, row_labels] if table.named else None, len(column_labels))
    if scale.size == len(column_labels) + len(row_labels):
        raise AgreementError(
            f"The cross table's rows ({listing(row_labels)}) and columns ({listing(column_labels)}) have no label in "
            "common. They are matched by label, so spell them alike."
        )
    first, second = np.nonzero(counts)
    grid = np.stack([places[-1][first], places[0][second]]).astype(code_type(scale.size))
    panel = Panel.from_grid(grid, scale.size, ("rows", "columns"), counts[first, second].astype(float))
    return CodedRatings((panel,), scale, Subjects(), notes=tuple(notes))


def _holds_row_labels(columns: Sequence[Column], rows: int) -> bool:
    first, rest = columns[0], [loose_key(column.name) for column in columns[1:]]
    numbered_rest = any(not isinstance(key, str) for key in rest)
    return not first.is_numeric or len(columns) != rows or (numbered_rest and isinstance(loose_key(first.name), str))


def _counts(columns: Sequence[Column], table: Table, layout: Layout) -> Ints:
    """Columns x rows. An empty cell is a count of zero."""
    if not columns:
        raise AgreementError("There are no ratings: no column holds counts.")
    found = []
    for column in map(layout.blanked, columns):
        texts = [label for label in column.labels if isinstance(label, str)]
        spelling = layout.spelling or Spelling()
        # A count has no decimals, so the mark in 1,200 groups thousands.
        respelled = respelled_numbers(
            texts, spelling.decimal or (None if spelling.semicolons else "."), spelling.semicolons
        )
        numbers = np.array(
            [respelled.get(*pair) for pair in zip(column.labels, column.numbers, strict=True)], dtype=float
        )
        for code in np.flatnonzero(~(np.isfinite(numbers) & (numbers >= 0) & (numbers == np.floor(numbers))))[:1]:
            raise AgreementError(
                f"Counts are whole numbers from 0 up, but column {quote(column.name)} has {quote(column.labels[code])} "
                f"in {table.where(column.codes == code)}."
            )
        limits.require(numbers.max(initial=0), limits.COUNT, "ratings in one cell", "Check that these are counts.")
        found.append(np.append(numbers, 0).astype(np.int64)[column.codes])
    return np.stack(found)


def _scale(headers: list[list[Any]] | None, size: int) -> tuple[Scale, list[Ints]]:
    """The scale that one or two lists of headers give, and where each header stands on it."""
    if headers is None:
        return Scale(np.arange(1, size + 1), declared=True, ordered=True, numbered=True), [np.arange(size)]
    for labels in headers:
        if len(set(map(loose_key, labels))) < len(labels):
            raise AgreementError(
                f"A category heads more than one row or column ({listing(labels, most=12)}). Add them up."
            )
    longest = max(headers, key=len)
    spelled = {
        loose_key(label): tidy(label) if isinstance(label, str) else label
        for labels in (*headers, longest)
        for label in labels
    }
    labels_in_order = label_array(spelled[key] for key in dict.fromkeys([*map(loose_key, longest), *spelled]))
    values = numeric_values(labels_in_order)
    if values is not None:
        scale = Scale(np.sort(values), declared=True, ordered=True)
    else:
        # Programs sort headers by the alphabet, so that order says nothing about the scale.
        words = [str(label) for label in labels_in_order]
        alphabetical = words in (sorted(words), sorted(words, key=str.casefold))
        scale = Scale(labels_in_order, declared=True, ordered=len(spelled) == len(longest) and not alphabetical)
    return scale, [scale.places(labels) for labels in headers]
