"""The delta method: numbers that carry their influence through arithmetic.

An influence array (rows,) says how far one subject of each row moves an estimate, times the number of subjects n. Its
mean over the subjects is 0, and the variance of the estimate is the sum of its squares over n².
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

import numpy as np

from agreekit._util.arrays import Bools, Floats, spans
from agreekit.kernels.base import RESOLUTION

_Number = TypeVar("_Number", float, Floats)
Terms = tuple[tuple[float, Callable[[], Floats]], ...]


@dataclass(frozen=True)
class Statistic:
    """An estimate, with its slope in each measured quantity behind it.

    Influence values are computed on demand, so a resample pays only for the estimate.
    """

    value: float
    terms: Terms = ()

    @classmethod
    def measured(cls, value: float, influence: Callable[[], Floats]) -> "Statistic":
        """A quantity whose `influence` is known directly."""
        return cls(float(value), ((1.0, cache(influence)),))

    def through(self, value: float, slope: float) -> "Statistic":
        """A function of this statistic, given by its value and derivative here."""
        return Statistic(value, tuple([(slope * inner, source) for inner, source in self.terms]))

    def __add__(self, other: "Statistic") -> "Statistic":
        return Statistic(self.value + other.value, self.terms + other.terms)

    def __sub__(self, other: "Statistic") -> "Statistic":
        return self + other * -1.0

    def __mul__(self, factor: float) -> "Statistic":
        return self.through(self.value * factor, factor)

    def times(self, other: "Statistic") -> "Statistic":
        return Statistic(self.value * other.value, (self * other.value + other * self.value).terms)

    def sqrt(self) -> "Statistic":
        root = math.sqrt(max(self.value, 0))
        return self.through(root, 0.5 / root if root else 0.0)

    def among(self, rows: Bools, factor: float) -> "Statistic":
        """A statistic of some rows as one of all rows, which hold `factor` times as many subjects."""

        def influence() -> Floats:
            values = np.zeros(len(rows))
            values[rows] = factor * self.influence(int(rows.sum()))
            return values

        return Statistic.measured(self.value, influence)

    def influence(self, rows: int, out: Floats | None = None) -> Floats:
        """The sum over the terms of slope times influence, (rows,). It is NaN if the value is."""
        total = np.empty(rows) if out is None else out
        if not (self.terms and math.isfinite(self.value)):
            total.fill(0.0 if math.isfinite(self.value) else np.nan)
            return total
        (first_slope, first), *others = [(slope, source()) for slope, source in self.terms]
        for span in spans(rows):
            part = np.multiply(first[span], first_slope, out=total[span])
            for slope, values in others:
                part += slope * values[span]
        return total


def ratio_of_sums(frequency: Floats, top: Floats, bottom: Floats) -> Statistic:
    """r = sum(top) / sum(bottom) over the subjects, with the influence (top - r bottom) / mean(bottom).

    Each array has one entry for a row. The ratio is NaN if the bottom adds up to 0.
    """
    if not (total := float(frequency @ bottom)) > 0:
        return Statistic(math.nan)
    value = float(frequency @ top) / total
    return Statistic.measured(value, lambda: (top - value * bottom) * (frequency.sum() / total))


def weighted_sum(statistics: Iterable[Statistic], weights: Iterable[float]) -> Statistic:
    """A statistic with the weight 0 is left out, so that its influence is never computed."""
    pairs = zip(statistics, weights, strict=True)
    return sum((one * float(weight) for one, weight in pairs if weight), Statistic(0.0))


def chance_corrected(observed: Statistic, expected: Statistic, resolution: float = RESOLUTION) -> Statistic:
    """1 - D/E, with the influence -a / E + D b / E² if D has a and E has b. NaN unless E exceeds `resolution`."""
    if not expected.value > resolution:
        return Statistic(math.nan)
    value, on_observed, on_expected = _with_slopes(observed.value, expected.value)
    return Statistic(value, (observed * on_observed + expected * on_expected).terms)


def chance_corrected_each(
    observed: Floats | float, expected: Floats | float, resolution: float = RESOLUTION
) -> tuple[Floats, Floats, Floats]:
    """1 - D/E elementwise, and its slopes in D and in E. All three are NaN unless E exceeds `resolution`."""
    return _with_slopes(np.asarray(observed), np.where(np.greater(expected, resolution), expected, np.nan))


def _with_slopes(observed: _Number, expected: _Number) -> tuple[_Number, _Number, _Number]:
    return 1 - observed / expected, -1 / expected, observed / expected / expected


@dataclass(frozen=True)
class Coefficient:
    """A coefficient with what its intervals need."""

    statistic: Statistic
    # `effective_size.pseudo_weight` for a greatest number of subjects; None where the adjusted rule does not apply.
    pseudo_weight: Callable[[float], float] | None = None
    # The lowest value that it can take, as `most` is the highest.
    least: float = -1.0
    # The same coefficient at other, equally likely fits.
    equally_likely: Callable[[], list[Statistic]] = list
    # The effective number of subjects, where gaps make that fewer than there are.
    informative: float = math.inf
    most: float = 1.0
    # For the intraclass transform, where that is not the subjects' mean number of ratings.
    ratings_each: float | None = None
    # The variance that comes from estimating a part of it by simulation.
    noise: float = 0.0
    # The variance that it would have if raters were independent; NaN where no formula applies.
    null_variance: Callable[[], float] = lambda: math.nan
    # Each row's number of objects or its duration, by which few large units count as few. A share of objects then
    # needs no `pseudo_weight`.
    sizes: Floats | None = None
    # Whether the estimate may lack a rare pattern of ratings that its standard error cannot know of.
    may_miss_patterns: bool = False
