"""What `raters` picks: columns, or the names in a long table or in a grid of headers."""

from contextlib import suppress
from dataclasses import replace
from itertools import chain

from agreekit.errors import AgreementError
from agreekit.reading.detect import grid, long, wide
from agreekit.reading.detect.reading import Expected, Reading, View
from agreekit.reading.layout import Names
from agreekit.reading.shapes.keys import names_of
from agreekit.reading.shapes.placing import placed_columns
from agreekit.reading.table import chosen, globbed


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
    """A number or a glob picks columns, but may be meant for the raters of a long table or of a grid."""
    names, found = view.layout.raters or (), wide.declared_wide(view)
    if "*" in names or all(isinstance(name, str) and name in view.table.places for name in names):
        return found
    picked = {column.name for column in view.table.select(names)}
    rivals = [
        reading
        for reading in _plain(long.long_readings(view))
        if _names_its_raters(reading) or not picked.isdisjoint(reading.sheet.layout.key_columns())
    ]
    grids = _plain(grid.grid_readings(view))
    if rivals := rivals or list(filter(_names_its_raters, grids)):
        return rivals
    if view.expected_raters:
        # A candidate's columns may be its runs, but not its answers to different questions.
        whole = _plain(grid.grid_readings(replace(view, expected=Expected())))
        grids = [reading for reading in whole if "{variable}" in str(reading.sheet.layout.pattern)]
    for reading in grids:
        if reading.objection and (raters := _raters_of_whole_lines(reading, names)):
            offer = replace(reading, options={**reading.options, "raters": raters})
            return [one.doubted(reading.objection[0]) for one in (offer, *found)]
    return found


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


def _raters_of_whole_lines(reading: Reading, globs: Names) -> list[str]:
    """The raters that the globs pick in a grid, if one of them takes a rater's columns for several raters."""
    placed = placed_columns(reading.sheet.table, reading.sheet.layout)
    headers = [one.column.name for one in placed]
    picks = [[str(placed[place].rater) for place in globbed(glob, headers)] for glob in globs]
    return list(dict.fromkeys(chain(*picks))) if any(len(set(own)) == 1 < len(own) for own in picks) else []
