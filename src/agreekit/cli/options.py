"""The options that commands share."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, make_dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any, cast, get_args

from cyclopts import Group, Parameter, Token

from agreekit._util.text import quote
from agreekit.data.labels import as_number
from agreekit.kernels.weights import WEIGHTS, Weight
from agreekit.measures.base import MEASURES, Measure
from agreekit.measures.choice import coefficient_names
from agreekit.measures.kappa import Kappa
from agreekit.measures.result import INTERVALS
from agreekit.messages.errors import AgreementError
from agreekit.messages.syntax import split
from agreekit.reading.matrices import read_matrix
from agreekit.results.benchmark_words import BENCHMARKS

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
_INTERVALS = f"{', '.join(INTERVALS)}. The default suits the scale."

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


Signed = Parameter(allow_leading_hyphen=True)
Level = Annotated[float, Parameter(group=INTERVAL, converter=_confidence, help="Confidence level.")]
Alternative = Annotated[str, Parameter(help="two-sided; greater for a lower limit alone; or less for an upper one.")]
By = Annotated[
    list[str] | None,
    Parameter(
        group=COMMON,
        help="Also give each group in these columns. Add a period or cut points: read_on:month, size:10,20.",
    ),
]
Benchmark = Annotated[
    str | None, Parameter(group=INTERVAL, help=f"Put each interval into words: {', '.join(BENCHMARKS)}.")
]
Generalize = Annotated[
    bool, Parameter(group=INTERVAL, help="Give intervals that also hold for other raters like these.")
]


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


def numbers(text: str | None, name: str) -> list[float] | None:
    found = [as_number(item) for item in split(text) or []]
    if text is not None and (None in found or not found):
        raise AgreementError(f"`{name}` takes numbers with commas between them, not {quote(text)}.")
    return [number for number in found if number is not None] or None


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


def _named_numbers(option: str, text: str | None) -> dict[str, float] | list[float] | None:
    named = [item.rpartition("=") for item in split(text) or []]
    weights = numbers(",".join(weight for _, _, weight in named) or None, option)
    return {name: weight for (name, _, _), weight in zip(named, weights or [], strict=False) if name} or weights


def _weight(text: str | None) -> Weight:
    return text if text is None or text in WEIGHTS or not Path(text).suffix else read_matrix(Path(text))


# How the options of measures are read, where that is not as their type says.
_FROM_TEXT: dict[str, Callable[[Any], Any]] = {
    "weight": _weight,
    "feature_weights": partial(_named_numbers, "feature_weights"),
    "levels": partial(_named_numbers, "levels"),
    "reverse": split,
    "fixed": split,
    "values": lambda text: numbers(text, "values"),
}
_BY_VARIABLE = ("coefficient", "weight", "estimator", "interval")


@Parameter(name="*", group=COEFFICIENT)
@dataclass(kw_only=True, frozen=True)
class Choices:
    """The options that say how to analyse. `choices` makes each command's own."""

    def keywords(self) -> dict[str, Any]:
        """Those that were given. One that may be typed for each variable is a list here."""
        found = {}
        for name, typed in vars(self).items():
            parse = _FROM_TEXT.get(name, lambda value: value)
            if typed is not None:
                found["method" if name == "interval" else name] = (
                    by_variable(typed, parse) if isinstance(typed, list) else parse(typed)
                )
        return found

    @property
    def matrices(self) -> list[str]:
        """The files that the options may name, so that no output overwrites one."""
        typed = getattr(self, "weight", None) or []
        return [typed] if isinstance(typed, str) else [named_value(text)[1] for text in typed]


def choices(*names: str, family: type[Measure] | None = None, by_variable: bool = False, **helps: str) -> type[Choices]:
    """These options of a `family`, or of whichever measure has them, as a command takes them."""
    families: list[type[Measure]] = [family] if family else [Kappa, *MEASURES.values()]
    declared: list[tuple[str, Any, Any]] = []
    for name in (*names, *helps):
        own = next((one.options()[name] for one in families if name in one.options()), None)
        help = helps.get(name) or (own.metadata["help"] if own else _OTHER_HELP[name]())
        kinds = [one for one in (bool, int, float) if own and one in (own.type, *get_args(own.type))]
        kind: Any = kinds[0] if kinds and name not in _FROM_TEXT else bool if name == "per_label" else str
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


_OTHER_HELP: dict[str, Callable[[], str]] = {
    "coefficient": lambda: f"{', '.join(coefficient_names())}. The default suits the scale.",
    "interval": lambda: _INTERVALS,
    "values": lambda: "One score per category: 0,1,5.",
    "per_label": lambda: "For sets of labels, also give a kappa for each label.",
}


@Parameter(name="*", group=INTERVAL)
@dataclass(kw_only=True, frozen=True)
class Uncertainty:
    interval: Annotated[str | None, Parameter(help=_INTERVALS)] = None
    level: Level = 0.95
    generalize: Generalize = False
    alternative: Alternative = "two-sided"
    resamples: Annotated[int | None, Parameter(help="Bootstrap resamples (2,000).")] = None
    seed: Annotated[int | None, Parameter(help="Seed of the bootstrap (0).")] = None

    def keywords(self) -> dict[str, Any]:
        return {"method" if name == "interval" else name: value for name, value in vars(self).items()}
