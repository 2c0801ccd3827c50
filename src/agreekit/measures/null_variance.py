"""The variance of kappa when raters are independent, which other software uses to test against 0.

For two raters it is that of Fleiss, Cohen and Everitt (1969), and for Fleiss' kappa that of Fleiss, Nee and
Landis (1979).
"""

import math

import numpy as np

from agreekit import limits
from agreekit.chance import ChanceModel
from agreekit.data.store import Store
from agreekit.estimators.base import Observed, on_moments
from agreekit.kernels.base import Loss


def null_variance(model: ChanceModel, store: Store, observed: Observed) -> float:
    loss, raters = observed.kernel, store.full_size
    if not (store.complete and isinstance(loss, Loss)) or model.needs_categories or on_moments(loss):
        return math.nan
    if raters * raters * loss.categories > limits.MARGIN_CELLS:
        return math.nan
    margins = observed.margins if model.needs_raters else np.tile(observed.margins.sum(axis=0), (2, 1))
    shares = margins / margins.sum(axis=1, keepdims=True)
    applied = loss.apply(shares)
    means, squares_given_one = shares @ applied.T, shares @ np.square(applied).T
    # Of each pair's loss, only the part that neither rating explains alone moves kappa.
    variances = shares @ loss.squared().apply(shares).T - squares_given_one - squares_given_one.T + means**2
    pairs = ~np.eye(len(shares), dtype=bool)
    return float(variances[pairs].mean() / (means[pairs].mean() ** 2 * store.subjects * math.comb(raters, 2)))
