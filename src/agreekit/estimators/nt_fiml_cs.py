"""Normal-theory maximum likelihood with one variance and one covariance for all raters (compound symmetry).

The covariance is psi J + e I, so D = 2 (e + the variance of the raters' means).
"""

from dataclasses import dataclass

import numpy as np

from agreekit._util import limits
from agreekit._util.arrays import Floats
from agreekit._util.progress import progress
from agreekit.data.store import Store
from agreekit.estimators.base import Observed, subjects_with
from agreekit.estimators.likelihood import LikelihoodEstimator
from agreekit.estimators.overlap import require_connected
from agreekit.estimators.pooled import Pairwise
from agreekit.estimators.variances.design import Design
from agreekit.estimators.variances.likelihood import Likelihood
from agreekit.estimators.variances.reml import maximise
from agreekit.inference.delta import Statistic
from agreekit.inference.mean_squares import RATER, SUBJECT
from agreekit.kernels.base import Kernel
from agreekit.kernels.losses import Quadratic
from agreekit.messages.errors import NotIdentifiedError
from agreekit.messages.notices import Remedy

_INTERCHANGEABLE = Remedy("To treat the raters as interchangeable, use", estimator="fleiss_cuzick")


@dataclass(frozen=True, kw_only=True)
class NtFIMLCS(LikelihoodEstimator):
    """Fits a mean for each rater. Raters need not all meet, as long as shared subjects link them."""

    name = "nt_fiml_cs"
    in_words = "full-information maximum likelihood under a normal model with compound symmetry"
    only_weight = "quadratic"

    def check_design(self, store: Store, g: int) -> None:
        limits.require(len(store.names), limits.CROSSED_RATERS, "raters for nt_fiml_cs", "", _INTERCHANGEABLE)
        require_connected(store)
        if store.total(store.sizes) < store.subjects + len(store.names):
            raise NotIdentifiedError("There are too few ratings to fit a mean for each rater.", _INTERCHANGEABLE)

    def fit_with_gaps(self, store: Store, kernel: Kernel) -> Observed:
        assert isinstance(kernel, Quadratic)
        informative, raters = subjects_with(store, 2), len(store.names)
        self.check_design(store, 2)
        row, rater, code = store.entries()
        scores = kernel.scores[code]
        centre, unit = float(scores.mean()), float(scores.std())
        if unit == 0:
            return Pairwise().fit(store, kernel)
        design = Design(row, rater, (scores - centre) / unit, store.frequency, {RATER: np.arange(raters)})
        likelihood = Likelihood(design, [(SUBJECT,), (SUBJECT, RATER)], restricted=False)
        likelihood.allow_negative()
        with progress("Fitting nt_fiml_cs"):
            fit = maximise(likelihood)
        shared, error = (part * unit**2 for part in fit.variances)
        variance, means = shared + error * (1 - likelihood.shift), centre + unit * fit.point.means
        apart = fit.of_means(2 * unit * (means - means.mean()) / (raters - 1))
        disagreement = (error + Statistic(float(means.var(ddof=1)), apart.terms)) * 2

        def influence(gradient: Floats) -> Floats:
            _, linear, square = np.broadcast_to(gradient, (raters, 3)).T
            of_means = fit.of_means(unit * (linear + 2 * square * means))
            return (of_means + variance * float(square.sum())).influence(store.rows)

        margins = np.stack([np.ones(raters), means, variance.value + means**2], axis=1)
        return Observed(
            kernel.for_moments(), disagreement, margins, influence, informative, convergence=fit.convergence
        )
