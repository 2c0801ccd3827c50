"""Coefficients worked out on a sample."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from agreekit.arrays import Floats
from agreekit.errors import AgreementError
from agreekit.inference import resampling
from agreekit.inference.delta import Coefficient
from agreekit.inference.intervals import Interval, Point, interval_by_rule
from agreekit.inference.sample import Sample


@dataclass(frozen=True)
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

    @classmethod
    def of(
        cls, sample: Sample, coefficients: dict[str, Coefficient], refit: resampling.Refit, default_interval: str
    ) -> "Evidence":
        rows = len(sample.frequency)
        influence = np.empty((len(coefficients), rows))
        for coefficient, values in zip(coefficients.values(), influence, strict=True):
            coefficient.statistic.influence(rows, out=values)
        vcov = sample.covariance(influence)
        vcov.flags.writeable = False
        points = {}
        for (name, coefficient), variance in zip(coefficients.items(), vcov.diagonal(), strict=True):
            value, se = coefficient.statistic.value, math.sqrt(variance)
            point = Point(
                value,
                se,
                sample.units,
                sample.clusters is not None,
                coefficient.least,
                informative=coefficient.informative,
            )
            rivals = coefficient.rivals()
            if rivals and np.ptp([value, *(rival.value for rival in rivals)]) > max(se / 10, 1e-9):
                variances = sample.covariance(np.stack([rival.influence(rows) for rival in rivals])).diagonal()
                ends = zip(rivals, np.sqrt(variances).tolist(), strict=True)
                points[name] = (point, *(replace(point, estimate=rival.value, se=se) for rival, se in ends))
            else:
                points[name] = (point,)
        weights = _pseudo_weights(coefficients, sample) if default_interval == "adjusted" else None
        if default_interval == "widened" and not any(found[0].is_small for found in points.values()):
            default_interval = "fisher"
        return cls(sample, refit, influence, vcov, points, weights, default_interval)

    def intervals(self, method: str, level: float) -> dict[str, Interval]:
        weights = self.pseudo_weights
        if weights is None and method == "adjusted":
            weights = _pseudo_weights(self.refit(self.sample.stores), self.sample)
        return {
            name: hull(
                interval_by_rule(method, replace(point, pseudo_weight=weights[name]) if weights else point, level)
                for point in points
            )
            for name, points in self.points.items()
        }


def _pseudo_weights(coefficients: dict[str, Coefficient], sample: Sample) -> dict[str, float]:
    weights = {}
    for name, coefficient in coefficients.items():
        if coefficient.pseudo_weight is None:
            raise AgreementError("The adjusted interval is for agreement coefficients. Use the default one, 'log'.")
        weights[name] = coefficient.pseudo_weight(sample.units)
    return weights


def hull(intervals: Iterable[Interval]) -> Interval:
    ends = np.array(list(intervals))
    return float(ends.min()), float(ends.max())
