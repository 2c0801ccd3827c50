"""Where the fields of delimited text begin and end, by the rules of Python's csv module in its strict mode."""

import re
from collections.abc import Iterator

import numpy as np

from agreekit._util.arrays import Array, Bools, Ints, runs
from agreekit.messages.errors import AgreementError
from agreekit.reading.formats.vocabulary import END

_BLOCK_BYTES = 1 << 19
_LINE_BREAK = re.compile(rb"\r\n?|\n")
_QUOTE, _SPACE, _RETURN, _NEWLINE = b'" \r\n'


def blocks_of_rows(data: bytes, delimiter: str) -> Iterator[tuple[Array, Ints, Ints]]:
    """For some rows at a time: the bytes of the fields with `END` after each, its places, and each row's width."""
    start, size = 0, _BLOCK_BYTES
    while start < len(data):
        stop = found.end() if (found := _LINE_BREAK.search(data, start + size)) else len(data)
        fields, ends, widths, used = _whole_rows(data, start, stop, delimiter.encode())
        if stop == len(data) and start + used < stop:
            raise _misplaced_quote(data, stop - 1)
        yield fields, ends, widths
        # Nothing is used where one quoted field fills the block.
        start, size = start + used, _BLOCK_BYTES if used else 2 * size


def _whole_rows(data: bytes, start: int, stop: int, delimiter: bytes) -> tuple[Array, Ints, Ints, int]:
    """The same for the rows that end in this stretch, and the number of bytes that they take."""
    block = data[start:stop] + (b"" if data[stop - 1] in b"\r\n" else b"\n")
    cells = np.frombuffer(bytearray(block), dtype=np.uint8)
    ends_row, ends_field, is_syntax = cells == _NEWLINE, cells == delimiter[0], np.zeros(len(cells), dtype=bool)
    for place, byte in enumerate(delimiter[1:], 1):
        ends_field &= np.roll(cells == byte, -place)
    for place in range(1, len(delimiter)):
        is_syntax |= np.roll(ends_field, place)
    if _RETURN in block:
        is_syntax[:-1] |= (cells[:-1] == _RETURN) & ends_row[1:]
        ends_row |= (cells == _RETURN) & ~is_syntax
    ends_field |= ends_row
    if _SPACE in block and delimiter != b" ":
        starts, lengths = _stretches(cells == _SPACE)
        leads = (ends_field | is_syntax)[starts - 1]
        is_syntax[runs(starts[leads], lengths[leads])[1]] = True
    if _QUOTE in block:
        is_quoted, quotes, closed = _quoting(cells, ends_field | is_syntax)
        if len(wrong := closed[~ends_field[closed] & (cells[closed] != _RETURN)]):
            raise _misplaced_quote(data, start + int(wrong[0]))
        for mask in (ends_row, ends_field, is_syntax):
            mask &= ~is_quoted
        is_syntax[quotes] = True
    ends = np.flatnonzero(ends_field)
    cells[ends] = END
    rows = np.flatnonzero(ends_row.take(ends, mode="clip"))
    ends = ends[: rows.max(initial=-1) + 1]
    used = int(ends[-1]) + 1 if len(ends) else 0
    if is_syntax.any():
        cells = cells[:used][~is_syntax[:used]]
        ends = np.flatnonzero(cells == END)
    return cells[:used], ends, np.diff(rows, prepend=-1), used


def _quoting(cells: Array, precedes_field: Bools) -> tuple[Bools, Ints, Ints]:
    """Which bytes are within quotes, where the marks are that are no part of the text, and what follows each close."""
    starts, lengths = _stretches(cells == _QUOTE)
    may_open, is_odd = precedes_field[starts - 1], lengths & 1 == 1
    # An even number of marks changes nothing. An odd number opens or closes a quote where a field could begin.
    # Anywhere else it closes one or is plain text, as in 5" nail, and either way no quote is open after it.
    switches = np.cumsum(is_odd & may_open)
    is_open = (switches - np.maximum.accumulate(switches * (is_odd & ~may_open))) & 1 == 1
    was_open = np.append(False, is_open)
    counts = was_open[:-1] | may_open
    # Within quotes, two marks stand for one.
    dropped = counts * (lengths - (lengths - ~was_open[:-1]) // 2)
    is_quoted = was_open.repeat(np.diff(starts, prepend=0, append=len(cells)))
    return is_quoted, runs(starts, dropped)[1], (starts + lengths)[counts & ~is_open]


def _stretches(mask: Bools) -> tuple[Ints, Ints]:
    """The start and the length of each run of true values."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return edges[::2], edges[1::2] - edges[::2]


def _misplaced_quote(data: bytes, place: int) -> AgreementError:
    line = len(data[: place + 1].splitlines())
    return AgreementError(
        f"A quotation mark is out of place or never closed, at or before line {line}. The file may be cut short."
    )
