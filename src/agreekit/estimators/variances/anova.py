"""The analysis of variance of a complete grid, in which every subject has a score at every level of each facet.

Scores are laid out with an axis for each facet and then one for the rows. A model with fewer terms than the crossed
one, such as the one-way model, pools each crossed term into the first of its own terms that holds it.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from agreekit._util.arrays import Floats
from agreekit.estimators.likelihood import centred
from agreekit.estimators.variances.design import Variances, subsets
from agreekit.inference.delta import Statistic, weighted_sum
from agreekit.inference.from_sums import FromSums, side_by_side
from agreekit.inference.mean_squares import SUBJECT, MeanSquares, Term

# The scores are standardised, so a sum of squares per subject that is this small is rounding error.
_ROUNDING = 1e-26


def effects(scores: Floats, facets: Term) -> dict[Term, Floats]:
    """Each row's effects of each set of facets, laid out levels x rows. `scores` is overwritten.

    They are scaled so that their squares add up to those of the row's scores.
    """
    found = {}
    for subset in subsets(facets)[:-1]:
        means = scores.mean(axis=tuple(axis for axis, name in enumerate(facets) if name not in subset), keepdims=True)
        scores -= means
        found[subset] = means.reshape(-1, scores.shape[-1]) * math.sqrt(scores.size / means.size)
    return found | {facets: scores.reshape(-1, scores.shape[-1])}


def sums_of_squares(scores: Floats, facets: Term, frequency: Floats) -> dict[Term, Statistic]:
    """Of each crossed term, divided by the number of subjects. `scores` is overwritten."""
    found = {}
    for subset, own in effects(scores, facets).items():
        found[subset], found[SUBJECT, *subset] = _between_and_within(own, frequency)
    del found[()]
    return found


def _between_and_within(own: Floats, frequency: Floats) -> tuple[Statistic, Statistic]:
    """The square of the mean effect, and the mean square of the subjects' departures from it."""
    mean = own @ frequency / frequency.sum()
    own -= mean[:, None]
    squares = np.einsum("li,li->i", own, own)
    return (
        Statistic.measured(mean @ mean, lambda: 2 * mean @ own),
        Statistic.measured(squares @ frequency / frequency.sum(), lambda: centred(squares, frequency)),
    )


def by_anova(
    squares: Mapping[Term, Statistic], levels: Mapping[str, int], subjects: float, terms: Sequence[Term]
) -> Variances:
    """The variances that make each mean square equal its expectation, from `sums_of_squares`.

    A term's expected mean square adds up the variance of each term that holds it, times that term's scores per level.
    """
    sizes = {**levels, SUBJECT: subjects}
    pooled, df = _pooled(squares, sizes, terms, Statistic(0.0))
    means = [one * (subjects / own if one.value > _ROUNDING else 0.0) for one, own in zip(pooled, df, strict=True)]
    expected = np.array(
        [[_count(other, sizes) if set(term) <= set(other) else 0.0 for other in terms] for term in terms]
    )
    table = MeanSquares(tuple(terms), np.array([one.value for one in means]), np.array(df, dtype=float), expected)
    return Variances([weighted_sum(means, row) for row in table.to_variances], table)


def anova_from_sums(
    scores: Floats, facets: Term, frequency: Floats, models: Sequence[Sequence[Term]]
) -> FromSums[list[Floats]]:
    """Each model's variances, laid out terms x resamples. Sums about the whole sample's effects lose few digits."""
    levels, own = dict(zip(facets, scores.shape, strict=False)), effects(scores, facets)
    means = {subset: values @ frequency / frequency.sum() for subset, values in own.items()}
    columns = [np.ones((1, len(frequency)))]
    for subset, values in own.items():
        values -= means[subset][:, None]
        columns.append(np.vstack([np.square(values).sum(axis=0), values]))
    ends = np.cumsum([len(block) for block in columns])[:-1]

    def variances(sums: Floats) -> list[Floats]:
        subjects = np.where(sums[:, 0] < 2, np.nan, sums[:, 0])
        squares: dict[Term, Floats] = {}
        for subset, block in zip(own, np.split(sums / subjects[:, None], ends, axis=1)[1:], strict=True):
            squares[subset] = np.square(means[subset] + block[:, 1:]).sum(axis=1)
            squares[SUBJECT, *subset] = np.maximum(block[:, 0] - np.square(block[:, 1:]).sum(axis=1), 0)
        del squares[()]
        return [_solved(squares, {**levels, SUBJECT: subjects}, terms) for terms in models]

    return FromSums(side_by_side(np.vstack(columns).T), variances)


def _solved(squares: Mapping[Term, Floats], sizes: Mapping[str, Any], terms: Sequence[Term]) -> Floats:
    """The same variances (terms, resamples), by back substitution, since each resample has its own size."""
    found: dict[Term, Floats] = {}
    for term, pooled, df in reversed(list(zip(terms, *_pooled(squares, sizes, terms, 0.0), strict=True))):
        held = sum(_count(other, sizes) * variance for other, variance in found.items() if set(term) <= set(other))
        found[term] = (sizes[SUBJECT] * pooled / df - held) / _count(term, sizes)
    return np.array([found[term] for term in terms])


def _pooled(
    squares: Mapping[Term, Any], sizes: Mapping[str, Any], terms: Sequence[Term], zero: Any
) -> tuple[list[Any], list[Any]]:
    """Each term's sum of squares and degrees of freedom. The last term, the residual, holds all that is left."""
    pooled, df = [zero] * len(terms), [0.0] * len(terms)
    for crossed, square in squares.items():
        place = next((at for at, term in enumerate(terms) if set(crossed) <= set(term)), -1)
        pooled[place] = pooled[place] + square
        df[place] = df[place] + math.prod(sizes[factor] - 1 for factor in crossed)
    return pooled, df


def _count(term: Term, sizes: Mapping[str, Any]) -> Any:
    """How many scores share one level of the term."""
    return math.prod((size for factor, size in sizes.items() if factor not in term), start=1.0)
