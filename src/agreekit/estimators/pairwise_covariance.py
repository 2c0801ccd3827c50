"""The covariance matrix with each entry taken from the subjects who have both items."""

import numpy as np

from agreekit import limits
from agreekit.arrays import Floats, spans
from agreekit.data.store import Store
from agreekit.errors import NotIdentifiedError
from agreekit.inference.delta import Statistic
from agreekit.notices import Remedy
from agreekit.text import quote


def trace_and_total(store: Store, scores: Floats) -> tuple[Statistic, Statistic]:
    items, remedy = len(store.names), Remedy("Pick fewer items with", raters=...)
    limits.require(items**2, limits.MARGIN_CELLS // 6, "pairs of items", "", remedy)
    limits.require(items * store.rows, limits.CELLS, "cells in memory", "", remedy)
    codes, parts = store.grid(), list(spans(store.rows, min(items, 64)))

    def cells(rows: slice) -> tuple[Floats, Floats]:
        answered = (codes[:, rows] < store.categories).astype(float)
        return answered, answered * scores.take(codes[:, rows], mode="clip")

    shared, sums, products = np.zeros((3, items, items))
    for rows in parts:
        answered, values = cells(rows)
        shared += (answered * store.frequency[rows]) @ answered.T
        sums += (values * store.frequency[rows]) @ answered.T
        products += (values * store.frequency[rows]) @ values.T
    for first, second in np.argwhere(shared < 2)[-1:]:
        pair = " and ".join(dict.fromkeys(quote(store.names[item]) for item in (second, first)))
        raise NotIdentifiedError(f"Fewer than two subjects answered {pair}, so a covariance is unknown. {remedy}")
    means = sums / shared
    covariance = products / shared - means * means.T

    def weighted_sum(weights: Floats) -> Statistic:
        def influence() -> Floats:
            rates, found = weights * store.subjects / shared, np.empty(store.rows)
            linear, constant = -2 * rates * means.T, rates * (means * means.T - covariance)
            for rows in parts:
                answered, values = cells(rows)
                found[rows] = (values * (rates @ values + linear @ answered) + answered * (constant @ answered)).sum(
                    axis=0
                )
            return found

        return Statistic.measured(float(np.vdot(weights, covariance)), influence)

    return weighted_sum(np.eye(items)), weighted_sum(np.ones((items, items)))
