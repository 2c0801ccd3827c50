"""What irrCAC and Stata's kappaetc do with gaps (Gwet, 2014): each of a subject's r ratings has the weight 1 / r."""

from dataclasses import dataclass, replace

from agreekit.data.store import Store
from agreekit.estimators.base import Estimator, Observed, pooled
from agreekit.estimators.ipw import own_margins
from agreekit.estimators.many import ManyObserved
from agreekit.estimators.resamples import pooled_resamples, raters_margins
from agreekit.inference.from_sums import FromSums, together
from agreekit.kernels.base import Kernel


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
