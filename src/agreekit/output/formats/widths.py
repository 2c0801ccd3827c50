"""How wide the columns of a printed table are, for the formats that have pages. Lengths are in points."""

from agreekit._util import limits
from agreekit.results.numbers import Figure, parts_of
from agreekit.results.report import Report, Table

# The width of A4 paper within margins of 2 cm.
PORTRAIT, LANDSCAPE = 480.0, 725.0
TYPE_SIZE, PADDING = 9, 4
# The lengths below are generous, so a table that seems this much too wide still fits.
_SQUEEZED = 1.15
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


def on_paper(report: Report) -> list[Table]:
    """The published tables. One that is wider than a turned page goes on in further parts."""
    cells = sum(len(table.rows) * len(table.columns) for table in report.shown)
    limits.require(cells, limits.PRINTED_CELLS, "cells in a document", "Choose a name that ends in .xlsx or .csv.")
    return [part for table in report.published for part in in_parts(table)]


def in_parts(table: Table) -> list[Table]:
    """Each part starts with the first column."""
    least = _bounds(table)[0]
    if sum(least) <= _SQUEEZED * LANDSCAPE:
        return [table]
    parts = [[0]]
    for place in range(1, len(least)):
        if len(parts[-1]) > 1 and sum(least[one] for one in (*parts[-1], place)) > LANDSCAPE:
            parts.append([0])
        parts[-1].append(place)
    return [
        Table(
            tuple(table.columns[place] for place in part),
            [[row[place] for place in part] for row in table.rows],
            table.title if part is parts[0] else f"{table.title or 'Table'}, continued",
            footnotes=table.footnotes if part is parts[-1] else (),
        )
        for part in parts
    ]
