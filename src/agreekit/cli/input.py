"""The options that say how to read the input. They are made from `Layout`, so that there is one list of them."""

from dataclasses import dataclass, field, make_dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from agreekit.cli.asking import DIALOGUE
from agreekit.cli.options import CELLS, COMMON, FILE, ROLES, by_variable, columns, named_value
from agreekit.data.study import Study
from agreekit.messages.syntax import split
from agreekit.reading import study_file
from agreekit.reading.api import NOTHING_EXPECTED, Expected, grouped_study, study_from
from agreekit.reading.formats.paths import files_of
from agreekit.reading.layout import OPTIONS, Layout

_REPEATABLE = ("labels", "conditions", "pairs")
_GROUPS = (
    (COMMON, ("raters", "only", "where", "scale", "categories", "missing")),
    (
        CELLS,
        (
            "fill_down",
            "explode",
            "split",
            "duplicates",
            "recode",
            "blank_as",
            "absent_as",
            "separator",
            "keep_case",
            "decimal",
        ),
    ),
    (
        FILE,
        (
            "rename",
            "file_pattern",
            "join",
            "predictions",
            "emails",
            "texts",
            "sheet",
            "header",
            "header_rows",
            "skip",
            "delimiter",
            "encoding",
            "unnest",
            "lazy",
        ),
    ),
)


def _declaration(name: str) -> tuple[str, Any, Any]:
    option = OPTIONS[name]
    form, help = option.form, option.typed_help
    if option.per_variable:
        help += " For one variable, put its name and = first."
    kind: Any = {"number": int | None, "flag": bool, "switch": bool | None}.get(form, str | None)
    if form in _REPEATABLE or option.per_variable:
        kind = list[str] | None
    negative = [f"--no-{name}"] if form == "switch" else []
    group = next((group for group, names in _GROUPS if name in names), ROLES)
    is_signed = form in ("labels", "pairs") or name.endswith("_as")
    settings = Parameter(help=help, negative=negative, group=group, allow_leading_hyphen=is_signed)
    return name, Annotated[kind, settings], field(default=False if form == "flag" else None)


def _value(name: str, typed: Any) -> Any:
    form = OPTIONS[name].form
    if name == "missing":
        codes: dict[str, list[str]] = {}
        for variable, text in map(named_value, typed):
            codes.setdefault(variable, []).extend(split(text) or [])
        return codes if set(codes) - {"*"} else codes.get("*")
    if OPTIONS[name].per_variable:
        return by_variable(typed, split if form == "labels" else str)
    if form == "pairs":
        return [item for text in typed for item in split(text) or []]
    return split(typed) if form == "names" else typed


if TYPE_CHECKING:

    @dataclass(kw_only=True, frozen=True)
    class _Typed:
        raters: str | None = None

else:
    _Typed = make_dataclass("_Typed", map(_declaration, OPTIONS), kw_only=True, frozen=True)


@Parameter(name="*")
@dataclass(kw_only=True, frozen=True)
class Input(_Typed):
    no_input: Annotated[bool, Parameter(group=ROLES, help="Never ask, even on a terminal.")] = False

    def opened(self, files: tuple[str, ...], expected: Expected = NOTHING_EXPECTED) -> tuple[list[Path], Layout]:
        """The data files and their layout, from the options, any study file, and any answers on the terminal."""
        given = {name: _value(name, typed) for name in OPTIONS if (typed := vars(self)[name]) is not None}
        layout, dialogue = Layout().adding(**given), DIALOGUE.get()
        for answer in dialogue.answers if dialogue else ():
            layout = layout.adding(**answer)
        data, layout = study_file.opened(files_of(files), layout)
        if dialogue and not self.no_input:
            dialogue.read = partial(study_from, data, layout, expected)
        return data, layout

    def study(self, files: tuple[str, ...], by: list[str] | None, expected: Expected = NOTHING_EXPECTED) -> Study:
        return grouped_study(*self.opened(files, expected), columns(by), expected)

    def whole(self, files: tuple[str, ...], expected: Expected = NOTHING_EXPECTED) -> Study:
        """In memory however large it is, so that it keeps its subjects' ids and its other columns."""
        return study_from(*self.opened(files, expected), expected)
