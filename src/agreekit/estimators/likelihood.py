"""What the likelihood estimators share."""

import math
from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from agreekit._util.arrays import Floats
from agreekit.data.store import Store
from agreekit.data.sums import tally
from agreekit.estimators.base import Estimator, ManyObserved, Observed
from agreekit.estimators.ipw import IPW
from agreekit.estimators.pooled import FleissCuzick
from agreekit.inference.from_sums import FromSums
from agreekit.kernels.base import Kernel
from agreekit.messages.errors import AgreementError, ConvergenceError, require_whole
from agreekit.messages.notices import Remedy


@dataclass(frozen=True, kw_only=True)
class LikelihoodEstimator(Estimator):
    assumption = "ratings missing at random"
    likelihood = True

    max_iter: int = 10_000
    tol: float = 1e-7

    def __post_init__(self) -> None:
        require_whole(self.max_iter, 1, "max_iter")
        if not 0 < self.tol < 1:
            raise AgreementError(f"tol lies between 0 and 1, not {self.tol}.")

    def fit(self, store: Store, kernel: Kernel) -> Observed:
        if self.has_gaps(store):
            return self.fit_with_gaps(store, kernel)
        # With nothing to fill in, the likelihood's maximum is the sample itself, even where its covariance is singular.
        return replace(textbook(store).fit(store, kernel), convergence=converged(0, 0.0))

    def from_sums(self, store: Store, kernel: Kernel) -> FromSums[ManyObserved] | None:
        if self.has_gaps(store):
            return self.from_sums_with_gaps(store, kernel)
        return textbook(store).from_sums(store, kernel)

    def from_sums_with_gaps(self, store: Store, kernel: Kernel) -> FromSums[ManyObserved] | None:
        """For a model that can fit many resamples at once, from their frequencies."""
        return None

    def has_gaps(self, store: Store) -> bool:
        return not store.complete

    @abstractmethod
    def fit_with_gaps(self, store: Store, kernel: Kernel) -> Observed: ...

    def not_converged(self, other: str) -> ConvergenceError:
        return ConvergenceError(
            f"The {self.name} fit did not converge in {self.max_iter:,} iterations. In Python, "
            f"agreekit.{type(self).__name__}(max_iter=...) allows more.",
            Remedy("Use", estimator=other),
        )


def textbook(store: Store) -> FleissCuzick | IPW:
    return FleissCuzick() if store.raters is None else IPW()


def effective_subjects(store: Store, informative: float, saturated: bool = False) -> float:
    """`informative`, or n times the least share of a rater's common label that got a second rating, if that is less.

    Where few such subjects were rated again, each stands for many, and so would one unexpected rating. A `saturated`
    model may also learn one pair's agreement only from the few subjects that everyone rated. This is the project's own
    rule: see docs/methods.md, under Intervals.
    """
    if store.raters is None:
        return informative
    given = tally(store, store.frequency, by_rater=True)
    common = given >= store.subjects / 10

    def least_share(ratings: int) -> float:
        seen = tally(store, store.frequency * (store.sizes >= ratings), by_rater=True)
        return float((np.maximum(seen, 1)[common] / given[common]).min(initial=1))

    in_full = least_share(store.full_size) * math.comb(store.full_size, 2) if saturated else 1.0
    return min(informative, store.subjects * min(least_share(2), in_full))


def converged(iterations: int, residual: float, **facts: Any) -> dict[str, Any]:
    return {"converged": True, "iterations": iterations, "residual": float(residual)} | facts


def centred(values: Floats, frequency: Floats) -> Floats:
    return values - float(frequency @ values / frequency.sum())
