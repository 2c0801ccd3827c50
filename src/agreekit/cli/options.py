"""The options that commands share."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, make_dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any, cast

from cyclopts import Group, Parameter, Token

from agreekit.analyses.options import as_keywords, described, from_text
from agreekit.data.labels import as_number
from agreekit.kernels.weights import WEIGHTS
from agreekit.measures.base import Measure
from agreekit.messages.syntax import split
from agreekit.reading.matrices import read_matrix

# The sections of a command's help, in order.
COMMON, COEFFICIENT, INTERVAL, OUTPUT, ROLES, CELLS, FILE = (
    Group(name, sort_key=place)
    for place, name in enumerate(
        [
            "Common options",
            "Coefficient",
            "Interval",
            "Output",
            "Input: the design",
            "Input: the cells",
            "Input: the file",
        ],
        1,
    )
)
# Labels such as <=5 and 1=low,2=high hold the same sign. A name may hold commas, but no item in double quotes.
_NAMED = re.compile(r"((?!\")(?:(?!,\s*\")[^=])*[^,=<>!])=((?:[^=]|[<>]=)*)")

Files = Annotated[
    str,
    Parameter(
        name="FILE",
        allow_leading_hyphen=False,
        help="A file, one file per rater, a folder, - for standard input, or a study file.",
    ),
]


def _confidence(kind: type, tokens: Sequence[Token]) -> float:
    level = as_number(tokens[0].value)
    if level is None:
        raise ValueError("it takes a confidence level such as 0.95. Krippendorff's level of measurement is --metric.")
    return level


def help_for(name: str, family: type[Measure] | None = None) -> str:
    option = described(name, family)
    return option.typed_help + (" Give names or a glob." if option.form == "raters" else "")


Signed = Parameter(allow_leading_hyphen=True)
Level = Annotated[float, Parameter(group=INTERVAL, converter=_confidence, help=help_for("level"))]
By = Annotated[list[str] | None, Parameter(group=COMMON)]
Benchmark = Annotated[str | None, Parameter(group=INTERVAL)]
Generalize = Annotated[bool, Parameter(group=INTERVAL, help=help_for("generalize"))]


def one_table(*names: str) -> Parameter:
    return Parameter(group=OUTPUT, help=f"Show all of one table: {', '.join(names)}.")


def columns(texts: list[str] | None) -> list[str]:
    """Commas part the names, and also the cut points in size:10,20."""
    found: list[str] = []
    for name in (name for text in texts or () for name in split(text) or ()):
        if found and as_number(name) is not None and re.search(r":[-+.,\d ]+$", found[-1]):
            name = f"{found.pop()},{name}"
        found.append(name)
    return found


def named_value(text: str) -> tuple[str, str]:
    """The variable that a value was typed for, or "*", and the value."""
    found = _NAMED.fullmatch(text)
    return ("*", text) if found is None else (found[1].strip(), found[2].strip())


def by_variable(texts: list[str] | None, parse: Callable[[str], Any]) -> Any:
    """A value for all variables, or a dict of those typed as name=value, in which "*" stands for the rest."""
    named: dict[str, Any] = {}
    for variable, text in map(named_value, texts or ()):
        if variable == "*":
            named = {"*": parse(text)} | {name: value for name, value in named.items() if name != "*"}
        else:
            named[variable] = parse(text)
    return named.get("*") if set(named) <= {"*"} else named


def parsed(name: str, typed: Any) -> Any:
    """The value of an option that Cyclopts has left as text."""
    if name == "weight" and typed not in WEIGHTS and Path(typed).suffix:
        return read_matrix(Path(typed))
    return from_text(name, typed) if isinstance(typed, str) else typed


_TYPES = {"flag": bool, "number": int, "real": float}
_BY_VARIABLE = ("coefficient", "weight", "estimator", "interval")


@Parameter(name="*", group=COEFFICIENT)
@dataclass(kw_only=True, frozen=True)
class Choices:
    """The options that say how to analyse. `choices` makes each command's own."""

    def keywords(self) -> dict[str, Any]:
        """Those that were given. One that may be typed for each variable is a list here."""
        found = {}
        for name, typed in vars(self).items():
            parse = partial(parsed, name)
            if typed is not None:
                found[name] = by_variable(typed, parse) if isinstance(typed, list) else parse(typed)
        return as_keywords(found)

    @property
    def matrices(self) -> list[str]:
        """The files that the options may name, so that no output overwrites one."""
        typed = getattr(self, "weight", None) or []
        return [typed] if isinstance(typed, str) else [named_value(text)[1] for text in typed]


def choices(*names: str, family: type[Measure] | None = None, by_variable: bool = False, **helps: str) -> type[Choices]:
    """These options of a `family`, or of whichever measure has them, as a command takes them."""
    declared: list[tuple[str, Any, Any]] = []
    for name in (*names, *helps):
        help = helps.get(name) or help_for(name, family)
        kind: Any = _TYPES.get(described(name, family).form, str)
        if by_variable and name in _BY_VARIABLE:
            kind, help = list[str], f"{help} For one variable, put its name and = first."
        settings = Parameter(
            help=help, allow_leading_hyphen=name == "values", group=INTERVAL if name == "interval" else COEFFICIENT
        )
        declared.append((name, Annotated[kind | None, settings], field(default=None)))
    return cast(type[Choices], extended(Choices, declared))


def extended(options: type, declared: Sequence[tuple[str, Any, Any]]) -> Any:
    """A group of options with further fields. Cyclopts would not look into one from a module of Python's own."""
    return make_dataclass(
        options.__name__, declared, bases=(options,), namespace={"__module__": __name__}, kw_only=True, frozen=True
    )


@Parameter(name="*", group=INTERVAL)
@dataclass(kw_only=True, frozen=True)
class Uncertainty:
    interval: Annotated[str | None, Parameter(help=help_for("interval"))] = None
    level: Level = 0.95
    generalize: Generalize = False
    alternative: Annotated[str, Parameter(help=help_for("alternative"))] = "two-sided"
    resamples: Annotated[int | None, Parameter(help=help_for("resamples"))] = None
    seed: Annotated[int | None, Parameter(help=help_for("seed"))] = None

    def keywords(self) -> dict[str, Any]:
        return as_keywords(vars(self))
