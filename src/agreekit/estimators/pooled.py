"""The estimators that pool subjects, with weights that follow their number of ratings r.

A subject has the weight r - g + 1 in Fleiss and Cuzick (1979), 1 in Gwet (2014), and r (r - 1) in `Pairwise`.
"""

from dataclasses import dataclass, replace

import numpy as np

from agreekit.data.store import Store
from agreekit.estimators.base import Estimator, ManyObserved, Observed, pooled
from agreekit.estimators.ipw import IPW, own_margins
from agreekit.estimators.resamples import (
    mean_disagreement,
    observed_by_rater,
    pooled_deletions,
    pooled_resamples,
    raters_margins,
    raters_totals,
)
from agreekit.inference.from_sums import FromSums, together
from agreekit.kernels.base import Kernel, Loss


@dataclass(frozen=True)
class FleissCuzick(Estimator):
    """Uses only each subject's counts, so it suits crowds in which most raters never meet. It has no Conger."""

    name = "fleiss_cuzick"
    in_words = "weighting subjects by their number of ratings"
    assumption = "interchangeable raters"
    needs_raters = False
    counts_work = True

    def fit(self, store: Store, kernel: Kernel) -> Observed:
        return pooled(store, kernel, np.maximum(store.sizes - (kernel.g - 1.0), 0), None, by_rater=False)

    def from_sums(self, store: Store, kernel: Kernel) -> FromSums[ManyObserved]:
        return pooled_resamples(store, kernel, np.maximum(store.sizes - (kernel.g - 1.0), 0))

    def without_each_rater(self, store: Store, loss: Loss) -> ManyObserved:
        return pooled_deletions(
            store, loss, lambda sizes: np.maximum(sizes - 1.0, 0), lambda sizes: np.ones(len(sizes))
        )


@dataclass(frozen=True)
class Gwet(Estimator):
    """Every subject counts alike, however many ratings it has."""

    name = "gwet"
    in_words = "giving every subject the same weight, as in Gwet's irrCAC"
    assumption = "ratings missing completely at random"
    needs_raters = False
    counts_work = True

    def fit(self, store: Store, kernel: Kernel) -> Observed:
        pool = pooled(store, kernel, (store.sizes >= kernel.g).astype(float), 1 / store.sizes, by_rater=False)
        if store.raters is None:
            return pool
        margins, margin_influence = own_margins(store, kernel)
        return replace(pool, margins=margins, margin_influence=margin_influence, pool=pool)

    def from_sums(self, store: Store, kernel: Kernel) -> FromSums[ManyObserved]:
        pool = pooled_resamples(store, kernel, (store.sizes >= kernel.g).astype(float), 1 / store.sizes)
        if store.raters is None:
            return pool
        both = together(pool, raters_margins(store, kernel).then(kernel.for_each_panel))
        return both.then(lambda found: replace(found[0], between_raters=found[1]))


@dataclass(frozen=True)
class Pairwise(Estimator):
    """Every rated pair of a subject counts alike, so raters count in proportion to their work."""

    name = "pairwise"
    in_words = "pooling all available pairs of ratings"
    assumption = "ratings missing completely at random"
    only_weight = "quadratic"
    for_other_weights = ("ipw",)
    counts_work = True

    def fit(self, store: Store, kernel: Kernel) -> Observed:
        if kernel.g > 2:
            # `check_input` lets this through only on complete data, where ipw is the textbook estimator.
            return IPW().fit(store, kernel)
        return pooled(store, kernel, store.sizes * (store.sizes - 1.0), None, by_rater=True)

    def from_sums(self, store: Store, kernel: Kernel) -> FromSums[ManyObserved]:
        if kernel.g > 2:
            return IPW().from_sums(store, kernel)
        disagreement = mean_disagreement(store, kernel, store.sizes * (store.sizes - 1.0))
        return observed_by_rater(kernel, disagreement, raters_totals(store, kernel))
