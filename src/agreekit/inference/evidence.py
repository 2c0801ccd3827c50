"""Coefficients worked out on a sample."""

import math
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from itertools import chain

import numpy as np

from agreekit.arrays import Floats
from agreekit.errors import AgreementError
from agreekit.inference import resampling
from agreekit.inference.delta import Coefficient
from agreekit.inference.intervals import NORMAL, Interval, OwnRules, Point, interval_by_rule
from agreekit.inference.other_raters import RaterSpread, rater_spread
from agreekit.inference.sample import Sample
from agreekit.records import record


@record
class Evidence:
    """What intervals and tests are made from."""

    sample: Sample
    refit: resampling.Refit
    influence: Floats
    vcov: Floats
    # The reported fit first, then any equally likely ones that its interval must cover.
    points: dict[str, tuple[Point, ...]]
    # For the adjusted interval. None where that is not the default, since on measurements they are costly.
    pseudo_weights: dict[str, float] | None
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
        weights = _pseudo_weights(coefficients, sample) if default_interval == "adjusted" else None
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
                math.nan if weights is None else weights[name],
                informative=coefficient.informative,
                most=coefficient.most,
                ratings_each=coefficient.ratings_each or sample.ratings_each,
                kurtosis=kurtosis,
            )
            rivals = coefficient.rivals()
            if rivals and np.ptp([value, *(rival.value for rival in rivals)]) > max(se / 10, 1e-9):
                variances = sample.covariance(np.stack([rival.influence(rows) for rival in rivals])).diagonal()
                ends = zip(rivals, np.sqrt(variances).tolist(), strict=True)
                points[name] = (point, *(replace(point, estimate=rival.value, se=se) for rival, se in ends))
            else:
                points[name] = (point,)
        # Normal theory takes the subjects to be independent.
        method = NORMAL if rules is not None and sample.clusters is None else default_interval
        return cls(sample, refit, influence, vcov, points, weights, method, rules)

    @cached_property
    def worth(self) -> dict[str, float]:
        """For each coefficient, how many units stand against one pseudo-subject."""
        return self.pseudo_weights or {name: min(one.units, one.informative) for name, (one, *_) in self.points.items()}

    @cached_property
    def _adjusted_weights(self) -> dict[str, float]:
        return _pseudo_weights(self.refit(self.sample.stores), self.sample)

    @cached_property
    def rater_spread(self) -> RaterSpread:
        return rater_spread(self.sample, self.refit, list(self.points))

    def intervals(self, method: str, level: float, generalize: bool = False) -> dict[str, Interval]:
        return {name: self.interval(name, method, level, generalize) for name in self.points}

    def interval(self, name: str, method: str, level: float, generalize: bool = False) -> Interval:
        if method == NORMAL:
            if self.rules is None or self.default_interval != NORMAL:
                raise AgreementError(
                    "The normal interval is for `icc()` and `bland_altman()` without clusters.", code="bad-option"
                )
            is_defined = math.isfinite(self.points[name][0].estimate)
            return self.rules.interval(name, level, generalize) if is_defined else (math.nan, math.nan)
        points: Iterable[Point] = self.points[name]
        if method == "adjusted" and self.pseudo_weights is None:
            points = [replace(point, pseudo_weight=self._adjusted_weights[name]) for point in points]
        if generalize:
            added, df = self.rater_spread.variances[name], self.rater_spread.df
            points = [replace(point, se=math.sqrt(point.se**2 + added), rater_df=df) for point in points]
        return hull([interval_by_rule(method, point, level) for point in points])


def _pseudo_weights(coefficients: dict[str, Coefficient], sample: Sample) -> dict[str, float]:
    weights = {}
    for name, coefficient in coefficients.items():
        if coefficient.pseudo_weight is None:
            raise AgreementError("The adjusted interval is for kappa and Krippendorff's alpha. Use the default one.")
        weights[name] = coefficient.pseudo_weight(sample.units)
    return weights


def hull(intervals: Iterable[Interval]) -> Interval:
    ends = list(map(float, chain.from_iterable(intervals)))
    return (math.nan, math.nan) if any(map(math.isnan, ends)) else (min(ends), max(ends))
