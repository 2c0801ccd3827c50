"""The part of the Reading page that shows the design, and changes it one thing at a time."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from htmltools import Tag, TagChild, tags

from agreekit._util.text import count, listing, printable
from agreekit.app.design import OPEN, TALLIES, WHOLE, Design
from agreekit.app.input_fields import option_field
from agreekit.app.overview import Overview, adopting
from agreekit.app.tab import Tab
from agreekit.app.widgets import field, fields, hint, menu, named, tick, ticks, toggled
from agreekit.reading.layout import OPTIONS
from agreekit.reading.patterns import FIELDS
from agreekit.reading.shapes.design import MEANINGS, Factor

_UNUSED = "unused"
_TITLES = {"frequency": "Count", "counts": "Categories", "crosstab": "Cross table", "stop": "End"}
_MEANINGS = {role: words for role, words in MEANINGS.items() if role != "ignore"} | {
    "frequency": "how many times the row counts",
    "feature": "the parts of a rating that has several numbers",
    "start": "where a segment or span begins",
    "stop": "where it ends",
    "counts": "each cell says how many raters chose one",
    "crosstab": "one rater's categories, with the other's in the rows",
}
_ROLES = {role: f"{_TITLES.get(role, role.capitalize())}: {words}" for role, words in _MEANINGS.items()}
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth")
_PARTS = {1: "One thing, such as a rater", 2: "Two things, as in size_Ann", 3: "Three things, as in size_Ann_2"}


def design_form(tab: Tab, found: Overview) -> TagChild:
    shown, sheet = found.design, found.sheet
    assert shown is not None
    assert sheet is not None

    def edit(change: Callable[..., Design], *arguments: Any) -> None:
        choices = tab.choices if tab.choices.design or found.first is None else adopting(tab.choices, found.first)
        before = choices.design or shown
        before = before if before.columns == shown.columns else before.on(sheet.table, shown.columns)
        tab.choose(choices.with_design(change(before, *arguments), before))

    def row(
        name: str, levels: Sequence[str], size: int, role: str, roles: Sequence[str], change: Callable[[str], None]
    ) -> Tag:
        offers = {OPEN: "Choose\u2026"} if role == OPEN else {}
        offers |= {one: _ROLES.get(one, "Not used") for one in roles}
        control = menu(tab, ("role", name), role, offers, change, aria_label=printable(f"Role of {name}"))
        values = f"{count(size, 'value')}: {listing((level[:40] for level in levels), size, most=4)}"
        return tags.li(
            tags.div(tags.strong(printable(name)), tags.small(printable(values))),
            control,
            class_="open" if role == OPEN else None,
        )

    def set_key(name: str, role: str) -> None:
        edit(Design.with_key, name, None if role == _UNUSED else role)

    rows, of_keys = [], [*(role for role in _ROLES if role not in TALLIES), _UNUSED]
    for name, role in shown.keys.items():
        factor = (
            Factor.of_column(sheet.table.find(name), sheet.table.origins, role) if name in sheet.table.places else None
        )
        levels, size = (factor.first_levels, factor.levels) if factor else ((), 0)
        rows.append(row(name, levels, size, role, of_keys, partial(set_key, name)))
    parts = shown.parts.values()
    for place, (part, role) in enumerate(shown.headers.items()):
        if len(shown.rated) > 1 or role != "variable" or part != WHOLE:
            names = list(dict.fromkeys(own[part] or "(none)" for own in parts))
            name = "The headers" if part == WHOLE else f"The {_ORDINALS[place]} part of the headers"
            roles = [one for one in _ROLES if one in FIELDS or (one in TALLIES and part == WHOLE)]
            rows.append(row(name, names, len(names), role, roles, partial(edit, Design.with_header, part)))
    others = [name for name in shown.columns if name not in shown.keys]
    # A column with one label can only say something by the rows that are not there.
    rated = (one for one in sheet.table.columns if one.name in shown.rated)
    is_presence = "rater" in shown.keys.values() and any(len(one.labels) == 1 for one in rated)
    is_by_row = not {"subject", "crosstab", OPEN} & {*shown.keys.values(), *shown.headers.values()}
    adder = menu(
        tab,
        "add factor",
        "",
        {"": "Choose a column", **named(others)},
        lambda name: edit(Design.with_key, name, OPEN) if name else None,
    )
    cutter = menu(tab, "parts", len(shown.headers), _PARTS, partial(edit, Design.in_parts))
    return [
        tags.h3("What tells the ratings apart"),
        tags.ul(*rows, class_="factors"),
        _about_factors(tab, shown),
        hint("Each row is one subject.") if is_by_row and shown.rated and not sheet.layout.join else None,
        fields(
            field("Add a column to this list", "Such as one with ids, raters or sessions.", adder),
            option_field(tab, "absent_as", ()) if is_presence or "absent_as" in tab.choices.reading else None,
            field("Each header names", "", cutter) if len(shown.rated) > 1 else None,
        ),
        ticks(
            tab,
            OPTIONS["rating"].label,
            "The others are set aside, and can make groups.",
            others,
            shown.rated,
            partial(edit, Design.with_tick),
        ),
    ]


def _about_factors(tab: Tab, design: Design) -> Tag:
    """What the roles leave unsaid, and the data cannot show."""

    def nested() -> list[str]:
        return list(tab.choices.reading.get("nested", ()))

    def nest(pair: str, is_on: bool) -> None:
        tab.choose(tab.choices.with_option("nested", toggled([pair], nested(), pair, is_on)))

    def repeat(is_on: bool) -> None:
        tab.choose(tab.choices.with_option("replicates", is_on or None))

    boxes = [
        tick(
            tab,
            pair,
            f"Each {name} has its own raters, even if the file calls them by the same names.",
            pair in nested(),
            partial(nest, pair),
        )
        for pair, name in design.nestings.items()
    ]
    if design.has_sessions:
        is_on = bool(tab.choices.reading.get("replicates"))
        boxes.append(tick(tab, "replicates", OPTIONS["replicates"].help, is_on, repeat))
    return tags.div(*map(tags.p, boxes))
