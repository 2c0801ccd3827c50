"""All that the user chose, as one value. Every result, command and piece of code is derived from it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from agreekit._util.text import show
from agreekit.reading.layout import OPTIONS, Layout
from agreekit.reading.table import as_list

ROLES = (
    "subject",
    "raters",
    "rating",
    "subjects",
    "rater",
    "variable",
    "session",
    "condition",
    "facet",
    "cluster",
    "frequency",
    "feature",
    "ignore",
)
EVERY_VARIABLE = "*"


@dataclass(frozen=True)
class Choices:
    """`reading` has input options. `settings` has the text in each analysis field, by its scope and its name."""

    files: tuple[Path, ...] = ()
    reading: Mapping[str, Any] = field(default_factory=dict)
    settings: Mapping[tuple[str, str], str] = field(default_factory=dict)
    variable: str | None = None

    def opening(self, variable: str) -> "Choices":
        return replace(self, variable=variable)

    def with_setting(self, scope: str, name: str, text: str) -> "Choices":
        return replace(self, settings=_with(self.settings, (scope, name), text))

    def with_option(self, name: str, value: Any, variable: str | None = None) -> "Choices":
        """An empty value takes the option away."""
        if variable is not None:
            value = _with(by_variable(self.reading.get(name)), variable, value)
        elif isinstance(earlier := self.reading.get(name), Mapping) and value is not None:
            value = {EVERY_VARIABLE: value} | _with(earlier, EVERY_VARIABLE, None)
            value = {key: item for key, item in value.items() if item}
        return replace(self, reading=_with(self.reading, name, value))

    def adding(self, options: Mapping[str, Any]) -> "Choices":
        """With input options added as the command would add them."""
        layout = Layout().adding(**self.reading).adding(**options)
        added = {name: _plain(getattr(layout, name)) for name in options}
        if "recode" in added:
            added["recode"] = [f"{show(old)}={show(new)}" for old, new in layout.recode]
        return replace(self, reading={**self.reading, **added})

    def with_role(self, column: str, role: str, beside: list[str]) -> "Choices":
        """`beside` has the columns that detection gave this role, which would lose it if only one were named."""
        reading = self.reading
        for name in ROLES:
            kept = [one for one in as_list(reading.get(name, [])) if one != column]
            if name == role:
                kept = [*(kept or [one for one in beside if one != column]), column]
            is_single = OPTIONS[name].form == "name"
            reading = _with(reading, name, kept[-1] if kept and is_single else kept)
        return replace(self, reading=reading)

    def reading_of(self, variable: str) -> dict[str, Any]:
        """The input options that keep one of several variables."""
        options: dict[str, Any] = {}
        for name, value in self.reading.items():
            if isinstance(value, Mapping):
                value = {key: item for key, item in value.items() if key in (EVERY_VARIABLE, variable)}
            options = _with(options, name, value)
        return options | {"only": [variable]}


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
    # The repr of a NumPy number would not run in the code that is shown.
    return value.item() if hasattr(value, "item") else value
