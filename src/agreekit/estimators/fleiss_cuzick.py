"""The estimator of Fleiss and Cuzick, for exchangeable raters."""

from dataclasses import dataclass

import numpy as np

from agreekit.estimators.base import Estimator, Observed, pooled
from agreekit.kernels.base import Kernel
from agreekit.model.panel import Panel


@dataclass(frozen=True)
class FleissCuzick(Estimator):
    """Uses only each subject's counts, so it suits crowds in which most raters never meet. It has no Conger."""

    name = "fleiss_cuzick"
    assumption = "interchangeable raters"
    needs_raters = False

    def fit(self, panel: Panel, kernel: Kernel) -> Observed:
        return pooled(panel, kernel, np.maximum(panel.sizes - (kernel.g - 1.0), 0), None, by_rater=False)
