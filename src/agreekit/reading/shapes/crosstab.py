"""Two raters' cross table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from agreekit._util.arrays import Ints, code_type
from agreekit._util.text import listing, quote
from agreekit.data.labels import loose_key
from agreekit.data.ratings import Ratings, Subjects
from agreekit.data.scale import Scale
from agreekit.data.store import Store
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice, note, warning
from agreekit.reading.columns import Column
from agreekit.reading.shapes.count_cells import NOT_FOR_TALLIES, counts_in, heads_gaps, scale_of_headers
from agreekit.reading.source import Sheet
from agreekit.reading.words import suggests


def from_crosstab(sheet: Sheet) -> Ratings:
    sheet.layout.refuse("a cross table", *NOT_FOR_TALLIES, "subject", "cluster", "frequency", "ignore")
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
    scale, _ = scale_of_headers(headers if table.named else None, len(column_labels))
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
