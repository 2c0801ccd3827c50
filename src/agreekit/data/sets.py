"""Sums over the sets of g raters, for the work that has to visit each set."""

from collections.abc import Callable
from math import comb

import numpy as np

from agreekit.arrays import CACHE_CELLS, Array, Floats, Ints, pack, spans
from agreekit.data.combinatorics import rank, subsets, unrank
from agreekit.data.store import Store

_TABLE_CELLS = 1 << 20
_ROWS_AT_ONCE = 1 << 14


def set_visits(store: Store, g: int) -> int:
    """How many (row, set) combinations `sum_over_sets` looks at."""
    return sum(block.length * comb(block.slots, g) for block in store.blocks)


def sum_over_sets(
    store: Store, g: int, function: Callable[[Ints], Array], set_weights: Floats
) -> tuple[Floats, Floats]:
    """Take `function` of the codes (g x ...) wherever a set of raters all rated a row, and sum it two ways.

    Returns the sum for each set, weighted by frequency, and the sum for each row, weighted by `set_weights`.
    """
    by_set, by_row = np.zeros(len(set_weights)), np.zeros(store.rows)
    evaluate = _zero_at_gaps(function, store.categories, g, set_visits(store, g))
    for block in store.blocks:
        slot_sets = subsets(block.slots, g)
        for rows in spans(block.length, cells=_ROWS_AT_ONCE):
            part = block.part(rows)
            frequency = np.ascontiguousarray(store.frequency[part.rows])
            row_sums = np.zeros(part.length)
            for span in spans(slot_sets.shape[1], part.length, 2 * CACHE_CELLS):
                slots = slot_sets[:, span]
                values = evaluate(part.codes[slots])
                numbers = rank(part.raters[slots], len(store.names))
                if numbers.shape[1] == 1:
                    np.add.at(by_set, numbers[:, 0], values @ frequency)
                    row_sums += set_weights[numbers[:, 0]] @ values
                else:
                    np.add.at(by_set, numbers.ravel(), (values * frequency).ravel())
                    row_sums += (set_weights[numbers] * values).sum(axis=0)
            by_row[part.rows] = row_sums
    return by_set, by_row


def _zero_at_gaps(function: Callable[[Ints], Array], categories: int, g: int, visits: int) -> Callable[[Ints], Floats]:
    def evaluate(members: Ints) -> Floats:
        rated = members.max(axis=0) < categories
        return np.asarray(function(np.minimum(members, categories - 1)) * rated, dtype=float)

    base = categories + 1
    if base**g > min(_TABLE_CELLS, visits):
        return evaluate
    table = evaluate(np.indices((base,) * g, dtype=np.int32).reshape(g, -1))
    return lambda members: table.take(pack(members, base), mode="clip")


def shared_subjects(store: Store, g: int) -> Floats:
    """The number of subjects that each set of g raters shares."""
    if g not in store.shared_by_size:
        store.shared_by_size[g] = sum_over_sets(store.design[0], g, _one, np.zeros(comb(len(store.names), g)))[0]
    return store.shared_by_size[g]


def sum_over_rated_sets(store: Store, g: int, set_values: Floats) -> Floats:
    """For each row, the sum of `set_values` over the sets that rated it."""
    design, design_row = store.design
    return sum_over_sets(design, g, _one, set_values)[1][design_row]


def _one(members: Ints) -> Floats:
    return np.ones(members.shape[1:])


def set_names(store: Store, g: int, numbers: Ints) -> list[str]:
    return [set_name(store, members) for members in unrank(numbers, len(store.names), g).T.tolist()]


def set_name(store: Store, members: list[int]) -> str:
    return "-".join(store.names[rater] for rater in members[:8]) + "-..." * (len(members) > 8)
