"""A mixture of classes within which raters are independent, fitted by EM, and the derivative of that fit."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from agreekit._util.arrays import Floats, sparse
from agreekit._util.progress import progress
from agreekit.data.store import Store
from agreekit.data.sums import count_matrix
from agreekit.estimators.base import other_estimators
from agreekit.messages.errors import ConvergenceError

_TINY = 1e-100
_TRIAL_STEPS = 20
_PATIENCE = 900
# Two equal classes can trade subjects freely, which would make the adjoint system singular.
_RIDGE = 1e-4


class Mixture:
    """K classes, in each of which every rater has their own chance of giving each category.

    Three arrays recur. The first two have a row for each (rater, category), and a last row for the classes themselves.

        totals   (raters * categories + 1, K)  expected counts
        chances  (raters * categories + 1, K)  the confusion probabilities and the classes' shares
        weights  (rows, K)                     each row's posterior
    """

    def __init__(self, rows: Store) -> None:
        self.frequency, self.raters, self.categories = rows.frequency, len(rows.names), rows.categories
        row, rater, code = rows.entries()
        cells = self.raters * self.categories
        cell = np.append(rater.astype(np.int64) * self.categories + code, np.full(rows.rows, cells))
        # Which cells each row has, and which raters.
        self.indicators = sparse(np.append(row, np.arange(rows.rows)), cell, (rows.rows, cells + 1))
        self.rated = sparse(row, rater, (rows.rows, self.raters))
        self.counts = count_matrix(rows).toarray()
        self._by_cell = self.indicators.T.multiply(self.frequency).tocsc()

    def by_rater(self, cells: Floats) -> Floats:
        """Raters x categories x classes."""
        return cells[:-1].reshape(self.raters, self.categories, -1)

    def totals(self, weights: Floats) -> Floats:
        totals: Floats = self._by_cell @ weights
        return totals

    def pooled(self, totals: Floats) -> tuple[Floats, Floats]:
        """Each class's shares of the categories over all raters, (categories, K), and its number of ratings, (K,)."""
        pooled = self.by_rater(totals).sum(axis=0)
        size = pooled.sum(axis=0) + _TINY
        return pooled / size, size

    def m_step(self, totals: Floats) -> Floats:
        """From totals to chances: a rater's confusion is (own counts + pooled shares) / (own total + 1).

        That one pseudo-rating, spread like the class's pooled ratings, steadies a rater who has few.
        """
        own = self.by_rater(totals)
        confusion = (own + self.pooled(totals)[0]) / (own.sum(axis=1, keepdims=True) + 1)
        chances: Floats = np.vstack([confusion.reshape(-1, totals.shape[1]), totals[-1] / totals[-1].sum()])
        return chances + _TINY

    def e_step(self, chances: Floats) -> tuple[Floats, float]:
        """From chances to the weights, and the log-likelihood.

        A row's weight in a class is proportional to the class's share times the chances of the row's ratings in it.
        """
        # Classes x rows, because NumPy reduces along a long axis many times faster.
        weights = np.ascontiguousarray((self.indicators @ np.log(chances)).T)
        largest = weights.max(axis=0)
        weights -= largest
        np.exp(np.maximum(weights, -230, out=weights), out=weights)
        total = weights.sum(axis=0)
        weights /= total
        return weights.T, float(self.frequency @ (largest + np.log(total)))

    def step(self, totals: Floats) -> tuple[Floats, float]:
        """One EM step: the next totals, and the log-likelihood at these, with that of the pseudo-ratings."""
        chances = self.m_step(totals)
        weights, log_likelihood = self.e_step(chances)
        return self.totals(weights), log_likelihood + float(
            (self.pooled(totals)[0] * np.log(self.by_rater(chances)).sum(axis=0)).sum()
        )

    def start(self, generator: np.random.Generator) -> Floats:
        """Two classes per category, one for clear subjects and one for disputed ones.

        A row's start depends only on its category counts, so the order of subjects and raters cannot matter.
        """
        used = np.flatnonzero(self.counts.any(axis=0))
        shares = self.counts[:, used] / self.counts.sum(axis=1, keepdims=True)
        sharpness = generator.uniform([[5], [2]], [[9], [4]], (2, len(used)))
        logits = np.hstack([sharpness[0] * (shares - 0.75), sharpness[1] * (shares - 0.75)])
        weights = np.exp(logits + shares @ generator.normal(0, 0.5, (len(used), 2 * len(used))))
        return self.totals(weights / weights.sum(axis=1, keepdims=True))

    def fit(
        self, starts: int, seed: int, max_iter: int, tol: float, advance: Callable[[float], None]
    ) -> "Fitted | None":
        """Run the most promising start to its fixed point. None if it does not get there.

        Each round is a SQUAREM step: from two EM steps with the differences r and v, it leaps by 2 a r + a² v, where a
        = |r| / |v| up to `reach`. A leap that loses likelihood is dropped.
        """
        generator, trials = np.random.default_rng(seed), []
        for _ in range(starts):
            totals, objective = self.start(generator), 0.0
            for _ in range(_TRIAL_STEPS):
                advance(1)
                totals, objective = self.step(totals)
            trials.append((objective, totals))
        totals, subjects, reach = max(trials, key=lambda trial: trial[0])[1], self.frequency.sum(), 1.0
        centre = totals.copy()
        for iteration in range(1, max_iter + 1, 3):
            advance(3)
            once = self.step(totals)[0]
            residual = np.abs(once - totals).max() / subjects
            if residual < tol:
                return Fitted(self, once[:, once[-1] > 1e-7 * subjects], iteration, residual)
            twice, objective = self.step(once)
            # Square roots cannot turn negative, and let a count approach zero at a steady pace.
            roots = np.sqrt(totals), np.sqrt(once), np.sqrt(twice)
            first, second = roots[1] - roots[0], roots[2] - 2 * roots[1] + roots[0]
            length = min(reach, max(1.0, float(np.linalg.norm(first) / (np.linalg.norm(second) + _TINY))))
            leap, leap_objective = self.step((roots[0] + 2 * length * first + length**2 * second) ** 2)
            if leap_objective >= objective - 1:
                totals, reach = leap, reach * 4 if length == reach else reach
            else:
                totals, reach = twice, max(1.0, reach / 4)
            centre += (totals - centre) / 100
            if iteration % _PATIENCE == 1 and iteration > 1:
                solved = self._solved(centre, tol * subjects, advance)
                totals = totals if solved is None else solved
        return None

    def _solved(self, totals: Floats, tolerance: float, advance: Callable[[float], None]) -> Floats | None:
        """The fixed point near `totals` by Newton's method, if that finds one.

        The pseudo-rating follows the fit, so the steps climb no fixed surface and can circle a fixed point for ever.
        """
        from scipy.optimize import root

        def gap(flat: Floats) -> Floats:
            advance(1)
            now = np.abs(flat).reshape(totals.shape)
            return self.step(now)[0].ravel() - flat

        found = root(gap, totals.ravel(), method="krylov", options={"fatol": tolerance / 10, "maxiter": 30})
        solved: Floats = np.abs(found.x).reshape(totals.shape)
        return solved if found.success and self.step(solved)[1] >= self.step(totals)[1] - 1 else None


@dataclass(frozen=True)
class Fitted:
    """A mixture at the fixed point of EM. `confusion` is (raters, categories, K)."""

    model: Mixture
    totals: Floats
    iterations: int
    residual: float

    @cached_property
    def chances(self) -> Floats:
        return self.model.m_step(self.totals)

    @cached_property
    def confusion(self) -> Floats:
        return self.model.by_rater(self.chances)

    @cached_property
    def posterior(self) -> tuple[Floats, float]:
        weights, log_likelihood = self.model.e_step(self.chances)
        return np.ascontiguousarray(weights), log_likelihood

    @property
    def weights(self) -> Floats:
        return self.posterior[0]

    def mean_over_classes(self, values: Floats) -> Floats:
        """The posterior mean of `values`, from (rows, K) to (rows,)."""
        means: Floats = np.einsum("ik,ik->i", self.weights, values)
        return means

    def _through_posterior(self, values: Floats) -> Floats:
        """The gradient in the chances of the sum over subjects of `mean_over_classes(values)`, values held fixed."""
        return self.model.totals(self.weights * (values - self.mean_over_classes(values)[:, None])) / self.chances

    def _through_m_step(self, slopes: Floats) -> Floats:
        """From a gradient in the chances to one in the totals."""
        pooled, size = self.model.pooled(self.totals)
        scaled = self.model.by_rater(slopes) / (self.model.by_rater(self.totals).sum(axis=1, keepdims=True) + 1)
        on_pooled = scaled.sum(axis=0)
        own = (
            scaled
            - (scaled * self.confusion).sum(axis=1, keepdims=True)
            + (on_pooled - (on_pooled * pooled).sum(axis=0)) / size
        )
        return np.vstack([own.reshape(-1, slopes.shape[1]), slopes[-1] / self.totals[-1].sum()])

    def influence(self, values: Floats, confusion_slopes: Floats) -> Floats:
        """Each row's influence, not centred, on the mean of `values` (rows x classes) over classes and subjects.

        `confusion_slopes` is the gradient of their sum in the confusion probabilities. A row moves the totals directly
        and then through every further EM step; the adjoint of the fixed point sums those steps in one linear solve.
        """
        from scipy.sparse.linalg import LinearOperator, gmres

        slopes = self._through_posterior(values)
        slopes[:-1] += confusion_slopes.reshape(-1, slopes.shape[1])
        # In these units the EM step is nearly symmetric, and rare cells do not dominate the residual.
        unit = np.sqrt(self.totals + 1e-9)

        def left_over(flat: Floats) -> Floats:
            adjoint = flat.reshape(unit.shape) / unit
            stepped = self._through_m_step(self._through_posterior(self.model.indicators @ adjoint))
            return (((1 + _RIDGE) * adjoint - stepped) * unit).ravel()

        operator = LinearOperator((unit.size,) * 2, left_over, dtype=float)
        with progress("Standard errors of latent_class") as advance:
            solution, failed = gmres(
                operator,
                (self._through_m_step(slopes) * unit).ravel(),
                rtol=1e-6,
                atol=1e-12,
                restart=min(300, unit.size),
                maxiter=20,
                callback=lambda residual: advance(1),
                callback_type="pr_norm",
            )
        if failed:
            raise ConvergenceError(
                "The latent_class standard error did not converge.", *other_estimators("ipw", "fleiss_cuzick")
            )
        return self.mean_over_classes(values + self.model.indicators @ (solution.reshape(unit.shape) / unit))
