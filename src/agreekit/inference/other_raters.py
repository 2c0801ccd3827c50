"""What a coefficient owes to the choice of raters, from leaving out each in turn. See docs/methods.md, Other raters."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from agreekit._util import limits
from agreekit._util.arrays import Floats, effective_count
from agreekit.data.store import Store
from agreekit.data.sums import workloads
from agreekit.inference.resampling import Refit, refitted
from agreekit.inference.sample import Sample
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Remedy

_LEAST_RATERS = 3
_CROWD = 10
_THESE_RATERS = Remedy("For an interval that holds for these raters, use", generalize=False)


@dataclass(frozen=True)
class RaterSpread:
    """`moves` has an array (raters,) for each coefficient, whose squares add up to its jackknife variance."""

    moves: Mapping[str, Floats]
    df: float

    def variance(self, name: str) -> float:
        return float(self.moves[name] @ self.moves[name])


def is_crowd(sample: Sample) -> bool:
    """Whether there are many named raters, of whom each subject had only some."""
    store = sample.ratings.stores[0]
    raters = len(store.raters or ())
    return raters >= _CROWD and 2 * store.total(store.sizes) <= raters * store.subjects


def rater_spread(sample: Sample, refit: Refit, names: list[str]) -> RaterSpread:
    stores = sample.ratings.stores
    raters = len(stores[0].raters or ())
    if raters < _LEAST_RATERS:
        raise AgreementError(
            "An interval for other raters comes from leaving out each rater in turn, so it needs three or more "
            "raters, each with a name.",
            _THESE_RATERS,
            code="too-few-raters",
        )
    if len(stores) == 1:
        stores = (stores[0].compacted()[0],)
    found = refit.without_each_rater(stores)
    if found is None:
        limits.require(raters, limits.RATER_FITS, "refits, one without each rater", "", _THESE_RATERS)
        found = refitted((_without(stores, rater) for rater in range(raters)), refit, names, raters)
    work = np.sum([workloads(store) for store in stores], axis=0) if refit.counts_work else np.ones(raters)
    # A few busy raters count as few.
    return RaterSpread({name: _moves(found[name]) for name in names}, max(effective_count(work), _LEAST_RATERS) - 1)


def _without(stores: tuple[Store, ...], rater: int) -> tuple[Store, ...]:
    rest = [store.with_raters(np.arange(len(store.names)) != rater) for store in stores]
    rated = np.any([store.sizes > 0 for store in rest], axis=0)
    return tuple(store.take(rated) for store in rest)


def _moves(values: Floats) -> Floats:
    """sqrt((R - 1) / R) times the deviations of R values. All are NaN if leaving out some rater leaves no value."""
    values = np.where(np.isfinite(values), values, np.nan)
    return np.asarray((values - values.mean()) * math.sqrt(1 - 1 / len(values)))
