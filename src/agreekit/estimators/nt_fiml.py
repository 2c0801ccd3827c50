"""Normal-theory maximum likelihood for quadratic weights, with sandwich standard errors.

D and the margins are linear in the moments that `normal_em` describes. A subject's influence on such a function is
its gradient, times the inverse observed information, times the subject's score, times n.
"""

from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from agreekit._util import limits
from agreekit._util.arrays import Bools, Floats, Ints, code_type, distinct_columns, spans
from agreekit._util.progress import progress
from agreekit.data.store import Store
from agreekit.estimators.base import ManyObserved, Observed, margin_totals, other_estimators, subjects_with
from agreekit.estimators.likelihood import LikelihoodEstimator, centred, converged
from agreekit.estimators.normal_em import BATCH_CELLS, GapPatterns, NormalPoint
from agreekit.estimators.overlap import require_meetings
from agreekit.inference.delta import Statistic
from agreekit.inference.from_sums import FromSums, frequencies_of
from agreekit.kernels.base import Kernel
from agreekit.kernels.losses import Quadratic
from agreekit.messages.errors import ConvergenceError

_SINGULAR = 3e-5
# Newton's method is tried once EM moves less than this, in standard deviations.
_NEAR = 0.02
# The iterations that resamples get when they are fitted together.
_PATIENCE = 60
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
        informative = subjects_with(store, 2)
        self.check_design(store, 2)
        data, order, to_scale = _standardised(store, kernel)
        products = data.products(None if (store.frequency == 1).all() else store.frequency[None, order])
        point, iterations, residual = self._maximise(data.rated, products, self.max_iter)
        whitened = cache(lambda: data.multiplied(point.precision[0]))

        def influence(slope: Floats) -> Floats:
            """For a gradient in the unstandardised moments, (W, W)."""
            pull = point.solve(to_scale.T @ slope[None] @ to_scale)[0] * (store.subjects / 2)
            in_order = np.einsum("pij,ij->p", point.precision[0], -pull).repeat(data.sizes)
            for span in spans(store.rows, len(pull)):
                part = whitened()[:, span]
                in_order[span] += np.einsum("ir,ir->r", pull @ part, part)
            pulls = np.empty(store.rows)
            pulls[order] = in_order
            return centred(pulls, store.frequency)

        def margin_influence(gradient: Floats) -> Floats:
            slope = np.zeros_like(to_scale)
            slope[0, 1:] = slope[1:, 0] = gradient[:, 1] / 2
            np.fill_diagonal(slope[1:, 1:], gradient[:, 2])
            return influence(slope)

        (mean,), (margins,) = _disagreement_and_margins(to_scale @ point.moments @ to_scale.T)
        disagreement = Statistic.measured(mean, lambda: influence(_squared_difference(len(margins))))
        facts = converged(iterations, residual)
        return Observed(kernel.for_moments(), disagreement, margins, margin_influence, informative, convergence=facts)

    def from_sums_with_gaps(self, store: Store, kernel: Kernel) -> FromSums[ManyObserved]:
        assert isinstance(kernel, Quadratic)
        (data, order, to_scale), on_moments = _standardised(store, kernel), kernel.for_moments()
        cells_each = data.scores.size + (len(data.sizes) + to_scale.size) * to_scale.size

        def observed(frequencies: Floats) -> ManyObserved:
            moments = np.full((len(frequencies), *to_scale.shape), np.nan)
            for batch in spans(len(frequencies), cells_each, BATCH_CELLS):
                # One resample that is slow or singular would hold up the others, so then each gets its own fit.
                with suppress(ConvergenceError):
                    products = data.products(frequencies[batch])
                    moments[batch] = self._maximise(data.rated, products, min(self.max_iter, _PATIENCE))[0].moments
            disagreement, margins = _disagreement_and_margins(to_scale @ moments @ to_scale.T)
            return ManyObserved(on_moments, disagreement, margins.sum(axis=1), on_moments.for_each_panel(margins))

        return frequencies_of(order).then(observed)

    def _maximise(self, rated: Bools, products: Floats, max_iter: int) -> tuple[NormalPoint, int, float]:
        """EM, and near the top Newton's method, with all samples in step.

        It returns the maximum, the iterations and the last EM step's size.
        """
        # The start takes each moment from the subjects that the pair shares.
        shared = (rated * products[:, None, :, 0, 0]) @ rated.T
        if not shared.all():
            raise _singular()
        values, vectors = np.linalg.eigh(products.sum(axis=1) / shared)
        point_at = partial(NormalPoint, rated, products)
        point = point_at((vectors * np.maximum(values, values[:, -1:] / 100)[:, None]) @ vectors.mT)
        next_try, slack = 0, 1e-9 * shared[:, 0, 0]
        with progress("Fitting nt_fiml") as advance:
            for iteration in range(1, max_iter + 1):
                advance(1)
                change = point.em_step()
                residual, better = np.abs(change).max(), None
                if residual < _NEAR and (iteration >= next_try or residual < self.tol):
                    with suppress(np.linalg.LinAlgError):
                        is_first = not next_try and residual >= self.tol
                        step, next_try = point.scoring_step() if is_first else point.newton_step(), 1
                        if residual < self.tol and np.abs(step).max() < 1000 * self.tol:
                            _require_regular(point.moments, _SINGULAR)
                            return point, iteration, residual
                        better = point_at(point.moments + step)
                    if better is None or (better.log_likelihood < point.log_likelihood - slack).any():
                        better, next_try = None, iteration + 10
                        if residual < self.tol:
                            raise _singular()
                if better is None:
                    _require_regular(point.moments + change, _SINGULAR / 10)
                    better = point_at(point.moments + change)
                point = better
        _require_regular(point.moments, _SINGULAR)
        raise self.not_converged("pairwise")


def _standardised(store: Store, kernel: Quadratic) -> tuple[GapPatterns, Ints, Floats]:
    """The scores around each rater's mean, in one common unit.

    With them come the store's row for each of theirs, and the matrix (W, W) that takes a row z back to the scale.
    """
    codes = store.grid()
    rated = codes < store.categories
    example, pattern = distinct_columns(rated.view(np.uint8))
    limits.require(
        len(example) * len(codes) ** 2, limits.NORMAL_CELLS, "cells for nt_fiml's patterns of gaps", "", *_SIMPLER
    )
    # Rows go in order of pattern and patterns in order of size, so that equal sizes share a matrix product.
    sizes = np.bincount(pattern)
    by_size = np.argsort(sizes)
    order = np.argsort(np.argsort(by_size).astype(code_type(len(example)))[pattern], kind="stable")
    given, totals, squares = (margin_totals(store, kernel, store.frequency, by_rater=True) @ kernel.powers).T
    means = totals / given
    unit = np.sqrt(max(squares.sum() - totals @ means, 0) / given.sum()) or 1.0
    values, scores = kernel.scores / unit, np.empty((len(codes) + 1, store.rows))
    scores[0] = 1
    for own, mean, out in zip(codes.take(order, axis=1), means / unit, scores[1:], strict=True):
        np.multiply(values.take(own, mode="clip") - mean, own < store.categories, out=out)
    to_scale = unit * np.eye(len(scores))
    to_scale[:, 0] = 1, *means
    return GapPatterns(scores, np.insert(rated[:, example[by_size]], 0, True, axis=0), sizes[by_size]), order, to_scale


def _squared_difference(raters: int) -> Floats:
    """The quadratic form in a row z that is the mean squared difference between two raters."""
    return np.pad(2 * (raters * np.eye(raters) - 1) / (raters * (raters - 1)), (1, 0))


def _disagreement_and_margins(moments: Floats) -> tuple[Floats, Floats]:
    """D (samples,) and each rater's moments of order 0, 1 and 2, (samples, R, 3)."""
    means, squares = moments[:, 0, 1:], moments.diagonal(axis1=1, axis2=2)[:, 1:]
    margins = np.stack(np.broadcast_arrays(moments[:, 0, :1], means, squares), axis=2) / moments[:, :1, :1]
    return np.tensordot(moments, _squared_difference(means.shape[1])) / moments[:, 0, 0], margins


def _require_regular(moments: Floats, least_ratio: float) -> None:
    """Judged on the correlations, so that items in different units do not pass for singular."""
    covariance = moments[:, 1:, 1:] - moments[:, 1:, :1] * moments[:, :1, 1:] / moments[:, :1, :1]
    variances = covariance.diagonal(axis1=1, axis2=2)
    if not (variances.min(axis=1) > 1e-10 * variances.max(axis=1, initial=1)).all():
        raise _singular()
    values = np.linalg.eigvalsh(covariance / np.sqrt(variances[:, None] * variances[:, :, None]))
    if not (values[:, 0] > least_ratio * values[:, -1]).all():
        raise _singular()


def _singular() -> ConvergenceError:
    return ConvergenceError(
        "The nt_fiml fit has a singular covariance: some raters overlap too little, never vary, or repeat each other "
        "exactly.",
        *other_estimators("pairwise", "ipw"),
    )
