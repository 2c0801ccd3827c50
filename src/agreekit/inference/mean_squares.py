"""Normal-theory intervals and tests for variances and their ratios, from mean squares.

A term is the factors whose joint level has an effect, such as ("subject", "rater"). With p terms, every array here has
p entries along each axis, in the order of the terms. docs/methods.md gives the rules, under Variance components.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from agreekit._util.arrays import Bools, Floats
from agreekit.inference.intervals import Interval

Term = tuple[str, ...]

SUBJECT, RATER, SESSION = "subject", "rater", "session"
# The factor that tells apart ratings which share every other level.
REPEAT = "repeat"
_DRAWS = 32_749
_NODES = np.linspace(-4.5, 4.5, 257)


class FTest(NamedTuple):
    F: float
    df1: float
    df2: float
    p_value: float


class Ratio(NamedTuple):
    """The coefficient S / (S + N), as the weight of each term's variance in the signal S and in the noise N."""

    signal: Floats
    noise: Floats

    @classmethod
    def of(
        cls,
        terms: Sequence[Term],
        fixed: Collection[str] = (),
        absolute: bool = True,
        levels: Mapping[str, float] | None = None,
    ) -> "Ratio":
        """Phi if `absolute`, else G, for a mean over so many `levels` of each facet (Brennan, 2001, chapter 4)."""
        weights = np.array([1 / math.prod((levels or {}).get(factor, 1) for factor in term) for term in terms])
        has_subject = np.array([SUBJECT in term for term in terms])
        is_fixed = np.array([set(term) <= {SUBJECT, *fixed} for term in terms])
        return cls(weights * (has_subject & is_fixed), weights * (~is_fixed & (has_subject | absolute)))


@dataclass(frozen=True)
class MeanSquares:
    """E(squares) = expected @ variances. Each square is taken for an independent chi-square on its `df`, scaled."""

    terms: tuple[Term, ...]
    squares: Floats
    df: Floats
    # Upper triangular, since a mean square holds its own variance and only those of later terms.
    expected: Floats
    _draws: dict[Term, Floats] = field(default_factory=dict, compare=False)

    @cached_property
    def to_variances(self) -> Floats:
        return np.asarray(np.linalg.inv(self.expected), dtype=float)

    @cached_property
    def _shares(self) -> Floats:
        """Variances x mean squares: what each mean square adds to each variance."""
        return self.to_variances * self.squares

    @property
    def variances(self) -> Floats:
        return np.asarray(self._shares.sum(axis=1))

    def f_test(self, ratio: Ratio) -> FTest:
        """The F test that the signal is 0: its own mean squares over those that are taken off them."""
        from scipy.special import fdtrc

        parts, is_signal = ratio.signal @ self._shares, ratio.signal > 0
        top, bottom = float(parts[is_signal].sum()), -float(parts[~is_signal].sum())
        value = top / bottom if bottom > 0 else math.inf if top > 0 else math.nan
        df1, df2 = self._satterthwaite(parts, is_signal), self._satterthwaite(parts, ~is_signal)
        return FTest(value, df1, df2, float(fdtrc(df1, df2, max(value, 0.0))))

    def published(self, ratio: Ratio, level: float) -> Interval:
        """McGraw and Wong (1996), table 7, in a form that takes any ratio."""
        signal, noise, is_signal = ratio.signal @ self._shares, ratio.noise @ self._shares, ratio.signal > 0
        # These add up to 0, so the signal's side over the other is an F ratio where the estimate is the truth.
        parts = signal * noise.sum() - noise * signal.sum()
        top, bottom = self._satterthwaite(parts, is_signal), self._satterthwaite(parts, ~is_signal)
        ends = []
        for factor in (1 / _f_quantile(level, top, bottom), _f_quantile(level, bottom, top)):
            scaled = np.where(is_signal, factor, 1.0)
            total = float((signal + noise) @ scaled)
            ends.append(float(signal @ scaled) / total if total > 0 else -math.inf)
        return ends[0], ends[1]

    def _satterthwaite(self, parts: Floats, side: Bools) -> float:
        """Satterthwaite's degrees of freedom for a sum of mean squares c: (sum c)² / sum(c² / df).

        They are at least 1, since below that both limits would collapse onto one point.
        """
        if not (spread := float(np.sum(parts[side] ** 2 / self.df[side]))) > 0:
            return float(self.df[np.flatnonzero(side)[-1]])
        return max(float(parts[side].sum()) ** 2 / spread, 1.0)

    def drawn(self, others: Term) -> Floats:
        """The variances' generalised pivots, (terms, draws). Each mean square is multiplied by df over a chi-square.

        They are for other levels of the factors in `others`, and for this study's levels of the rest.
        """
        if others not in self._draws:
            has_subject = np.array([SUBJECT in term for term in self.terms])
            is_drawn = np.where(has_subject, SUBJECT in others, [bool({*term} & {*others}) for term in self.terms])
            squares = np.repeat(self.squares[:, None], _DRAWS, axis=1)
            for place in np.flatnonzero(is_drawn).tolist():
                squares[place] *= _inverse_chi_square(self.df[place], place)
            noise = self.expected[:, has_subject] @ (self.to_variances[has_subject] @ squares)
            for place in np.flatnonzero(~is_drawn).tolist() if SUBJECT in others else ():
                squares[place] = self._at_these_levels(place, np.maximum(noise[place], 0))
            self._draws[others] = self.to_variances @ squares
        return self._draws[others]

    def _at_these_levels(self, place: int, noise: Floats) -> Floats:
        """With fixed effects a sum of squares is (shift + normal)^2 plus a chi-square. This solves for the shift."""
        df = max(self.df[place], 1.0)
        central = (df - 1) / _inverse_chi_square(df - 1, place) if df > 1.001 else 0.0
        along = np.sqrt(np.maximum(df * self.squares[place] - noise * central, 0))
        shift: Floats = np.maximum(along - np.sqrt(noise) * _normal_scores(len(self.terms) + place), 0)
        return noise + shift**2 / df

    def pivot(self, ratio: Ratio, level: float, others: Term) -> Interval:
        """The interval of a ratio for other levels of these factors (Weerahandi, 1993)."""
        variances = self.drawn(others)
        signal, total = ratio.signal @ variances, (ratio.signal + ratio.noise) @ variances
        return central(np.divide(signal, total, out=np.full(_DRAWS, -1.0), where=total > 0), level)


def central(draws: Floats, level: float) -> Interval:
    """The limits that leave equally many draws on each side. They are infinite where the draws are too few."""
    if (place := (1 - level) / 2 * len(draws) - 0.5) < 0:
        return -math.inf, math.inf
    lower, upper = np.interp([place, len(draws) - 1 - place], np.arange(len(draws)), np.sort(draws)).tolist()
    return lower, upper


def _f_quantile(level: float, top: float, bottom: float) -> float:
    from scipy.special import fdtri

    return 1 / max(float(fdtri(bottom, top, (1 - level) / 2)), 1e-300)


@lru_cache(maxsize=16)
def _inverse_chi_square(df: float, dimension: int) -> Floats:
    """df over a chi-square variable, (draws,). Draws with different values of `dimension` act as independent."""
    from scipy.special import chdtri, ndtr

    at_nodes = np.log(np.maximum(chdtri(df, ndtr(_NODES)), 1e-100) / df)
    return np.exp(-np.interp(_normal_scores(dimension), _NODES, at_nodes))


@cache
def _normal_scores(dimension: int) -> Floats:
    """Normal quantiles (draws,), in the order of the fractional parts of the multiples of a prime's root.

    Such sequences fill space evenly, so a limit is precise and the same on every run.
    """
    from scipy.special import ndtri

    primes = [number for number in range(2, 128) if all(number % factor for factor in range(2, number))]
    ranks = np.argsort(np.argsort(np.arange(_DRAWS) * math.sqrt(primes[dimension]) % 1))
    return np.asarray(ndtri((ranks + 0.5) / _DRAWS))
