"""Columns that tell the rows apart together, as a subject and a rater do."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from agreekit._util.arrays import Ints, distinct_columns
from agreekit.reading.cells.lists import holds_lists
from agreekit.reading.columns import Column
from agreekit.reading.design.aside import SHORTEST_COUNTER, holds_dates
from agreekit.reading.words import suggests

_MOST_CANDIDATES = 14
_MOST_IN_TRIPLES = 9
# A few rows may be entered twice, and keys still be keys.
MOST_REPEATS = 0.2
_BY_CHANCE = 1e-3


@dataclass(frozen=True)
class KeySet:
    """`repeats` rows have the keys of an earlier one; `chance` is how likely so few are among unrelated columns."""

    columns: tuple[Column, ...]
    rows: int
    repeats: int
    chance: float
    is_crossed: bool

    @property
    def is_unique(self) -> bool:
        return self.repeats <= MOST_REPEATS * self.rows

    def is_evident(self, tried: int = 1) -> bool:
        return self.is_unique and self.chance * tried < _BY_CHANCE


def combined(columns: Sequence[Column]) -> Ints:
    """A number for each combination of the columns' values."""
    if len(columns) == 1:
        return columns[0].codes.astype(np.int64)
    return distinct_columns(np.array([column.codes for column in columns], dtype=np.int64))[1]


def _meetings(groups: Ints) -> float:
    sizes = np.bincount(groups).astype(float)
    return float(sizes @ (sizes - 1) / 2)


def key_set(columns: Sequence[Column]) -> KeySet:
    """How well these columns tell the rows apart. Two raters' labels repeat in pairs; a subject and a rater do not."""
    filled = np.all([column.filled for column in columns], axis=0)
    rows = int(filled.sum())
    groups = combined(columns)[filled]
    kinds = int(np.count_nonzero(np.bincount(groups)))
    pairs = max(1.0, rows * (rows - 1) / 2)
    expected = (
        min(
            _meetings(column.codes[filled])
            / pairs
            * _meetings(combined([*columns[:place], *columns[place + 1 :]])[filled])
            for place, column in enumerate(columns)
        )
        if len(columns) > 1
        else 0.0
    )
    seen = _meetings(groups)
    # Chernoff's bound on a Poisson count this far below its mean.
    chance = (
        math.exp(seen - expected + (seen * math.log(expected / seen) if seen else 0)) if 2 * seen < expected else 1.0
    )
    crossings = math.prod(np.count_nonzero(column.uses) for column in columns)
    return KeySet(tuple(columns), rows, rows - kinds, chance, bool(6 <= rows == kinds == crossings))


def is_crossed(others: Ints, column: Column) -> bool:
    """For rows that these tell apart together: whether most of the `others` come with each value of the column."""
    return bool(len(others) >= 0.75 * np.count_nonzero(np.bincount(others)) * len(column.labels))


def may_be_key(column: Column) -> bool:
    # Ids may be left out in the rows that someone did not rate.
    if holds_lists(column) or (column.filled_count < 0.75 * len(column.codes) and not suggests(column.name, "id")):
        return False
    if np.count_nonzero(column.uses) < 2 or column.is_distinct:
        return False
    # The moment of each rating tells any rows apart.
    if column.labels.dtype == object and 2 * len(column.labels) > column.filled_count and holds_dates(column):
        return False
    has_fractions = (
        column.labels.dtype.kind not in "iu"
        and column.is_numeric
        and bool((column.numbers > np.floor(column.numbers)).any())
    )
    return not has_fractions or suggests(column.name, "id", "thing", "person")


def extra_labels(first: Ints, second: Column) -> int:
    """How many more labels of `second` go with the values of `first` than one each, gaps aside."""
    first, codes = first[second.filled], second.codes[second.filled].astype(np.int64)
    if not len(first):
        return 0
    pairs = np.sort(first * (len(second.labels) + 1) + codes)
    return int(np.count_nonzero(pairs[1:] != pairs[:-1]) + 1 - np.count_nonzero(np.bincount(first)))


def determines(first: Ints, second: Column, tolerance: float = 0.0) -> bool:
    """Whether rows with the same `first` have the same `second`, gaps aside."""
    allowed = tolerance and tolerance * np.count_nonzero(np.bincount(first[second.filled]))
    return bool(extra_labels(first, second) <= allowed)


def rises_for_each(rater: Column, column: Column, by: float = math.inf) -> bool:
    """Whether its numbers rise through each rater's rows, as ids do, in steps of at most `by`."""
    if not column.is_numeric or len(column.labels) < SHORTEST_COUNTER:
        return False
    order = np.argsort(rater.codes, kind="stable")
    steps = np.diff(column.values()[order])[np.diff(rater.codes[order]) == 0]
    return len(steps) >= SHORTEST_COUNTER and bool(((steps >= 1) & (steps <= by)).all())


def candidates(columns: Sequence[Column], origins: Sequence[str]) -> list[Column]:
    """One of each group of columns that say the same, such as a rater's number and name."""

    def claim(column: Column) -> tuple[bool, ...]:
        return (
            column.name in origins,
            suggests(column.name, "rater"),
            suggests(column.name, "id", "thing", "person", "variable", "session", "occasion", "system"),
            not suggests(column.name, "rating", "remark", "circumstance"),
        )

    found: list[Column] = []
    for column in sorted(filter(may_be_key, columns), key=claim, reverse=True):
        if len(found) == _MOST_CANDIDATES:
            break
        if not any(_say_the_same(column, other) for other in found):
            found.append(column)
    return found


def _say_the_same(first: Column, second: Column) -> bool:
    return len(first.labels) == len(second.labels) and determines(first.codes.astype(np.int64), second)


def key_sets(columns: Sequence[Column], fixed: Sequence[Column], added: int, least: int | None = None) -> list[KeySet]:
    """The smallest sets that are unique or nearly so, with the `fixed` columns and from `least` to `added` more."""
    found: list[KeySet] = []
    for size in range(added if least is None else least, added + 1):
        for chosen in combinations(columns[:_MOST_IN_TRIPLES] if size > 2 else columns, size):
            members = (*fixed, *chosen)
            if math.prod(len(column.labels) for column in members) < (1 - MOST_REPEATS) * 0.75 * len(members[0].codes):
                continue
            if any(not keys.repeats and set(map(id, keys.columns)) <= set(map(id, members)) for keys in found):
                continue
            # A task with raters of its own adds nothing to the rater, and would hide how well the others do.
            needed = [one for one in fixed if size < 2 or not any(determines(combined([by]), one) for by in chosen)]
            if (keys := key_set([*needed, *chosen])).is_unique:
                found.append(replace(keys, columns=members))
    return found


def completed(start: Sequence[Column], pool: Sequence[Column]) -> list[KeySet]:
    """The sets in which up to three more columns explain why these repeat."""
    pool = [column for column in pool if not suggests(column.name, "rating", "circumstance", "remark")]
    for added in (1, 2, 3):
        found = key_sets(pool, start, added, least=1)
        if any(not keys.repeats and keys.is_evident() for keys in found):
            break
    return found
