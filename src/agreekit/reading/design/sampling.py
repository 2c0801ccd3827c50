"""The rows of a large table from which its layout is judged, in memory and on an engine alike."""

import numpy as np

from agreekit.reading.columns import Column
from agreekit.reading.table import Table
from agreekit.reading.words import suggests

TOP_ROWS = 10_000
FURTHER_ROWS = 5_000

_MANY_LABELS = 250
_ANCHORS = 3


def anchors(top: Table) -> list[tuple[Column, int]]:
    """Columns that may hold subject ids. All rows with that many of their first labels show some subjects whole."""
    whole = [column for column in top.columns if column.labels.dtype.kind != "f" or not (column.numbers % 1).any()]
    found = sorted(whole, key=lambda column: (not suggests(column.name, "id", "thing"), -len(column.labels)))
    return [(column, _MANY_LABELS) for column in found if len(column.labels) > _MANY_LABELS][:_ANCHORS]


def uneventful(top: Table) -> list[Column]:
    """Columns whose top may hide what they are, such as a rater who starts late. Rows with other values show it."""
    return [
        column
        for column in top.columns
        if np.count_nonzero(column.uses) < 2 or (suggests(column.name, "status") and len(column.labels) < _MANY_LABELS)
    ]


def sample_of(table: Table) -> Table:
    if table.rows <= TOP_ROWS + FURTHER_ROWS:
        return table
    top, rows = table.take(np.arange(TOP_ROWS)), [np.arange(TOP_ROWS)]
    for column, labels in anchors(top):
        codes = table.find(column.name).codes
        rows.append(
            np.flatnonzero(np.isin(codes, codes[:TOP_ROWS][column.codes < labels], kind="table"))[:FURTHER_ROWS]
        )
    for column in uneventful(top):
        whole = table.find(column.name)
        rows.append(
            np.flatnonzero(whole.filled & ~np.isin(whole.codes, whole.codes[:TOP_ROWS], kind="table"))[:FURTHER_ROWS]
        )
    is_sampled = np.zeros(table.rows, dtype=bool)
    is_sampled[np.concatenate(rows)] = True
    return table.take(np.flatnonzero(is_sampled))
