"""The subjects on which the gaps are tested. A dependence too weak to show among so many hardly moves an estimate."""

from dataclasses import dataclass

import numpy as np

from agreekit._util.arrays import Ints
from agreekit.data import sets
from agreekit.data.store import Store
from agreekit.estimators.base import Estimator
from agreekit.estimators.fleiss_cuzick import FleissCuzick

_RATINGS, _PAIRS = 200_000, 2_000_000
# Among very many raters, those would be too few subjects.
_SUBJECTS, _MOST_PAIRS = 2000, 100_000_000
# A fit from counts is so quick that the tests would take most of its time, unless they see only a small share anyway.
_FOR_COUNTS, _CHEAP_SHARE = 1 / 3, 1 / 8


@dataclass(frozen=True)
class Tested:
    """`store` has all the subjects of `whole` that have a rating, or a seeded sample of them."""

    whole: Store
    store: Store
    clusters: Ints | None

    @classmethod
    def of(cls, whole: Store, clusters: Ints | None, estimator: Estimator | None = None) -> "Tested":
        """None stands for the default estimator."""
        share = _RATINGS / max(whole.stored_ratings, 1)
        # A likelihood needs no test on pairs of ratings.
        if estimator is None or not estimator.likelihood:
            pairs = max(sets.set_visits(whole, 2), 1)
            share = max(share, _PAIRS / pairs, min(_SUBJECTS / whole.rows, _MOST_PAIRS / pairs))
        if isinstance(estimator, FleissCuzick):
            share = min(share, max(share * _FOR_COUNTS, _CHEAP_SHARE))
        return cls(whole, whole, clusters).sampled(share)

    def sampled(self, share: float) -> "Tested":
        store = self.store
        if share >= 1:
            if store.size_range[0] > 0:
                return self
            kept = store.sizes > 0
            sample = store.take(kept)
        elif store.subjects == store.rows:
            # One row from each stretch of the table takes far fewer random numbers than a toss for each row.
            stretches = int(share * store.rows)
            places = (np.arange(stretches) + np.random.default_rng(0).random(stretches)) / share
            kept = np.zeros(store.rows, dtype=bool)
            kept[np.minimum(places.astype(np.intp), store.rows - 1)] = True
            kept &= store.sizes > 0
            sample = store.take(kept)
        else:
            drawn = np.random.default_rng(0).binomial(store.frequency.astype(np.int64), share) * (store.sizes > 0)
            kept, sample = drawn > 0, store.reweighted(np.asarray(drawn, dtype=float))
        return Tested(self.whole, sample, None if self.clusters is None else self.clusters[kept])
