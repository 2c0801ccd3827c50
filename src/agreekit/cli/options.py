"""The options that commands share."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Group, Parameter, Token

from agreekit.data.labels import as_number
from agreekit.data.ratings import Ratings
from agreekit.errors import AgreementError
from agreekit.estimators import ESTIMATORS
from agreekit.inference.result import INTERVALS
from agreekit.kernels.weights import WEIGHTS, Weight
from agreekit.measures.krippendorff import LEVELS
from agreekit.reading.api import ratings_from, reading_options
from agreekit.reading.files import FileOptions, Source, load, read_matrix
from agreekit.reading.layout import Layout
from agreekit.reading.lazy import LazyRatings
from agreekit.reading.lazy_files import scan
from agreekit.text import option, quote

COEFFICIENT, INPUT, OUTPUT = (
    Group(name, sort_key=place) for place, name in enumerate(["Coefficient", "Input", "Output"], 1)
)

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


_Signed = Parameter(allow_leading_hyphen=True)
Json = Annotated[bool, Parameter(name="--json", group=OUTPUT, help="Print strict JSON.")]
Level = Annotated[float, Parameter(group=OUTPUT, converter=_confidence, help="Confidence level.")]
Lazy = Annotated[
    bool | None,
    Parameter(
        group=INPUT, negative="--no-lazy", help="Reduce the file without loading it. By default, large files are."
    ),
]
Scores = Annotated[str | None, _Signed, Parameter(group=COEFFICIENT, help="One score per category: 0,1,5.")]
Metric = Annotated[
    str | None,
    Parameter(group=COEFFICIENT, help=f"Krippendorff's distance: {', '.join(LEVELS)}. By default the first."),
]


def split(text: str | None) -> list[str] | None:
    """A list typed with commas. An item that holds a comma goes in double quotes."""
    return (
        None
        if text is None
        else [item.strip() for item in next(csv.reader([text], skipinitialspace=True), []) if item.strip()]
    )


def numbers(text: str | None, name: str) -> list[float] | None:
    found = [as_number(item) for item in split(text) or []]
    if text is not None and (None in found or not found):
        raise AgreementError(f"{option(name)} takes numbers with commas between them, not {quote(text)}.")
    return [number for number in found if number is not None] or None


@Parameter(name="*", group=INPUT)
@dataclass(kw_only=True)
class Input:
    raters: str | None = None
    """The raters, as names, positions or a glob: a,b,c or 'reader*'."""
    subject: str | None = None
    """The column of subject ids, or several that identify a subject together."""
    rater: str | None = None
    """In a long table, the column of raters."""
    rating: str | None = None
    """In a long table or one file per rater, the column of ratings."""
    feature: str | None = None
    """In a long table of vector ratings, the column of features."""
    cluster: str | None = None
    """The column that groups subjects which are not independent."""
    counts: bool = False
    """Columns are categories, and cells say how many raters chose them."""
    crosstab: bool = False
    """The file is two raters' cross table."""
    raters_in_rows: bool = False
    """Rows are raters and columns are subjects."""
    categories: Annotated[str | None, _Signed] = None
    """The whole scale in order: low,mid,high."""
    missing: Annotated[list[str] | None, _Signed] = None
    """More codes that mark a gap: 99,-1."""
    duplicates: str = "error"
    """For conflicting repeats of a rating: error, first, last or drop."""
    keep_case: bool = False
    """Treat labels and ids that differ in letter case as different."""
    separator: str | None = None
    """The character between the labels of a set."""
    sheet: str | None = None
    """The sheet of a workbook, or several with one per rater ('*' for all)."""
    header: Annotated[bool | None, Parameter(negative="--no-header")] = None
    """Whether the file has a header, where that is not plain."""
    skip: int = 0
    """Rows to pass over at the top."""
    delimiter: str | None = None
    """The character between cells, or the word tab."""
    decimal: str | None = None
    """The decimal mark, a point or a comma."""
    encoding: str | None = None
    """The text encoding, if not UTF-8, UTF-16 or Windows-1252."""

    def settings(self) -> tuple[Layout, FileOptions]:
        given: dict[str, Any] = dict(vars(self))
        for name in ("raters", "subject", "categories", "sheet"):
            given[name] = split(given[name])
        given["missing"] = [code for codes in self.missing or [] for code in split(codes) or []]
        return reading_options(given)

    def source(self, files: tuple[str, ...]) -> Source:
        return load(files, *self.settings())

    def read_or_scan(self, files: tuple[str, ...], lazy: bool | None) -> Ratings | LazyRatings:
        return (None if lazy is False else scan(files, *self.settings(), insist=bool(lazy))) or self.read(files)

    def read(self, files: tuple[str, ...]) -> Ratings:
        return ratings_from(self.source(files))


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
        return {"weight": self._weight(), "values": numbers(self.values, "values")}

    def _weight(self) -> Weight:
        if self.weight is None or self.weight in WEIGHTS or not Path(self.weight).suffix:
            return self.weight
        return read_matrix(Path(self.weight))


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
class Output:
    interval: Annotated[str | None, Parameter(help=f"{', '.join(INTERVALS)}. The default suits the scale.")] = None
    level: Level = 0.95
    resamples: int | None = None
    """Bootstrap resamples (2,000)."""
    seed: int | None = None
    """Seed of the bootstrap (0)."""
    json: Json = False

    def keywords(self) -> dict[str, Any]:
        return {"level": self.level, "method": self.interval, "resamples": self.resamples, "seed": self.seed}


@Parameter(name="*", group=OUTPUT)
@dataclass(kw_only=True)
class TableOutput:
    level: Level = 0.95
    json: Json = False
    csv: bool = False
    """Print a table as CSV."""
    output: Annotated[str | None, Parameter(name=["--output", "-o"])] = None
    """Write to this file instead; as CSV if its name ends in .csv."""
