"""Every reading that the layout leaves open, with what each has against the others."""

from dataclasses import replace

from agreekit.errors import AgreementError
from agreekit.reading.cells.lists import holds_records
from agreekit.reading.detect import detours, frequencies, grid, long, picking, tallies, turned, unnamed, wide
from agreekit.reading.detect.aside import NESTED
from agreekit.reading.detect.reading import Reading, View
from agreekit.reading.table import as_list
from agreekit.text import quote

# A shape's objection tells against those that claim less structure than it does.
_STRUCTURE = {
    "wide": 0,
    "unnamed": 1,
    "grid": 1,
    "perhaps turned": 1,
    "turned": 2,
    "long": 2,
    "frequencies": 3,
    "counts": 4,
    "crosstab": 5,
}
_PLAIN = 3.0


def proposed(view: View) -> list[Reading]:
    """The best first."""
    found = _proposals(view)
    if view.layout.frequency is None and view.layout.subject is None and any(map(_has_rows_of_subjects, found)):
        found += frequencies.frequency_readings(view)
    is_open = view.layout.raters is None and view.layout.rating is None
    if (
        is_open
        and any(map(holds_records, view.free))
        and (nested := [name for name, why in view.aside.items() if why == NESTED])
    ):
        doubt = (
            f"{quote(nested[0])} holds nested records, as the export of an annotation tool does, and the ratings may "
            "be in there"
        )
        found = [reading.doubted(doubt, by=0 if reading.merit > _PLAIN else 10) for reading in found]
    if len(found) == 1:
        return found
    objections = [(reading, *reading.objection) for reading in found if reading.objection]
    distinct: list[Reading] = []
    for reading in sorted((_answering(reading, objections) for reading in found), key=_rank):
        if not any(reading.sheet.layout == other.sheet.layout for other in distinct):
            distinct.append(reading)
    return distinct


def _has_rows_of_subjects(reading: Reading) -> bool:
    return reading.shape in ("wide", "grid")


def _rank(reading: Reading) -> tuple[bool, float]:
    return bool(reading.doubts), -reading.merit


def _answering(reading: Reading, objections: list[tuple[Reading, str, frozenset[str]]]) -> Reading:
    if not objections:
        return reading
    layout = reading.sheet.layout
    raters = layout.raters if reading.shape in ("wide", "frequencies") else None
    # The user may have picked them by position, by a glob, or in another letter case.
    picked = reading.sheet.table.select(layout.rating or layout.subjects or raters or ())
    rated = {column.name for column in picked} or set(reading.reasons) - set(layout.ignore or ())
    objectors = [
        other
        for other, _, columns in objections
        if rated & columns
        and (_STRUCTURE[other.shape] > _STRUCTURE[reading.shape] or _changes_table(other) > _changes_table(reading))
    ]
    against = [other.objection[0] for other in objectors if other.objection]
    counting = {other.sheet.layout.frequency for other in objectors if other.shape == "frequencies"} - rated
    if counting and _has_rows_of_subjects(reading):
        # Any other options would leave the question open.
        ignore = dict.fromkeys([*as_list(reading.options.get("ignore", [])), *sorted(map(str, counting))])
        reading = replace(
            reading,
            options={**reading.options, "ignore": list(ignore)},
            description=f"{reading.description}, with each row as one subject",
        )
    return (
        reading.doubted(*dict.fromkeys(against[:2]), by=1.0 + any(other.shape == "grid" for other in objectors))
        if against
        else reading
    )


def _changes_table(reading: Reading) -> bool:
    return "fill_down" in reading.options or "explode" in reading.options


def _proposals(view: View) -> list[Reading]:
    layout = view.layout
    if layout.crosstab:
        return [view.reading("crosstab", "two raters' cross table", {}, {}, {})]
    if layout.counts:
        return tallies.declared_counts(view)
    if layout.subjects is not None and not layout.raters_in_rows:
        raise AgreementError("`subjects` goes with `raters_in_rows`. For the column of subject ids, use `subject`.")
    if layout.pattern is not None:
        layout.refuse("a table whose headers are read with `pattern`", "rating")
        return grid.declared_grid(view)
    if layout.raters_in_rows:
        layout.refuse("a table with raters in its rows", "subject", "rating")
        return detours.finished_readings(view) or turned.declared_turned(view)
    is_long = layout.rater is not None or layout.rating is not None
    if not is_long and picking.are_columns(view):
        return picking.readings_of_columns(view)
    if not is_long and wide.has_only_raters(view):
        return wide.wide_readings(view)
    found = detours.finished_readings(view) or _long_readings(view)
    if is_long:
        return found
    if layout.raters is not None:
        found += grid.grid_readings(view)
        # Where the names pick nobody in any reading, the nearest column is the best advice.
        return [reading for reading in found if picking.suits(reading)] or wide.declared_wide(view)
    found += wide.wide_readings(view) + grid.grid_readings(view)
    found += tallies.counts_readings(view)
    if all(role is None for role in (layout.frequency, layout.variable, layout.session, layout.subject)):
        is_turned = any(reading.shape == "turned" for reading in found)
        found += tallies.crosstab_readings(view) + ([] if is_turned else turned.turned_readings(view))
    return found


def _long_readings(view: View) -> list[Reading]:
    layout, origin = view.layout, view.table.origin
    exploded = detours.exploded_readings(view)
    if layout.subject and layout.rating and layout.rater is None and origin is None and layout.explode is None:
        return exploded or unnamed.declared_unnamed(view)
    if view.expected.items and layout.rater is None and origin is None:
        return []
    found = long.long_readings(view)
    has_keys = any(reading.objection for reading in found)
    if layout.rater is None and not any(not reading.doubts for reading in found):
        found += [
            reading.doubted(*["the raters seem to have names"] * has_keys, by=4 * has_keys)
            for reading in unnamed.unnamed_readings(view)
        ]
    return found + exploded + detours.filled_readings(view) + detours.file_readings(view, has_keys)
