"""The estimator of Fleiss and Cuzick (1979), in which a subject with r ratings has the weight r - g + 1."""

from dataclasses import dataclass

import numpy as np

from agreekit.data.store import Store
from agreekit.estimators.base import Estimator, Observed, pooled
from agreekit.estimators.deletions import pooled_deletions
from agreekit.estimators.many import ManyObserved
from agreekit.estimators.resamples import pooled_resamples
from agreekit.inference.from_sums import FromSums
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
