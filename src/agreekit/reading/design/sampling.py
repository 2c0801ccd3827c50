"""The rows of a large table from which its layout is judged, in memory and on an engine alike."""

import numpy as np

from agreekit._util.arrays import Bools, Ints
from agreekit.reading.columns import Column
from agreekit.reading.table import Table
from agreekit.reading.words import suggests

TOP_ROWS = 10_000
FURTHER_ROWS = 5_000

_MANY_LABELS = 250
_ANCHORS = 3


def id_candidates(top: Table) -> list[tuple[Column, int]]:
    """Columns that may hold subject ids, each with the number of its first labels whose rows are all sampled."""
    whole = [column for column in top.columns if column.labels.dtype.kind != "f" or not (column.numbers % 1).any()]
    found = sorted(whole, key=lambda column: (not suggests(column.name, "id", "thing"), -len(column.labels)))
    return [(column, _MANY_LABELS) for column in found if len(column.labels) > _MANY_LABELS][:_ANCHORS]


def nearly_constant(top: Table) -> list[Column]:
    """Columns that hardly vary in the top rows, as for a rater who starts late. Rows with other values are sampled."""
    return [
        column
        for column in top.columns
        if np.count_nonzero(column.uses) < 2 or (suggests(column.name, "status") and len(column.labels) < _MANY_LABELS)
    ]


def sample_of(table: Table) -> Table:
    if table.rows <= TOP_ROWS + FURTHER_ROWS:
        return table
    top, is_sampled = table.take(np.arange(TOP_ROWS)), np.zeros(table.rows, dtype=bool)
    is_sampled[:TOP_ROWS] = True
    for column, labels in id_candidates(top):
        whole = table.find(column.name)
        is_sampled[_first_rows(whole, _among(whole, whole.codes[:TOP_ROWS][column.codes < labels]))] = True
    for whole in (table.find(column.name) for column in nearly_constant(top)):
        is_sampled[_first_rows(whole, ~_among(whole, np.append(whole.codes[:TOP_ROWS], len(whole.labels))))] = True
    return table.take(np.flatnonzero(is_sampled))


def _among(column: Column, codes: Ints) -> Bools:
    return np.bincount(codes, minlength=len(column.labels) + 1) > 0


def _first_rows(column: Column, wanted: Bools) -> Ints:
    return np.flatnonzero(wanted[column.codes])[:FURTHER_ROWS]
