"""Kappa on durations and F1 on onsets, as functions of sums over the recordings. See docs/timed.md."""

from dataclasses import dataclass

import numpy as np

from agreekit._util.arrays import Floats, binned, ratio
from agreekit.data.rater_pairs import RaterPairs
from agreekit.data.store import Store
from agreekit.inference.delta import Coefficient, Statistic, chance_corrected, ratio_of_sums
from agreekit.measures.base import Measured, Model
from agreekit.measures.objects.model import share
from agreekit.measures.timed.durations import Durations

KAPPA = "kappa"
EVENT_F1 = "event F1"


@dataclass(frozen=True)
class TimedModel(Model):
    """`columns` picks the codes. Each pair of a recording's r coders has the weight 1 / (r - 1)."""

    durations: Durations
    tolerance: float | None
    columns: slice

    def measure(self, stores: tuple[Store, ...]) -> Measured:
        store, found, pairs = stores[0], self.durations, RaterPairs.of(stores[0])
        place = np.searchsorted(found.keys, pairs.keys(len(found.length)))

        def by_row(values: Floats) -> Floats:
            return binned(pairs.row, pairs.weight * values, store.rows)

        time = by_row(found.length[pairs.cells[0]])
        observed = ratio_of_sums(store.frequency, by_row(found.apart[place, self.columns].sum(axis=1)), time)
        expected = self._by_chance(store, pairs, time)
        # The evidence is in the coders' decisions and not in the seconds, so these stand against the pseudo-subjects.
        stretches = store.total(ratio(by_row(found.stretches[pairs.cells].sum(axis=0)), store.sizes))
        # Two coders who differ among exclusive codes do so in two columns.
        differing = min(expected.value / min(found.marked[:, self.columns].shape[1], 2), 1)
        kappa = chance_corrected(observed, expected)
        coefficients = {KAPPA: Coefficient(kappa, lambda _: stretches * differing, sizes=time)}
        if self.tolerance is not None:
            matched = by_row(found.matched[place, self.columns].sum(axis=1))
            coefficients[EVENT_F1] = share(store, matched, by_row(found.events[pairs.cells, self.columns].sum((0, 2))))
        return Measured(coefficients)

    def _by_chance(self, store: Store, pairs: RaterPairs, time: Floats) -> Statistic:
        """E, the mean over pairs and time of the sum over columns of p (1 - q) + q (1 - p).

        p and q are the two coders' own shares of time, in the recordings that they have in common with anyone.
        """
        row, rater, cell = (values[store.sizes[store.entries()[0]] > 1] for values in store.entries())
        found, raters = self.durations, int(rater.max(initial=0)) + 1
        length, marked, copies = found.length[cell], found.marked[cell, self.columns], store.frequency[row]
        seen, shares = binned(rater, copies * length, raters), np.zeros((raters, marked.shape[1]))
        np.add.at(shares, rater, copies[:, None] * marked)
        shares = ratio(shares, seen[:, None])
        first, second = shares[pairs.raters]
        weight = pairs.weight * found.length[pairs.cells[0]]
        differ = weight * (first + second - 2 * first * second).sum(axis=1)
        at_these_shares = ratio_of_sums(store.frequency, binned(pairs.row, differ, store.rows), time)

        def through_shares() -> Floats:
            slopes, part = np.zeros_like(shares), ratio(weight * store.frequency[pairs.row], store.total(time))
            for own, other in zip(pairs.raters, (second, first), strict=True):
                np.add.at(slopes, own, part[:, None] * (1 - 2 * other))
            moved = (slopes[rater] * (marked - shares[rater] * length[:, None])).sum(axis=1)
            return binned(row, ratio(moved, seen[rater]), store.rows) * store.subjects

        return at_these_shares + Statistic.measured(0.0, through_shares)
