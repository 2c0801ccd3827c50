"""Readings of nested JSON whose keys are subjects, raters or variables."""

from dataclasses import replace

from agreekit._util.text import quote
from agreekit.reading.cells.lists import holds_lists, holds_records
from agreekit.reading.design.reading import Reading, View
from agreekit.reading.formats.nesting import OUTER, levels_among, paths_to_offer
from agreekit.reading.table import as_list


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
    layout, names = view.layout, view.table.names
    if not (layout.rating or layout.raters or layout.subjects):
        outer = {name for name in names if name.startswith(OUTER) and name.removeprefix(OUTER) in names}
        if outer := {name for one in found for name in one.rated & outer}:
            return _without(view, sorted(outer), "belongs to the outer records")
        last = keys[-1] if keys and any(one.name == keys[-1] for one in view.free) else None
        if last and last.startswith("place") and "value" not in names:
            # Records that say what they are about may come in any order.
            by_fields = _without(view, [last], "the place in a list")
            if any(one.shape == "long" and one.objection for one in by_fields):
                return by_fields
        if last and not (
            layout.rater or view.table.find(last).is_distinct or any(one.shape == "long" for one in found)
        ):
            doubt = f"it is not clear that {quote(last)} names the raters"
            found = found + [one.doubted(doubt) for one in view.again(rater=last)]
        found = [one for one in found if one.rated.isdisjoint(keys)]
    for place in (key for key in keys if key.startswith("place") and key not in view.stated_roles):
        doubt = f"{quote(place)} matches the ratings only by their place in a list"
        found = [
            one.doubted(doubt) if place in one.sheet.layout.role_columns() else one
            for one in found
            if not _joins_uneven_lists(one, place)
        ]
    return sorted(found, key=lambda one: (bool(one.doubts), -one.merit))


def _joins_uneven_lists(reading: Reading, place: str) -> bool:
    """After a subject that one rater left out, each place in their list is another subject's."""
    table, layout = reading.sheet.table, reading.sheet.layout
    has_own_list = layout.rater in (*table.origins, *table.names[: table.names.index(place)])
    return has_own_list and place in (layout.subject or ()) and len(set(table.find(place).uses.tolist())) > 1


def _without(view: View, names: list[str], why: str) -> list[Reading]:
    found = view.again(ignore=names)
    return [
        replace(
            one,
            options={**one.options, "ignore": list(dict.fromkeys([*names, *as_list(one.options["ignore"])]))},
            reasons={**one.reasons, **dict.fromkeys(names, why)},
        )
        for one in found
    ]
