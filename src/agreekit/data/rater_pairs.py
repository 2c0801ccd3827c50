"""Every two ratings of one subject, for ratings that must be compared pair by pair."""

from dataclasses import dataclass

import numpy as np

from agreekit._util import limits
from agreekit._util.arrays import Floats, Ints, runs
from agreekit.data.store import Store


@dataclass(frozen=True)
class RaterPairs:
    """Every two ratings of one row. `raters` and `cells` are 2 x pairs, and `weight` is 1 / (the row's raters - 1)."""

    row: Ints
    raters: Ints
    cells: Ints
    weight: Floats

    @classmethod
    def of(cls, store: Store) -> "RaterPairs":
        pairs = (store.sizes * (store.sizes - 1)).sum() // 2
        limits.require(pairs, limits.MATCHED_OBJECTS, "pairs of ratings", "Analyse fewer raters at a time.")
        row, rater, code = store.entries()
        order = np.lexsort((rater, row))
        row, after = row[order], np.arange(1, len(row) + 1)
        first, second = runs(after, np.cumsum(store.sizes)[row] - after)
        both, row = order[np.stack([first, second])], row[first]
        return cls(row, rater[both].astype(np.int64), code[both].astype(np.int64), 1 / (store.sizes[row] - 1))

    def keys(self, cells: int) -> Ints:
        return np.asarray(self.cells.min(axis=0) * cells + self.cells.max(axis=0))
