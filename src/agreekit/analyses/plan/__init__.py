"""How many subjects an interval of a given width, or a test of a given power, needs."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from agreekit._util import limits
from agreekit._util.text import count, listing
from agreekit.analyses.plan.precision import Precision, assumed, assumed_icc
from agreekit.data.marks import refuse_marks
from agreekit.data.scale import Values
from agreekit.estimators.base import Estimator
from agreekit.inference.intervals import check_level, holds_for
from agreekit.inference.p_values import two_sided_level
from agreekit.kernels.weights import Weight
from agreekit.measures.choice import analysis_of, chosen, refuse_unfollowed
from agreekit.measures.icc.forms import FORMS
from agreekit.measures.kappa import Kappa
from agreekit.measures.result import Result
from agreekit.messages.errors import AgreementError, require_whole
from agreekit.messages.notices import Notice, Remedy, note, warning
from agreekit.reading.api import as_ratings
from agreekit.results.calls import public
from agreekit.results.exports import Exportable, kept_table
from agreekit.results.numbers import confidence
from agreekit.results.report import Report, Table

_SMALL_PILOT = 30


@dataclass(frozen=True, repr=False, eq=False)
class Plan(Exportable):
    """`subjects` give an interval about `width` wide, and a test against `null` that `power`.

    `options` shows half and twice as many beside them.
    """

    subjects: int
    clusters: int | None
    width: float
    level: float
    coefficient: str
    basis: str
    _sizes: Table
    notices: tuple[Notice, ...]
    _sources: tuple[Path, ...]
    null: float | None
    power: float | None
    alternative: str
    # With a pilot, the coefficient's full name with its weights.
    method: str | None
    interval: str

    options = kept_table("options")

    def to_report(self) -> Report:
        clusters = f" in {count(self.clusters, 'cluster')}" if self.clusters else ""
        called = (self.method or self.coefficient).partition(", ")[0]
        aim = f"a {confidence(self.level)} interval for {called} that is {self.width:g} wide"
        if self.power is not None:
            sides = "two-sided" if self.alternative == "two-sided" else "one-sided"
            aim = (
                f"{100 * self.power:g}% power in a {sides} test of {called} against {self.null:g} at "
                f"{100 * (1 - self.level):g}%, and a {confidence(self.level)} interval about {self.width:.2g} wide"
            )
        needed = f"{count(self.subjects, 'subject')}{clusters}, for {aim}"
        return Report(
            {"Basis": self.basis}
            | ({"Method": self.method} if self.method else {})
            | {"Needed": needed, "Interval": f"{self.interval}, which holds {holds_for()}"},
            {"options": self._sizes},
            self.notices,
            [replace(self._sizes, caption="The interval to expect with each number of subjects")],
            values=lambda: self._public_fields() | {"options": self._sizes.records()},
            sources=self._sources,
        )


@public
def plan(
    data: Any = None,
    *,
    width: float | None = None,
    null: float | None = None,
    power: float | None = None,
    alternative: str = "two-sided",
    icc: float | None = None,
    rater_share: float | None = None,
    kappa: float | None = None,
    prevalences: Sequence[float] | None = None,
    raters: int | None = None,
    coefficient: str | None = None,
    level: float = 0.95,
    estimator: str | Estimator = "auto",
    weight: Weight | None = None,
    g: int = 2,
    categories: Iterable[Any] | None = None,
    values: Values | None = None,
    cluster: Any = None,
    feature_weights: Any = None,
) -> Plan:
    """The subjects needed for the default interval to be `width` wide, or for a test against `null` to have `power`.

    Args:
        data: Pilot ratings or their result; measurements are planned for the ICC. Without a pilot, assume `kappa` and
            `prevalences`, or `icc`, and `raters`.
        width: The distance between the interval's limits. With `null` too, the plan meets both aims.
        null: The value that `compare(fit, value=null)` should reject.
        power: The chance that it does (0.8).
        alternative: "two-sided", "greater" or "less", as in `compare`.
        icc: The ICC(A,1) that you expect.
        rater_share: The share of all variance that you expect from differences in the raters' levels (0).
        kappa: The kappa that you expect.
        prevalences: The share of each category that you expect.
        raters: The number of raters (2).
        coefficient: The coefficient to plan for; by default the first that applies.
        level: The confidence level.

    The other options are those of `kappa`. A pilot is analysed as `table` would analyse it.

    Returns:
        A `Plan` with the number of `subjects`, and in `options` the intervals for half and twice as many.

    Example:
        >>> import agreekit as ak
        >>> ak.plan(ak.read(ak.EXAMPLE), width=0.1).subjects > 120
        True
        >>> ak.plan(icc=0.8, raters=3, null=0.6).subjects < 50
        True
    """
    check_level(level)
    test_level = two_sided_level(level, alternative)
    power = _checked_aims(width, null, power, alternative)
    choices = chosen({"estimator": estimator, "weight": weight, "g": g, "feature_weights": feature_weights})
    options = choices | chosen({"categories": categories, "values": values, "cluster": cluster})
    # The usual form stands for the ICC, as in `table`.
    if coefficient is not None and (data is None or isinstance(data, Result)):
        coefficient = next((name for name in FORMS if name.startswith(coefficient.upper())), coefficient)
    notices: list[Notice] = []
    sources: tuple[Path, ...] = ()
    subjects_each, clustered, called = 1.0, False, None
    if data is not None:
        assumptions = (kappa, prevalences, raters, icc, rater_share)
        if any(given is not None for given in assumptions) or (options and isinstance(data, Result)):
            raise AgreementError(
                "A pilot already settles the agreement, the prevalences and the raters. Give a pilot or assumptions, "
                "not both."
            )
        fit = data
        if not isinstance(data, Result):
            refuse_marks(ratings := as_ratings(data, cluster, Kappa(estimator, weight, g).reduce))
            choices |= chosen({"coefficient": "ICC" if coefficient in ("between", "within") else coefficient})
            analysis = analysis_of(ratings, categories, values, **choices)
            refuse_unfollowed(choices, [analysis])
            fit = analysis.fit(ratings.noting(analysis.notices), categories, values)
            coefficient = coefficient if coefficient in ("between", "within") else analysis.coefficient
        precision, ratings = Precision.of_fit(fit, coefficient), fit._given
        basis, notices, sources = f"a pilot of {fit._read_in_words()}", list(fit.notices), ratings.sources
        called = fit._family.called(fit, precision.name)
        if fit._evidence.rule_called(fit.default_interval) != precision.method:
            sentence = f"The {fit.default_interval} interval cannot be foreseen, so the plan is for the default one."
            notices.append(note("saved-choice-unused", sentence))
        subjects_each, clustered = fit.subjects / precision.point.units, bool(fit.clusters)
        if precision.point.units < _SMALL_PILOT:
            sentence = "A pilot this small gives only a rough number. Check it with an assumed, lower `kappa` or `icc`."
            notices.append(warning("small-pilot", sentence))
    elif icc is not None:
        if kappa is not None or prevalences is not None or options:
            raise AgreementError("An assumed `icc` goes with `raters` and `rater_share`, not with kappa's options.")
        raters, share = 2 if raters is None else raters, rater_share or 0.0
        precision = assumed_icc(icc, share, raters, coefficient)
        basis = f"an assumed ICC(A,1) of {icc:g}, {count(raters, 'rater')}, {share:g} of the variance from their levels"
    elif rater_share is not None:
        raise AgreementError("`rater_share` goes with an assumed `icc`.", code="bad-option")
    else:
        precision, basis = _assumed(kappa, prevalences, 2 if raters is None else raters, coefficient, options)
    if not precision.point.se > 1e-12:
        raise AgreementError(
            f"{precision.name} shows no sampling error in these ratings, so there is nothing to plan from. Assume a "
            "value below 1 instead."
        )

    def width_at(units: int) -> float:
        return float(np.ptp(precision.interval(units, level)))

    @cache
    def power_at(units: int, against: float) -> float:
        return precision.power(units, test_level, against)

    needed = 2
    if width is not None:
        needed = _least(lambda units: width_at(units) <= width, "Ask for a larger `width`.")
    if null is not None and power is not None:
        _check_direction(precision, null, alternative)
        advice = f"Choose a `null` further from {precision.point.estimate:.4g}."
        needed = max(needed, _least(lambda units: power_at(units, null) >= power, advice))
    rows = [
        (
            math.ceil(round(units * subjects_each, 6)),
            width_at(units),
            *precision.interval(units, level),
            *([] if null is None else [power_at(units, null)]),
        )
        for units in (max(2, needed // 2), needed, 2 * needed)
    ]
    return Plan(
        int(rows[1][0]),
        needed if clustered else None,
        width if width is not None and null is None else width_at(needed),
        level,
        precision.name,
        basis,
        Table(("subjects", "width", "lower", "upper", "power")[: len(rows[0])], rows),
        tuple(notices),
        sources,
        null,
        power,
        alternative,
        called,
        precision.method,
    )


def _checked_aims(width: float | None, null: float | None, power: float | None, alternative: str) -> float | None:
    """The power to aim at, if any."""
    if width is not None and not 0 < width < 2:
        raise AgreementError(f"`width` is the distance between the interval's limits, such as 0.2; got {width}.")
    if null is None:
        if power is not None or alternative != "two-sided":
            raise AgreementError("`power` and `alternative` need the value to test against, `null`.", code="bad-option")
        if width is None:
            raise AgreementError(
                "There is nothing to aim at.",
                Remedy("For an interval, use", width=0.2),
                Remedy("For a test, use", null=0.6, power=0.8),
                code="bad-option",
            )
        return None
    power = 0.8 if power is None else power
    if not (-1 < null < 1 and 0.5 <= power < 1):
        raise AgreementError("`null` lies between -1 and 1, and `power` from 0.5 to below 1.", code="bad-option")
    return power


def _check_direction(precision: Precision, null: float, alternative: str) -> None:
    estimate = precision.point.estimate
    gap = estimate - null
    if abs(gap) < 1e-9 or alternative == ("less" if gap > 0 else "greater"):
        raise AgreementError(
            f"{precision.name} is expected to be {estimate:.4g}, so no study can be planned to show that it "
            f"is {'other' if alternative == 'two-sided' else alternative} than {null:g}.",
            code="bad-option",
        )


def _least(is_enough: Callable[[int], bool], advice: str) -> int:
    enough = 2
    while enough <= limits.PLANNED_SUBJECTS and not is_enough(enough):
        enough *= 2
    limits.require(enough, limits.PLANNED_SUBJECTS, "or more subjects", advice)
    return bisect_left(range(enough), True, lo=enough // 2 + 1, key=is_enough)


def _assumed(
    kappa: float | None,
    prevalences: Sequence[float] | None,
    raters: int,
    coefficient: str | None,
    options: dict[str, Any],
) -> tuple[Precision, str]:
    if kappa is None or prevalences is None:
        raise AgreementError(
            "There is nothing to plan from." if kappa is None else "An assumed `kappa` needs `prevalences` too.",
            Remedy("Give pilot ratings, or assume values, as in", kappa=0.7, prevalences=[0.8, 0.2]),
            Remedy("For measurements, assume", icc=0.8),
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
