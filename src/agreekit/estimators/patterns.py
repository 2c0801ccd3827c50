"""The full rating patterns that could lie behind each observed row."""

from math import comb
from typing import TYPE_CHECKING

import numpy as np

from agreekit._util import limits
from agreekit._util.arrays import Floats, Ints, code_type, distinct_columns, log_choose, sparse
from agreekit.data.store import Store
from agreekit.data.sums import count_matrix, tally
from agreekit.kernels.lattice import Lattice
from agreekit.messages.notices import Remedy

if TYPE_CHECKING:
    from scipy.sparse import csc_array


def complete_rows(rows: Store, full_size: int) -> tuple[Store, "csc_array"]:
    """Gaps are filled only with categories that somebody used."""
    used, gaps = require_room(rows, full_size), full_size - rows.sizes
    row, table, chance = _of_counts(rows, gaps, used) if rows.raters is None else _of_raters(rows, gaps, used)
    example, pattern = distinct_columns(table)
    table = table.take(example, axis=1)
    patterns = Store.from_counts(table) if rows.raters is None else Store.from_grid(table, rows.categories, rows.raters)
    return patterns, sparse(row, pattern, (rows.rows, len(example)), chance).tocsc()


def require_room(rows: Store, full_size: int) -> Ints:
    """The categories in use, if filling the gaps with them is within the limits."""
    codes = np.flatnonzero(tally(rows, rows.frequency, by_rater=False)[0])
    used, gaps = len(codes), full_size - rows.sizes
    sizes, times = (found.tolist() for found in np.unique(gaps, return_counts=True))
    ways = [comb(size + used - 1, used - 1) if rows.raters is None else used ** min(size, 64) for size in sizes]
    total = sum(way * time for way, time in zip(ways, times, strict=True))
    remedy = Remedy("Use", estimator="fleiss_cuzick" if rows.raters is None else "latent_class")
    limits.require(total, limits.COMPLETIONS, "ways to fill the gaps for cat_fiml", "", remedy)
    width = rows.categories if rows.raters is None else len(rows.raters)
    limits.require(total * width, limits.CELLS, "cells for cat_fiml's patterns", "", remedy)
    return codes


def _of_raters(rows: Store, gaps: Ints, used: Ints) -> tuple[Ints, Ints, Floats]:
    ways = len(used) ** gaps
    row = np.repeat(np.arange(rows.rows, dtype=np.int32), ways)
    # A row's fillings are numbered, and the digits of that number are the categories that go into its gaps.
    number = (np.arange(len(row)) - np.repeat(np.cumsum(ways) - ways, ways)).astype(np.int32)
    table = rows.grid().take(row, axis=1)
    for codes in table:
        empty = np.flatnonzero(codes == rows.categories)
        number[empty], digit = np.divmod(number[empty], len(used))
        codes[empty] = used[digit]
    return row, table, np.ones(len(row))


def _of_counts(rows: Store, gaps: Ints, used: Ints) -> tuple[Ints, Ints, Floats]:
    seen = count_matrix(rows).toarray().T.astype(np.int64)
    full_size = int(gaps[0] + rows.sizes[0])
    numbers, tables, chances = [], [], []
    for size in np.unique(gaps).tolist():
        which, additions = np.flatnonzero(gaps == size), Lattice(len(used), size).counts
        row, added = np.repeat(which, additions.shape[1]), np.tile(additions, len(which))
        table = seen[:, row]
        table[used] += added
        numbers.append(row)
        tables.append(table.astype(code_type(full_size)))
        chances.append(np.exp(log_choose(table[used], added).sum(axis=0) - log_choose(full_size, size)))
    return np.concatenate(numbers), np.concatenate(tables, axis=1), np.concatenate(chances)
