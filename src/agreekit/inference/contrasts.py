"""Intervals for the differences between k estimates. docs/methods.md gives the rules, under Differences.

Each rule is a function from the confidence level to a k x k matrix, whose entry (a, b) is the lower limit of estimate a
minus estimate b. The upper limit is minus the entry (b, a).
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from agreekit._util.arrays import Floats, ratio
from agreekit.inference.evidence import Evidence
from agreekit.inference.intervals import Point, student
from agreekit.inference.p_values import AtLevel

LowerLimits = Callable[[float], Floats]


@dataclass(frozen=True)
class Contrasts:
    """Each estimate is a coefficient's name in some evidence. `covariance` is that from the choice of subjects."""

    sides: Sequence[tuple[Evidence, str]]
    covariance: Floats
    paired: bool

    @cached_property
    def _points(self) -> list[Point]:
        return [evidence.points[name][0] for evidence, name in self.sides]

    @cached_property
    def estimates(self) -> Floats:
        return np.array([point.estimate for point in self._points])

    @cached_property
    def se(self) -> Floats:
        return np.sqrt(_of_differences(self.covariance))

    @property
    def have_a_unit(self) -> bool:
        return any(math.isinf(point.most) for point in self._points)

    def by_default(self) -> LowerLimits:
        if all(evidence.default_interval == "adjusted" for evidence, _ in self.sides):
            return self.adjusted(generalize=False)
        return self.recovered([partial(one.interval, name, one.default_interval) for one, name in self.sides])

    def adjusted(self, generalize: bool) -> LowerLimits:
        """Each fit gets one pseudo-subject at chance and one in full agreement (Agresti and Caffo, 2000).

        An estimate k moves to c = (m k + 1) / (m + 2). Its error shrinks by m / (m + 2), and the two pseudo-subjects
        add (c² + (1 - c)²) / (m + 2)² to its variance.
        """
        m = np.array([evidence.weights(name).in_difference for evidence, name in self.sides])
        centres, kept = (m * self.estimates + 1) / (m + 2), m / (m + 2)
        covariance = self.covariance + np.diag([point.unseen**2 for point in self._points])
        df = np.array([min(point.units, point.sized_units) - 1 for point in self._points])
        df = np.minimum.outer(df, df) if self.paired else np.add.outer(df, df)
        if generalize:
            raters = np.array([evidence.rater_spread.df for evidence, _ in self.sides])
            covariance, df = covariance + self._from_raters, np.minimum(df, np.minimum.outer(raters, raters))
        added = (centres**2 + (1 - centres) ** 2) / (m + 2) ** 2
        limits = _by_student(centres, covariance * np.outer(kept, kept) + np.diag(added), df)
        return lambda level: np.minimum(limits(level), _differences(self.estimates))

    def wald(self, df: float) -> LowerLimits:
        return lambda level: _differences(self.estimates) - student(level, df) * self.se

    def student(self) -> LowerLimits:
        """The paired t interval, or Welch's."""
        df = np.array([point.units - 1 for point in self._points])
        scale = np.sqrt([1.0 if point.clustered else point.units / (point.units - 1) for point in self._points])
        covariance = self.covariance * np.outer(scale, scale)
        own = covariance.diagonal() / (covariance.diagonal().max() or 1.0)
        welch = ratio(np.add.outer(own, own) ** 2, np.add.outer(own**2 / df, own**2 / df), 1.0)
        return _by_student(self.estimates, covariance, np.minimum.outer(df, df) if self.paired else welch)

    def recovered(self, rules: Sequence[AtLevel], general: Sequence[AtLevel] | None = None) -> LowerLimits:
        """From each estimate's own interval (Zou and Donner, 2008), or from the `general` one for other raters.

        If a's interval reaches u below it, b's reaches v above it, and their correlation is r, the lower limit lies
        sqrt(u² + v² - 2 r u v) below the difference.
        """
        correlation = _correlation(self.covariance)

        def distances(own: Sequence[AtLevel], level: float) -> Floats:
            """How far each interval reaches below and above. A bound keeps infinity out of the products."""
            ends: Floats = np.array([rule(level) for rule in own]).T
            return np.array([self.estimates - ends[0], ends[1] - self.estimates], dtype=float).clip(0, 1e150)

        def limits(level: float) -> Floats:
            whole = plain = distances(rules, level)
            shared = correlation * np.outer(*plain)
            if general is not None:
                whole = distances(general, level)
                shared += _correlation(self._from_raters) * np.outer(*np.sqrt(np.maximum(whole**2 - plain**2, 0)))
            margin = np.sqrt(np.maximum(np.add.outer(*whole**2) - 2 * shared, 0))
            return _differences(self.estimates) - np.where(margin > 1e100, np.inf, margin)

        return limits

    def resampled(self, values: Floats) -> LowerLimits:
        """The percentile interval, from values laid out estimates x resamples."""
        ordered = [np.sort(own - values, axis=1) for own in values]
        return lambda level: np.array([np.quantile(own, (1 - level) / 2, axis=1) for own in ordered])

    @cached_property
    def _from_raters(self) -> Floats:
        """The covariance from raters with the same name. It is known only where they are left out in turn."""
        if any(evidence.rules is not None for evidence, _ in self.sides):
            return np.zeros_like(self.covariance)
        panels = [evidence.sample.ratings.stores[0].names for evidence, _ in self.sides]
        place = {name: at for at, name in enumerate({name for panel in panels for name in panel})}
        moves = np.zeros((len(panels), len(place)))
        for own, panel, (evidence, name) in zip(moves, panels, self.sides, strict=True):
            own[[place[rater] for rater in panel]] = evidence.rater_spread.moves[name]
        return moves @ moves.T


def _differences(values: Floats) -> Floats:
    return np.subtract.outer(values, values)


def _of_differences(covariance: Floats) -> Floats:
    """The variance of each difference."""
    return np.asarray(np.maximum(np.add.outer(covariance.diagonal(), covariance.diagonal()) - 2 * covariance, 0))


def _correlation(covariance: Floats) -> Floats:
    spread = np.sqrt(covariance.diagonal())
    return ratio(covariance, np.outer(spread, spread))


def _by_student(centres: Floats, covariance: Floats, df: Floats) -> LowerLimits:
    from scipy.special import stdtrit

    se, (distinct, place) = np.sqrt(_of_differences(covariance)), np.unique(np.maximum(df, 1), return_inverse=True)
    return lambda level: _differences(centres) + stdtrit(distinct, (1 - level) / 2)[place.reshape(se.shape)] * se
