"""Normal-theory maximum likelihood for quadratic weights, with sandwich standard errors.

D and the margins are functions of the raters' means and covariances. A subject's influence on such a function is its
gradient, times the inverse observed information, times the subject's score, times n.
"""

from contextlib import suppress
from dataclasses import dataclass
from functools import cache

import numpy as np

from agreekit._util import limits
from agreekit._util.arrays import Floats, code_type, distinct_columns, spans
from agreekit._util.progress import progress
from agreekit.data.store import Store
from agreekit.data.sums import tally
from agreekit.estimators.base import Observed, other_estimators, subjects_with
from agreekit.estimators.likelihood import LikelihoodEstimator, centred, converged, normal_margins
from agreekit.estimators.normal_em import GapPatterns, NormalPoint
from agreekit.estimators.overlap import require_meetings
from agreekit.inference.delta import Statistic
from agreekit.kernels.base import Kernel
from agreekit.kernels.losses import Quadratic
from agreekit.messages.errors import ConvergenceError

_SINGULAR = 3e-5
# Newton's method is tried once EM moves less than this, in standard deviations.
_NEAR = 0.02
_SIMPLER = other_estimators("nt_fiml_cs", "pairwise")


@dataclass(frozen=True, kw_only=True)
class NtFIML(LikelihoodEstimator):
    """Fits the raters' means and covariances as if the scores were jointly normal."""

    name = "nt_fiml"
    in_words = "full-information maximum likelihood under a multivariate normal model"
    only_weight = "quadratic"
    for_other_weights = ("latent_class", "auto")

    tol: float = 1e-9

    def check_design(self, store: Store, g: int) -> None:
        limits.require(len(store.names), limits.NORMAL_RATERS, "raters for nt_fiml", "", *_SIMPLER)
        require_meetings(store, 2)

    def fit_with_gaps(self, store: Store, kernel: Kernel) -> Observed:
        assert isinstance(kernel, Quadratic)
        raters, informative = len(store.names), subjects_with(store, 2)
        self.check_design(store, 2)
        codes = store.grid()
        rated = codes < store.categories
        example, pattern = distinct_columns(rated.view(np.uint8))
        limits.require(
            len(example) * raters**2, limits.NORMAL_CELLS, "cells for nt_fiml's patterns of gaps", "", *_SIMPLER
        )
        # Rows go in order of pattern and patterns in order of size, so that equal sizes share a matrix product.
        sizes = np.bincount(pattern)
        by_size = np.argsort(sizes)
        example, sizes = example[by_size], sizes[by_size]
        order = np.argsort(np.argsort(by_size).astype(code_type(len(example)))[pattern], kind="stable")
        shares = tally(store, store.frequency, by_rater=False)[0]
        centre = float(shares @ kernel.scores / shares.sum())
        unit = np.sqrt(float(shares @ (kernel.scores - centre) ** 2 / shares.sum())) or 1.0
        # Two more codes stand for a gap, which counts as zero, and for the one that ends each row.
        by_row = np.full((store.rows, raters + 1), store.categories + 1, dtype=code_type(store.categories + 1))
        by_row[:, :-1] = codes.T
        values, scores = np.append((kernel.scores - centre) / unit, (0, 1)), np.empty(by_row.shape)
        for span in spans(store.rows, raters):
            values.take(by_row.take(order[span], axis=0), out=scores[span], mode="clip")
        frequency = None if (store.frequency == 1).all() else store.frequency[order]
        point, iterations, residual = self._maximise(GapPatterns.of(scores, rated[:, example].T, sizes, frequency))
        whitened = cache(lambda: point.whiten(scores, sizes))

        def influence(mean_slope: Floats, covariance_slope: Floats) -> Floats:
            """For a gradient in the unstandardised mean and covariance."""
            on_mean, on_covariance = point.solve(
                mean_slope * (store.subjects * unit), covariance_slope * (store.subjects * unit**2)
            )
            traces = point.precision.reshape(len(example), -1) @ on_covariance.ravel()
            in_order, pull = np.empty(store.rows), np.zeros((raters + 1, raters + 1))
            pull[:-1, :-1], pull[:-1, -1] = on_covariance / 2, on_mean
            for span in spans(store.rows, raters):
                part = whitened()[span]
                terms = part @ pull
                terms *= part
                np.matmul(terms, np.ones(raters + 1), out=in_order[span])
            in_order -= (traces / 2).repeat(sizes)
            pulls = np.empty(store.rows)
            pulls[order] = in_order
            return centred(pulls, store.frequency)

        mean, covariance = centre + unit * point.mean, unit**2 * point.covariance
        # The mean squared difference between two raters is this quadratic form in the scores.
        form = 2 * (raters * np.eye(raters) - 1) / (raters * (raters - 1))
        disagreement = Statistic.measured(
            float(np.vdot(form, covariance) + mean @ form @ mean), lambda: influence(2 * form @ mean, form)
        )
        margins = normal_margins(
            mean, covariance.diagonal(), lambda on_means, on_own: influence(on_means, np.diag(on_own))
        )
        facts = converged(iterations, residual)
        return Observed(kernel.for_moments(), disagreement, *margins, informative, convergence=facts)

    def _maximise(self, data: GapPatterns) -> tuple[NormalPoint, int, float]:
        """EM, and near the top Newton's method. It returns the maximum, the iterations and the last EM step's size."""
        mean, covariance = data.pairwise_moments()
        values, vectors = np.linalg.eigh(covariance)
        if values[-1] <= 0:
            raise _singular()
        point = NormalPoint(data, mean, (vectors * np.maximum(values, values[-1] / 100)) @ vectors.T)
        next_try = 0
        with progress("Fitting nt_fiml") as advance:
            for iteration in range(1, self.max_iter + 1):
                advance(1)
                shift, change = point.em_step()
                residual = max(np.abs(shift).max(), np.abs(change).max())
                better = None
                if residual < _NEAR and (iteration >= next_try or residual < self.tol):
                    with suppress(np.linalg.LinAlgError):
                        is_first = not next_try and residual >= self.tol
                        step, next_try = point.scoring_step() if is_first else point.newton_step(), 1
                        if residual < self.tol and max(np.abs(part).max() for part in step) < 1000 * self.tol:
                            _require_regular(point.covariance, _SINGULAR)
                            return point, iteration, residual
                        better = NormalPoint(data, point.mean + step[0], point.covariance + step[1])
                    if better is None or better.log_likelihood < point.log_likelihood - 1e-9 * data.weight.sum():
                        better, next_try = None, iteration + 10
                        if residual < self.tol:
                            raise _singular()
                if better is None:
                    _require_regular(point.covariance + change, _SINGULAR / 10)
                    better = NormalPoint(data, point.mean + shift, point.covariance + change)
                point = better
        _require_regular(point.covariance, _SINGULAR)
        raise self.not_converged("pairwise")


def _require_regular(covariance: Floats, least_ratio: float) -> None:
    """Judged on the correlations, so that items in different units do not pass for singular."""
    variances = covariance.diagonal()
    if not variances.min() > 1e-10 * variances.max():
        raise _singular()
    values = np.linalg.eigvalsh(covariance / np.sqrt(np.outer(variances, variances)))
    if not values[0] > least_ratio * values[-1]:
        raise _singular()


def _singular() -> ConvergenceError:
    return ConvergenceError(
        "The nt_fiml fit has a singular covariance: some raters overlap too little, never vary, or repeat each other "
        "exactly.",
        *other_estimators("pairwise", "ipw"),
    )
