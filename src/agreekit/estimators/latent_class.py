"""Fill the gaps from a latent class model; the observed ratings stay as they are.

Given its class, a row's gaps are drawn from the raters' confusion matrices. D and the margins average that over each
row's posterior. See docs/methods.md, under Likelihood estimators.
"""

from dataclasses import dataclass

import numpy as np

from agreekit._util import limits
from agreekit._util.arrays import Floats, spans
from agreekit._util.progress import progress
from agreekit.data.store import Store
from agreekit.estimators.base import Observed, subjects_with
from agreekit.estimators.likelihood import LikelihoodEstimator, centred, converged, effective_subjects
from agreekit.estimators.mixture import Fitted, Mixture
from agreekit.estimators.overlap import NoOverlapError, overlap_of, require_connected
from agreekit.inference.delta import Statistic
from agreekit.kernels.base import Kernel, Loss
from agreekit.kernels.lattice import Lattice
from agreekit.messages.errors import LimitError, require_whole
from agreekit.messages.notices import Notice, Remedy, warning

_BATCH_CELLS = 1 << 21


@dataclass(frozen=True, kw_only=True)
class LatentClass(LikelihoodEstimator):
    """Two classes of subject per category, with raters independent within a class.

    It suits many raters, and designs in which some never meet. `starts` seeded starts are tried.
    """

    name = "latent_class"
    in_words = "averaging over the missing ratings under a latent class model"
    needs_categories = True

    max_iter: int = 30_000
    starts: int = 3
    seed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        require_whole(self.starts, 1, "starts")
        require_whole(self.seed, 0, "seed")

    def check_design(self, store: Store, g: int) -> None:
        rows = store.compacted()[0]
        _require_room(rows, g)
        require_connected(rows)

    def fit_with_gaps(self, store: Store, kernel: Kernel) -> Observed:
        informative = effective_subjects(store, subjects_with(store, kernel.g if store.sizes.max() >= kernel.g else 2))
        rows, row_of = store.distinct()
        _require_room(rows, kernel.g)
        require_connected(rows)
        model = Mixture(rows)
        with progress("Fitting latent_class") as advance:
            fitted = model.fit(self.starts, self.seed, self.max_iter, self.tol, advance)
        if fitted is None:
            raise self.not_converged("auto")

        def influence(values: Floats, slopes: Floats) -> Floats:
            return centred(fitted.influence(values, slopes), rows.frequency)[row_of]

        values, slopes = (
            _pair_disagreement(fitted, kernel)
            if isinstance(kernel, Loss)
            else _group_disagreement(fitted, rows, kernel)
        )
        mean = float(rows.frequency @ fitted.mean_over_classes(values)) / rows.subjects
        totals = model.totals(fitted.weights)
        unseen = totals[-1] - model.by_rater(totals).sum(axis=1, keepdims=True)
        margins = (model.by_rater(totals) + unseen * fitted.confusion).sum(axis=2) / rows.subjects

        def margin_influence(gradient: Floats) -> Floats:
            gradient = np.broadcast_to(gradient, margins.shape)
            seen = model.indicators @ np.append(gradient, 0)
            filled = _over_gaps(model, np.einsum("rc,rck->rk", gradient, fitted.confusion))
            return influence(seen[:, None] + filled, gradient[:, :, None] * unseen)

        facts = converged(
            fitted.iterations, fitted.residual, log_likelihood=fitted.posterior[1], classes=totals.shape[1]
        )
        disagreement = Statistic.measured(mean, lambda: influence(values, slopes))
        return Observed(
            kernel, disagreement, margins, margin_influence, informative, _model_warning(store, kernel.g), facts
        )


def _over_gaps(model: Mixture, by_rater: Floats) -> Floats:
    """For each row, the sum over the raters who did not rate it, without listing them."""
    flat = by_rater.reshape(model.raters, -1)
    return np.asarray(flat.sum(axis=0) - model.rated @ flat).reshape(-1, *by_rater.shape[1:])


def _pair_disagreement(fitted: Fitted, loss: Loss) -> tuple[Floats, Floats]:
    """Each row's expected mean loss in each class, (rows, classes), and a gradient in the confusions.

    The gradient (raters, categories, classes) is that of their sum over the subjects, with the posterior held fixed.
    """
    model, confusion = fitted.model, fitted.confusion
    matrix, pairs = loss.apply(np.eye(model.categories)), model.raters * (model.raters - 1)
    counts = model.counts[:, :, None] + _over_gaps(model, confusion)
    losses, own_losses = matrix @ counts, matrix @ confusion
    # A filled-in rating is not compared with itself.
    values = (
        np.einsum("ick,ick->ik", counts, losses) - _over_gaps(model, (confusion * own_losses).sum(axis=1))
    ) / pairs
    weights = model.frequency[:, None] * fitted.weights
    losses *= weights[:, None, :]
    against = losses.sum(axis=0) - (model.rated.T @ losses.reshape(len(losses), -1)).reshape(confusion.shape)
    unseen = weights.sum(axis=0) - model.rated.T @ weights
    return values, 2 * (against - unseen[:, None, :] * own_losses) / pairs


def _group_disagreement(fitted: Fitted, rows: Store, kernel: Kernel) -> tuple[Floats, Floats]:
    """The same for g > 2. Given its class, a row is a panel in which a known rating has a margin of one label."""
    lattice, grid, confusion = Lattice(rows.categories, kernel.g), rows.grid(), fitted.confusion[:, :, None, :]
    kernels, weights = kernel.of(lattice.members), rows.frequency[:, None] * fitted.weights
    values, slopes = np.empty_like(weights), np.zeros_like(fitted.confusion)
    for span in spans(rows.rows, confusion.size, _BATCH_CELLS):
        codes = grid[:, None, span, None]
        gaps = codes == rows.categories
        margins = np.where(gaps, confusion, codes == np.arange(rows.categories)[:, None, None])
        expected, gradient = lattice.expectation(margins.reshape(*margins.shape[:2], -1), kernels)
        values[span] = expected.reshape(margins.shape[2:])
        slopes += (gradient.reshape(margins.shape) * gaps * weights[span]).sum(axis=2)
    return values, slopes


def _require_room(rows: Store, g: int) -> None:
    raters, classes, remedy = len(rows.names), 2 * rows.categories, Remedy("Use", estimator="auto")
    limits.require(
        max(rows.rows, 300 * raters) * rows.categories * classes,
        limits.MIXTURE_CELLS,
        "cells for latent_class",
        "",
        remedy,
    )
    if g > 2:
        steps = Lattice(rows.categories, g).steps(raters, rows.rows * classes)
        limits.require(
            steps,
            limits.STEPS,
            f"steps for latent_class with g = {g}",
            "",
            Remedy("Use a smaller", g=...),
            Remedy("Or use", estimator="auto"),
        )


def _model_warning(store: Store, g: int) -> tuple[Notice, ...]:
    try:
        overlap_of(store, g)
    except NoOverlapError as error:
        return (
            warning(
                "leans-on-model",
                f"{error.finding}. Their agreement comes from the latent class model, so the result leans on it.",
            ),
        )
    except LimitError:
        pass
    return ()
