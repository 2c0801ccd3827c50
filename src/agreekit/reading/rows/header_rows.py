"""Headers that take more than one row, and names that a header repeats."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from agreekit._util.text import show
from agreekit.data.labels import loose_key, tidy

Row = list[Any]

_ROWS_SEARCHED = 12


def joined_names(rows: Sequence[Row]) -> list[str | None]:
    """A cell of an upper row also stands over the empty cells to its right."""
    upper = [_spread(row) for row in rows[:-1]]
    names = []
    for place, own in enumerate(rows[-1]):
        above = [spread[place] if own is not None else row[place] for spread, row in zip(upper, rows, strict=False)]
        parts = dict.fromkeys(tidy(show(cell)) for cell in (*above, own) if cell is not None)
        names.append(" ".join(parts) or None)
    return names


def _spread(row: Row) -> Row:
    return list(accumulate(row, lambda left, cell: left if cell is None else cell))


def upper_header_row(rows: Sequence[Row]) -> int | None:
    """The place of a row that tells apart the names which repeat in the row below it."""
    for place in range(min(_ROWS_SEARCHED, len(rows) - 2)):
        upper, lower = rows[place], rows[place + 1]
        times, spread = Counter(cell for cell in lower if cell is not None), _spread(upper)
        # A block of names belongs to the header whole, even if some of them are spelled otherwise in the next block.
        blocks = {spread[at] for at, cell in enumerate(lower) if times[cell] > 1}
        repeated = [at for at, cell in enumerate(lower) if cell is not None and spread[at] in blocks]
        pairs = [(spread[at], lower[at]) for at in repeated]
        spans = Counter(above for above, _ in pairs)
        if len(repeated) < 4 or len(set(pairs)) < len(pairs) or None in spans or min(spans.values()) < 2:
            continue
        labels = {loose_key(row[at]) for row in rows[place + 2 :] if row not in (upper, lower) for at in repeated}
        if any(loose_key(above) in labels for above in spans):
            continue
        # Where the lower names could be ratings, as 1 and 2 could, the shape of the upper row has to tell.
        are_names = all(isinstance(key := loose_key(name), str) and key not in labels for _, name in pairs)
        has_corner = (upper[0] is None) != (lower[0] is None) or (0 not in repeated and upper[0] == lower[0])
        if are_names or has_corner or any(upper[at] is None for at in repeated):
            return place
    return None


def distinct_names(names: Sequence[str]) -> list[str]:
    """Later columns with the same name get .1, .2 and so on, as pandas and R would call them."""
    taken, times, found = set(names), Counter[str](), []
    for name in names:
        new = name
        while times[name] and new in taken:
            new = f"{name}.{times[name]}"
            times[name] += new in taken
        times[name] += 1
        taken.add(new)
        found.append(new)
    return found
