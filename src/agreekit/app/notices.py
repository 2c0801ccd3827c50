"""Messages on the page. Whatever one advises is a button or a field beside it."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from htmltools import Tag, TagChild, tags

from agreekit._util.text import printable
from agreekit.app.choices import Choices
from agreekit.app.design import OF_THE_DESIGN
from agreekit.app.fitting import no_longer_there
from agreekit.app.input_fields import option_field, row_filter
from agreekit.app.settings import Settings, per_variable
from agreekit.app.tab import Tab
from agreekit.app.widgets import button, fields
from agreekit.app.words import ON_SCREEN, PAGES, own_name, place_of
from agreekit.app.work import PendingError, explained
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice, Remedy
from agreekit.reading.layout import OPTIONS, for_variables
from agreekit.reading.remembered import MISFIT

_SEVERITIES = {"error": "Cannot go on", "warning": "Warning", "note": "Note"}
# The Reading page has better controls for these than a field of text.
_ON_READING = (*OF_THE_DESIGN, "only", "sheet", "scale", "categories")


def awaited(settings: Settings, doing: str, content: Callable[[], TagChild]) -> TagChild:
    """The content, or in its place the progress or the error."""
    try:
        with explained():
            return content()
    except PendingError as pending:
        return progress(settings.tab, doing, pending)
    except AgreementError as error:
        return notices(settings, [error.notice])


def progress(tab: Tab, doing: str, pending: PendingError) -> Tag:
    if pending.task.is_cancelled:
        again = button(tab, "Start again", partial(tab.work.forget, pending.key), doing)
        return tags.p("You cancelled this. Change a setting, or ", again, class_="prompt")
    return working(doing, button(tab, "Cancel", pending.task.cancel, doing))


def working(doing: str, cancel: Tag) -> Tag:
    return tags.p(tags.progress(aria_label=doing), f" {doing}\u2026 ", cancel, class_="working")


def notices(settings: Settings, found: Iterable[Notice]) -> Tag:
    return tags.div(*(_notice(settings, one) for one in dict.fromkeys(found)))


def _notice(settings: Settings, notice: Notice, *more: TagChild) -> Tag:
    return tags.div(
        tags.p(tags.strong(f"{_SEVERITIES[notice.severity]}: "), printable(settings.plain(notice.sentence))),
        *_advice(settings, notice),
        *more,
        class_=f"notice {notice.severity}",
        role="alert" if notice.severity == "error" else None,
    )


def changes(settings: Settings) -> Tag:
    """Where the choices no longer fit the files. Every page says so, until the user has put it away."""
    found, choices = settings.found, settings.tab.choices
    said = list(found.changes) if found else []
    names = [*found.every_variable, *(found.design.columns if found.design else ())] if found and found.study else None
    if names and (gone := [name for name in choices.with_own_settings if name not in names]):
        said.append(no_longer_there(gone))

    def item(notice: Notice) -> Tag:
        put_away = settings.tab.choosing(Choices.seeing, notice.sentence)
        agree = button(settings.tab, "That is as it should be", put_away, notice, class_="remedy")
        return _notice(settings, notice, agree)

    return tags.div(*(item(one) for one in dict.fromkeys(said) if one.sentence not in choices.seen))


def _advice(settings: Settings, notice: Notice) -> list[TagChild]:
    tab, found, wanted = settings.tab, list[TagChild](), list[str]()
    for remedy in notice.remedies:
        options = {own_name(name, value): value for name, value in remedy.options.items()}
        text = settings.plain(remedy.text(ON_SCREEN))
        if not all(_is_here(settings, name) or _page_with(name) for name in options):
            continue
        if all(value is not ... and _is_here(settings, name) for name, value in options.items()):
            found.append(button(tab, text, partial(_apply, settings, options), class_="remedy"))
        else:
            found.append(tags.p(printable(f"{text}.")))
            wanted += options
    options_named, analyses = notice.mentions
    if notice.severity != "note":
        wanted += [name for name in options_named if name not in settings.names or name in OPTIONS]
    variable = settings.variables[0] if len(settings.variables) == 1 else None
    pages: dict[tuple[str, str | None], None] = {}
    for name in dict.fromkeys(wanted):
        if name in settings.names and (len(settings.variables) < 2 or name not in per_variable()):
            found.append(fields(settings.field(name)))
        elif name in OPTIONS and tab.study_file:
            pages["reading", None] = None
        elif name == "where" and settings.found and settings.found.sheet:
            found.append(row_filter(tab, settings.found.sheet))
        elif name in OPTIONS and name not in (*_ON_READING, "lazy"):
            found.append(fields(option_field(tab, name, (), variable if OPTIONS[name].per_variable else None)))
        elif (page := _page_with(name)) not in (None, tab.page):
            pages[str(page), None] = None
    for page, entry in map(place_of, analyses):
        if page != tab.page or entry != tab.choices.setting(page, "analysis"):
            pages[page, entry] = None
    if notice.code == MISFIT:
        found.append(tags.p("Or click \u201cChange the design\u201d on the Reading page, to do without that file."))
        pages["reading", None] = None
    return [*found, *(_way_to(tab, *place) for place in pages if place != (tab.page, None))]


def _is_here(settings: Settings, name: str) -> bool:
    return name in settings.names or (name in OPTIONS and name != "lazy")


def _page_with(name: str) -> str | None:
    return "reading" if name in _ON_READING else "variable" if name in per_variable() else None


def _way_to(tab: Tab, page: str, entry: str | None) -> Tag:
    def go() -> None:
        tab.choose(tab.choices if entry is None else tab.choices.with_setting(page, "analysis", entry))
        tab.go(page)

    label = "Show it" if page == tab.page else f"Go to the {PAGES[page]} page"
    return button(tab, label, go, entry, class_="remedy")


def _apply(settings: Settings, options: dict[str, Any]) -> None:
    own = options.keys() & set(settings.names)
    # Advice about some variables must leave the others as they are.
    reading = Remedy("", **{name: value for name, value in options.items() if name not in own})
    choices = settings.tab.choices.adding(for_variables(reading, settings.variables).options)
    for name in own:
        choices = settings.setting(choices, name, options[name])
    settings.tab.choose(choices)
