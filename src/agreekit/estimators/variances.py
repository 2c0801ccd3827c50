"""Variance components: by the analysis of variance on complete data, and otherwise by REML."""

from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from agreekit.arrays import Array, Floats
from agreekit.estimators.components import fit_components
from agreekit.estimators.crossed import Cells
from agreekit.estimators.likelihood import centred, converged
from agreekit.inference.delta import Statistic
from agreekit.inference.from_sums import FromSums, side_by_side
from agreekit.inference.mean_squares import ERROR, INTERACTION, RATER, SUBJECT, MeanSquares, components

_Square = TypeVar("_Square", Statistic, Floats)


@dataclass(frozen=True)
class Variances:
    parts: dict[str, Statistic]
    squares: MeanSquares
    convergence: dict[str, Any] | None = None


def by_anova(scores: Floats, frequency: Floats) -> tuple[Variances, Variances]:
    """The two-way and the one-way model, for scores laid out raters x rows. They are overwritten."""
    raters, subjects = len(scores), float(frequency.sum())
    own, levels = _take_out_effects(scores, frequency)
    df = _complete_df(subjects, raters)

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
    counts, within_df = {SUBJECT: float(raters), RATER: subjects}, df[RATER] + df[ERROR]
    return (
        _from_squares(squares, df, counts),
        _from_squares(_one_way(squares, df), {SUBJECT: df[SUBJECT], ERROR: within_df}, counts),
    )


def anova_from_sums(scores: Floats, frequency: Floats) -> FromSums[tuple[dict[str, Floats], dict[str, Floats]]]:
    """The variances of `by_anova` in resamples. Sums about the whole sample's effects lose few digits."""
    raters, (own, levels) = len(scores), _take_out_effects(scores, frequency)

    def variances(sums: Floats) -> tuple[dict[str, Floats], dict[str, Floats]]:
        subjects = np.where(sums[:, 0] < 2, np.nan, sums[:, 0])
        means, df = sums / subjects[:, None], _complete_df(subjects, raters)
        (own_mean, own_square, error_square), shifts = means[:, 1:4].T, means[:, 4:]
        spreads = {
            SUBJECT: raters * (own_square - own_mean**2),
            RATER: np.square(levels + shifts).sum(axis=1),
            ERROR: error_square - np.square(shifts).sum(axis=1),
        }
        squares = {name: subjects * np.maximum(spread, 0) / df[name] for name, spread in spreads.items()}
        counts: dict[str, Any] = {SUBJECT: raters, RATER: subjects}
        return components(squares, counts), components(_one_way(squares, df), counts)

    terms = np.vstack([np.ones_like(own), own, own**2, np.square(scores).sum(axis=0), scores])
    return FromSums(side_by_side(terms.T), variances)


def _take_out_effects(scores: Floats, frequency: Floats) -> tuple[Floats, Floats]:
    """The subjects' and the raters' effects. What they leave stays in `scores`."""
    levels = scores @ frequency / frequency.sum()
    scores -= levels[:, None]
    own = scores.mean(axis=0)
    scores -= own
    return own, levels - levels.mean()


def _complete_df(subjects: float | Floats, raters: int) -> dict[str, Any]:
    return {SUBJECT: subjects - 1, RATER: raters - 1.0, ERROR: (subjects - 1) * (raters - 1)}


def _one_way(squares: dict[str, _Square], df: dict[str, Any]) -> dict[str, _Square]:
    within = (squares[RATER] * df[RATER] + squares[ERROR] * df[ERROR]) * (1 / (df[RATER] + df[ERROR]))
    return {SUBJECT: squares[SUBJECT], ERROR: within}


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
