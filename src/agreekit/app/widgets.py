"""The pieces that every screen is made of. Text goes through htmltools, which escapes it."""

import json
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from hashlib import sha256
from typing import Any

from htmltools import Tag, TagChild, tags

from agreekit._util.text import printable
from agreekit.app.settings import SETTINGS
from agreekit.app.tab import PendingError, Tab
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice, Remedy
from agreekit.messages.syntax import Syntax, names_interval, typed
from agreekit.reading.layout import OPTIONS

# The settings of a screen that a remedy may change, each with its scope.
Scopes = Mapping[str, str]

_SCREENS = {"inspect": "Reading", "table": "Table", "consensus": "Consensus", "plan": "Sample size"}
_SCREENS |= dict.fromkeys(("diagnose", "crosstab", "kappa", "icc", "object_agreement"), "Variable")
_SCREENS |= dict.fromkeys(("judge", "alt_test"), "Judge check")
_OPTION_LABELS = {"missing": "Missing codes", "categories": "Categories in order", "ignore": "Set aside"}


def label_of(name: str) -> str:
    if name in SETTINGS and name not in OPTIONS:
        return SETTINGS[name].label
    return _OPTION_LABELS.get(name, name.replace("_", " ").capitalize())


def in_words(options: Mapping[str, Any]) -> str:
    def one(name: str, value: Any) -> str:
        if isinstance(value, Mapping):
            return "; ".join(f"{one(name, item)} (for {'all' if key == '*' else key})" for key, item in value.items())
        words = "Method" if name == "method" and not names_interval(name, value) else label_of(name)
        label = f"\u201c{words}\u201d"
        return label if value is ... or value is True else f"{label}: {'no' if value is False else typed(value)}"

    return "; ".join(one(name, value) for name, value in options.items())


ON_SCREEN = Syntax(in_words, lambda name: f"the {_SCREENS[name]} page" if name in _SCREENS else f"ak.{name}()")


def _id(*parts: object) -> str:
    return "c" + sha256(ascii(parts).encode()).hexdigest()[:12]


def button(tab: Tab, label: str, does: Callable[[], None], about: object = None, **attributes: Any) -> Tag:
    """`about` tells apart buttons that have the same label."""
    tab.buttons[id := _id(label, about)] = does
    return tags.button(printable(label), id=id, type="button", data_button="", **attributes)


def control(sets: list[Any], value: str, offers: Mapping[str, str] | None = None, **attributes: Any) -> Tag:
    attributes |= {"id": _id(sets[:2] if sets[0] == "role" else sets), "data_sets": json.dumps(sets)}
    if offers is None:
        return tags.input(type="text", value=value, autocomplete="off", spellcheck="false", **attributes)
    listed = {**offers, value: offers.get(value, value)}
    options = (tags.option(printable(text), value=key, selected=key == value) for key, text in listed.items())
    return tags.select(*options, **attributes)


def field(label: str, help: str, control: Tag) -> Tag:
    id = control.attrs["id"]
    control.attrs["aria-describedby"] = f"{id}-help"
    return tags.div(tags.label(label, for_=id), control, tags.small(help, id=f"{id}-help"), class_="field")


def setting_fields(tab: Tab, scopes: Scopes, **offers: Mapping[str, str]) -> list[Tag]:
    fields = []
    for name, scope in scopes.items():
        setting, sets, text = SETTINGS[name], ["setting", scope, name], tab.choices.settings.get((scope, name), "")
        if setting.offers is None:
            entry = control(sets, text, placeholder=setting.default)
        else:
            entry = control(sets, text, {"": setting.default, **offers.get(name, setting.offers)})
        fields.append(field(setting.label, setting.help, entry))
    return fields


def progress(words: str) -> Tag:
    return tags.p(tags.progress(aria_label=words), f" {words}\u2026", class_="working", role="status")


def awaited(tab: Tab, doing: str, content: Callable[[], TagChild], scopes: Scopes | None = None) -> TagChild:
    """The content, or in its place the progress or the error."""
    try:
        return content()
    except PendingError:
        return progress(doing)
    except AgreementError as error:
        return notices(tab, [error.notice], scopes)


def notices(tab: Tab, found: Iterable[Notice], scopes: Scopes | None = None) -> Tag:
    def item(notice: Notice) -> Tag:
        word = {"error": "Cannot go on", "warning": "Warning", "note": "Note"}[notice.severity]
        return tags.div(
            tags.p(tags.strong(f"{word}: "), printable(notice.finding(ON_SCREEN))),
            *(_remedy(tab, remedy, scopes or {}) for remedy in notice.remedies),
            class_=f"notice {notice.severity}",
            role="alert" if notice.severity == "error" else None,
        )

    return tags.div(*map(item, dict.fromkeys(found)))


def _remedy(tab: Tab, remedy: Remedy, scopes: Scopes) -> Tag:
    text, options = remedy.text(ON_SCREEN), remedy.options
    if all(value is not ... and (name in OPTIONS or name in scopes) for name, value in options.items()):
        return button(tab, text, partial(_apply, tab, options, scopes), class_="remedy")
    if tab.screen != "reading" and all(name in OPTIONS and name not in scopes for name in options):
        return button(tab, f"{text} (on the Reading page)", partial(tab.go, "reading"), class_="remedy")
    is_here = all(name in OPTIONS or name in scopes for name in options)
    return tags.p(printable(text), "." if is_here else ". This page has no such setting; the command has.")


def _apply(tab: Tab, options: Mapping[str, Any], scopes: Scopes) -> None:
    choices = tab.choices.adding({name: value for name, value in options.items() if name not in scopes})
    for name in options.keys() & scopes.keys():
        choices = choices.with_setting(scopes[name], name, "" if options[name] is False else typed(options[name]))
    tab.choose(choices)
