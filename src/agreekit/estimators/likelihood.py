"""What the likelihood estimators share."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any

from agreekit.arrays import Floats
from agreekit.data.store import Store
from agreekit.errors import AgreementError, ConvergenceError, require_whole
from agreekit.estimators.base import Estimator, Observed
from agreekit.estimators.fleiss_cuzick import FleissCuzick
from agreekit.estimators.ipw import IPW
from agreekit.kernels.base import Kernel
from agreekit.notices import Remedy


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
        textbook = FleissCuzick() if store.raters is None else IPW()
        return replace(textbook.fit(store, kernel), convergence=converged(0, 0.0))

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


def converged(iterations: int, residual: float, **facts: Any) -> dict[str, Any]:
    return {"converged": True, "iterations": iterations, "residual": float(residual)} | facts


def centred(values: Floats, frequency: Floats) -> Floats:
    return values - float(frequency @ values / frequency.sum())
