"""The pieces that every page is made of. Text goes through htmltools, which escapes it.

`about` tells a control apart from the others on the page, and is the same each time that it is drawn.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial
from typing import Any, TypeVar

from htmltools import Tag, TagChild, tags

from agreekit._util.text import count, printable
from agreekit.app.tab import Tab, short_id

Key = TypeVar("Key")

_MOST_TICKS = 300


def named(names: Iterable[str]) -> dict[str, str]:
    return {name: name for name in names}


def button(tab: Tab, label: str, does: Callable[[], None], about: object = None, **attributes: Any) -> Tag:
    id = tab.control((label, about), lambda _: does())
    return tags.button(printable(label), id=id, type="button", data_control="", **attributes)


def text_box(tab: Tab, about: object, text: str, change: Callable[[str], None], **attributes: Any) -> Tag:
    id = tab.control(about, lambda typed: change(str(typed)))
    return tags.input(
        type="text", value=text, id=id, data_control="", autocomplete="off", spellcheck="false", **attributes
    )


def menu(
    tab: Tab, about: object, value: Key, offers: Mapping[Key, str], change: Callable[[Key], None], **attributes: Any
) -> Tag:
    offers = {**offers, value: offers.get(value, str(value))}
    keys = {short_id(key): key for key in offers}
    id = tab.control(about, lambda picked: change(keys[picked]) if picked in keys else None)
    options = (tags.option(printable(offers[key]), value=own, selected=key == value) for own, key in keys.items())
    return tags.select(*options, id=id, data_control="", **attributes)


def tick(tab: Tab, about: object, label: str, is_on: bool, change: Callable[[bool], None]) -> Tag:
    id = tab.control(about, lambda value: change(bool(value)))
    return tags.label(tags.input(type="checkbox", id=id, checked=is_on, data_control=""), printable(label))


def ticks(
    tab: Tab,
    legend: str,
    help: str,
    names: Collection[str],
    ticked: Collection[str],
    change: Callable[[str, bool], None],
) -> Tag:
    shown, ticked = list(names)[:_MOST_TICKS], set(ticked)
    boxes = (tick(tab, (legend, name), name or "(empty)", name in ticked, partial(change, name)) for name in shown)
    if len(names) > len(shown):
        help += f" Not shown, and left as they are: {count(len(names) - len(shown), 'other')}."
    return tags.fieldset(tags.legend(printable(legend)), tags.small(printable(help)), tags.div(*boxes), class_="ticks")


def toggled(names: Iterable[str], ticked: Collection[str], name: str, is_on: bool) -> list[str]:
    """In the order of `names`."""
    return [one for one in dict.fromkeys([*names, *ticked]) if (is_on if one == name else one in ticked)]


def field(label: str, help: str, control: Tag) -> Tag:
    id = control.attrs["id"]
    control.attrs["aria-describedby"] = f"{id}-help"
    parts = tags.label(printable(label), for_=id), control, tags.small(printable(help), id=f"{id}-help")
    return tags.div(*parts, class_="field")


def fields(*content: TagChild) -> Tag:
    return tags.div(*content, class_="fields")


def folded(title: str, *content: TagChild, **attributes: Any) -> Tag:
    return tags.details(tags.summary(printable(title)), *content, id=short_id(title), **attributes)


def hint(text: str) -> Tag:
    return tags.p(printable(text), class_="hint")
