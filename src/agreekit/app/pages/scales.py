"""The part of the Reading page with each variable's scale, order and missing codes."""

from dataclasses import replace
from functools import partial
from typing import Any

from htmltools import Tag, TagChild, tags

from agreekit._util.text import count, listing, printable, quote, show
from agreekit.app.fitting import nobody_used
from agreekit.app.input_fields import option_field
from agreekit.app.notices import notices
from agreekit.app.overview import Overview
from agreekit.app.settings import Settings
from agreekit.app.tab import Tab
from agreekit.app.widgets import button, field, fields, hint, text_box
from agreekit.data.labels import as_number
from agreekit.data.ratings import Ratings
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice
from agreekit.reading.layout import OPTIONS
from agreekit.results.report import own_labels

_MOST_VARIABLES, _MOST_ARRANGED = 150, 60


def scales(settings: Settings, found: Overview) -> TagChild:
    if found.study is None:
        return None
    names = list(found.variables)[:_MOST_VARIABLES]
    left_out = len(found.variables) - len(names)
    return [
        tags.h3("What kind of rating each variable is"),
        *(_card(settings, found, name) for name in names),
        hint(f"Not shown: {count(left_out, 'more variable')}.") if left_out else None,
    ]


def _card(settings: Settings, found: Overview, name: str) -> Tag:
    tab, ratings, labels = settings.tab, found.variables[name], found.labels.get(name, [])
    shared = found.study.notices if found.study else ()
    said = [ratings] if isinstance(ratings, Notice) else [one for one in ratings.notices if one not in shared]
    read, unset, kind = "It cannot be read.", "", None
    if isinstance(ratings, Ratings):
        scale, kind = ratings.scale, ratings.scale.kind
        read = f"{ratings.describe()}; {scale.describe(kind == 'measurement')}"
        as_found = "order not stated" if scale.may_be_grades else OPTIONS["scale"].menu.get(kind, kind).lower()
        unset = (
            ""
            if scale.stated_kind
            else "In your order"
            if tab.choices.option("categories", name)
            else f"As found: {as_found}"
        )
    has_scale = kind is None or kind in OPTIONS["scale"].choices
    has_scale, settings = has_scale and not tab.study_file, replace(settings, variables=[name])
    options = [option_field(tab, "scale", (), name, unset), option_field(tab, "missing", (), name)] if has_scale else []
    is_ordered = (
        kind == "ordinal" or tab.choices.option("scale", name) == "ordinal" or tab.choices.option("categories", name)
    )
    return tags.section(
        tags.h4(printable(name)),
        hint(read),
        fields(*options),
        _order(tab, found, name) if has_scale and is_ordered and 1 < len(labels) <= _MOST_ARRANGED else None,
        _for_all(tab, found, name),
        notices(settings, said),
        class_="card",
    )


def _order(tab: Tab, found: Overview, name: str) -> Tag:
    shown, ratings = found.labels[name], found.variables[name]

    def present() -> list[Any]:
        """A code for a gap has left the list, and one that is moved meanwhile has its new place."""
        declared = [one for one in tab.choices.option("categories", name) or [] if one in shown]
        return [*declared, *(one for one in shown if one not in declared)]

    def declare(labels: list[Any]) -> None:
        choices = tab.choices.with_option("categories", labels, name)
        tab.choose(choices if choices.option("scale", name) else choices.with_option("scale", "ordinal", name))

    def move(label: Any, step: int) -> None:
        labels = present()
        if show(label) in (names := list(map(show, labels))):
            place = names.index(show(label))
            labels.insert(max(place + step, 0), labels.pop(place))
            declare(labels)

    def add(text: str) -> None:
        labels, text = present(), text.strip()
        if not text or text in map(show, labels):
            return
        if text in map(show, tab.choices.option("missing", name) or ()):
            raise AgreementError(f"{quote(text)} is a missing code. Take it out of that field first.")
        number = as_number(text)
        if number is not None and not any(isinstance(one, str) for one in labels) and labels == sorted(labels):
            declare(sorted(own_labels([*map(float, labels), float(number)])))
        else:
            declare([*labels, text])
        tab.choices = tab.choices.seeing(nobody_used(name, text if number is None else number).sentence)

    def remove(label: Any) -> None:
        declare([one for one in present() if one != label])

    def item(label: Any) -> Tag:
        moves = (
            button(
                tab,
                sign,
                partial(move, label, step),
                (name, label),
                aria_label=printable(f"Move {show(label)} {way} in {name}"),
            )
            for sign, step, way in (("\u2191", -1, "up"), ("\u2193", 1, "down"))
        )
        called = printable(f"Remove {show(label)} from {name}")
        unused = button(tab, "Nobody used it: remove", partial(remove, label), (name, label), aria_label=called)
        return tags.li(
            *moves, tags.span(printable(show(label))), unused if label in found.unused_labels[name] else None
        )

    is_known = isinstance(ratings, Ratings) and (ratings.scale.ordered or ratings.scale.size < 3)
    adder = text_box(tab, ("add", name), "", add)
    return tags.fieldset(
        tags.legend(printable(f"Order of {name}, from the lowest to the highest")),
        tags.ol(*map(item, shown), class_="order"),
        None if is_known else button(tab, "This order is right", lambda: declare(present()), name, class_="remedy"),
        fields(field(f"Add a category to {name}", "One that nobody used, but that is on the scale.", adder)),
    )


def _for_all(tab: Tab, found: Overview, name: str) -> TagChild:
    """Questionnaires have many variables on one scale."""
    if not tab.choices.option("scale", name):
        return None
    own, options = set(map(show, found.labels.get(name, ()))), ("scale", "categories", "missing")
    gaps = set(map(show, tab.choices.option("missing", name) or ()))
    fitting = (other for other, labels in found.labels.items() if labels and set(map(show, labels)) <= own | gaps)
    alike = [other for other in fitting if not tab.choices.option("scale", other)]

    def copy() -> None:
        choices = tab.choices
        for option in options:
            for other in (other for other in alike if not choices.option(option, other)):
                choices = choices.with_option(option, tab.choices.option(option, name), other)
        tab.choose(choices)

    if not alike:
        return None
    return button(tab, f"Use the same for {listing(alike, most=4)}", copy, name, class_="remedy")
