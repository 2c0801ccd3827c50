"""Coefficients on a sample, with their covariance and all else that intervals and tests are made from."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from agreekit._util.arrays import Floats
from agreekit.inference import resampling
from agreekit.inference.delta import Coefficient
from agreekit.inference.effective_size import Weights, in_clusters, of_share
from agreekit.inference.intervals import NORMAL, PUBLISHED, Interval, OwnRules, Point, hull, interval_by_rule
from agreekit.inference.resampling import RaterSpread, rater_spread
from agreekit.inference.sample import Sample
from agreekit.messages.errors import AgreementError


@dataclass(frozen=True)
class Evidence:
    """For k coefficients, `influence` is (k, merged rows) and `vcov` is (k, k)."""

    sample: Sample
    refit: resampling.Refit
    influence: Floats
    vcov: Floats
    # The reported fit first, then any equally likely ones that its interval must cover.
    points: dict[str, tuple[Point, ...]]
    # For the adjusted interval. None where that is not the default, since on measurements they are costly.
    known_weights: dict[str, Weights] | None
    default_interval: str
    rules: OwnRules | None = None

    @classmethod
    def of(
        cls,
        sample: Sample,
        coefficients: dict[str, Coefficient],
        refit: resampling.Refit,
        default_interval: str,
        rules: OwnRules | None = None,
    ) -> "Evidence":
        rows = len(sample.frequency)
        influence = np.empty((len(coefficients), rows))
        for coefficient, values in zip(coefficients.values(), influence, strict=True):
            coefficient.statistic.influence(rows, out=values)
        vcov = sample.covariance(influence)
        if any(noise := [one.noise for one in coefficients.values()]):
            vcov += np.diag(noise)
        vcov.flags.writeable = False
        weights = _weights(coefficients, sample, influence, vcov) if default_interval == "adjusted" else None
        points, units, is_clustered = {}, sample.units, sample.clusters is not None
        spreads = zip(vcov.diagonal().tolist(), sample.kurtosis(influence), strict=True)
        for (name, coefficient), (variance, kurtosis) in zip(coefficients.items(), spreads, strict=True):
            value, se = coefficient.statistic.value, math.sqrt(variance)
            point = Point(
                value,
                se,
                units,
                is_clustered,
                coefficient.least,
                math.nan if weights is None else weights[name].alone,
                informative=coefficient.informative,
                most=coefficient.most,
                ratings_each=coefficient.ratings_each or sample.ratings_each,
                kurtosis=kurtosis,
                sized_units=math.inf if coefficient.sizes is None else sample.sized_units(coefficient.sizes),
                may_miss_patterns=coefficient.may_miss_patterns,
            )
            equally_likely = coefficient.equally_likely()
            # Fits that differ by under a tenth of a standard error count as one.
            if equally_likely and np.ptp([value, *(other.value for other in equally_likely)]) > max(se / 10, 1e-9):
                variances = sample.covariance(np.stack([other.influence(rows) for other in equally_likely])).diagonal()
                ends = zip(equally_likely, np.sqrt(variances).tolist(), strict=True)
                points[name] = (point, *(replace(point, estimate=other.value, se=se) for other, se in ends))
            else:
                points[name] = (point,)
        method = "wald" if default_interval == NORMAL and is_clustered else default_interval
        return cls(sample, refit, influence, vcov, points, weights, method, rules)

    @property
    def has_normal_theory(self) -> bool:
        """It takes the subjects to be independent."""
        return self.rules is not None and self.rules.has_normal_theory and self.sample.clusters is None

    def rule_called(self, method: str) -> str:
        return method if method != PUBLISHED else NORMAL if self.has_normal_theory else "wald"

    @cached_property
    def _all_weights(self) -> dict[str, Weights]:
        return self.known_weights or _weights(self.refit(self.sample.stores), self.sample, self.influence, self.vcov)

    def weights(self, name: str) -> Weights:
        return self._all_weights[name]

    @cached_property
    def rater_spread(self) -> RaterSpread:
        return rater_spread(self.sample, self.refit, list(self.points))

    def intervals(self, method: str, level: float, generalize: bool = False) -> dict[str, Interval]:
        return {name: self.interval(name, method, level, generalize) for name in self.points}

    def interval(self, name: str, method: str, level: float, generalize: bool = False) -> Interval:
        """A measure's own rule, or one of `intervals.RULES` around every equally likely fit.

        With `generalize` it holds for other raters too: see docs/methods.md, under Other raters.
        """
        method, first = self.rule_called(method), self.points[name][0]
        if method == NORMAL and not self.has_normal_theory:
            raise AgreementError(
                "The normal interval is for `icc()` and `bland_altman()`, without clusters or weighting.",
                code="bad-option",
            )
        if self.rules is not None and not math.isfinite(first.estimate):
            return math.nan, math.nan
        if self.rules is not None and method == NORMAL:
            return self.rules.interval(name, level, generalize)
        if self.rules is not None and generalize:
            return _in_quadrature(first, self.interval(name, method, level), self.rules.from_raters_alone(name, level))
        points: Iterable[Point] = self.points[name]
        if method == "adjusted" and self.known_weights is None:
            points = [replace(point, pseudo_weight=self.weights(name).alone) for point in points]
        if generalize:
            added, df = self.rater_spread.variance(name), self.rater_spread.df
            points = [replace(point, se=math.sqrt(point.se**2 + added), rater_df=df) for point in points]
        return hull([interval_by_rule(method, point, level) for point in points])


def _in_quadrature(point: Point, of_subjects: Interval, of_raters: Interval | None) -> Interval:
    """Two independent sources of doubt add up as squares, on each side of the estimate (Zou and Donner, 2008)."""
    if of_raters is None:
        return of_subjects
    k = point.estimate
    below = math.hypot(k - of_subjects[0], max(k - of_raters[0], 0))
    above = math.hypot(of_subjects[1] - k, max(of_raters[1] - k, 0))
    return hull([of_subjects, (max(k - below, point.least), min(k + above, point.most))])


def _weights(
    coefficients: dict[str, Coefficient], sample: Sample, influence: Floats, vcov: Floats
) -> dict[str, Weights]:
    """Each coefficient's m for the adjusted interval: see effective_size.py."""
    found, subjects, units = {}, sample.subjects, sample.units
    for (name, one), own, variance in zip(coefficients.items(), influence, vcov.diagonal().tolist(), strict=True):
        if one.sizes is not None and one.pseudo_weight is None:
            found[name] = of_share(
                one.statistic.value, variance, sample.sized_units(one.sizes), sample.stores[0].total(one.sizes)
            )
        elif one.pseudo_weight is None:
            raise AgreementError("The adjusted interval is for kappa and Krippendorff's alpha. Use the default one.")
        elif sample.clusters is None:
            found[name] = Weights(*[one.pseudo_weight(subjects)] * 2)
        else:
            plain = float(sample.if_independent(own[None])[0, 0])
            typical = subjects / sample.sized_units(np.ones(len(own)))
            found[name] = in_clusters(one.pseudo_weight(subjects), variance, plain, typical, subjects / units)
    return found
