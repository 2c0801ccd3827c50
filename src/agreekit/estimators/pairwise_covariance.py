"""The covariance matrix with each entry taken from the subjects who have both items."""

import numpy as np

from agreekit._util import limits
from agreekit._util.arrays import Floats, Ints, spans
from agreekit._util.progress import one_by_one
from agreekit._util.text import quote
from agreekit.data.store import Store
from agreekit.inference.delta import Statistic
from agreekit.inference.from_sums import MOST_TERMS, FromSums, side_by_side
from agreekit.messages.errors import NotIdentifiedError
from agreekit.messages.notices import Remedy

# With more, a fit of each resample is faster than sums for every pair of items.
_MOST_SUMMED_ITEMS = 60


def pairwise_moments(store: Store, scores: Floats) -> tuple[Floats, Floats, Floats]:
    """For each two items (items, items): their shared subjects, the first one's mean in those, their covariance."""
    items, remedy = len(store.names), Remedy("Pick fewer items with", raters=...)
    limits.require(items**2, limits.MARGIN_CELLS // 6, "pairs of items", "", remedy)
    limits.require(items * store.rows, limits.CELLS, "cells in memory", "", remedy)
    codes, parts = store.grid(), list(spans(store.rows, min(items, 64)))

    shared, sums, products = np.zeros((3, items, items))
    with one_by_one("Comparing items", parts) as each:
        for rows in each:
            answered, values = _answers(codes[:, rows], scores)
            shared += (answered * store.frequency[rows]) @ answered.T
            sums += (values * store.frequency[rows]) @ answered.T
            products += (values * store.frequency[rows]) @ values.T
    for first, second in np.argwhere(shared < 2)[-1:]:
        pair = " and ".join(dict.fromkeys(quote(store.names[item]) for item in (second, first)))
        raise NotIdentifiedError(f"Fewer than two subjects answered {pair}, so a covariance is unknown.", remedy)
    return shared, *_moments(shared, sums, products)


def trace_and_total(
    store: Store, scores: Floats, moments: tuple[Floats, Floats, Floats]
) -> tuple[Statistic, Statistic]:
    """The trace and the sum of the items' covariance matrix, for Cronbach's alpha.

    An entry c is the mean product of deviations over the n_ab subjects who have both items. The influence of one of
    them is (n / n_ab) (their product - c).
    """
    (shared, means, covariance), items = moments, len(store.names)
    codes, parts = store.grid(), list(spans(store.rows, min(items, 64)))

    def weighted_sum(weights: Floats) -> Statistic:
        def influence() -> Floats:
            rates, found = weights * store.subjects / shared, np.empty(store.rows)
            linear, constant = -2 * rates * means.T, rates * (means * means.T - covariance)
            with one_by_one("Standard errors", parts) as each:
                for rows in each:
                    answered, values = _answers(codes[:, rows], scores)
                    found[rows] = (
                        values * (rates @ values + linear @ answered) + answered * (constant @ answered)
                    ).sum(axis=0)
            return found

        return Statistic.measured(float(np.vdot(weights, covariance)), influence)

    return weighted_sum(np.eye(items)), weighted_sum(np.ones((items, items)))


def covariance_from_sums(store: Store, scores: Floats) -> FromSums[Floats] | None:
    """The matrix in resamples, (resamples, items, items), or None if the sums would be too many."""
    items = len(store.names)
    if items > _MOST_SUMMED_ITEMS or 3 * items**2 * store.rows > MOST_TERMS:
        return None
    answered, values = (cells.T for cells in _answers(store.grid(), scores))
    terms = (
        np.stack([answered, values, values], axis=1)[..., None]
        * np.stack([answered, answered, values], axis=1)[:, :, None]
    )

    def covariances(found: Floats) -> Floats:
        shared, sums, products = found.reshape(-1, 3, items, items).swapaxes(0, 1)
        return _moments(np.where(shared < 2, np.nan, shared), sums, products)[1]

    return FromSums(side_by_side(terms.reshape(store.rows, -1)), covariances)


def _answers(codes: Ints, scores: Floats) -> tuple[Floats, Floats]:
    """Whether each cell has an answer, and its score or 0."""
    answered = (codes < len(scores)).astype(float)
    return answered, answered * scores.take(codes, mode="clip")


def _moments(shared: Floats, sums: Floats, products: Floats) -> tuple[Floats, Floats]:
    """Each item's mean among those who answered another, and the covariances."""
    means = sums / shared
    return means, products / shared - means * means.swapaxes(-1, -2)
