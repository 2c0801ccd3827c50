"""Whether columns hold the same kind of thing, and roughly how well they agree.

That agreement serves to doubt readings and to put them in order. It never settles one.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from statistics import median
from typing import Any

import numpy as np

from agreekit._util.arrays import Array, Floats, Ints
from agreekit.data.labels import loose_key
from agreekit.reading.columns import SAMPLED_LABELS, Column

# Columns on one scale have at least this share of their cells in labels that they share.
_SHARED = 0.2
_MOST_BLOCKS = 12
_MOST_PAIRS = 4000
_NUMBERS = (float, int, np.number)


def shared_share(column: Column, others: Sequence[Column]) -> float:
    """The share of a column's cells whose label, or a label of whose set, some other column uses too."""
    pool = others[0].key_pool if len(others) == 1 else frozenset().union(*(other.key_pool for other in others[:50]))
    shared = np.array([not pool.isdisjoint(keys) for keys in column.sampled_keys], dtype=bool)
    uses = column.uses[:SAMPLED_LABELS]
    return float(uses[shared].sum() / max(1, uses.sum()))


def fits_in(column: Column, others: Sequence[Column]) -> bool:
    """Whether a column could be on the same scale as most of the others."""
    numeric = [other for other in others if other.is_numeric]
    if not (column.is_numeric and numeric and 2 * len(numeric) >= len(others)):
        return shared_share(column, others) >= _SHARED
    low, high = map(median, zip(*(other.span for other in numeric), strict=True))
    room = (high - low) / 2 if high - low > 4 or (high - low) % 1 else 2.0
    if low - room <= column.span[0] and column.span[1] <= high + room:
        return True
    outside = (column.numbers < low - room) | (column.numbers > high + room)
    return bool(2 * column.uses[outside].sum() <= column.filled_count)


def unlike(first: Column, second: Column) -> bool:
    """Whether two columns are plainly on different scales."""
    if not (first.filled_count and second.filled_count):
        return False
    if first.is_numeric and second.is_numeric:
        if not (fits_in(first, [second]) and fits_in(second, [first])):
            return True
    elif max(shared_share(first, [second]), shared_share(second, [first])) < _SHARED:
        return True
    few, many = sorted((first, second), key=lambda column: np.count_nonzero(column.uses))
    labels = np.count_nonzero(few.uses)
    return bool(
        few.filled_count >= 10 * labels > 10
        and np.count_nonzero(many.uses) >= 2 * labels
        and shared_share(many, [few]) < 0.5
    )


def blocks(columns: Sequence[Column]) -> list[list[Column]]:
    """The columns grouped by scale, the largest group first."""
    found: list[list[Column]] = []
    for column in columns:
        block = next((block for block in found[-_MOST_BLOCKS:] if not unlike(column, block[0])), None)
        if block is None:
            found.append([column])
        else:
            block.append(column)
    return sorted(found, key=len, reverse=True)


@dataclass(frozen=True)
class CellKeys:
    """Cells as keys and numbers, so that any two columns can be compared. A gap has the key -1, which no hash is."""

    keys: Ints
    numbers: Floats

    @classmethod
    def of(cls, *columns: Column) -> "CellKeys":
        """The columns one below the other."""
        keys = [_keys(column.labels).take(column.codes) for column in columns]
        return cls(np.concatenate(keys), np.concatenate([column.values() for column in columns]))

    def take(self, rows: Ints | slice) -> "CellKeys":
        return CellKeys(self.keys[rows], self.numbers[rows])


def _keys(labels: Array) -> Ints:
    """A number's key is its bits, and that of any other label a hash. Last comes the key of a gap."""
    if labels.dtype != object:
        return np.concatenate(((labels.astype(float) + 0.0).view(np.int64), (-1,)))
    found = list(map(loose_key, labels.tolist()))
    numbers = np.fromiter(map(_exact_number, found), float, len(found))
    keys = _keys(numbers)
    for place in np.flatnonzero(np.isnan(numbers)).tolist():
        key = found[place]
        keys[place] = hash(repr(sorted(map(str, key)) if isinstance(key, frozenset | tuple) else key))
    return keys


def _exact_number(key: Any) -> Any:
    return key if issubclass(type(key), _NUMBERS) and abs(key) < 2**53 else np.nan


@dataclass(frozen=True)
class Agreement:
    value: float = 0.0
    pairs: int = 0

    @property
    def noise(self) -> float:
        return 1 / math.sqrt(max(self.pairs, 1))

    @property
    def is_clear(self) -> bool:
        """Whether it is more than slight, by more than chance explains."""
        return self.exceeds(0.1, 2)

    def exceeds(self, other: "Agreement | float", errors: float) -> bool:
        """Whether it is higher by that many rough standard errors."""
        if isinstance(other, Agreement):
            return self.value - other.value > errors * math.hypot(self.noise, other.noise)
        return self.value - other > errors * self.noise


def agreement(first: CellKeys, second: CellKeys, *, by_rank: bool = True) -> Agreement:
    """Scott's pi, or with `by_rank` the concordance of the numbers' ranks if that is higher."""
    both = ((first.keys != -1) & (second.keys != -1)).nonzero()[0]
    both = both[:: len(both) // _MOST_PAIRS + 1]
    if (pairs := len(both)) < 2:
        return Agreement()
    first, second = first.take(both), second.take(both)
    uses = _run_lengths(np.sort(np.concatenate((first.keys, second.keys))))
    if len(uses) < 2:
        return Agreement()
    value = 1 - np.count_nonzero(first.keys != second.keys) / pairs / (1 - uses @ uses / (2 * pairs) ** 2)
    numbers = np.concatenate((first.numbers, second.numbers))
    if by_rank and len(uses) > 2 and np.count_nonzero(np.isfinite(numbers)) > 0.9 * len(numbers):
        order = numbers.argsort()
        # Words among the numbers share the highest rank.
        uses = _run_lengths(np.fmin(numbers[order], np.inf))
        if len(uses) > 1:
            ranks = np.empty(len(numbers))
            ranks[order] = (uses.cumsum() - uses / 2 - pairs).repeat(uses)
            apart = ranks[:pairs] - ranks[pairs:]
            value = max(value, 1 - apart @ apart / (ranks @ ranks))
    return Agreement(float(value), pairs)


def _run_lengths(ordered: Array) -> Ints:
    ends = np.concatenate(((True,), ordered[1:] != ordered[:-1], (True,))).nonzero()[0]
    return ends[1:] - ends[:-1]


def mean_agreement(found: Sequence[Agreement]) -> Agreement:
    pairs = sum(one.pairs for one in found)
    return Agreement(sum(one.value * one.pairs for one in found) / pairs, pairs) if pairs else Agreement()


def among(columns: Sequence[Column], *, by_rank: bool = True) -> Agreement:
    """How well columns agree, from neighbouring pairs of the first few."""
    return mean_agreement([agreement(*pair, by_rank=by_rank) for pair in pairwise(map(CellKeys.of, columns[:8]))])


@lru_cache(maxsize=8)
def _shuffle(length: int) -> Ints:
    return np.random.default_rng(0).permutation(length)


def within(groups: Ints, cells: CellKeys) -> Agreement:
    """How well cells of the same group agree. They are paired at random, so the order of the rows has no say."""
    filled = (cells.keys != -1).nonzero()[0]
    shuffled = filled[_shuffle(len(filled))]
    order = shuffled[np.argsort(groups[shuffled], kind="stable")]
    same = np.flatnonzero(groups[order[1:]] == groups[order[:-1]])
    return agreement(cells.take(order[same]), cells.take(order[same + 1]))
