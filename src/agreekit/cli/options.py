"""The options that commands share."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Group, Parameter, Token

from agreekit.benchmarks import BENCHMARKS
from agreekit.data.labels import as_number
from agreekit.errors import AgreementError
from agreekit.estimators import ESTIMATORS
from agreekit.inference.result import INTERVALS
from agreekit.kernels.weights import WEIGHTS, Weight
from agreekit.measures.krippendorff import LEVELS
from agreekit.reading.matrices import read_matrix
from agreekit.syntax import split as split
from agreekit.text import quote

COEFFICIENT, INPUT, OUTPUT = (
    Group(name, sort_key=place) for place, name in enumerate(["Coefficient", "Input", "Output"], 1)
)

# Labels such as <=5 and 1=low,2=high hold the same sign. A name may hold commas, but no item in double quotes.
_NAMED = re.compile(r"((?!\")(?:(?!,\s*\")[^=])*[^,=<>!])=((?:[^=]|[<>]=)*)")

Files = Annotated[
    str,
    Parameter(
        name="FILE", allow_leading_hyphen=False, help="A file, one file per rater, a folder, or - for standard input."
    ),
]


def _confidence(kind: type, tokens: Sequence[Token]) -> float:
    level = as_number(tokens[0].value)
    if level is None:
        raise ValueError("it takes a confidence level such as 0.95. Krippendorff's level of measurement is --metric.")
    return level


Signed = Parameter(allow_leading_hyphen=True)
Level = Annotated[float, Parameter(group=OUTPUT, converter=_confidence, help="Confidence level.")]
Alternative = Annotated[
    str, Parameter(group=OUTPUT, help="two-sided; greater for a lower limit alone; or less for an upper one.")
]
By = Annotated[
    list[str] | None,
    Parameter(group=INPUT, help="Also give each group in these columns. For dates, add the period: read_on:month."),
]
Benchmark = Annotated[
    str | None, Parameter(group=OUTPUT, help=f"Put each interval into words: {', '.join(BENCHMARKS)}.")
]
Scores = Annotated[str | None, Signed, Parameter(group=COEFFICIENT, help="One score per category: 0,1,5.")]
Iou = Annotated[
    float | None,
    Parameter(group=COEFFICIENT, help="The overlap at which two objects match. By default 1 for spans, 0.5 for boxes."),
]
Metric = Annotated[
    str | None,
    Parameter(group=COEFFICIENT, help=f"Krippendorff's distance: {', '.join(LEVELS)}. By default the first."),
]


def columns(texts: list[str] | None) -> list[str]:
    return [name for text in texts or () for name in split(text) or ()]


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


def weight_from(text: str | None) -> Weight:
    return text if text is None or text in WEIGHTS or not Path(text).suffix else read_matrix(Path(text))


@Parameter(name="*", group=COEFFICIENT)
@dataclass(kw_only=True)
class Weighting:
    weight: Annotated[
        str | None,
        Parameter(
            help=f"{', '.join(WEIGHTS)}; rms for vector ratings; or a file with a square matrix of losses or weights."
        ),
    ] = None
    values: Scores = None

    def keywords(self) -> dict[str, Any]:
        return {"weight": weight_from(self.weight), "values": numbers(self.values, "values")}


@Parameter(name="*", group=COEFFICIENT)
@dataclass(kw_only=True)
class Estimation(Weighting):
    estimator: Annotated[
        str | None, Parameter(help=f"How gaps are handled: auto (the default), {', '.join(ESTIMATORS)}.")
    ] = None
    g: int = 2
    """How many raters are compared at a time."""
    feature_weights: str | None = None
    """For vector ratings, each feature's weight: left=2,right=1."""

    def keywords(self) -> dict[str, Any]:
        named = [item.rpartition("=") for item in split(self.feature_weights) or []]
        weights = numbers(",".join(weight for _, _, weight in named) or None, "feature_weights")
        by_name = {name: weight for (name, _, _), weight in zip(named, weights or [], strict=False) if name}
        return super().keywords() | {
            "estimator": self.estimator or "auto",
            "g": self.g,
            "feature_weights": by_name or weights,
        }


@Parameter(name="*", group=OUTPUT)
@dataclass(kw_only=True)
class Uncertainty:
    interval: Annotated[str | None, Parameter(help=f"{', '.join(INTERVALS)}. The default suits the scale.")] = None
    level: Level = 0.95
    generalize: bool = False
    """Give intervals that also hold for other raters like these."""
    alternative: Alternative = "two-sided"
    resamples: int | None = None
    """Bootstrap resamples (2,000)."""
    seed: int | None = None
    """Seed of the bootstrap (0)."""

    def keywords(self) -> dict[str, Any]:
        return {"method" if name == "interval" else name: value for name, value in vars(self).items()}
