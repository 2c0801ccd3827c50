"""The pattern probabilities theta that maximise sum(f log q), where q = A theta, and each row's influence.

A is `fits` (rows, patterns), f is the rows' `shares` (rows,), and theta (patterns,) adds up to 1. An EM step multiplies
theta by its `growth`, A'(f / q).
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from agreekit._util.arrays import Bools, Floats
from agreekit.messages.errors import ConvergenceError
from agreekit.messages.notices import Remedy

if TYPE_CHECKING:
    from scipy.sparse import csc_array
    from scipy.sparse.linalg import LinearOperator

_EM_STEPS = 30
_NEGLIGIBLE = 1e-13
# A pattern is dying if its growth is this far below 1, or its probability is less than this.
_SLACK, _DYING = 1e-5, 1e-9
# For more patterns than this, a rank costs more than fitting again from other starts.
_MOST_RANKED = 1500


@dataclass(frozen=True)
class Maximum:
    fits: "csc_array"
    shares: Floats
    theta: Floats
    # A'(f / q): 1 for every pattern that some maximiser can use, and less for the others.
    growth: Floats
    iterations: int

    @property
    def usable(self) -> Bools:
        return self.growth > 1 - _SLACK

    @property
    def log_likelihood(self) -> float:
        return float(self.shares @ np.log(self.fits @ self.theta))

    def is_plainly_unique(self) -> bool:
        """All maximisers have the same A theta, and that fixes theta if the usable patterns are independent."""
        from scipy.linalg.lapack import dpstrf

        fits = self.fits[:, self.usable].astype(float)
        if fits.shape[1] > min(fits.shape[0], _MOST_RANKED):
            return False
        gram = (fits.T @ fits).toarray(order="F")
        rank = dpstrf(gram, tol=1e-8 * gram.diagonal().max(), overwrite_a=True)[2]
        return bool(rank == len(gram))

    def influence(self, values: Floats) -> Floats:
        """Each row's influence psi (rows,) on h'theta, for `values` h (patterns,).

        It is the solution of A' diag(f / q) psi = h - h'theta with the least variance.
        """
        from scipy.sparse.linalg import lsqr

        # Dying patterns stay at zero when the data moves a little. Left in, they inflate the standard error threefold.
        alive = self.usable & (self.theta > _DYING)
        root = np.sqrt(self.shares)
        system = self.fits[:, alive].T.multiply(root / (self.fits @ self.theta)).tocsr()
        solution, stop = lsqr(
            _operator(system.shape, system.__matmul__, system.T.__matmul__),
            (values - values @ self.theta)[alive],
            atol=1e-9,
            btol=1e-9,
            conlim=0,
            iter_lim=50_000,
        )[:2]
        if stop == 7:
            raise ConvergenceError(
                "The cat_fiml standard error did not converge.", Remedy("Use", estimator="latent_class")
            )
        influence: Floats = solution / root
        return influence


def maximise(
    fits: "csc_array", shares: Floats, start: Floats, max_iter: int, tol: float, advance: Callable[[float], None]
) -> Maximum | None:
    """EM steps, then damped Newton steps, which follow EM's path without its slow tail. None if not converged."""
    theta, damping, settled = start / start.sum(), 0.1, False
    # A row has many patterns and a pattern few rows, and a product runs fastest along the longer of the two.
    by_row = fits.tocsr()
    by_pattern = by_row.T
    for iteration in range(1, max_iter + 1):
        advance(1)
        growth = by_pattern @ (shares / (by_row @ theta))
        if settled and growth.max() - 1 < tol:
            return Maximum(fits, shares, theta, growth, iteration)
        if iteration <= _EM_STEPS:
            theta = theta * growth
            continue
        # Patterns are dropped once negligible, and taken back if they would grow.
        theta = np.where(theta > _NEGLIGIBLE, theta, np.where(growth > 1 + tol / 2, 100 * _NEGLIGIBLE, 0))
        held = np.flatnonzero(theta)
        before, part = theta[held], fits[:, held]
        after, damping = _newton_step(part, shares, before, damping)
        moved = np.abs(after - before) > 1e-3 * before
        settled = (
            not (moved & (after > _DYING / 10) & (growth[held] > 1 - _SLACK)).any()
            and float(after @ np.abs(growth[held] - 1)) < tol
        )
        theta[held] = after
    return None


def _newton_step(fits: "csc_array", shares: Floats, theta: Floats, damping: float) -> tuple[Floats, float]:
    """A step in relative terms, so that theta stays positive. With much damping it is a short EM step."""
    from scipy.sparse.linalg import cg

    by_pattern, fitted, root = fits.T, fits @ theta, np.sqrt(theta)
    excess = by_pattern @ (shares / fitted) - 1
    curvature = shares / fitted**2
    own_curvature = theta * (by_pattern.power(2) @ curvature)
    slack = np.maximum(-excess, 0)

    def damped_hessian(direction: Floats) -> Floats:
        bent = by_pattern @ (curvature * (fits @ (root * direction)))
        return np.asarray(root * bent + (slack + damping) * direction, dtype=float)

    hessian = _operator((len(theta),) * 2, damped_hessian, damped_hessian)
    while damping <= 1:
        divide = partial(np.multiply, 1 / (own_curvature + slack + damping))
        jacobi = _operator(hessian.shape, divide, divide)
        step = cg(hessian, root * excess, rtol=1e-3, maxiter=300, M=jacobi)[0] / root
        proposed: Floats = theta * np.clip(1 + step, 0.01, 1000)
        proposed /= proposed.sum()
        if shares @ np.log((fits @ proposed) / fitted) > -1e-15:
            return proposed, max(damping / 4, 1e-9)
        damping *= 8
    return theta * (1 + excess), 0.1


def _operator(
    shape: tuple[int, ...], times: Callable[[Floats], Floats], transposed: Callable[[Floats], Floats]
) -> "LinearOperator":
    """Without SciPy's checks of each vector's shape, which take longer than these products."""
    from scipy.sparse.linalg import LinearOperator

    operator = LinearOperator(shape, times, transposed, dtype=np.float64)
    vars(operator).update(matvec=times, rmatvec=transposed)
    return operator
