"""Readings of nested JSON whose keys are subjects, raters or variables."""

from dataclasses import replace

from agreekit._util.text import quote
from agreekit.reading.cells.lists import holds_lists, holds_records
from agreekit.reading.design.reading import Reading, View
from agreekit.reading.formats.nesting import OUTER, levels_among, paths_to_offer


def with_unnested(view: View, found: list[Reading]) -> list[Reading]:
    """The readings, with those in which the keys of nested JSON are factors."""
    document = view.sheet.document
    if view.layout.unnest:
        return _with_keys_as_factors(view, found, levels_among(view.table.names))
    if (
        any(not one.doubts for one in found)
        or any("explode" in one.options for one in found)
        or not isinstance(document, dict | list)
    ):
        return found
    if not any(holds_records(one) or (isinstance(document, dict) and holds_lists(one)) for one in view.free):
        return found
    doubt = "the keys of its nested records may stand for subjects, raters or variables"
    others = [
        replace(one, doubts=(doubt, *one.doubts), merit=one.merit + 2)
        for path in paths_to_offer(document)
        for one in view.again(unnest=path)
    ]
    return sorted([*found, *others], key=lambda one: -one.merit) if others else found


def _with_keys_as_factors(view: View, found: list[Reading], keys: list[str]) -> list[Reading]:
    """Keys are no ratings, and they tell the rows apart by design, however few subjects each of them has."""
    layout = view.layout
    if not (layout.rating or layout.raters or layout.subjects):
        if outer := sorted({name for one in found for name in one.rated if name.startswith(OUTER)}):
            return view.again(ignore=[*(layout.ignore or ()), *outer])
        found = [one for one in found if one.rated.isdisjoint(keys)]
        if keys and not (layout.rater or any(one.shape == "long" for one in found)):
            found += _by_the_last_key(view, keys, has_readings=bool(found))
    places = [key for key in keys if key.startswith("place") and key not in view.stated_roles]

    def unless_by_place(reading: Reading) -> Reading:
        used = [key for key in places if key in reading.sheet.layout.role_columns()]
        return reading.doubted(*(f"{quote(key)} matches the ratings only by their place in a list" for key in used))

    return sorted(map(unless_by_place, found), key=lambda one: (bool(one.doubts), -one.merit))


def _by_the_last_key(view: View, keys: list[str], has_readings: bool) -> list[Reading]:
    """It may name the raters. A place in a list does so only among plain values, and else it is the subject's."""
    if keys[-1].startswith("place") and "value" not in view.table.places:
        return [] if has_readings or view.layout.subject else view.again(subject=keys)
    found = [] if view.table.find(keys[-1]).is_distinct else view.again(rater=keys[-1])
    return [one.doubted(f"it is not clear that {quote(keys[-1])} names the raters") for one in found]
