"""Every reading of a table that the options leave, with what each has against the others."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from agreekit._util.text import quote
from agreekit.messages.errors import AgreementError
from agreekit.reading.cells.lists import holds_records
from agreekit.reading.design import frequencies, reshaping, tallies
from agreekit.reading.design.aside import NESTED
from agreekit.reading.design.grid import grid_structures
from agreekit.reading.design.id_parts import with_id_parts
from agreekit.reading.design.long import long_structures
from agreekit.reading.design.reading import Expected, Reading, View
from agreekit.reading.design.roles import Structure, readings_of
from agreekit.reading.design.transposed import transposed_structures
from agreekit.reading.design.unnamed import unnamed_structures
from agreekit.reading.design.wide import wide_structures
from agreekit.reading.shapes.keys import names_of
from agreekit.reading.shapes.placing import placed_columns
from agreekit.reading.table import as_list, chosen
from agreekit.reading.words import name_only_raters

# A shape's objection tells against those that claim less structure than it does.
_STRUCTURE = {
    "wide": 0,
    "unnamed": 1,
    "grid": 1,
    "perhaps transposed": 1,
    "transposed": 2,
    "long": 2,
    "frequencies": 3,
    "counts": 4,
    "crosstab": 5,
}
# Each option that says where the ratings are, or what a column is, with the shapes that it leaves.
_LEAVES = {
    "counts": {"counts"},
    "crosstab": {"crosstab"},
    "pattern": {"grid"},
    "raters_in_rows": {"transposed", "grid"},
    "rating": {"long", "unnamed", "grid"},
    "rater": {"long", "transposed", "grid"},
    "raters": {"wide", "grid", "long", "transposed"},
    "subject": {"wide", "grid", "long", "unnamed", "counts"},
    "frequency": {"wide", "grid", "unnamed", "counts"},
    "variable": set(_STRUCTURE) - {"crosstab"},
    **dict.fromkeys(("session", "condition", "facet"), frozenset(_STRUCTURE) - {"crosstab", "counts"}),
}
_PLAIN = 3.0


def proposed(view: View) -> list[Reading]:
    """The best first."""
    found = _proposals(view)
    if view.layout.frequency is None and view.layout.subject is None and any(map(_has_rows_of_subjects, found)):
        found += frequencies.frequency_readings(view)
    nested = [name for name, why in view.aside.items() if why == NESTED] if any(map(holds_records, view.free)) else []
    if nested and view.layout.raters is None and view.layout.rating is None and not view.layout.explode:
        doubt = (
            f"{quote(nested[0])} holds nested records, as the export of an annotation tool does, and the ratings may "
            "be in there"
        )
        inside = [] if any(reading.merit > _PLAIN for reading in found) else reshaping.nested_readings(view)
        found = [reading.doubted(doubt, by=0 if reading.merit > _PLAIN else 10) for reading in found]
        found += [reading.doubted(doubt) for reading in inside]
    objectors = {reading.objection: reading for reading in found if reading.objection}
    distinct: list[Reading] = []
    for reading in sorted((_answering(one, list(objectors.values())) for one in found), key=_rank):
        if not any(reading.sheet.layout == other.sheet.layout for other in distinct):
            distinct.append(reading)
    return with_id_parts(view, distinct)


def _proposals(view: View) -> list[Reading]:
    layout, given = view.layout, view.layout.given()
    if layout.crosstab:
        return [view.reading("crosstab", "two raters' cross table", {}, {}, {})]
    if layout.counts:
        return tallies.declared_counts(view)
    if layout.subjects is not None and not layout.raters_in_rows:
        raise AgreementError("`subjects` goes with `raters_in_rows`. For the column of subject ids, use `subject`.")
    if layout.raters_in_rows:
        layout.refuse("a table with raters in its rows", "rating")
    shapes = set(_STRUCTURE).intersection(*(_LEAVES[name] for name in given if name in _LEAVES))
    if layout.pattern is None and {"rating", "rater", "raters_in_rows"} & {*given}:
        shapes -= {"grid"}
    if view.expected.items and layout.rater is None and layout.rating is None and not view.table.origins:
        shapes -= {"long", "unnamed"}
    names_columns = view.rater_columns is not None and "wide" in shapes
    is_literal = names_columns and (
        view.expected.wide
        or "*" in (layout.raters or ())
        or all(name in view.table.places for name in layout.raters or ())
    )
    if is_literal or (
        "wide" in shapes
        and not layout.raters
        and name_only_raters([one.name for one in view.free])
        and not view.table.origins
    ):
        shapes &= {"wide"}
    if not shapes.isdisjoint({"long", "transposed"}) and (finished := reshaping.finished_readings(view)):
        return finished

    def of(shape: str, find: Callable[[View], list[Structure]]) -> list[Reading]:
        # A candidate's columns belong to a grid too.
        own = replace(view, expected=Expected()) if names_columns and shape != "wide" else view
        return [one for structure in (find(own) if shape in shapes else ()) for one in readings_of(view, structure)]

    found = of("long", long_structures)
    has_keys = any(reading.objection for reading in found)
    is_unnamed = layout.subject and layout.rating and not layout.rater and not view.table.origins
    if "unnamed" in shapes and (is_unnamed or all(reading.doubts for reading in found)):
        unnamed = of("unnamed", unnamed_structures)
        if not is_unnamed:
            found += [one.doubted("the raters seem to have names", by=4) if has_keys else one for one in unnamed]
        else:
            # Where a further column tells the rows apart, it or another may also name the raters.
            doubts = [doubt for one in unnamed[:1] for doubt in one.doubts]
            found = [*unnamed, *(one.doubted(*doubts, by=2) for one in found if doubts)]
    if "long" in shapes:
        exploded = reshaping.exploded_readings(view)
        found = exploded if exploded and is_unnamed else found + exploded
        found += [] if is_unnamed else reshaping.filled_readings(view) + reshaping.file_readings(view, found)
    found += of("grid", grid_structures) + of("transposed", transposed_structures)
    found += tallies.counts_readings(view) if "counts" in shapes else []
    found += tallies.crosstab_readings(view) if "crosstab" in shapes else []
    if layout.raters is not None and "wide" in shapes:
        return _with_named_raters(view, found, lambda: of("wide", wide_structures))
    return found + of("wide", wide_structures)


def _with_named_raters(view: View, others: list[Reading], wide: Callable[[], list[Reading]]) -> list[Reading]:
    """The readings under `raters`, which may pick columns, or names in a column or in the headers."""
    plain = [reading for reading in others if reading.objection and not reading.doubts]
    if view.rater_columns is None:
        # A reading that has only some of the raters, or a plain long table, gives the error that names the right ones.
        found = [one for one in others if _has_the_raters(one) or (one in plain and one.sheet.layout.rater)]
        return found or [one for one in others if _has_the_raters(one, every=False)] or wide()
    headers = [column.name for column in view.rater_columns]
    for reading in plain:
        layout = reading.sheet.layout
        if layout.rater is not None and not {*headers}.isdisjoint(layout.key_columns()):
            return [reading]
        placed = [one for one in placed_columns(reading.sheet.table, layout) if one.column.name in headers]
        raters = list(dict.fromkeys(str(one.rater) for one in placed))
        if layout.pattern is not None and len(raters) > 1 and len({one.variable for one in placed}) > 1:
            reading = replace(reading, options={**reading.options, "raters": raters})
        elif not _has_the_raters(reading) or (layout.pattern is not None and len(placed) == len(headers)):
            continue
        assert reading.objection is not None
        literal = [replace(one, options={**one.options, "raters": headers}) for one in wide()]
        return [one.doubted(reading.objection[0]) for one in (reading, *literal)]
    return wide()


def _has_the_raters(reading: Reading, every: bool = True) -> bool:
    table, layout = reading.sheet.table, reading.sheet.layout
    with suppress(AgreementError):
        names = (
            names_of(table.find(layout.rater).labels)
            if layout.rater is not None
            else [str(one.rater) for one in placed_columns(table, layout)]
        )
        return bool(chosen(layout.raters or (), names, "rater", strict=every).any())
    return False


def _has_rows_of_subjects(reading: Reading) -> bool:
    return reading.shape in ("wide", "grid")


def _rank(reading: Reading) -> tuple[bool, float]:
    return bool(reading.doubts), -reading.merit


def _answering(reading: Reading, objectors: list[Reading]) -> Reading:
    objectors = [
        other
        for other in objectors
        if _STRUCTURE[other.shape] > _STRUCTURE[reading.shape] or _changes_table(other) > _changes_table(reading)
    ]
    if not objectors:
        return reading
    rated = reading.rated or set(reading.reasons) - set(reading.sheet.layout.ignore or ())
    against = {other.objection[0]: other for other in objectors if other.objection and rated & other.objection[1]}
    counting = {other.sheet.layout.frequency for other in against.values() if other.shape == "frequencies"} - rated
    if counting and _has_rows_of_subjects(reading):
        # Any other options would leave the question open.
        ignore = dict.fromkeys([*as_list(reading.options.get("ignore", [])), *sorted(map(str, counting))])
        description = f"{reading.description}, with each row as one subject"
        reading = replace(reading, options={**reading.options, "ignore": list(ignore)}, description=description)
    is_weighty = any(other.shape == "grid" or _changes_table(other) for other in against.values())
    return reading.doubted(*list(against)[:2], by=1.0 + is_weighty) if against else reading


def _changes_table(reading: Reading) -> bool:
    return not {"fill_down", "explode", "rename"}.isdisjoint(reading.options)
