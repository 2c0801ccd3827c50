"""How many subjects an interval of a given width needs."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from agreekit import limits
from agreekit.analyses.plan_precision import Precision, assumed
from agreekit.errors import AgreementError, require_whole, warn_of_doubts
from agreekit.exports import Exportable
from agreekit.findings import Report, Table
from agreekit.inference.intervals import Interval, check_level, holds_for
from agreekit.inference.result import Result
from agreekit.measures import kappa as kappas
from agreekit.notices import Notice, Remedy, warning
from agreekit.text import count, listing

if TYPE_CHECKING:
    from polars import DataFrame

_MOST_UNITS = 10**9
_SMALL_PILOT = 30


@dataclass(frozen=True, repr=False, eq=False)
class Plan(Exportable):
    """`subjects` give an interval about `width` wide. `options` shows half and twice as many beside them."""

    subjects: int
    clusters: int | None
    width: float
    level: float
    coefficient: str
    basis: str
    sizes: Table
    notices: tuple[Notice, ...]
    sources: tuple[Path, ...]

    @property
    def options(self) -> "DataFrame":
        return self.table()

    def to_report(self) -> Report:
        clusters = f" in {count(self.clusters, 'cluster')}" if self.clusters else ""
        needed = (
            f"{count(self.subjects, 'subject')}{clusters}, for a {100 * self.level:g}% interval for "
            f"{self.coefficient} that is {self.width:g} wide"
        )
        names = ("subjects", "clusters", "width", "level", "coefficient", "basis")
        return Report(
            {"Basis": self.basis, "Needed": needed, "Interval": f"it holds {holds_for()}"},
            {"options": self.sizes},
            self.notices,
            values=lambda: {name: getattr(self, name) for name in names} | {"options": self.sizes.records()},
            sources=self.sources,
        )


def plan(
    data: Any = None,
    *,
    width: float,
    kappa: float | None = None,
    prevalences: Sequence[float] | None = None,
    raters: int | None = None,
    coefficient: str | None = None,
    level: float = 0.95,
    **options: Any,
) -> Plan:
    """The subjects needed for the default interval to be `width` wide, from its lower to its upper limit.

    Args:
        data: Pilot ratings or their result. Without a pilot, assume `kappa`, `prevalences` and `raters`.
        width: The distance between the interval's limits.
        kappa: The kappa that you expect.
        prevalences: The share of each category that you expect.
        raters: The number of raters (2).
        coefficient: The coefficient to plan for; by default the first that applies.
        level: The confidence level.
        **options: Further options of `kappa`.

    Returns:
        A `Plan` with the number of `subjects`, and in `options` the intervals for half and twice as many.

    Example:
        >>> import agreekit as ak
        >>> ak.plan(ak.read(ak.EXAMPLE), width=0.1).subjects > 120
        True
    """
    check_level(level)
    if not 0 < width < 2:
        raise AgreementError(f"`width` is the distance between the interval's limits, such as 0.2; got {width}.")
    if data is None:
        precision, basis = _assumed(kappa, prevalences, 2 if raters is None else raters, coefficient, options)
        subjects: float = precision.point.units
        sources: tuple[Path, ...] = ()
        notices: list[Notice] = []
    else:
        if any(given is not None for given in (kappa, prevalences, raters)) or (options and isinstance(data, Result)):
            raise AgreementError(
                "A pilot already settles kappa, the prevalences and the raters. Give a pilot or assumptions, not both."
            )
        fit = data if isinstance(data, Result) else kappas.kappa(data, **options)
        basis, notices = f"a pilot of {fit.evidence.sample.ratings.describe()}", list(fit.notices)
        precision, subjects = Precision.of_fit(fit, coefficient), fit.subjects
        sources = fit.evidence.sample.ratings.sources
    name, pilot_units = precision.name, precision.point.units
    if not precision.point.se > 1e-12:
        raise AgreementError(
            f"{name} shows no sampling error in these ratings, so there is nothing to plan from. Assume a kappa below "
            "1 instead."
        )
    if pilot_units < _SMALL_PILOT:
        notices.append(
            warning(
                "small-pilot", "A pilot this small gives only a rough number. Check it with an assumed, lower `kappa`."
            )
        )
        warn_of_doubts(notices[-1:])

    def interval(units: int) -> Interval:
        return precision.interval(units, level)

    needed = bisect_left(range(_MOST_UNITS + 1), True, lo=2, key=lambda units: bool(np.ptp(interval(units)) <= width))
    limits.require(needed, _MOST_UNITS, "or more subjects", "Ask for a larger `width`.")
    rows = [
        (math.ceil(units * subjects / pilot_units), float(np.ptp(interval(units))), *interval(units))
        for units in (max(2, needed // 2), needed, 2 * needed)
    ]
    table, clusters = (
        Table(("subjects", "width", "lower", "upper"), rows),
        needed if precision.point.clustered else None,
    )
    return Plan(rows[1][0], clusters, width, level, name, basis, table, tuple(notices), sources)


def _assumed(
    kappa: float | None,
    prevalences: Sequence[float] | None,
    raters: int,
    coefficient: str | None,
    options: dict[str, Any],
) -> tuple[Precision, str]:
    if kappa is None or prevalences is None:
        raise AgreementError(
            "There is nothing to plan from.",
            Remedy("Give pilot ratings, or assume values, as in", kappa=0.7, prevalences=[0.8, 0.2]),
            code="bad-option",
        )
    if not 0 <= kappa < 1 or raters < 2:
        raise AgreementError("The assumed kappa lies from 0 to below 1, and there are two or more raters.")
    require_whole(raters, 2, "`raters`")
    shares = np.asarray(prevalences, dtype=float)
    if shares.ndim != 1 or (shares < 0).any() or not abs(shares.sum() - 1) < 0.02:
        raise AgreementError(
            "`prevalences` takes each category's share, adding up to 1.",
            Remedy("For two categories, an example is", prevalences=[0.8, 0.2]),
            code="bad-option",
        )
    if options.get("g", 2) != 2 or "categories" in options or "cluster" in options:
        raise AgreementError("To plan with `g`, `categories` or `cluster`, give pilot ratings.")
    return (
        assumed(kappa, shares / shares.sum(), raters, coefficient, options),
        f"an assumed kappa of {kappa:g}, {count(raters, 'rater')}, prevalences {listing(shares.round(4), most=12)}",
    )
