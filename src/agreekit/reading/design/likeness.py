"""Whether columns hold the same kind of thing."""

from collections.abc import Sequence
from statistics import median

import numpy as np

from agreekit.reading.columns import SAMPLED_LABELS, Column

# Columns on one scale have at least this share of their cells in labels that they share.
_SHARED = 0.2
_MOST_BLOCKS = 12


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
