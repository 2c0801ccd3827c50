"""Sums over a store's ratings: by rater and category, by row, and each row's category counts.

Shapes use the sizes that `store` names. `groups` is the number of raters, or 1 where they are pooled.
"""

from collections.abc import Callable, Iterator
from functools import reduce
from typing import TYPE_CHECKING

import numpy as np

from agreekit._util import limits
from agreekit._util.arrays import (
    CACHE_CELLS,
    Array,
    Bools,
    Floats,
    Ints,
    are_equal,
    binned,
    code_type,
    distinct_columns,
    spans,
    true_in_columns,
)
from agreekit.data.bundles import bundles, can_bundle
from agreekit.data.store import FEW_ROWS, Block, Store
from agreekit.messages.notices import Remedy

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_SORTED_CELLS = 1 << 18
_FEW_CATEGORIES = 10
_WITHOUT_RATERS = Remedy("To treat the raters as interchangeable, use", estimator="fleiss_cuzick")


def tally(store: Store, weights: Floats, by_rater: bool) -> Floats:
    """`weights` (rows,) summed over the ratings in each category, of shape (groups, categories)."""
    groups, stride = len(store.names) if by_rater else 1, store.categories + 1
    limits.require(
        groups * stride * by_rater,
        limits.MARGIN_CELLS,
        "combinations of a rater and a distinct rating",
        "Rounded scores need less room.",
        _WITHOUT_RATERS,
    )
    if can_bundle(store, 1):
        return _tally_bundles(store, weights, stride, by_rater)
    totals = np.zeros(groups * stride)
    for part in store.parts(max(CACHE_CELLS, len(totals))):
        cells = part.codes + part.raters * stride if by_rater else part.codes
        amounts = weights[part.rows] if part.counts is None else weights[part.rows] * part.counts
        totals += binned_cells(cells, amounts, len(totals))
    return totals.reshape(groups, stride)[:, :-1]


def add_up(store: Store, table: Floats) -> Floats:
    """Each row's sum of table[rater, code] over its ratings: from (groups, categories) to (rows,)."""
    padded = np.zeros((len(table), store.categories + 1))
    padded[:, :-1] = table
    if can_bundle(store, 1):
        return _add_up_bundles(store, np.broadcast_to(padded, (store.blocks[0].slots, padded.shape[1])))
    totals = np.zeros(store.rows)
    for part in store.parts():
        cells = part.codes + part.raters * (store.categories + 1) if len(table) > 1 else part.codes
        values = padded.take(cells)
        totals[part.rows] = (values if part.counts is None else values * part.counts).sum(axis=0)
    return totals


def _tally_bundles(store: Store, weights: Floats, stride: int, by_rater: bool) -> Floats:
    totals = store.own_totals if weights is store.frequency else []
    if not totals:
        totals[:] = [
            row for slots, packed in bundles(store, 1) for row in _by_slot(packed, weights, stride, len(slots))
        ]
    by_slot = np.array(totals)[:, :-1]
    return by_slot if by_rater else by_slot.sum(axis=0, keepdims=True)


def _by_slot(packed: Ints, weights: Floats, stride: int, slots: int) -> Iterator[Floats]:
    """For each rater of a bundle, the `weights` (rows,) summed by code, of shape (stride,)."""
    joint = binned(packed, weights, stride**slots)
    for _ in range(slots):
        by_first = joint.reshape(stride, -1)
        yield by_first.sum(axis=1)
        joint = by_first.sum(axis=0)


def _add_up_bundles(store: Store, table: Floats) -> Floats:
    totals = np.zeros(store.rows)
    joint = [(reduce(np.add.outer, table[slots]).ravel(), packed) for slots, packed in bundles(store, 1)]
    for rows in spans(len(totals)):
        for values, packed in joint:
            totals[rows] += values.take(packed[rows], mode="clip")
    return totals


def tally_powers(store: Store, weights: Floats, by_rater: bool, scores: Floats) -> Floats:
    """Like `tally`, but of the powers 0, 1 and 2 of `scores` (categories,), so that its shape is (groups, 3)."""
    totals = np.zeros((len(store.names) if by_rater else 1, 3))
    for part, present, values in _scored_parts(store, scores):
        amounts = present * weights[part.rows]
        for power in range(3):
            totals[:, power] += binned_cells(part.raters, amounts, len(totals)) if by_rater else amounts.sum()
            amounts = amounts * values
    return totals


def add_up_powers(store: Store, table: Floats, scores: Floats) -> Floats:
    """Like `add_up`, for a `table` (groups, 3) of coefficients of the powers 0, 1 and 2 of `scores` (categories,)."""
    totals = np.zeros(store.rows)
    for part, present, values in _scored_parts(store, scores):
        constant, linear, square = table.T[:, part.raters] if len(table) > 1 else table[0]
        totals[part.rows] = (present * (constant + values * (linear + values * square))).sum(axis=0)
    return totals


def _scored_parts(store: Store, scores: Floats) -> Iterator[tuple[Block, Array, Floats]]:
    """Each part, with how many ratings each cell holds and its score. Both broadcast to (slots, length)."""
    for part in store.parts():
        present = part.codes < store.categories if part.counts is None else part.counts
        yield part, present, scores.take(part.codes, mode="clip")


def binned_cells(cells: Ints, amounts: Floats, bins: int) -> Array:
    """The sum in each bin, of shape (bins,).

    `cells` is (slots, length) or (slots, 1), and `amounts` is (slots, length) or (length,).
    """
    if cells.shape[1] == 1 and amounts.ndim == 2:
        amounts = amounts.sum(axis=1, keepdims=True)
    if cells.shape[1] != amounts.shape[-1]:
        cells = np.broadcast_to(cells, (len(cells), amounts.shape[-1]))
    if amounts.ndim == 1:
        if are_equal(amounts):
            return np.bincount(cells.ravel(), minlength=bins) * float(amounts[0])
        amounts = amounts[None].repeat(len(cells), axis=0)
    return np.bincount(cells.ravel(), amounts.ravel(), bins)


def from_counts_of_rows(
    store: Store, least: int, function: Callable[[Ints, Ints], Floats], needs_counts: bool
) -> Floats:
    """`function(codes, counts)` for each row with at least `least` ratings and 0 for the others, of shape (rows,).

    Both arguments are (slots, length), or `codes` is (slots, 1), and the function gives (length,). Codes ascend down
    the slots. With `needs_counts`, a category's whole count stands in one slot.
    """
    values = np.zeros(store.rows)
    for rows, codes, counts, kind in _row_counts(store, needs_counts):
        if store.size_range[0] >= least:
            found = function(codes, counts)
        else:
            enough, found = counts.sum(axis=0) >= least, np.zeros(counts.shape[1])
            if enough.any():
                found[enough] = function(codes if codes.shape[1] == 1 else codes[:, enough], counts[:, enough])
        values[rows] = found[kind]
    return values


def as_distinct_counts(store: Store) -> tuple[Store, Ints] | None:
    """The distinct count vectors as a store, and which each row has (rows,), if the scale is short enough to pay."""
    if store.categories > _FEW_CATEGORIES or store.rows < 1000:
        return None
    counts = np.zeros((store.categories, store.rows), dtype=code_type(store.size_range[1]))
    for block in store.blocks:
        counts[:, block.rows] = category_counts(block, store.categories)
    return Store.from_counts(counts, store.frequency).distinct()


def _row_counts(store: Store, needs_counts: bool) -> Iterator[tuple[slice | Ints, Ints, Ints, Ints | slice]]:
    for block in store.blocks:
        if block.counts is None and store.categories > max(_FEW_CATEGORIES, block.slots):
            for span in spans(block.length, block.slots, _SORTED_CELLS):
                part = block.part(span)
                codes = np.sort(part.codes, axis=0) if needs_counts else part.codes
                counts: Ints = (codes < store.categories).astype(np.int64)
                yield (
                    part.rows,
                    np.minimum(codes, store.categories - 1),
                    _merged(codes, counts) if needs_counts else counts,
                    slice(None),
                )
        else:
            counts = category_counts(block, store.categories)
            # Rows that stand for several subjects have been merged already.
            may_repeat = block.length > FEW_ROWS and (block.counts is None or are_equal(store.frequency))
            example, kind = distinct_columns(counts) if may_repeat else (slice(None), slice(None))
            yield block.rows, np.arange(store.categories)[:, None], counts[:, example].astype(np.int64), kind


def category_counts(block: Block, categories: int) -> Ints:
    """How many ratings of each category each row has, of shape (categories, length)."""
    if block.counts is None:
        small = np.empty((categories, block.length), dtype=code_type(block.slots))
        codes = np.arange(categories, dtype=code_type(categories))[:, None, None]
        for span in spans(categories, block.codes.size):
            small[span] = true_in_columns(block.codes == codes[span])
        return small
    counts = np.zeros((categories + 1, block.length), dtype=np.int64)
    for code, times in zip(block.codes[:, 0].tolist(), block.counts, strict=True):
        np.add(counts[code], times, out=counts[code], casting="unsafe")
    return counts[:-1]


def _merged(ordered: Ints, counts: Ints) -> Ints:
    """`counts` (slots, length) with each run of equal codes in `ordered` gathered in its last slot."""
    for slot in range(1, len(ordered)):
        carried = counts[slot - 1] * (ordered[slot] == ordered[slot - 1])
        counts[slot] += carried
        counts[slot - 1] -= carried
    return counts


def count_matrix(store: Store) -> "csr_array":
    """The counts as a sparse matrix of shape (rows, categories)."""
    from scipy.sparse import csr_array

    row, code, times = store.cells(
        lambda block: (block.codes, np.ones((1, 1)) if block.counts is None else block.counts)
    )
    matrix = csr_array((times.astype(float), (row, code)), shape=(store.rows, store.categories))
    matrix.eliminate_zeros()
    return matrix


def workloads(store: Store) -> Floats:
    """The number of subjects that each rater rated, of shape (raters,)."""
    if 1 not in store.shared_by_size:
        design = store.design[0]
        store.shared_by_size[1] = tally(design, design.frequency, by_rater=True)[:, 0]
    return store.shared_by_size[1]


def busiest_raters(store: Store, most: int) -> Bools:
    """Whether each rater is among the `most` who rated the most subjects, of shape (raters,)."""
    keep = np.zeros(len(store.names), dtype=bool)
    keep[np.lexsort((np.array(store.names), -workloads(store)))[:most]] = True
    return keep
