"""The estimator of Fleiss and Cuzick, for exchangeable raters."""

from dataclasses import dataclass

import numpy as np

from agreekit.data.store import Store
from agreekit.estimators.base import Estimator, Observed, pooled
from agreekit.kernels.base import Kernel


@dataclass(frozen=True)
class FleissCuzick(Estimator):
    """Uses only each subject's counts, so it suits crowds in which most raters never meet. It has no Conger."""

    name = "fleiss_cuzick"
    assumption = "interchangeable raters"
    needs_raters = False

    def fit(self, store: Store, kernel: Kernel) -> Observed:
        return pooled(store, kernel, np.maximum(store.sizes - (kernel.g - 1.0), 0), None, by_rater=False)
