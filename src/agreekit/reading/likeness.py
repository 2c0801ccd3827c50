"""Whether columns hold the same kind of thing."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from agreekit.data.labels import loose_key
from agreekit.reading.columns import Column

SAMPLED_LABELS = 2000


def shared_share(column: Column, others: Sequence[Column]) -> float:
    """The share of a column's cells whose label some other column uses too."""
    pool: set[Any] = {loose_key(label) for other in others[:50] for label in other.labels[:SAMPLED_LABELS]}
    shared = np.array([loose_key(label) in pool for label in column.labels[:SAMPLED_LABELS]], dtype=bool)
    uses = column.uses[:SAMPLED_LABELS]
    return float(uses[shared].sum() / max(1, uses.sum()))


def fits_in(column: Column, others: Sequence[Column]) -> bool:
    """Whether a column could be on the same scale as most of the others."""
    numeric = [other for other in others if other.is_numeric]
    if not (column.is_numeric and 2 * len(numeric) >= len(others)):
        return shared_share(column, others) >= 0.2
    low = float(np.median([np.nanmin(other.numbers) for other in numeric]))
    high = float(np.median([np.nanmax(other.numbers) for other in numeric]))
    room = (high - low) / 2 if high - low > 4 or (high - low) % 1 else 2.0
    outside = (column.numbers < low - room) | (column.numbers > high + room)
    return bool(2 * column.uses[outside].sum() <= column.uses.sum())
