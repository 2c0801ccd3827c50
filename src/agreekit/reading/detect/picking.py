"""What `raters` picks: columns, or the names in a long table or in a grid of headers."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from agreekit.errors import AgreementError
from agreekit.reading.columns import Column
from agreekit.reading.detect import grid, long, wide
from agreekit.reading.detect.likeness import blocks
from agreekit.reading.detect.misfits import separate_blocks
from agreekit.reading.detect.reading import Expected, Reading, View
from agreekit.reading.evidence import among
from agreekit.reading.shapes.keys import names_of
from agreekit.reading.shapes.placing import placed_columns
from agreekit.reading.table import chosen

_COMPARED = 8
_AGREEING = 0.2


def are_columns(view: View) -> bool:
    names, table = view.layout.raters, view.table
    if names is None:
        return False
    if table.origin is not None and "*" not in names:
        with suppress(AgreementError):
            chosen(names, names_of(table.find(table.origin).labels), "rater")
            return False
    with suppress(AgreementError):
        return bool(table.select(names))
    return False


def readings_of_columns(view: View) -> list[Reading]:
    """A number or a glob picks columns. Where those are no raters, it may be meant for names in the table."""
    names, found = view.layout.raters or (), wide.declared_wide(view)
    if view.expected.wide or "*" in names or all(isinstance(name, str) and name in view.table.places for name in names):
        return found
    if _agree(picked := view.table.select(names)):
        return found
    headers = [column.name for column in picked]
    wanted = set(headers)
    literal = [replace(reading, options={**reading.options, "raters": headers}) for reading in found]
    for reading in _plain(long.long_readings(view)):
        if not wanted.isdisjoint(reading.sheet.layout.key_columns()):
            return [reading]
        if _names_its_raters(reading):
            return _either(reading, literal)
    # A candidate's columns belong to the grid too.
    for reading in _plain(grid.grid_readings(replace(view, expected=Expected()))):
        placed = [one for one in placed_columns(reading.sheet.table, reading.sheet.layout) if one.column.name in wanted]
        raters = list(dict.fromkeys(str(one.rater) for one in placed))
        if len(placed) < len(headers) and _names_its_raters(reading):
            return _either(reading, literal)
        if len(raters) > 1 and len({one.variable for one in placed}) > 1:
            return _either(replace(reading, options={**reading.options, "raters": raters}), literal)
    return found


def _agree(columns: Sequence[Column]) -> bool:
    first = columns[:_COMPARED]
    return len(blocks(first)) == 1 < len(first) and among(first).value > _AGREEING and not separate_blocks(first)


def _either(other: Reading, literal: list[Reading]) -> list[Reading]:
    assert other.objection is not None
    return [reading.doubted(other.objection[0]) for reading in (other, *literal)]


def suits(reading: Reading) -> bool:
    """A plain long table suits even if it lacks the raters, so that the error can name the ones that it has."""
    return _names_its_raters(reading) or (reading.sheet.layout.rater is not None and not reading.doubts)


def _plain(readings: list[Reading]) -> list[Reading]:
    return [reading for reading in readings if reading.objection and not reading.doubts]


def _names_its_raters(reading: Reading) -> bool:
    table, layout = reading.sheet.table, reading.sheet.layout
    assert layout.raters is not None
    with suppress(AgreementError):
        if layout.rater is None:
            return bool(chosen(layout.raters, [str(one.rater) for one in placed_columns(table, layout)], "rater").any())
        return bool(chosen(layout.raters, names_of(table.find(layout.rater).labels), "rater").any())
    return False
