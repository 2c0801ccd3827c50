"""Sums over the sets of g raters, for the work that has to visit each set."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from math import comb

import numpy as np

from agreekit._util.arrays import CACHE_CELLS, Array, Floats, Ints, binned, pack, spans
from agreekit._util.progress import progress
from agreekit.data.bundles import bundles, can_bundle
from agreekit.data.combinatorics import rank, subsets, unrank
from agreekit.data.store import Store

_TABLE_CELLS = 1 << 20
_ROWS_AT_ONCE, _VISITS_AT_ONCE = 1 << 14, 1 << 16
# A matrix product does the work of each pair once for every category, but tens of times faster than a look-up.
_PRODUCT_CATEGORIES, _RATERS_PER_CATEGORY = 32, 6
_PANEL = 256
_FEW_VISITS = 1000

OfCodes = Callable[[Ints], Array]
"""A symmetric function of the g codes along the first axis."""


def set_visits(store: Store, g: int) -> int:
    """How many (row, set) combinations a sum over the sets looks at."""
    return sum(block.length * comb(block.slots, g) for block in store.blocks)


def sum_by_set(store: Store, g: int, function: OfCodes) -> Floats:
    """For each set of g raters, the sum of `function` over the subjects that all of them rated."""
    raters = len(store.names)
    if _factors_well(store, g):
        pairs = np.zeros((raters, raters))
        for rows, own, against in _factors(store, function):
            own *= store.frequency[rows]
            left, right = own.reshape(raters, -1), against.reshape(raters, -1)
            for panel in spans(raters, cells=_PANEL):
                pairs[panel, : panel.stop] += left[panel] @ right[: panel.stop].T
        return pairs[_below_diagonal(raters)]
    totals = np.zeros(comb(raters, g))
    if can_bundle(store, g):
        for packed, numbers, values in _bundled(store, g, function):
            totals[numbers] = values @ binned(packed, store.frequency, values.shape[1])
        return totals
    for visited, numbers, values in _visits(store, g, function):
        frequency = np.ascontiguousarray(store.frequency[visited])
        if numbers.shape[1] == 1:
            totals[numbers[:, 0]] += values @ frequency
        else:
            np.add.at(totals, numbers.ravel(), (values * frequency).ravel())
    return totals


def sum_by_row(store: Store, g: int, function: OfCodes, set_weights: Floats) -> Floats:
    """For each row, the weighted sum of `function` over the sets of g raters who all rated it."""
    raters, totals = len(store.names), np.zeros(store.rows)
    if _factors_well(store, g):
        pairs = np.zeros((raters, raters))
        pairs[_below_diagonal(raters)] = set_weights
        for rows, own, against in _factors(store, function):
            right = against.reshape(raters, -1)
            for panel in spans(raters, cells=_PANEL):
                earlier = pairs[panel, : panel.stop] @ right[: panel.stop]
                totals[rows] += np.einsum("rcn,rcn->n", own[panel], earlier.reshape(own[panel].shape))
        return totals
    if can_bundle(store, g):
        for packed, numbers, values in _bundled(store, g, function):
            by_code = set_weights[numbers] @ values
            for rows in spans(store.rows):
                totals[rows] += by_code.take(packed[rows], mode="wrap")
        return totals
    for visited, numbers, values in _visits(store, g, function):
        weights = set_weights[numbers]
        totals[visited] += weights[:, 0] @ values if numbers.shape[1] == 1 else (weights * values).sum(axis=0)
    return totals


def _factors_well(store: Store, g: int) -> bool:
    most = min(_PRODUCT_CATEGORIES, max(1, len(store.names) // _RATERS_PER_CATEGORY))
    is_tiny = (
        store.rows * len(store.names) * store.categories <= _FEW_VISITS and store.categories <= _PRODUCT_CATEGORIES
    )
    return g == 2 and (store.categories <= most or is_tiny) and store.is_grid


@lru_cache(maxsize=4)
def _below_diagonal(raters: int) -> Array:
    """Read row by row, these cells are the pairs in the order of their numbers."""
    places = np.arange(raters)
    return places[:, None] > places


@lru_cache(maxsize=_PRODUCT_CATEGORIES)
def _every_pair(categories: int) -> Ints:
    return np.indices((categories, categories)).reshape(2, -1)


def _factors(store: Store, function: OfCodes) -> Iterator[tuple[slice, Floats, Floats]]:
    """Two arrays, raters x categories x rows: whether a rating is that category, and its value against it."""
    grid, size = store.grid(), store.categories
    codes, table = np.arange(size, dtype=grid.dtype)[:, None], np.zeros((size, size + 1))
    table[:, :-1] = function(_every_pair(size)).reshape(size, size)
    for rows in spans(store.rows, size, max(2 * _PANEL, CACHE_CELLS // len(grid))):
        yield rows, (grid[:, None, rows] == codes).astype(float), table.take(grid[:, rows], axis=1).swapaxes(0, 1)


def _visits(store: Store, g: int, function: OfCodes) -> Iterator[tuple[slice | Ints, Ints, Floats]]:
    """Some rows, the numbers of some sets (sets x rows, or sets x 1), and the values there, with 0 at gaps."""
    visits = set_visits(store, g)
    evaluate = _zero_at_gaps(function, store.categories, g, visits)
    with progress("Comparing raters", visits) as advance:
        for block in store.blocks:
            slot_sets = subsets(block.slots, g)
            shared = rank(block.raters[slot_sets], len(store.names)) if block.raters.shape[1] == 1 else None
            for rows in spans(block.length, cells=_ROWS_AT_ONCE):
                part = block.part(rows)
                for span in spans(slot_sets.shape[1], part.length, _VISITS_AT_ONCE):
                    slots = slot_sets[:, span]
                    values = evaluate(part.codes[slots])
                    numbers = rank(part.raters[slots], len(store.names)) if shared is None else shared[span]
                    yield part.rows, numbers, values
                    advance(values.size)


def _bundled(store: Store, g: int, function: OfCodes) -> Iterator[tuple[Ints, Ints, Floats]]:
    """Each row's code in a bundle, the sets in it that no earlier one had, and their values (sets x codes)."""
    base, visits = store.categories + 1, set_visits(store, g)
    evaluate, is_new = _zero_at_gaps(function, store.categories, g, visits), np.ones(visits // store.rows, dtype=bool)
    by_width: dict[int, Floats] = {}
    with progress("Comparing raters", len(is_new)) as advance:
        for raters, packed in bundles(store, g):
            width, members = len(raters), subsets(len(raters), g)
            if width not in by_width:
                by_width[width] = evaluate(np.indices((base,) * width, dtype=np.int32).reshape(width, -1)[members])
            numbers = rank(raters[members], len(store.names))
            own = is_new[numbers]
            is_new[numbers] = False
            yield packed, numbers[own], by_width[width][own]
            advance(int(np.count_nonzero(own)))


def _zero_at_gaps(function: OfCodes, categories: int, g: int, visits: int) -> Callable[[Ints], Floats]:
    def evaluate(members: Ints) -> Floats:
        rated = members.max(axis=0) < categories
        return np.asarray(function(np.minimum(members, categories - 1)) * rated, dtype=float)

    base = categories + 1
    if base**g > _TABLE_CELLS or max(base**g, _FEW_VISITS) > visits:
        return evaluate
    table = evaluate(np.indices((base,) * g, dtype=np.int32).reshape(g, -1))
    return lambda members: table.take(pack(members, base))


def shared_subjects(store: Store, g: int) -> Floats:
    """The number of subjects that each set of g raters shares."""
    if g not in store.shared_by_size:
        store.shared_by_size[g] = sum_by_set(store.design[0], g, _one)
    return store.shared_by_size[g]


def sum_over_rated_sets(store: Store, g: int, set_values: Floats) -> Floats:
    """For each row, the sum of `set_values` over the sets that rated it."""
    design, design_row = store.design
    return sum_by_row(design, g, _one, set_values)[design_row]


def _one(members: Ints) -> Floats:
    return np.ones(members.shape[1:])


def set_names(store: Store, g: int, numbers: Ints) -> list[str]:
    return [set_name(store, members) for members in unrank(numbers, len(store.names), g).T.tolist()]


def set_name(store: Store, members: list[int]) -> str:
    return "-".join(store.names[rater] for rater in members[:8]) + ("-..." if len(members) > 8 else "")
