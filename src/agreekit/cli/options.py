"""The options that commands share."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Group, Parameter, Token

from agreekit._util.text import quote
from agreekit.data.labels import as_number
from agreekit.estimators import ESTIMATORS
from agreekit.kernels.weights import WEIGHTS, Weight
from agreekit.measures.choice import COEFFICIENTS
from agreekit.measures.krippendorff import LEVELS
from agreekit.measures.result import INTERVALS
from agreekit.messages.errors import AgreementError
from agreekit.messages.syntax import split
from agreekit.reading.matrices import read_matrix
from agreekit.results.benchmark_words import BENCHMARKS

COEFFICIENT, INPUT, OUTPUT = (
    Group(name, sort_key=place) for place, name in enumerate(["Coefficient", "Input", "Output"], 1)
)

# Labels such as <=5 and 1=low,2=high hold the same sign. A name may hold commas, but no item in double quotes.
_NAMED = re.compile(r"((?!\")(?:(?!,\s*\")[^=])*[^,=<>!])=((?:[^=]|[<>]=)*)")
_WEIGHTS = f"{', '.join(WEIGHTS)}; rms for vector ratings; or a file with a square matrix of losses or weights."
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
GroupSize = Annotated[int, Parameter(group=COEFFICIENT, help="How many raters are compared at a time.")]
FeatureWeights = Annotated[
    str | None, Parameter(group=COEFFICIENT, help="For vector ratings, each feature's weight: left=2,right=1.")
]
Iou = Annotated[
    float | None,
    Parameter(group=COEFFICIENT, help="The overlap at which two objects match. By default 1 for spans, 0.5 for boxes."),
]
Metric = Annotated[
    str | None,
    Parameter(group=COEFFICIENT, help=f"Krippendorff's distance: {', '.join(LEVELS)}. The default suits the scale."),
]
Generalize = Annotated[bool, Parameter(group=OUTPUT, help="Give intervals that also hold for other raters like these.")]


def one_table(*names: str) -> Parameter:
    return Parameter(group=OUTPUT, help=f"Show all of one table: {', '.join(names)}.")


def one_estimator(*names: str) -> Parameter:
    return Parameter(group=COEFFICIENT, help=f"How gaps are handled: {names[0]} (the default), {', '.join(names[1:])}.")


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


def feature_weights_from(text: str | None) -> dict[str, float] | list[float] | None:
    named = [item.rpartition("=") for item in split(text) or []]
    weights = numbers(",".join(weight for _, _, weight in named) or None, "feature_weights")
    return {name: weight for (name, _, _), weight in zip(named, weights or [], strict=False) if name} or weights


def weight_from(text: str | None) -> Weight:
    return text if text is None or text in WEIGHTS or not Path(text).suffix else read_matrix(Path(text))


@Parameter(name="*", group=COEFFICIENT)
@dataclass(kw_only=True, frozen=True)
class Weighting:
    weight: Annotated[str | None, Parameter(help=_WEIGHTS)] = None
    values: Scores = None

    def keywords(self) -> dict[str, Any]:
        return {"weight": weight_from(self.weight), "values": numbers(self.values, "values")}

    @property
    def matrices(self) -> list[Path]:
        """The files that the options may name, so that no output overwrites one."""
        return [Path(self.weight)] if self.weight else []


@Parameter(name="*", group=COEFFICIENT)
@dataclass(kw_only=True, frozen=True)
class Estimation(Weighting):
    estimator: Annotated[str | None, one_estimator("auto", *ESTIMATORS)] = None
    g: GroupSize = 2
    feature_weights: FeatureWeights = None

    def keywords(self) -> dict[str, Any]:
        return super().keywords() | {
            "estimator": self.estimator or "auto",
            "g": self.g,
            "feature_weights": feature_weights_from(self.feature_weights),
        }


@Parameter(name="*", group=COEFFICIENT)
@dataclass(kw_only=True, frozen=True)
class RowChoices:
    """What the rows of an agreement table hold. The lists have a value for all variables, or one for each."""

    coefficient: Annotated[
        list[str] | None, Parameter(help=f"{', '.join(COEFFICIENTS)}. For one variable: grade=Gwet.")
    ] = None
    weight: Annotated[list[str] | None, Parameter(help=f"{_WEIGHTS} For one variable: grade=linear.")] = None
    estimator: Annotated[list[str] | None, one_estimator("auto", *ESTIMATORS)] = None
    interval: Annotated[
        list[str] | None, Parameter(group=OUTPUT, help=f"{_INTERVALS} For one variable: size=published.")
    ] = None
    per_label: bool = False
    """For sets of labels, also give a kappa for each label."""
    iou: Iou = None

    def keywords(self) -> dict[str, Any]:
        return {
            "per_label": self.per_label,
            "iou": self.iou,
            "method": by_variable(self.interval, str),
            "coefficient": by_variable(self.coefficient, str),
            "weight": by_variable(self.weight, weight_from),
            "estimator": by_variable(self.estimator, str) or "auto",
        }

    @property
    def matrices(self) -> list[Path]:
        return [Path(named_value(text)[1]) for text in self.weight or ()]


@Parameter(name="*", group=OUTPUT)
@dataclass(kw_only=True, frozen=True)
class Uncertainty:
    interval: Annotated[str | None, Parameter(help=_INTERVALS)] = None
    level: Level = 0.95
    generalize: Generalize = False
    alternative: Alternative = "two-sided"
    resamples: int | None = None
    """Bootstrap resamples (2,000)."""
    seed: int | None = None
    """Seed of the bootstrap (0)."""

    def keywords(self) -> dict[str, Any]:
        return {"method" if name == "interval" else name: value for name, value in vars(self).items()}
