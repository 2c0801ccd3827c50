"""Normal-theory intervals and tests for intraclass correlations and variances, from mean squares."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import NamedTuple, TypeVar

import numpy as np

from agreekit.arrays import Floats, spans
from agreekit.inference.intervals import Interval

SUBJECT, RATER, INTERACTION, ERROR = "subject", "rater", "interaction", "error"
_DRAWS, _RUN = 32_749, 8192
_PLACES = np.arange(float(_DRAWS))
_NODES = np.linspace(-4.5, 4.5, 257)

Number = TypeVar("Number", float, Floats)
Ratio = Callable[[Mapping[str, Floats]], Floats]


class FTest(NamedTuple):
    F: float
    df1: float
    df2: float
    p_value: float


@dataclass(frozen=True)
class MeanSquares:
    """With gaps these are the mean squares that the fitted variances would give, for the mean workloads."""

    squares: Mapping[str, float]
    df: Mapping[str, float]
    # How many times each variance counts in its mean square.
    counts: Mapping[str, float]
    exact: bool
    _sorted: dict[tuple[str, bool], Floats] = field(default_factory=dict, compare=False)

    @classmethod
    def implied(
        cls, variances: Mapping[str, float], df: Mapping[str, float], counts: Mapping[str, float]
    ) -> "MeanSquares":
        squares = {ERROR: variances[ERROR]}
        for name in (INTERACTION, SUBJECT, RATER):
            if name in variances:
                squares[name] = squares[_below(name, variances)] + counts[name] * variances[name]
        return cls(squares, df, counts, exact=False)

    def f_test(self) -> FTest:
        """Of the hypothesis that subjects do not differ."""
        from scipy.special import fdtrc

        below = _below(SUBJECT, self.squares)
        top, bottom = self.squares[SUBJECT], self.squares[below]
        ratio = top / bottom if bottom > 0 else math.inf if top > 0 else math.nan
        return FTest(ratio, self.df[SUBJECT], self.df[below], float(fdtrc(self.df[SUBJECT], self.df[below], ratio)))

    def consistency(self, level: float) -> Interval:
        """Exact for the subjects' variance against the error's alone."""
        ratio, top, bottom, _ = self.f_test()
        count = self.counts[SUBJECT]
        ends = ratio / _f_quantile(level, top, bottom), ratio * _f_quantile(level, bottom, top)
        lower, upper = (1 - count / (end + count - 1) for end in ends)
        return (lower, upper) if self.exact else (max(lower, 0.0), max(upper, 0.0))

    def published_agreement(self, level: float) -> Interval:
        """McGraw and Wong (1996), table 7."""
        rows, columns, error = (self.squares[name] for name in (SUBJECT, RATER, ERROR))
        k, n = self.counts[SUBJECT], self.counts[RATER]
        if columns + error == 0:
            return 1.0, 1.0
        rest = k * columns + (k * n - k - n) * error
        estimate = n * (rows - error) / (n * rows + rest)
        a, b = k * estimate * columns, (n * (1 - estimate) + k * estimate * (n - 1)) * error
        spread = a**2 / self.df[RATER] + b**2 / self.df[ERROR]
        # Only a negative estimate takes it below 1, and near 0 both limits collapse onto a point beside the estimate.
        df = max((a + b) ** 2 / spread, 1.0) if spread > 0 else self.df[ERROR]
        ends = rows / _f_quantile(level, n - 1, df), rows * _f_quantile(level, df, n - 1)
        lower, upper = (n * (end - error) / (n * end + rest) if n * end + rest > 0 else math.nan for end in ends)
        return lower, upper

    def pivot(self, name: str, of: Ratio, level: float, generalize: bool) -> Interval:
        """The generalised pivot of a function of the variances, each mean square being times df over a chi-square."""
        if (name, generalize) not in self._sorted:
            # In short runs, since the system would hand out fresh memory for each temporary of all the draws.
            with np.errstate(invalid="ignore", divide="ignore"):
                drawn = [of(self._drawn_variances(run, generalize)) for run in spans(_DRAWS, cells=_RUN)]
            self._sorted[name, generalize] = np.sort(np.concatenate(drawn))
        values, place = self._sorted[name, generalize], (1 - level) / 2 * _DRAWS - 0.5
        if place < 0:
            return -math.inf, math.inf
        lower, upper = np.interp([place, _DRAWS - 1 - place], _PLACES, values).tolist()
        return lower, upper

    def _drawn_variances(self, run: slice, generalize: bool) -> dict[str, Floats]:
        drawn = {
            part: square * _inverse_chi_square(self.df[part], place)[run]
            for place, (part, square) in enumerate(self.squares.items())
        }
        variances = components(drawn, self.counts)
        if RATER in variances and not generalize:
            variances[RATER] = self._of_these_raters(drawn[_below(RATER, drawn)], run)
        return variances if self.exact else {part: np.maximum(values, 0) for part, values in variances.items()}

    def _of_these_raters(self, noise: Floats, run: slice) -> Floats:
        """Their sum of squares is (shift + normal)^2 plus a central chi-square, and this solves for the shift."""
        df = self.df[RATER]
        central = (df - 1) / _inverse_chi_square(df - 1, 4)[run] if df > 1 else 0.0
        along = np.sqrt(np.maximum(df * self.squares[RATER] - noise * central, 0))
        shift: Floats = np.maximum(along - np.sqrt(noise) * _normal_scores(5)[run], 0)
        return shift**2 / (df * self.counts[RATER])

    def df_of_these_raters(self) -> float:
        """The mean square of given raters is a noncentral chi-square, as spread as a central one on this df."""
        below = self.squares[_below(RATER, self.squares)]
        ratio = max(self.squares[RATER] / below, 1.0) if below > 0 else 1e12
        return self.df[RATER] * ratio**2 / (2 * ratio - 1)


def components(squares: Mapping[str, Number], counts: Mapping[str, float]) -> dict[str, Number]:
    return {
        name: square if name == ERROR else (square - squares[_below(name, squares)]) * (1 / counts[name])
        for name, square in squares.items()
    }


def _below(name: str, present: Mapping[str, object]) -> str:
    """The mean square that this one equals if its own variance is zero."""
    return INTERACTION if name != INTERACTION and INTERACTION in present else ERROR


def _f_quantile(level: float, top: float, bottom: float) -> float:
    from scipy.special import fdtri

    return 1 / max(float(fdtri(bottom, top, (1 - level) / 2)), 1e-300)


@lru_cache(maxsize=16)
def _inverse_chi_square(df: float, dimension: int) -> Floats:
    """Kept, since a plan by power asks for the same draws hundreds of times."""
    from scipy.special import chdtri, ndtr

    at_nodes = np.log(np.maximum(chdtri(df, ndtr(_NODES)), 1e-300) / df)
    return np.exp(-np.interp(_normal_scores(dimension), _NODES, at_nodes))


@cache
def _normal_scores(dimension: int) -> Floats:
    """Evenly spread points in place of random draws, so that a limit is the same on every run."""
    from scipy.special import ndtri

    ranks = np.argsort(np.argsort(np.arange(_DRAWS) * math.sqrt((2, 3, 5, 7, 11, 13)[dimension]) % 1))
    return np.asarray(ndtri((ranks + 0.5) / _DRAWS))
