"""How precise a coefficient would be in a study of any size, from a pilot or from assumptions."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from statistics import NormalDist
from typing import Any, Self

import numpy as np

from agreekit import limits
from agreekit.analyses.plan_power import VarianceFunction, by_tilting, crossing, of_correlation, through
from agreekit.arrays import Floats
from agreekit.chance import coefficient_called
from agreekit.errors import AgreementError
from agreekit.inference.intervals import Interval, Point, interval_by_rule
from agreekit.inference.result import Result
from agreekit.measures import kappa as kappas
from agreekit.reading.api import as_ratings

# Any size would do, since the table holds exact probabilities.
_TABLE_SUBJECTS = 1_000_000


@dataclass(frozen=True)
class Precision:
    """A coefficient at one size of study."""

    name: str
    point: Point
    method: str
    # It takes refits, which only a plan by power needs.
    find_variance: Callable[[], VarianceFunction]

    @classmethod
    def of_fit(cls, fit: Result, coefficient: str | None) -> Self:
        name = coefficient_called(coefficient or fit.headline, fit.coefficients)
        weight = (fit.evidence.pseudo_weights or {}).get(name, math.nan)
        point = replace(fit.evidence.points[name][0], pseudo_weight=weight)
        on_categories = fit.default_interval == "adjusted"
        variance = partial(by_tilting, fit.evidence, name) if on_categories else partial(of_correlation, point)
        return cls(name, point, fit.default_interval, variance)

    @property
    def units(self) -> float:
        return self.point.units

    @property
    def estimate(self) -> float:
        return self.point.estimate

    @cached_property
    def _variance(self) -> VarianceFunction:
        return self.find_variance()

    def at(self, units: int) -> Point:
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
        """The chance of an estimate beyond the one whose interval just reaches `null`."""
        if self.method not in ("adjusted", "widened"):
            raise AgreementError("A plan by power is for kappa and the ICC. Give a `width`.", code="bad-option")
        point, above = self.at(units), self.estimate > null

        def se(estimates: Any) -> Floats:
            return np.sqrt(self._variance(estimates) / self._variance(np.array(point.estimate))) * point.se

        def excess(estimate: float) -> float:
            moved = replace(point, estimate=estimate, se=float(se(estimate)))
            return interval_by_rule(self.method, moved, level)[not above] - null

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
    found, evidence = Precision.of_fit(fit, coefficient), fit.evidence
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


def _variance_over_pairs(values: Floats, shares: Floats, given_truth: Floats, raters: int) -> float:
    """Of the mean over all pairs of centred `values`, for ratings that are independent given the truth."""
    given_one = given_truth @ values
    same_pair = shares @ (given_truth @ values**2 * given_truth).sum(axis=1)
    one_in_common = shares @ (given_one**2 * given_truth).sum(axis=1)
    apart = shares @ (given_one * given_truth).sum(axis=1) ** 2
    total = 2 * same_pair + 4 * (raters - 2) * one_in_common + (raters - 2) * (raters - 3) * apart
    return float(total) / (raters * (raters - 1))


def _settled(value: float) -> float:
    """Without the last digits, which follow the order of the categories."""
    return float(f"{value:.10g}")
