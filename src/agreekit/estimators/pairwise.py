"""The pairwise-available estimator, in which a subject with r ratings has the weight r (r - 1)."""

from dataclasses import dataclass

from agreekit.data.store import Store
from agreekit.estimators.base import Estimator, Observed, pooled
from agreekit.estimators.ipw import IPW
from agreekit.estimators.many import ManyObserved
from agreekit.estimators.resamples import mean_disagreement, observed_by_rater, raters_totals
from agreekit.inference.from_sums import FromSums
from agreekit.kernels.base import Kernel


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
