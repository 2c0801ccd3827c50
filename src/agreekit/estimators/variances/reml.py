"""The variances that make a design's scores most likely, and what each subject does to them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from agreekit._util.arrays import Floats
from agreekit._util.progress import progress
from agreekit.estimators.likelihood import centred, converged
from agreekit.estimators.variances.design import Design, Variances
from agreekit.estimators.variances.likelihood import Evaluation, Likelihood
from agreekit.inference.delta import Statistic
from agreekit.inference.mean_squares import MeanSquares, Term
from agreekit.messages.errors import ConvergenceError

_ITERATIONS = 100
# The scores have variance 1. The search keeps each variance above the floor, and the last step then goes past it.
_FLOOR, _ROUNDING = 1e-6, 1e-10
# How far the deviance may be from its least: as Newton's steps start, at the end, and where rounding stops progress.
_NEAR, _CLOSE, _CLOSE_ENOUGH = 2.0, 1e-6, 1e-2
# What Newton's method leaves after a relative step of this size is about its square.
_SMALL_STEP = 1e-3
# A term is confounded if less than this share of the information on it is its own.
_OWN_INFORMATION = 1e-8


@dataclass(frozen=True)
class Maximum:
    """The likelihood's maximum over variances from zero up, and one more scoring step that ignores that bound.

    The step changes nothing where no bound binds, and gives the analysis of variance on balanced data. So an estimate
    moves smoothly when a rating is lost. The likelihood itself has no maximum without the bound.
    """

    likelihood: Likelihood
    point: Evaluation
    # The step, as multiples of the point's variances, and the matrix that gave it.
    ratios: Floats
    curvature: Floats
    convergence: dict[str, float]
    # The maximum itself.
    bounded: Floats

    @cached_property
    def variances(self) -> list[Statistic]:
        def variance(place: int) -> Statistic:
            unit = float(self.point.variances[place])
            if abs(value := unit * self.ratios[place]) < _ROUNDING:
                return Statistic(0.0)
            return Statistic.measured(value, lambda: self._as_influence(unit * self._moves[place]))

        return [variance(place) for place in range(len(self.ratios))]

    def of_means(self, slope: Floats) -> Statistic:
        """A weighted sum of the cells' fixed means."""
        point = self.point

        def influence() -> Floats:
            direct = self.likelihood.along(point, self._whitened, slope[:, None])[0]
            return self._as_influence(direct - slope @ point.covariance @ point.pulls @ self._moves)

        return Statistic.measured(float(slope @ point.means), influence)

    @cached_property
    def _whitened(self) -> Floats:
        return self.likelihood.whitened(self.point)

    @cached_property
    def _moves(self) -> Floats:
        """Terms x rows: the relative change in each variance from one more copy of each row."""
        scores = self.likelihood.scores_by_row(self.point, self._whitened, self.ratios)
        return _solve(self.curvature, np.eye(len(scores))) @ scores

    def _as_influence(self, moves: Floats) -> Floats:
        frequency = self.likelihood.patterns.design.frequency
        return centred(frequency.sum() * moves, frequency)


def by_reml(design: Design) -> Variances:
    """The variances of standardised scores by REML, without the terms that the design confounds with others."""
    with progress("Fitting the variances"):
        likelihood = Likelihood(design, design.terms)
        start = _start(likelihood)
        aliases = _confounded(design.terms, start.information)
        if aliases:
            likelihood = Likelihood(design, [term for term in design.terms if term not in aliases])
            start = _start(likelihood)
        found = maximise(likelihood, start)
    # With I = L L', the rows of L' are uncorrelated sums of variances. On balanced data they are the mean squares.
    point, unit = found.point, np.sqrt(found.point.information.diagonal())
    root = np.linalg.cholesky(point.information / np.outer(unit, unit)).T * unit
    expected = root / point.variances
    expected /= expected.diagonal()[:, None]
    values = np.array([part.value for part in found.variances])
    squares = MeanSquares(likelihood.terms, expected @ values, np.maximum(2 * root.sum(axis=1) ** 2, 1.0), expected)
    return Variances(found.variances, squares, found.convergence, aliases)


def _start(likelihood: Likelihood) -> Evaluation:
    return likelihood.at(np.full(len(likelihood.terms), 1 / len(likelihood.terms)))


def _confounded(terms: Sequence[Term], information: Floats) -> dict[Term, Floats]:
    """The terms whose kernels are sums of earlier ones' and the residual's, with their shares in each kept term."""
    kept, lost = [len(terms) - 1], list[int]()
    for place in range(len(terms) - 1):
        shared = information[kept, place]
        own = information[place, place] - shared @ np.linalg.solve(information[np.ix_(kept, kept)], shared)
        (kept if own > _OWN_INFORMATION * information[place, place] else lost).append(place)
    kept.sort()
    return {terms[place]: _solve(information[np.ix_(kept, kept)], information[kept, place]) for place in lost}


def maximise(likelihood: Likelihood, start: Evaluation | None = None) -> Maximum:
    """Fisher scoring with step halving, and near the top Newton's method."""
    try:
        point = start or _start(likelihood)
        for iteration in range(_ITERATIONS):
            lowest = _FLOOR / point.variances - 1
            is_held = (lowest > -1e-3) & (point.score < 0)
            # What the likelihood does below a bound is of no account, and there it is often not concave.
            newton = np.where(is_held[:, None] | is_held, np.diag(point.information.diagonal()), point.observed)
            is_near = float(point.score @ _bounded_step(point.information, point.score, lowest)) < _NEAR
            curvature = newton if is_near and _is_positive(newton) else point.information
            step = _bounded_step(curvature, point.score, lowest)
            gain = float(point.score @ step)
            is_done = gain < _CLOSE or (curvature is newton and np.abs(step).max() < _SMALL_STEP)
            better = None if is_done else _uphill(likelihood, point, step)
            if is_done or (better is None and gain < _CLOSE_ENOUGH):
                is_bound = step <= lowest + 1e-9
                bounded = point.variances * (1 + step) * ~is_bound
                if is_bound.any():
                    curvature, step = point.information, _solve(point.information, point.score)
                return Maximum(likelihood, point, 1 + step, curvature, converged(iteration, gain), bounded)
            if better is None:
                break
            point = better
    except np.linalg.LinAlgError:
        pass
    raise ConvergenceError(
        "The fit of the variances did not converge. The ratings may be too few to tell subjects from raters."
    )


def _uphill(likelihood: Likelihood, point: Evaluation, step: Floats) -> Evaluation | None:
    """The first of the step, its half, its quarter and so on that raises the likelihood."""
    for halvings in range(12):
        trial = likelihood.at(np.maximum(point.variances * (1 + step / 2**halvings), _FLOOR))
        if trial.deviance < point.deviance:
            return trial
    return None


def _is_positive(matrix: Floats) -> bool:
    unit = np.sqrt(np.abs(matrix.diagonal()))
    return bool(unit.all() and np.linalg.eigvalsh(matrix / np.outer(unit, unit))[0] > _OWN_INFORMATION)


def _solve(matrix: Floats, right: Floats) -> Floats:
    """Solve after scaling the matrix to a unit diagonal, since a variance at the floor has a tiny row."""
    unit = np.sqrt(np.abs(matrix.diagonal()))
    return np.asarray((np.linalg.solve(matrix / np.outer(unit, unit), (right.T / unit).T).T / unit).T)


def _bounded_step(curvature: Floats, score: Floats, lowest: Floats) -> Floats:
    """The top of the quadratic model among the steps that are at least `lowest`."""
    if ((step := _solve(curvature, score)) >= lowest).all():
        return step
    from scipy.optimize import nnls

    unit = np.sqrt(curvature.diagonal())
    root = np.linalg.cholesky(curvature / np.outer(unit, unit)).T
    return np.asarray(lowest + nnls(root, root @ (unit * (step - lowest)))[0] / unit)
