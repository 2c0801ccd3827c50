"""Whether a candidate puts the subjects in the same order as the panel does."""

import math
from typing import NamedTuple

import numpy as np

from agreekit._util.arrays import Bools, Floats, Ints, distinct_values
from agreekit.data.ratings import Ratings
from agreekit.data.scale import Scale
from agreekit.inference.intervals import Point, interval_by_rule
from agreekit.inference.sample import Sample

# Means that differ only by rounding are tied. This is relative to the range of the scores.
_TIED_DECIMALS = 12
_FEWEST_UNITS = 4


class RankCorrelation(NamedTuple):
    subjects: int
    spearman: float = math.nan
    spearman_lower: float = math.nan
    spearman_upper: float = math.nan


def has_ranks(scale: Scale) -> bool:
    return scale.size > 2 and (scale.may_be_grades or (scale.ordered and scale.kind in ("ordinal", "measurement")))


def rank_correlation(ratings: Ratings, candidate: int, members: Bools, level: float) -> RankCorrelation:
    """Spearman's correlation with the members' mean score, on the subjects that the candidate and a member rated."""
    store, scores = ratings.store, ratings.scale.scores("A rank correlation")
    scores = (scores - scores.min()) / (np.ptp(scores) or 1)
    row, rater, code = store.entries()
    (own, answers), (total, size) = (
        [np.bincount(row[whose], weights, store.rows) for weights in (scores[code[whose]], None)]
        for whose in (rater == candidate, members[rater])
    )
    shared = (answers > 0) & (size > 0)
    found, frequency = RankCorrelation(round(store.total(shared))), store.frequency[shared]
    first, second = (
        distinct_values(values)[1] for values in (own[shared], np.round(total[shared] / size[shared], _TIED_DECIMALS))
    )
    if not (first.any() and second.any()):
        return found
    estimate, influence = _spearman(first, second, frequency / frequency.sum())
    part = ratings.take(shared)
    clusters = part.identity.clusters
    if (found.subjects if clusters is None else len(set(clusters))) < _FEWEST_UNITS:
        return found._replace(spearman=estimate)
    sample = Sample(part, part.stores, slice(None))
    se = math.sqrt(sample.covariance(influence[None])[0, 0])
    point = Point(estimate, se, sample.units, clusters is not None, pseudo_weight=sample.units)
    return RankCorrelation(found.subjects, estimate, *interval_by_rule("adjusted", point, level))


def _spearman(first: Ints, second: Ints, share: Floats) -> tuple[float, Floats]:
    """From each row's place among the distinct values. The influence allows for the ranks being estimated too."""

    def below(places: Ints, weights: Floats) -> Floats:
        totals = np.bincount(places, weights)
        return np.asarray((np.cumsum(totals) - totals / 2)[places], dtype=float)

    def covariance(one: Ints, other: Ints) -> tuple[float, Floats]:
        x, y = below(one, share) - 0.5, below(other, share) - 0.5
        influence = x * y - below(one, share * y) - below(other, share * x)
        return float(share @ (x * y)), influence - share @ influence

    (both, of_both), (x, of_x), (y, of_y) = (
        covariance(first, second),
        covariance(first, first),
        covariance(second, second),
    )
    estimate = max(-1.0, min(1.0, both / math.sqrt(x * y)))
    return estimate, of_both / math.sqrt(x * y) - estimate * (of_x / x + of_y / y) / 2
