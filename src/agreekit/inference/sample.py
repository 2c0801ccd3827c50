"""The subjects behind an estimate, and variances over them."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from agreekit._util.arrays import Floats, Ints, effective_count, spans
from agreekit.data.ratings import Ratings
from agreekit.data.store import Store
from agreekit.data.sums import as_distinct_counts
from agreekit.messages.errors import AgreementError


@dataclass(frozen=True)
class Sample:
    """`stores` are the ratings with equal rows merged where that is cheap; `merged_row` maps onto them."""

    ratings: Ratings
    stores: tuple[Store, ...]
    merged_row: Ints | slice

    @classmethod
    def of(cls, ratings: Ratings, exchangeable: bool = False) -> "Sample":
        """If raters are `exchangeable`, rows with the same counts may be merged too."""
        if ratings.features is not None:
            return cls(ratings, ratings.stores, slice(None))
        store, merged_row = (exchangeable and as_distinct_counts(ratings.store)) or ratings.store.compacted()
        return cls(ratings, (store,), merged_row)

    @property
    def store(self) -> Store:
        """The store of an analysis that takes no vector ratings."""
        return self.stores[0] if self.ratings.features is None else self.ratings.store

    @property
    def frequency(self) -> Floats:
        return self.stores[0].frequency

    @property
    def subjects(self) -> float:
        return self.stores[0].subjects

    @cached_property
    def cluster_codes(self) -> Ints | None:
        clusters = self.ratings.identity.clusters
        if clusters is None:
            return None
        names, codes = np.unique(clusters, return_inverse=True)
        if len(names) < 2:
            raise AgreementError("All subjects are in one cluster, so there is no variation between clusters to go by.")
        return codes

    @cached_property
    def clusters(self) -> int | None:
        return None if self.cluster_codes is None else int(self.cluster_codes.max()) + 1

    @cached_property
    def units(self) -> float:
        """The number of independent units: clusters where there are any, else subjects."""
        return self.clusters or self.subjects

    def covariance(self, influence: Floats) -> Floats:
        """psi psi' / n² from the influence psi (statistics, merged rows), which is first summed within any clusters."""
        if self.subjects < 2:
            return np.full((len(influence),) * 2, math.nan)
        if self.cluster_codes is None:
            return self.if_independent(influence)
        return covariance_of_totals(self._cluster_totals(influence), clustered=True)

    def if_independent(self, influence: Floats) -> Floats:
        """The covariance without regard to clusters."""
        products = np.zeros((len(influence),) * 2)
        for rows in spans(len(self.frequency), len(influence)):
            products += (influence[:, rows] * self.frequency[rows]) @ influence[:, rows].T
        return products / self.subjects**2

    def sized_units(self, sizes: Floats) -> float:
        """Kish's effective number of units, from each merged row's size: a few large ones count as few."""
        if self.cluster_codes is None:
            return effective_count(sizes, self.frequency)
        return effective_count(self._cluster_totals(sizes[None])[0])

    def kurtosis(self, influence: Floats) -> list[float]:
        """Of each statistic's influence over the independent units; 3 where it has no spread."""
        copies, units = self.frequency, self.units
        if self.cluster_codes is not None:
            influence, copies = self._cluster_totals(influence), np.ones(round(units))
        seconds, fourths = np.zeros(len(influence)), np.zeros(len(influence))
        for rows in spans(len(copies), len(influence)):
            squares, times = np.square(influence[:, rows]), np.ascontiguousarray(copies[rows])
            seconds += squares.dot(times)
            fourths += np.square(squares, out=squares).dot(times)
        moments = zip(seconds.tolist(), fourths.tolist(), strict=True)
        return [units * fourth / second / second if second > 1e-100 else 3.0 for second, fourth in moments]

    @cached_property
    def ratings_each(self) -> float:
        """The mean number of ratings of the subjects that have two or more."""
        store = self.stores[0]
        if store.complete:
            return float(max(store.full_size, 2))
        compared = store.sizes > 1
        return store.total(store.sizes * compared) / store.total(compared) if compared.any() else 2.0

    def _cluster_totals(self, influence: Floats) -> Floats:
        assert self.cluster_codes is not None
        return np.array([np.bincount(self.cluster_codes, row) for row in self.contributions(influence)], dtype=float)

    def contributions(self, influence: Floats) -> Floats:
        """What each row of the ratings adds to each statistic's error: from (k, merged rows) to (k, rows)."""
        return influence[:, self.merged_row] * (self.ratings.stores[0].frequency / self.subjects)


def covariance_of_totals(totals: Floats, clustered: bool) -> Floats:
    """The covariance (k, k) from what each unit adds to each error, (k, units). G clusters bring in G / (G - 1)."""
    units = totals.shape[1]
    covariance: Floats = totals @ totals.T * (units / (units - 1) if clustered else 1)
    return covariance
