"""The screen on which the user checks how the files are read, and corrects it."""

from dataclasses import replace
from functools import partial
from textwrap import shorten
from typing import Any

from htmltools import Tag, TagChild, tags

from agreekit._util.text import count, listing, printable, show
from agreekit.app.choices import EVERY_VARIABLE, by_variable
from agreekit.app.overview import Overview, overview_of
from agreekit.app.settings import named
from agreekit.app.tab import PendingError, Tab
from agreekit.app.widgets import ON_SCREEN, button, control, field, in_words, label_of, notices, progress
from agreekit.data.ratings import Ratings
from agreekit.data.scale import KINDS
from agreekit.messages.notices import Notice, note
from agreekit.messages.syntax import typed
from agreekit.reading.layout import OPTIONS
from agreekit.reading.table import as_list

_MOST_COLUMNS, _MOST_VARIABLES, _MOST_LABELS = 150, 150, 12
_COLUMNS_IN_SIGHT = 6
_ROLES = {
    "subject": "Subject id",
    "raters": "Rater's ratings",
    "rating": "Rated variable",
    "subjects": "Subject's ratings",
    "rater": "Who rated",
    "variable": "Which question",
    "session": "Which session",
    "condition": "Which condition",
    "facet": "Which task or station",
    "cluster": "Cluster",
    "frequency": "Frequency",
    "feature": "Which feature",
    "ignore": "Set aside",
    "": "Decide for me",
}
_KINDS = {"nominal": "Plain categories", "ordinal": "Ordered categories", "measurement": "Measurements"}
_BESIDE_SHEET = ("missing", "raters")
# The app works on tables in memory, and a workbook's sheets have a menu.
_ELSEWHERE = ("lazy", "sheet", *_BESIDE_SHEET)


def reading_screen(tab: Tab) -> TagChild:
    try:
        found = overview_of(tab)
    except PendingError:
        # The page keeps the old controls, unseen, so that the keyboard's place and the scroll position survive.
        status, sheet = progress("Reading"), tags.div(id="sheet", data_keep="")
    else:
        status, sheet = tags.p(), tags.div(_verdict(tab, found), _sheet(tab, found), _variables(tab, found), id="sheet")
    more = (_option_field(tab, name) for name in OPTIONS if name not in _ELSEWHERE)
    return [
        tags.div(status, class_="floating"),
        sheet,
        _chosen(tab),
        tags.details(tags.summary("All reading options"), tags.div(*more, class_="fields"), id="all-options"),
    ]


def _verdict(tab: Tab, found: Overview) -> Tag:
    inspection = found.inspection
    if found.problem is not None or inspection is None:
        return notices(tab, filter(None, [found.problem]))
    if inspection.settled:
        return tags.div(
            tags.div(
                tags.p("Read as ", tags.strong(printable(inspection.readings[0].description)), "."),
                button(tab, "This is right: show the table", partial(tab.go, "table"), class_="primary"),
                class_="verdict",
            ),
            notices(tab, (one for one in inspection.notices if one.code != "reading")),
        )
    if not inspection.readings:
        return tags.div(notices(tab, inspection.notices), tags.p("Give the columns their roles below."))

    def choose(options: Any) -> None:
        tab.choose(tab.choices.adding(options))

    # The options belong on the button: a missing code may be all that sets a reading apart.
    offers = (
        button(
            tab,
            f"Read it as {one.description}, with {in_words(one.options)}",
            partial(choose, one.options),
            class_="remedy",
        )
        for one in inspection.readings
    )
    return tags.div(
        notices(tab, (replace(one, remedies=()) for one in inspection.notices)),
        tags.h3("Which of these describes your file?"),
        *offers,
        tags.p("If none does, change the roles below. They show the first of these readings.", class_="hint"),
    )


def _roles(found: Overview) -> tuple[dict[str, tuple[str, str]], dict[str, list[str]]]:
    """Each column's role with the reason for it, and the columns that keep their role when another joins them."""
    if found.inspection is None:
        return {}, {}
    reading = next(iter(found.inspection.readings), None)
    is_long = reading is not None and bool(reading.sheet.layout.rater or reading.sheet.layout.rating)
    options = {"rating": "rating" if is_long else "raters", "set aside": "ignore"}
    if reading is not None and reading.sheet.layout.raters_in_rows:
        options["rating"] = "subjects"
    roles = {one.name: (options.get(one.role, one.role), one.reason) for one in found.inspection.columns}
    # Where the headers hold variables or sessions, naming the columns as raters would pool them.
    if reading is None or not found.inspection.settled or reading.sheet.layout.pattern is not None:
        return roles, {}
    return roles, {options["rating"]: [name for name, (role, _) in roles.items() if role == options["rating"]]}


def _sheet(tab: Tab, found: Overview) -> Tag:
    (roles, detected), names = _roles(found), list(found.top)[:_MOST_COLUMNS]

    def role_cell(name: str) -> Tag:
        given = (role for role in _ROLES if name in as_list(tab.choices.reading.get(role, [])))
        role, reason = roles.get(name, (next(given, ""), ""))
        menu = control(["role", name, detected], role, _ROLES, aria_label=printable(f"Role of {name}"))
        return tags.td(menu, tags.small(printable(note("", reason).finding(ON_SCREEN))))

    def cell(name: str, text: str) -> Tag:
        is_aside = roles.get(name, ("",))[0] == "ignore"
        return tags.td(
            printable(text if len(text) < 40 else f"{text[:38]}\u2026"), class_="aside" if is_aside else None
        )

    fields = []
    if len(found.sheets) > 1:
        offers = {"": "Decide for me", **named(found.sheets), "*": "All sheets, one for each rater"}
        chosen = typed(next(iter(tab.choices.reading.get("sheet", [])), ""))
        fields.append(field("Sheet", "The sheet that holds the ratings.", control(["sheet"], chosen, offers)))
    if not names:
        return tags.div(*fields, class_="fields")
    fields += [_option_field(tab, name) for name in _BESIDE_SHEET]
    rows = zip(*(found.top[name] for name in names), strict=True)
    table = tags.table(
        tags.thead(tags.tr(*(tags.th(printable(name), scope="col") for name in names))),
        tags.tbody(tags.tr(*map(role_cell, names), class_="roles"), *(tags.tr(*map(cell, names, row)) for row in rows)),
    )
    size = f"{count(found.rows, 'row')} and {count(len(found.top), 'column')} in all."
    if len(names) > _COLUMNS_IN_SIGHT:
        size += " Scroll sideways to check every column."
    if len(found.top) > len(names):
        size += f" The first {len(names)} columns are shown; name others under All reading options."
    return tags.div(
        tags.h3("The top of the sheet"),
        tags.div(table, class_="scroll"),
        tags.p(size, class_="hint"),
        tags.div(*fields, class_="fields"),
    )


def _variables(tab: Tab, found: Overview) -> TagChild:
    if not found.variables:
        return None

    def entry(option: str, name: str, offers: dict[str, str] | None = None, placeholder: str | None = None) -> Tag:
        value = typed(by_variable(tab.choices.reading.get(option)).get(name, ""))
        label = printable(f"{label_of(option)} of {name}")
        return tags.td(control(["option", option, name], value, offers, aria_label=label, placeholder=placeholder))

    def row(name: str, ratings: Ratings | Notice) -> Tag:
        kind, labels, read = "not known", "", "Cannot be read; see below."
        if isinstance(ratings, Ratings):
            scale, read = ratings.scale, ratings.describe()
            kind = "order not stated" if scale.may_be_grades else _KINDS.get(scale.kind, scale.kind).lower()
            if scale.kind in ("nominal", "ordinal"):
                labels = listing(map(show, scale.labels), most=_MOST_LABELS)
        is_stated = name in by_variable(tab.choices.reading.get("scale"))
        kinds = {"": "Decide for me" if is_stated else f"As found: {kind}"} | {
            one: _KINDS.get(one, one.capitalize()) for one in KINDS
        }
        return tags.tr(
            tags.th(printable(name), scope="row"),
            tags.td(printable(read), tags.small(printable(shorten(labels, 160))), class_="prose"),
            entry("scale", name, kinds),
            entry("categories", name, placeholder="lowest, ..., highest"),
            entry("missing", name),
        )

    shown = list(found.variables.items())[:_MOST_VARIABLES]
    headers = ("Variable", "What was read", "Scale", "Categories in order", "Missing codes")
    said = found.inspection.notices if found.inspection else ()
    own = [
        notice.about(name) if len(shown) > 1 else notice
        for name, one in shown
        for notice in (one.notices if isinstance(one, Ratings) else [one])
        if notice not in said
    ]
    table = tags.table(
        tags.thead(tags.tr(*(tags.th(header, scope="col") for header in headers))),
        tags.tbody(*(row(*one) for one in shown)),
    )
    left_out = len(found.variables) - len(shown)
    return tags.div(
        tags.h3("Variables"),
        tags.div(table, class_="scroll variables"),
        tags.p(f"Not shown: {count(left_out, 'more variable')}.", class_="hint") if left_out else None,
        notices(tab, own),
    )


def _option_field(tab: Tab, name: str) -> Tag:
    form, help = OPTIONS[name].form, OPTIONS[name].help
    value, sets = by_variable(tab.choices.reading.get(name)).get(EVERY_VARIABLE, ""), ["option", name, None]
    if form in ("flag", "switch"):
        offers = {"": "No", "yes": "Yes"} if form == "flag" else {"": "Decide for me", "yes": "Yes", "no": "No"}
        return field(label_of(name), help, control(sets, {True: "yes", False: "no"}.get(value, ""), offers))
    if form == "conditions":
        return field(label_of(name), f"{help} Put ; between conditions.", control(sets, "; ".join(value)))
    return field(label_of(name), help, control(sets, typed(value)))


def _chosen(tab: Tab) -> Tag:
    def remove(name: str) -> None:
        tab.choose(tab.choices.with_option(name, None))

    items = [
        tags.li(
            printable(in_words({name: value})),
            button(tab, "Remove", partial(remove, name), name, aria_label=f"Remove {label_of(name)}"),
        )
        for name, value in tab.choices.reading.items()
    ]
    return tags.div([tags.h3("What you chose"), tags.ul(*items, class_="chosen")] if items else None)
