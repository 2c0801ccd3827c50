"""Tables whose cells count and whose headers are the scale: counts per category, and cross tables."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from agreekit._util import limits
from agreekit._util.arrays import Floats, Ints, code_type
from agreekit._util.text import listing, quote
from agreekit.data.labels import label_array, loose_key, numeric_values, tidy
from agreekit.data.ratings import Ratings, Subjects
from agreekit.data.scale import Scale
from agreekit.data.store import Store
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice, note, warning
from agreekit.reading.cells.numerals import respelled_numbers
from agreekit.reading.cells.spelling import Spelling
from agreekit.reading.columns import Column, by_row
from agreekit.reading.layout import Layout
from agreekit.reading.shapes.keys import Keys
from agreekit.reading.shapes.placing import free_columns
from agreekit.reading.shapes.wide import with_row_clusters
from agreekit.reading.source import Sheet
from agreekit.reading.words import suggests

_NOT_FOR_TALLIES = (
    "raters",
    "rater",
    "rating",
    "variable",
    "session",
    "replicates",
    "condition",
    "facet",
    "nested",
    "absent_as",
    "pattern",
    "feature",
    "raters_in_rows",
    "subjects",
    "duplicates",
    "recode",
    "blank_as",
    "separator",
)


def from_counts(sheet: Sheet) -> Ratings:
    table, layout = sheet.table, sheet.layout
    layout.refuse("counts", "raters", "rating", advice="Leave it out, and name the columns without counts in `ignore`.")
    layout.refuse("counts", *_NOT_FOR_TALLIES, "crosstab")
    notices: list[Notice] = []
    columns, keys = free_columns(table, layout), Keys.of(sheet, notices)
    counts = counts_in(columns, sheet)
    scale, places = _scale_of_headers([[column.name for column in columns]] if table.named else None, len(columns))
    subject = keys.subject
    if subject is not None and not (subject.is_distinct and subject.filled.all()):
        if layout.subject is not None:
            raise AgreementError(
                f"In counts each subject has one row, but the ids in {quote(subject.name)} repeat or are missing."
            )
        subject = None
    identity = Subjects(None if subject is None else subject.labels[subject.codes], kept=table.kept_rows())
    store = Store.from_counts(counts.astype(code_type(int(counts.max(initial=0))))[np.argsort(places[0])])
    ratings = with_row_clusters(Ratings((store,), scale, identity), keys)
    if layout.frequency is not None:
        ratings = ratings.with_frequencies(
            counts_in([table.find(layout.frequency)], sheet)[0][store.sizes > 0].astype(float)
        )
    return replace(ratings, notices=tuple(notices))


def from_crosstab(sheet: Sheet) -> Ratings:
    sheet.layout.refuse("a cross table", *_NOT_FOR_TALLIES, "subject", "cluster", "frequency", "ignore")
    table = sheet.table.take(sheet.table.filled_rows)
    columns = [column for column in table.columns if column.filled.any() or not column.name.startswith("column")]
    if len(columns) > 3 and columns[0].filled_count == 1 and not columns[0].is_numeric:
        # The first rater's name, beside the row labels.
        columns = columns[1:]
    heads = table.index
    if heads is None and table.named and columns and _holds_row_labels(columns, table.rows):
        heads, columns = columns[0], columns[1:]
    counts = counts_in(columns, replace(sheet, table=table)).T
    notices: list[Notice] = []
    column_labels: list[Any] = [column.name for column in columns]
    row_labels = list(column_labels) if heads is None else [heads.at(row) for row in range(table.rows)]
    if heads is None and counts.shape[0] != counts.shape[1]:
        raise AgreementError(
            f"A cross table without row labels must be square, but this one is {counts.shape[0]} x {counts.shape[1]}."
        )
    counts = _without_totals(counts, row_labels, column_labels, notices)
    if None in row_labels:
        raise AgreementError(
            "A row of the cross table has no label. Give each row the label that the first rater gave."
        )
    headers = [
        [label for label in labels if not heads_gaps(label, sheet.spelling)] for labels in (column_labels, row_labels)
    ]
    scale, _ = _scale_of_headers(headers if table.named else None, len(column_labels))
    places = [scale.places(labels) if table.named else np.arange(scale.size) for labels in (row_labels, column_labels)]
    notices += _one_sided_labels(scale, *places)
    first, second = np.nonzero(counts)
    grid = np.stack([places[0][first], places[1][second]]) % (scale.size + 1)
    store = Store.from_grid(
        grid.astype(code_type(scale.size)), scale.size, ("rows", "columns"), counts[first, second].astype(float)
    )
    return Ratings((store,), scale, Subjects(), notices=tuple(notices)).without_empty_rows()


def _without_totals(counts: Ints, row_labels: list[Any], column_labels: list[Any], notices: list[Notice]) -> Ints:
    """Also takes the totals' labels off their lists. "Total" can be a grade too, so the numbers decide."""
    titled = [
        len(labels) > 1 and (labels[-1] is None or suggests(str(labels[-1]), "summary"))
        for labels in (row_labels, column_labels)
    ]
    for axis, labels in enumerate((row_labels, column_labels)):
        # The corner is often left empty.
        lines = np.moveaxis(counts, axis, 0)[:, : -1 if titled[1 - axis] and axis == 0 else None]
        if not titled[axis] or (lines[-1] < lines[:-1]).any():
            titled[axis] = False
            continue
        what = f"{('row', 'column')[axis]} {quote(labels.pop() or '')}"
        if not np.array_equal(lines[-1], lines[:-1].sum(axis=0)):
            raise AgreementError(
                f"The {what} looks like totals, but is not the sum of the others. Correct it or remove it; if it is a "
                "category, rename it."
            )
        notices.append(note("totals", f"Set aside the {what} (totals)."))
        counts = np.delete(counts, -1, axis)
    return counts


def _one_sided_labels(scale: Scale, of_rows: Ints, of_columns: Ints) -> list[Notice]:
    rows_only, columns_only = (
        listing(map(quote, scale.labels[np.setdiff1d(own[own >= 0], other)]))
        for own, other in ((of_rows, of_columns), (of_columns, of_rows))
    )
    finding = f"Only the rows of the cross table have {rows_only}, and only the columns have {columns_only}."
    if not set(of_rows[of_rows >= 0]) & set(of_columns):
        raise AgreementError(f"{finding} They are matched by label, so spell them alike.")
    return (
        [warning("one-sided-labels", f"{finding} If those are the same labels, spell them alike.")]
        if rows_only and columns_only
        else []
    )


def _holds_row_labels(columns: Sequence[Column], rows: int) -> bool:
    first, rest = columns[0], [loose_key(column.name) for column in columns[1:]]
    numbered_rest = any(not isinstance(key, str) for key in rest)
    return not first.is_numeric or len(columns) != rows or (numbered_rest and isinstance(loose_key(first.name), str))


def heads_gaps(header: Any, spelling: Spelling) -> bool:
    """Whether a row or column counts missing ratings. pandas heads those with nan or <NA>."""
    return loose_key(header) in spelling.gap_keys | {"nan", "<na>"}


def counts_in(columns: Sequence[Column], sheet: Sheet) -> Ints:
    """Columns x rows. An empty cell is a count of zero."""
    if not columns:
        raise AgreementError("There are no ratings: no column holds counts.")
    columns = list(map(Spelling(Layout(), typed=True).blanked, columns))
    numbers = np.concatenate([_numbers_in(column, sheet) for column in columns])
    is_count = np.isfinite(numbers) & (numbers >= 0) & (numbers == np.floor(numbers))
    ends = np.cumsum([len(column.labels) for column in columns])
    for wrong in np.flatnonzero(~is_count)[:1]:
        place = np.searchsorted(ends, wrong, side="right")
        column = columns[place]
        code = wrong - ends[place] + len(column.labels)
        raise AgreementError(
            f"Counts are whole numbers from 0 up, but column {quote(column.name)} has {quote(column.labels[code])} "
            f"in {sheet.table.where(column.codes == code)}."
        )
    limits.require(numbers.max(initial=0), limits.COUNT, "ratings in one cell", "Check that these are counts.")
    return by_row(columns, numbers.astype(np.int64), 0)


def _numbers_in(column: Column, sheet: Sheet) -> Floats:
    if column.labels.dtype != object:
        return column.numbers
    texts = [label for label in column.labels if isinstance(label, str)]
    # A count has no decimals, so the mark in 1,200 groups thousands.
    respelled = respelled_numbers(texts, sheet.layout.decimal or (None if sheet.semicolons else "."), sheet.semicolons)
    return np.array([respelled.get(*pair) for pair in zip(column.labels, column.numbers, strict=True)], dtype=float)


def _scale_of_headers(headers: list[list[Any]] | None, size: int) -> tuple[Scale, list[Ints]]:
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
