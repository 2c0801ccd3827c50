"""Inverse probability weighting: every set of raters counts alike, however many subjects it shares.

D is the mean over the sets S of g raters of the mean kernel on the n_S subjects that S shares. The standard errors are
those of Moss's R package misskappa.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from agreekit._util.arrays import Floats, ratio
from agreekit.data import sets
from agreekit.data.combinatorics import subsets
from agreekit.data.store import Store
from agreekit.estimators.base import (
    Estimator,
    ManyObserved,
    Observed,
    margin_lookups,
    margin_totals,
    subject_disagreement,
    subjects_with,
    weighted_mean,
)
from agreekit.estimators.overlap import Overlap, overlap_of, set_noun
from agreekit.estimators.resamples import mean_over_sets, observed_by_rater, pooled_deletions, raters_margins
from agreekit.inference.delta import Statistic
from agreekit.inference.from_sums import FromSums
from agreekit.kernels.base import Kernel, Loss
from agreekit.messages.notices import Notice, warning

_HEAVY = 5
_MANY_RATERS = 300


@dataclass(frozen=True)
class IPW(Estimator):
    """The textbook estimator on complete data, and its extension to ratings missing completely at random."""

    name = "ipw"
    in_words = "inverse probability weighting"
    assumption = "ratings missing completely at random"

    def fit(self, store: Store, kernel: Kernel) -> Observed:
        informative = subjects_with(store, kernel.g)
        notices: tuple[Notice, ...] = ()
        if store.complete:
            disagreement = weighted_mean(store, subject_disagreement(store, kernel))
        else:
            overlap = overlap_of(store, kernel.g)
            disagreement, heaviest = _mean_over_sets(overlap, kernel)
            informative = min(informative, overlap.effective_subjects, _given_heaviest(informative, heaviest))
            notices = _thin_set_warning(overlap)
        return Observed(kernel, disagreement, *own_margins(store, kernel), informative, notices)

    def from_sums(self, store: Store, kernel: Kernel) -> FromSums[ManyObserved]:
        return observed_by_rater(kernel, mean_over_sets(store, kernel), raters_margins(store, kernel))

    def check_design(self, store: Store, g: int) -> None:
        overlap_of(store, g)

    def without_each_rater(self, store: Store, loss: Loss) -> ManyObserved:
        """D and Conger's E are both means over the pairs of raters, so each loses the rater's own pairs."""
        raters = len(store.names)
        # The ordered pairs that are left.
        pairs = (raters - 1) * (raters - 2)
        if store.complete and raters > _MANY_RATERS:
            # Every pair shares every subject, so these many pairs need not be visited.
            disagreement = pooled_deletions(store, loss, np.ones_like, np.ones_like).disagreement
        else:
            by_pair = sets.sum_by_set(store, 2, loss.of) / overlap_of(store, 2).shared
            own = np.bincount(subsets(raters, 2).ravel(), np.tile(by_pair, 2))
            disagreement = 2 * (by_pair.sum() - own) / pairs
        totals = margin_totals(store, loss, store.frequency, by_rater=True)
        margins = totals / (totals @ loss.mass())[:, None]
        pools = margins.sum(axis=0) - margins
        against_rest = np.einsum("rc,rc->r", margins, loss.apply(pools))
        return ManyObserved(loss, disagreement, pools, (against_rest.sum() - 2 * against_rest) / pairs)


def own_margins(store: Store, kernel: Kernel) -> tuple[Floats, Callable[[Floats], Floats]]:
    """Each rater's shares of their own ratings, and their influence, in which a rating counts n / its rater's total."""
    totals, mass = margin_totals(store, kernel, store.frequency, by_rater=True), kernel.mass()
    given = (totals @ mass)[:, None]
    # A resample may lack a rater, and then has no Conger's kappa.
    margins = ratio(totals, given, np.nan)

    def margin_influence(gradient: Floats) -> Floats:
        # For pairs the published standard errors centre all raters at their common mean, which is zero here.
        if kernel.g > 2:
            gradient = gradient - (margins * gradient).sum(axis=1, keepdims=True) * mass
        return margin_lookups(store, kernel, gradient if store.complete else gradient * (store.subjects / given))

    return margins, margin_influence


def _mean_over_sets(overlap: Overlap, kernel: Kernel) -> tuple[Statistic, float]:
    """D, and the largest share of it that rests on one subject.

    A subject's influence is the mean over all sets of (n / n_S) (kernel - D), with 0 for a set that did not rate it.
    """
    store = overlap.store
    weights = store.subjects / (len(overlap.shared) * overlap.shared)
    weighted = sets.sum_by_row(store, kernel.g, kernel.of, weights)
    row_weights = sets.sum_over_rated_sets(store, kernel.g, weights)
    mean = store.total(weighted) / store.subjects
    # Centring at the overall mean keeps the noise of a thin set, which centring at its own mean would hide.
    return Statistic.measured(mean, lambda: weighted - mean * row_weights), float(row_weights.max()) / store.subjects


def _given_heaviest(subjects: float, heaviest: float) -> float:
    """A bound on the effective number of subjects, if one of them carries the share `heaviest` of D.

    A thin rater's sets all rest on the same few subjects, which `effective_subjects` takes for different ones. By the
    project's own rule (docs/methods.md, Intervals), the bound acts once a subject weighs more than five ordinary ones,
    and falls towards 1 / `heaviest`. It falls as the square, since that subject's part in the variance grows so.
    """
    return max(1 / heaviest, subjects * (_HEAVY / (subjects * heaviest)) ** 2)


def _thin_set_warning(overlap: Overlap) -> tuple[Notice, ...]:
    if overlap.shared.min() > 1:
        return ()
    return (
        warning(
            "thin-overlap",
            f"Some {set_noun(overlap.g)} of raters share only one subject ({overlap.sets_sharing_under(2)}). The ipw "
            "estimator gives each as much weight as any other, so that subject moves the result a lot.",
        ),
    )
