"""A long grid with several raters' codes packed into one, so that a sum over the raters takes few passes."""

import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import combinations

import numpy as np

from agreekit._util.arrays import Ints, code_type, pack
from agreekit.data.store import Store

# A table with a value for each of so many codes stays in the processor's cache.
_MOST_CODES = 8192
# With fewer rows than this for each code, making the table takes longer than it saves.
_ROWS_PER_CODE = 4


def can_bundle(store: Store, g: int) -> bool:
    return store.rows >= _least_rows(store.categories, g) and store.is_grid


def bundles(store: Store, g: int) -> Iterator[tuple[Ints, Ints]]:
    """Some raters, and their codes in each row as the digits of one number.

    Every set of g raters lies within a bundle. At g = 1 no rater is in two.
    """
    base, size, grid = store.categories + 1, _group_size(store.categories, g), store.grid()
    if size not in store.packed_by_size:
        groups = np.array_split(np.arange(len(grid)), -(-len(grid) // size))
        store.packed_by_size[size] = [(raters, pack(grid[raters[0] : raters[-1] + 1], base)) for raters in groups]
    packed_groups = store.packed_by_size[size]
    for (raters, packed), *others in combinations(packed_groups, min(g, len(packed_groups))):
        for more, digits in others:
            raters = np.concatenate((raters, more))
            packed = np.multiply(packed, base ** len(more), dtype=code_type(base ** len(raters)))
            packed += digits
        yield raters, packed


def _group_size(categories: int, g: int) -> int:
    return int(math.log(_MOST_CODES, categories + 1)) // g


@lru_cache(maxsize=256)
def _least_rows(categories: int, g: int) -> float:
    size = _group_size(categories, g)
    return _ROWS_PER_CODE * math.pow(categories + 1, g * size) if size > 1 else math.inf
