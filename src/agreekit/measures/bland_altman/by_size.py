"""Limits of agreement that follow the size of the measurement (Bland and Altman, 1999, section 3.2)."""

import math
from dataclasses import dataclass

import numpy as np

from agreekit._util.arrays import Floats, ratio
from agreekit.estimators.differences import MULTIPLIER
from agreekit.inference.intervals import student
from agreekit.inference.sample import Sample
from agreekit.messages.errors import NotIdentifiedError

# The standard deviation of a normal variable, over its mean absolute value.
_SD_PER_ABSOLUTE = math.sqrt(math.pi / 2)


def scatter_p_value(sizes: Floats, apart: Floats, frequency: Floats) -> float:
    """The usual test of a slope in the absolute residuals, on each subject's mean of them.

    If the scatter does not change, no robust error is needed, and one would lose its power to the largest sizes.
    """
    from scipy.special import stdtr

    given = np.isfinite(apart)
    weights, df = given * frequency, frequency @ given.any(axis=0) - 2
    if df < 2:
        return 1.0

    def centred(values: Floats, weights: Floats) -> Floats:
        return np.asarray(np.nan_to_num(values) - np.average(np.nan_to_num(values), weights=weights))

    x, y = centred(sizes, weights), centred(apart, weights)
    residuals = np.abs(y - x * ratio((weights * x * y).sum(), (weights * x * x).sum()))
    copies = frequency * given.any(axis=0)
    x, y = (centred(ratio((one * given).sum(axis=0), given.sum(axis=0)), copies) for one in (x, residuals.round(12)))
    explained = float(ratio((copies @ (x * y)) ** 2, (copies @ x**2) * (copies @ y**2)))
    return float(2 * stdtr(df, -math.sqrt(df * explained / max(1 - explained, 1e-12))))


@dataclass(frozen=True)
class BySize:
    """The bias and the standard deviation as straight lines in the size.

    `lines` has the intercept and the slope of each, about the `centre` of the sizes, and `covariance` is theirs (4, 4).
    """

    centre: float
    lines: Floats
    covariance: Floats
    df: float
    residual_sd: float
    # Of the slope of the bias, and of that of the absolute residuals.
    p_values: tuple[float, float]

    @classmethod
    def of(cls, sizes: Floats, apart: Floats, sample: Sample) -> "BySize":
        """From the means and the differences of pairs (sessions, rows), with NaN for gaps.

        The scatter gets a slope only if that of the absolute residuals is significant at 5%. The covariance comes from
        each subject's influence, so it allows for replicates, and residuals are inflated by their leverage (HC3).
        """
        from scipy.special import stdtr

        given = np.isfinite(apart)
        weights, df = given * sample.frequency, min(sample.units, float(sample.frequency @ given.any(axis=0))) - 2
        centre = float(np.average(np.nan_to_num(sizes), weights=weights))
        design = np.stack([given, np.nan_to_num(sizes - centre)]) * given
        squares = np.einsum("ksi,si->k", design**2, weights)
        if df < 2 or not squares[1] > 0:
            raise NotIdentifiedError("Limits that follow the size need four or more subjects, of different sizes.")
        rates = design / squares[:, None, None]
        kept = np.maximum(1 - (rates * design).sum(axis=0), 1e-6)

        def regressed(values: Floats) -> tuple[Floats, Floats, Floats, float]:
            """The line, the residuals, each row's influence on the line (2, rows), and the slope's p-value."""
            line = np.einsum("ksi,si->k", rates, values * weights)
            residuals = values - np.einsum("k,ksi->si", line, design)
            influence = sample.subjects * np.einsum("ksi,si->ki", rates, residuals / kept)
            se = math.sqrt(sample.covariance(influence)[1, 1])
            return line, residuals, influence, float(2 * stdtr(df, -abs(line[1]) / se)) if se else float(not line[1])

        bias, residuals, of_bias, bias_p = regressed(np.nan_to_num(apart))
        scatter, _, of_scatter, _ = regressed(np.abs(residuals))
        scatter_p = scatter_p_value(sizes, apart, sample.frequency)
        scatter, of_scatter = _SD_PER_ABSOLUTE * scatter, _SD_PER_ABSOLUTE * of_scatter
        sd = math.sqrt((weights * residuals**2).sum() / (squares[0] - 2))
        if not scatter_p < 0.05:
            moves = sample.subjects * (rates[0] * ((residuals / kept) ** 2 - sd**2)).sum(axis=0) / (2 * sd or 1.0)
            scatter, of_scatter = np.array([sd, 0.0]), np.stack([moves, np.zeros_like(moves)])
        covariance = sample.covariance(np.vstack([of_bias, of_scatter]))
        return cls(centre, np.stack([bias, scatter]), covariance, df, sd, (bias_p, scatter_p))

    def at(self, size: float, sign: int, level: float) -> Floats:
        """The bias for `sign` 0, or the lower or the upper limit for -1 or 1, with its confidence limits."""
        along = np.array([1.0, size - self.centre])
        # A line for the scatter may fall below zero at one end.
        weights = np.concatenate([along, sign * MULTIPLIER * along * (self.lines[1] @ along > 0)])
        margin = student(level, self.df) * math.sqrt(max(weights @ self.covariance @ weights, 0))
        return np.asarray(weights @ self.lines.ravel() + np.array([0, -margin, margin]))

    def equations(self) -> Floats:
        """The intercept at size 0 and the slope, of the bias and of the standard deviation."""
        return np.stack([self.lines[:, 0] - self.centre * self.lines[:, 1], self.lines[:, 1]], axis=1)
