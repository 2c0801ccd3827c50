"""Variance components: by the analysis of variance on complete data, and otherwise by REML."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from agreekit.arrays import Array, Floats
from agreekit.estimators.components import fit_components
from agreekit.estimators.crossed import Cells
from agreekit.estimators.likelihood import centred, converged
from agreekit.inference.delta import Statistic
from agreekit.inference.mean_squares import ERROR, INTERACTION, RATER, SUBJECT, MeanSquares, components


@dataclass(frozen=True)
class Variances:
    parts: dict[str, Statistic]
    squares: MeanSquares
    convergence: dict[str, Any] | None = None


def by_anova(scores: Floats, frequency: Floats) -> tuple[Variances, Variances]:
    """The two-way and the one-way model, for scores laid out raters x rows. They are overwritten."""
    raters, subjects = len(scores), float(frequency.sum())
    levels = scores @ frequency / subjects
    scores -= levels[:, None]
    own = scores.mean(axis=0)
    scores -= own
    levels -= levels.mean()
    df = {SUBJECT: subjects - 1, RATER: raters - 1.0, ERROR: (subjects - 1) * (raters - 1)}

    def mean_square(shares: Floats, name: str) -> Statistic:
        value = float(shares @ frequency) / df[name]
        return Statistic.measured(_unless_rounding(value), lambda: centred(shares, frequency) * (subjects / df[name]))

    squares = {
        SUBJECT: mean_square(raters * own**2, SUBJECT),
        RATER: Statistic.measured(
            subjects * _unless_rounding(float(levels @ levels) / df[RATER]),
            lambda: (2 * subjects / df[RATER]) * (levels @ scores),
        ),
        ERROR: mean_square(np.einsum("ri,ri->i", scores, scores), ERROR),
    }
    within = (squares[RATER] * df[RATER] + squares[ERROR] * df[ERROR]) * (1 / (df[RATER] + df[ERROR]))
    counts = {SUBJECT: float(raters), RATER: subjects}
    return (
        _from_squares(squares, df, counts),
        _from_squares(
            {SUBJECT: squares[SUBJECT], ERROR: within}, {SUBJECT: df[SUBJECT], ERROR: df[RATER] + df[ERROR]}, counts
        ),
    )


def _unless_rounding(square: float) -> float:
    """The scores are standardised, so a mean square this small is zero."""
    return square if square > 1e-26 else 0.0


def _from_squares(squares: dict[str, Statistic], df: dict[str, float], counts: dict[str, float]) -> Variances:
    values = {name: square.value for name, square in squares.items()}
    return Variances(components(squares, counts), MeanSquares(values, df, counts, exact=True))  # type: ignore[type-var]


def degrees_of_freedom(cells: Cells, groups: int) -> dict[str, float]:
    """`groups` is the number of groups of raters that share no subject."""
    subjects, met = float(cells.frequency.sum()), float(cells.frequency @ cells.raters_by_row)
    raters = np.count_nonzero(cells.loads)
    df = {SUBJECT: subjects - 1, RATER: raters - 1.0, ERROR: met - subjects - raters + groups}
    return df | {INTERACTION: df[ERROR], ERROR: cells.scores - met} if cells.scores > met else df


def by_reml(cells: Cells, groups: int) -> Variances:
    """One-way if the cells have one rater."""
    df = {name: value for name, value in degrees_of_freedom(cells, groups).items() if name != RATER or value}
    fit = fit_components(cells, [name for name in df if name != ERROR], restricted=True)
    repeats = _harmonic_mean(cells.repeats, cells.weight) if cells.has_repeats else 1.0
    counts = {
        SUBJECT: repeats * _harmonic_mean(cells.raters_by_row, cells.frequency),
        RATER: repeats * _harmonic_mean(cells.loads[cells.loads > 0]),
        INTERACTION: repeats,
    }
    values = {name: part.value for name, part in fit.variances.items()}
    parts = {name: fit.variances[name] for name in (SUBJECT, RATER, INTERACTION, ERROR) if name in df}
    return Variances(parts, MeanSquares.implied(values, df, counts), converged(fit.iterations, fit.shortfall))


def _harmonic_mean(values: Array, weights: Floats | None = None) -> float:
    return 1 / float(np.average(1 / values, weights=weights))
