"""All that the user chose, as one value. Every result, command and piece of code is derived from it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from agreekit._util.text import show
from agreekit.app.design import KEY_ROLES, STATED, Design, spelled_as
from agreekit.reading.layout import FILE_OPTIONS, OPTIONS, Layout
from agreekit.reading.table import as_list

EVERY_VARIABLE = "*"
# The scopes of settings: of the whole study, and the start of a variable's own.
STUDY, VARIABLE = "study", "variable "


@dataclass(frozen=True)
class Choices:
    """`reading` has input options. `settings` has the text in each analysis field, by its scope and its name."""

    reading: Mapping[str, Any] = field(default_factory=dict)
    settings: Mapping[tuple[str, str], str] = field(default_factory=dict)
    # As the user last left it. `reading` has its options, unless it is unfinished.
    design: Design | None = None
    # For `raters` and `only`, those that are left out, so that a newcomer in a corrected file is not.
    unticked: Mapping[str, list[str]] = field(default_factory=dict)
    # The warnings about changed files that the user has put away.
    seen: tuple[str, ...] = ()
    uses_study_file: bool = True

    def without(self, *names: str) -> "Choices":
        """Without these input options."""
        reading = {name: value for name, value in self.reading.items() if name not in names}
        return self._reading(reading, *names)

    def unticking(self, option: str, names: list[str]) -> "Choices":
        reading = {name: value for name, value in self.reading.items() if name != option}
        return replace(self, reading=reading, unticked=_with(self.unticked, option, names))

    def respelled(self, variables: Collection[str], raters: Collection[str]) -> "Choices":
        """With each name as the files have it now."""

        def scope(old: str) -> str:
            return VARIABLE + spelled_as(old.removeprefix(VARIABLE), variables) if old.startswith(VARIABLE) else old

        reading = {
            name: {spelled_as(key, variables): one for key, one in value.items()}
            if isinstance(value, Mapping)
            else value
            for name, value in self.reading.items()
        }
        settings = {(scope(old), name): text for (old, name), text in self.settings.items()}
        unticked = {
            option: [spelled_as(name, raters if option == "raters" else variables) for name in names]
            for option, names in self.unticked.items()
        }
        return replace(self, reading=reading, settings=settings, unticked=unticked)

    @property
    def with_own_settings(self) -> list[str]:
        """The variables that have any."""
        return list(
            dict.fromkeys(scope.removeprefix(VARIABLE) for scope, _ in self.settings if scope.startswith(VARIABLE))
        )

    def seeing(self, sentence: str) -> "Choices":
        return replace(self, seen=(*self.seen, sentence))

    def setting(self, scope: str, name: str) -> str:
        return self.settings.get((scope, name), "")

    def with_setting(self, scope: str, name: str, text: str) -> "Choices":
        return replace(self, settings=_with(self.settings, (scope, name), text))

    def without_settings(self, scope: str) -> "Choices":
        return replace(self, settings={key: text for key, text in self.settings.items() if key[0] != scope})

    def option(self, name: str, variable: str) -> Any:
        """One variable's value of an input option."""
        values = by_variable(self.reading.get(name))
        return values.get(variable, values.get(EVERY_VARIABLE))

    def with_option(self, name: str, value: Any, variable: str | None = None) -> "Choices":
        """An empty value takes the option away."""
        if variable is not None:
            values = _with(by_variable(self.reading.get(name)), variable, value)
            # Of the entries that fit a variable, the last counts.
            value = dict(sorted(values.items(), key=lambda item: item[0] != EVERY_VARIABLE))
            value = value.get(EVERY_VARIABLE) if len(value) == 1 and EVERY_VARIABLE in value else value
        return self._reading(_with(self.reading, name, value), name)

    def adding(self, options: Mapping[str, Any]) -> "Choices":
        """With input options added as the command would add them. A column that gets a role gives up its old one."""
        taken = {
            column
            for name in options.keys() & {*KEY_ROLES, "rating"} - {"cluster"}
            for column in as_list(options[name])
        }
        reading = dict(self.reading)
        for name in reading.keys() & {*KEY_ROLES, "rating", "ignore"} - {"cluster", *options} if taken else ():
            kept = [column for column in as_list(reading[name]) if column not in taken]
            reading = _with(reading, name, kept[0] if kept and OPTIONS[name].form == "name" else kept)
        return self._reading(reading | options_of(Layout().adding(**reading).adding(**options), *options), *options)

    def _reading(self, reading: Mapping[str, Any], *changed: str) -> "Choices":
        is_stale = {*changed} & {*STATED, *FILE_OPTIONS}
        if "raters" in changed and self.design and self.design.rater_source is None:
            is_stale = {"raters"}
        return replace(self, reading=reading, design=None if is_stale else self.design)

    def with_design(self, design: Design, before: Design) -> "Choices":
        """Raters stay unticked for as long as the same thing names them. What was said of a role goes with it."""
        stated = {*STATED, *([] if design.rater_source == before.rater_source is not None else ["raters"])}
        reading = {name: value for name, value in self.reading.items() if name not in stated}
        if lost := before.nestings.keys() - design.nestings.keys():
            reading = _with(reading, "nested", [pair for pair in reading.get("nested", ()) if pair not in lost])
        if not design.has_sessions:
            reading.pop("replicates", None)
        return replace(self, reading=reading | design.options, design=design)


def options_of(layout: Layout, *names: str) -> dict[str, Any]:
    """As plain values, which can be compared, and shown as code that runs."""
    found = {name: _plain(getattr(layout, name)) for name in names}
    pairs = (name for name in names if OPTIONS[name].form == "pairs")
    return found | {name: [f"{show(old)}={show(new)}" for old, new in found[name]] for name in pairs}


def by_variable(value: Any) -> Mapping[str, Any]:
    return value if isinstance(value, Mapping) else {} if value is None else {EVERY_VARIABLE: value}


def _with(mapping: Mapping[Any, Any], key: Any, value: Any) -> dict[Any, Any]:
    if value in (None, "", [], {}):
        return {name: item for name, item in mapping.items() if name != key}
    return {**mapping, key: value}


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [_plain(item) for item in value]
    return value.item() if hasattr(value, "item") else value
