"""How wide the columns of a printed table are, for the formats that have pages. Lengths are in points."""

from agreekit.results.numbers import Figure, parts_of
from agreekit.results.report import Table

# The width of A4 paper within margins of 2 cm.
PORTRAIT, LANDSCAPE = 480.0, 725.0
TYPE_SIZE, PADDING = 9, 4
_LONGEST_WORD, _LONGEST_LINE = 24, 60


def _length(text: str) -> float:
    """A generous guess for Times, since the font is not at hand."""
    ems = (
        0.3 if one in " .,:;'()iljtfr-" else 1.0 if one > "\u2e80" else 0.75 if one in "mw%" or one.isupper() else 0.52
        for one in text
    )
    return TYPE_SIZE * sum(ems) + 2 * PADDING + 2


def _bounds(table: Table) -> tuple[list[float], list[float]]:
    """For each column, the width at which words start to break, and that at which nothing wraps."""
    least, most = [], []
    for header, *cells in zip(table.columns, *table.rows, strict=True):
        texts = {"".join(parts_of(cell)): isinstance(cell, Figure) for cell in cells}
        words = [word[:_LONGEST_WORD] for text in texts for word in text.split()]
        whole = [text for text, is_figure in texts.items() if is_figure]
        # Headers are bold, and so wider.
        least.append(max([*map(_length, ["", *words, *whole]), *(1.1 * _length(word) for word in header.split())]))
        most.append(
            max(least[-1], 1.1 * _length(header[:16]), *(_length(text[:_LONGEST_LINE]) for text in ["", *texts]))
        )
    return least, most


def is_wide(table: Table, room: float = PORTRAIT) -> bool:
    """Whether an upright page would wrap it too much."""
    least, most = _bounds(table)
    return sum(least) > room or sum(most) > 1.2 * room


def column_widths(table: Table, room: float) -> list[float]:
    """Widths that fill the room. Text wraps before numbers do."""
    least, most = _bounds(table)
    if sum(least) < room < sum(most):
        share = (room - sum(least)) / (sum(most) - sum(least))
        return [low + share * (high - low) for low, high in zip(least, most, strict=True)]
    widths = most if sum(most) <= room else least
    return [width * room / sum(widths) for width in widths]
