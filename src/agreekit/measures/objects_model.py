"""F1 on spans and boxes, and its three parts, as ratios of sums over the subjects."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from agreekit.arrays import Floats, Ints, ratio
from agreekit.data.marks import MarkTable
from agreekit.data.rater_pairs import RaterPairs
from agreekit.data.store import Store
from agreekit.inference.delta import Coefficient, Statistic, chance_corrected
from agreekit.kernels.matching import Links, best_matches, links_between, most_matches
from agreekit.measures.base import Measured, Model

F1, UNLABELLED, LABEL_KAPPA, OVERLAP = "F1", "unlabelled F1", "label kappa", "overlap"


@dataclass(frozen=True)
class Matches:
    """What was matched in each distinct pair of cells. Resamples hold the same pairs, so they match nothing anew."""

    marks: MarkTable
    iou: float
    keys: Ints
    labelled: Links
    unlabelled: Links
    # Whether `unlabelled` is the best of the largest matchings, so that its labels and overlaps mean something.
    is_best: bool

    @classmethod
    def of(cls, marks: MarkTable, store: Store, iou: float) -> "Matches":
        cells = len(marks.sizes)
        keys = np.unique(RaterPairs.of(store).keys(cells))
        links = links_between(marks, keys // cells, keys % cells, iou)
        best = best_matches(links, len(marks.labels))
        labelled = most_matches(links.take(links.same_label))
        return cls(marks, iou, keys, labelled, best or most_matches(links), best is not None)

    def places(self, pairs: RaterPairs) -> Ints:
        return np.searchsorted(self.keys, pairs.keys(len(self.marks.sizes)))

    def per_pair(self, links: Links, amounts: Floats | None = None) -> Floats:
        return np.bincount(links.pair, amounts, len(self.keys)).astype(float)

    def f1_terms(self, pairs: RaterPairs) -> tuple[Floats, Floats]:
        """For each pair of ratings, how many of its objects are matched, and how many it has."""
        objects = self.marks.sizes[pairs.cells].sum(axis=0, dtype=float)
        return 2 * self.per_pair(self.labelled)[self.places(pairs)], objects


def share(store: Store, part: Floats, whole: Floats, clusters: Ints | None) -> Coefficient:
    """A ratio of sums between 0 and 1."""
    mean = store.total(whole) / store.subjects
    value = store.total(part) / store.total(whole) if mean > 0 else math.nan
    statistic = Statistic.measured(value, lambda: ratio(part - value * whole, mean, math.nan))
    return Coefficient(statistic, partial(_worth, store, whole, clusters), least=0.0)


def _worth(store: Store, sizes: Floats, clusters: Ints | None, most: float) -> float:
    """Kish's effective number of subjects or clusters: a few long documents are worth less than their number."""
    squares = store.total(sizes**2) if clusters is None else (np.bincount(clusters, sizes * store.frequency) ** 2).sum()
    return min(most, store.total(sizes) ** 2 / squares) if squares else math.nan


@dataclass(frozen=True)
class ObjectsModel(Model):
    matches: Matches
    # Of the rows as they were given. Only the intervals use them, never a resample.
    clusters: Ints | None

    @property
    def counts_work(self) -> bool:
        return True

    def measure(self, stores: tuple[Store, ...]) -> Measured:
        store, matches, found = stores[0], self.matches, self.matches.unlabelled
        pairs = RaterPairs.of(store)
        places = matches.places(pairs)

        def by_row(amounts: Floats) -> Floats:
            return np.bincount(pairs.row, amounts * pairs.weight, store.rows).astype(float)

        def summed(amounts: Floats | None = None) -> Floats:
            return by_row(matches.per_pair(found, amounts)[places])

        agreeing, objects = map(by_row, matches.f1_terms(pairs))
        matched, of = summed(), partial(share, store, clusters=self.clusters)
        coefficients = {F1: of(agreeing, objects), UNLABELLED: of(2 * matched, objects)}
        if matches.is_best and len(matches.marks.labels) > 1:
            differ = of(summed((~found.same_label).astype(float)), matched)
            uses = np.bincount(places, pairs.weight * store.frequency[pairs.row], len(matches.keys))[found.pair]
            ends = found.left_label, found.right_label
            totals = np.sum([np.bincount(end, uses, len(matches.marks.labels)) for end in ends], axis=0)
            shares = ratio(totals, totals.sum())
            alike = of(summed((shares[ends[0]] + shares[ends[1]]) / 2), matched).statistic
            # The shares enter the chance agreement twice, so a subject moves it twice as far as this mean.
            kappa = chance_corrected(differ.statistic, alike.through(1 - alike.value, -2.0))
            coefficients[LABEL_KAPPA] = Coefficient(kappa, partial(_times, 1 - alike.value, differ))
        if matches.is_best and matches.iou < 1:
            overlap = of(summed(found.overlap), matched)
            coefficients[OVERLAP] = Coefficient(overlap.statistic, overlap.pseudo_weight, least=matches.iou)
        why = None
        if store.total(matched):
            why = "every matched object has the same label"
        elif store.total(objects):
            why = "no object was matched"
        return Measured(coefficients, why_undefined=why)


def _times(factor: float, coefficient: Coefficient, most: float) -> float:
    assert coefficient.pseudo_weight is not None
    return factor * coefficient.pseudo_weight(most)
