"""How precise a coefficient would be at any size, from a pilot or from assumptions. See docs/methods.md, Planning."""

import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from statistics import NormalDist
from typing import Any, Self

import numpy as np

from agreekit._util import limits
from agreekit._util.arrays import Floats
from agreekit._util.text import unknown
from agreekit.inference.evidence import Evidence
from agreekit.inference.intervals import NORMAL, RULES, Interval, Point, interval_by_rule
from agreekit.kernels.chance import coefficient_called
from agreekit.measures import kappa as kappas
from agreekit.measures.icc.forms import FORMS
from agreekit.measures.result import Result
from agreekit.messages.errors import AgreementError, require_whole
from agreekit.reading.api import as_ratings

# The variance at each estimate, up to a factor.
VarianceFunction = Callable[[Floats], Floats]
# Any size would do, since the table holds exact probabilities.
_TABLE_SUBJECTS = 1_000_000
_TWO_WAY = [name for name, form in FORMS.items() if form.also_called and not form.one_way]


@dataclass(frozen=True)
class Precision:
    """A coefficient at one size of study."""

    name: str
    point: Point
    method: str
    # It takes refits, which only a plan by power needs.
    find_variance: Callable[[], VarianceFunction] | None

    @classmethod
    def of_fit(cls, fit: Result, coefficient: str | None) -> Self:
        name = coefficient_called(coefficient or fit.headline, fit.coefficients)
        if not math.isfinite((point := fit._evidence.points[name][0]).estimate):
            raise AgreementError(f"{name} is undefined in these ratings, so there is nothing to plan from.")
        if fit._evidence.default_interval == NORMAL:
            raise AgreementError("There is no plan for limits of agreement. Give the ratings, to plan for their ICC.")
        if fit._family.has_facets and name != fit.headline:
            raise AgreementError(
                f"The interval of {name} depends on the numbers of raters and tasks too, so more subjects may not "
                "narrow it. For a design that reaches a value, use `gstudy()` with `target`."
            )
        on_categories = fit._evidence.default_interval == "adjusted"
        variance = partial(by_tilting, fit._evidence, name) if on_categories else partial(of_correlation, point)
        rule = fit._evidence.rule_called(fit.default_interval)
        # Resampling and normal theory need the ratings of the study itself.
        method = rule if rule in RULES else fit._evidence.default_interval
        return cls(name, point, method, variance if fit._evidence.default_interval in ("adjusted", "widened") else None)

    @cached_property
    def _variance(self) -> VarianceFunction:
        if self.find_variance is None:
            raise AgreementError("A plan by power is for kappa and the ICC. Give a `width`.", code="bad-option")
        return self.find_variance()

    def at(self, units: int) -> Point:
        """The point in a study of this size: the variance falls, and the effective sizes grow, in proportion."""
        point, growth = self.point, units / self.point.units
        return replace(
            point,
            se=point.se / math.sqrt(growth),
            units=units,
            pseudo_weight=point.pseudo_weight * growth,
            informative=point.informative * growth,
        )

    def interval(self, units: int, level: float) -> Interval:
        return interval_by_rule(self.method, self.at(units), level)

    def power(self, units: int, level: float, null: float) -> float:
        """The chance of an estimate beyond the critical one, whose interval just reaches `null`.

        It is the normal probability of the integral of 1 / se, from the critical estimate to the expected one.
        """
        point, above = self.at(units), self.point.estimate > null

        def se(estimates: Any) -> Floats:
            return np.sqrt(self._variance(estimates) / self._variance(np.array(point.estimate))) * point.se

        def excess(estimate: float) -> float:
            moved = replace(point, estimate=estimate, se=float(se(estimate)))
            return interval_by_rule(self.method, moved, level)[0 if above else 1] - null

        highest = 1 - 1e-9
        critical = crossing(excess, max(point.least, -1) + 1e-6, highest)
        if critical == highest and above:
            return 0.0
        # The distance in standard errors, which change on the way.
        gap, steps = point.estimate - critical, (np.arange(200) + 0.5) / 200
        distance = gap * float(np.mean(1 / se(critical + gap * steps)))
        return NormalDist().cdf(distance if above else -distance)


def assumed(kappa: float, shares: Floats, raters: int, coefficient: str | None, options: dict[str, Any]) -> Precision:
    """Raters know the truth or guess by the prevalences, which gives the same kappa under any weight.

    A subject's influence is the mean over its pairs of raters of the influence in a study with two. So a fit to the
    exact cross table of two raters gives the variance for any number.
    """
    size, skill = len(shares), math.sqrt(kappa)
    limits.require(size, limits.CROSS_TABLE_CATEGORIES, "prevalences", "Give pilot ratings instead.")
    given_truth = skill * np.eye(size) + (1 - skill) * shares
    joint = given_truth.T @ (shares[:, None] * given_truth)
    table = as_ratings(1.0 + np.argwhere(joint > 0)).with_frequencies(_TABLE_SUBJECTS * joint[joint > 0])
    fit = kappas.kappa(table, categories=range(1, size + 1), **options)
    found, evidence = Precision.of_fit(fit, coefficient), fit._evidence
    influence = np.zeros_like(joint)
    influence[joint > 0] = evidence.influence[fit.coefficients.index(found.name), evidence.sample.merged_row]
    variance = _variance_over_pairs((influence + influence.T) / 2, shares, given_truth, raters)
    point = replace(
        found.point,
        estimate=round(found.point.estimate, 10),
        se=_settled(math.sqrt(variance / _TABLE_SUBJECTS)),
        units=_TABLE_SUBJECTS,
        pseudo_weight=_settled(found.point.pseudo_weight),
        ratings_each=raters,
    )

    def variance_function() -> VarianceFunction:
        kappas = {kappa, *(1 - np.linspace(0.05, 1, 20) ** 2).tolist()}
        points = (assumed(one, shares, raters, coefficient, options).point for one in kappas)
        return through((one.estimate, one.se**2) for one in points)

    return replace(found, point=point, find_variance=variance_function)


def assumed_icc(icc: float, rater_share: float, raters: int, coefficient: str | None) -> Precision:
    """Normal scores from raters who keep their levels. The delta method acts on the two mean squares and the levels."""
    require_whole(raters, 2, "`raters`")
    if not (0 <= icc < 1 and 0 <= rater_share < 1 - icc):
        raise AgreementError(
            "The assumed ICC lies from 0 to below 1, and `rater_share` from 0 to below the rest of the variance.",
            code="bad-option",
        )
    if (name := coefficient or _TWO_WAY[0]) not in _TWO_WAY:
        raise AgreementError(unknown("coefficient", name, _TWO_WAY), code="bad-option")
    if not FORMS[name].absolute:
        icc, rater_share = icc / (1 - rater_share), 0.0
    error, others, step = 1 - icc - rater_share, raters - 1, 1 + (raters - 1) * icc
    of_subjects = 2 * ((1 - icc) * (error + raters * icc) / raters) ** 2
    of_error = 2 * (step * error / raters) ** 2 / others
    variance = of_subjects + of_error + 4 * icc**2 * rater_share * error / others
    point = Point(
        icc,
        math.sqrt(variance / _TABLE_SUBJECTS),
        _TABLE_SUBJECTS,
        ratings_each=raters,
        # A chi-square on d degrees of freedom has the excess kurtosis 12 / d.
        kurtosis=3 + 12 * (of_subjects**2 + of_error**2 / others) / variance**2,
    )
    if FORMS[name].averaged:
        point = replace(point, estimate=raters * icc / step, se=point.se * raters / step**2, ratings_each=1)
    return Precision(name, point, "widened", partial(of_correlation, point))


def _variance_over_pairs(values: Floats, shares: Floats, given_truth: Floats, raters: int) -> float:
    """The variance of the mean of h over all pairs of R raters, who are independent given the truth:

        (2 E[h12²] + 4 (R - 2) E[h12 h13] + (R - 2) (R - 3) E[h12 h34]) / (R (R - 1))

    h is `values` (C, C), with mean 0. `shares` (C,) are those of the truth, and `given_truth` is (truth, rating).
    """
    given_one = given_truth @ values
    same_pair = shares @ (given_truth @ values**2 * given_truth).sum(axis=1)
    one_in_common = shares @ (given_one**2 * given_truth).sum(axis=1)
    apart = shares @ (given_one * given_truth).sum(axis=1) ** 2
    total = 2 * same_pair + 4 * (raters - 2) * one_in_common + (raters - 2) * (raters - 3) * apart
    return float(total) / (raters * (raters - 1))


def _settled(value: float) -> float:
    """Without the last digits, which follow the order of the categories."""
    return float(f"{value:.10g}")


_TILTS = np.sinh(np.linspace(-4, 4, 17)) / 14


def crossing(rising: Callable[[float], float], low: float, high: float) -> float:
    """Where a rising function passes 0, or the nearer end if it does not."""
    from scipy.optimize import brentq

    rising = cache(rising)
    if rising(low) >= 0:
        return low
    return high if rising(high) <= 0 else float(brentq(rising, low, high, xtol=1e-6 * (high - low)))


def through(nodes: Iterable[tuple[float, float]]) -> VarianceFunction:
    """Straight lines through pairs of an estimate and its variance, down to a variance of 0 at full agreement."""
    estimates, variances = np.array(sorted([*(node for node in nodes if math.isfinite(sum(node))), (1.0, 0.0)])).T
    return lambda at: np.asarray(np.interp(at, estimates, variances))


def of_correlation(point: Point) -> VarianceFunction:
    """((1 - k) (1 + (R - 1) k))², the variance function that Fisher's intraclass transform makes constant."""
    return lambda at: ((1 - at) * np.maximum(1 + (point.ratings_each - 1) * at, 1e-6)) ** 2


def by_tilting(evidence: Evidence, name: str) -> VarianceFunction:
    """The variance function from refits of the pilot, with its units reweighted by exp(t * influence).

    Of all the studies that would give another estimate, these are the nearest to the pilot.
    """
    sample = evidence.sample
    rows, codes = len(sample.frequency), sample.cluster_codes
    # Merged rows mix clusters, so with clusters the weights go on the rows as they were read.
    merged = np.arange(rows)[slice(None) if codes is None else sample.merged_row]
    copies = sample.frequency if codes is None else sample.ratings.stores[0].frequency

    def by_unit(influence: Floats) -> Floats:
        """For each row, the influence of its subject or of its whole cluster."""
        own = influence[merged]
        return own if codes is None else np.asarray(np.bincount(codes, own * copies)[codes], float)

    pull = by_unit(evidence.influence[list(evidence.points).index(name)])
    pull = pull / math.sqrt(np.average(pull**2, weights=copies))
    nodes = []
    for tilt in _TILTS:
        weights = copies * np.exp(np.clip(tilt * pull, -5, 5))
        weights *= copies.sum() / weights.sum()
        frequency = np.asarray(np.bincount(merged, weights, rows), float)
        # An extreme tilt may leave no fit, and its neighbours then stand in.
        with suppress(AgreementError):
            statistic = evidence.refit(tuple(store.reweighted(frequency) for store in sample.stores))[name].statistic
            influence = statistic.influence(rows)
            nodes.append((statistic.value, float(weights @ (influence[merged] * by_unit(influence)))))
    return through(nodes)
