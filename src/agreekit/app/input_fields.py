"""A field for any input option, made from the option's description."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

from htmltools import Tag, TagChild

from agreekit._util.text import show
from agreekit.app.choices import EVERY_VARIABLE, Choices
from agreekit.app.tab import Tab
from agreekit.app.widgets import field, fields, menu, named, text_box, ticks, toggled
from agreekit.app.words import menu_of
from agreekit.messages.errors import AgreementError
from agreekit.messages.syntax import split, typed
from agreekit.reading.layout import OPTIONS
from agreekit.reading.rows.filters import Condition
from agreekit.reading.source import Sheet
from agreekit.reading.table import chosen, name_key

_MOST_VALUES = 60


def option_field(tab: Tab, name: str, columns: Sequence[str], variable: str | None = None, unset: str = "") -> Tag:
    """An option that can be set for each variable is set for this one, or else for all."""
    option, about = OPTIONS[name], ("option", name, variable)
    key = variable or (EVERY_VARIABLE if option.per_variable else None)
    value = tab.choices.option(name, key or EVERY_VARIABLE)
    value = "" if value is None else value
    label = f"{option.label} of {variable}" if variable else option.label

    def change(new: Any) -> None:
        tab.choose(tab.choices.with_option(name, new, key))

    offers: dict[Any, str] = menu_of(name, option) or (named(columns) if option.form == "name" else {})
    if option.form in ("flag", "switch"):
        offers = {True: "Yes"} | ({False: "No"} if option.form == "switch" else {})
    if offers:
        control = menu(
            tab, about, value, {"": unset or ("No" if option.form == "flag" else "Not stated"), **offers}, change
        )
        return field(label, "" if variable else option.help, control)
    is_conditions = option.form == "conditions"
    text, help = (
        ("; ".join(value), f"{option.help} Put ; between them.") if is_conditions else (typed(value), option.help)
    )
    return field(label, help, text_box(tab, about, text, lambda new: change(_from_text(name, new))))


def _from_text(name: str, text: str) -> Any:
    match OPTIONS[name].form:
        case "names" | "labels" | "pairs":
            return split(text)
        case "conditions":
            return [condition.strip() for condition in text.split(";") if condition.strip()]
        case "number" if text.strip().isdecimal():
            return int(text)
    # A space may be the delimiter.
    return text.strip() or (text if name == "delimiter" else "")


def row_filter(tab: Tab, sheet: Sheet) -> TagChild:
    """Ticks for the values of one column, which stand for conditions in `where`."""
    table = sheet.unfiltered or sheet.table
    columns = {one.name: one for one in table.columns if 1 < len(one.labels) + (not one.filled.all()) <= _MOST_VALUES}
    picked = tab.choices.setting("reading", "filter")
    pick = tab.choosing(Choices.with_setting, "reading", "filter")
    offers = {"": "Choose a column", **named(columns)}
    picker = field("Keep rows by", "This holds for every page.", menu(tab, "filter", picked, offers, pick))
    if picked not in columns:
        return fields(picker)
    column = columns[picked]
    values = [*map(show, column.labels.tolist()), *([] if column.filled.all() else [""])]

    def conditions(is_own: bool) -> list[str]:
        every = tab.choices.reading.get("where", [])
        return [one for one in every if (name_key(Condition.of(one).column) == name_key(picked)) == is_own]

    def kept() -> list[str]:
        masks = [one.kept_labels(column, sheet.spelling)[0] for one in Condition.all_of(conditions(True))]
        return [value for place, value in enumerate(values) if all(mask[place] for mask in masks)]

    def change(value: str, is_on: bool) -> None:
        now = toggled(values, kept(), value, is_on)
        own = [f"{picked}={now[0]}"] if len(now) == 1 else [f"{picked}!={one}" for one in values if one not in now]
        tab.choose(tab.choices.with_option("where", [*conditions(False), *own]))

    return [fields(picker), ticks(tab, f"Rows to keep, by {picked}", "", values, kept(), change)]


def names_ticks(tab: Tab, name: str, every: Sequence[str], help: str) -> Tag:
    """For `raters` and `only`."""

    def ticked() -> list[str]:
        wanted = chosen(tab.choices.reading.get(name, "*"), every, "", strict=False)
        return [one for one in compress(every, wanted) if one not in tab.choices.unticked.get(name, ())]

    def change(one: str, is_on: bool) -> None:
        if not (now := toggled(every, ticked(), one, is_on)):
            raise AgreementError("One has to stay ticked.")
        tab.choose(tab.choices.unticking(name, [one for one in every if one not in now]))

    return ticks(tab, OPTIONS[name].label, help, every, ticked(), change)
