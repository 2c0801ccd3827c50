"""What an estimator would observe in each of many resamples, from sums over the rows."""

import math
from dataclasses import replace

import numpy as np

from agreekit._util.arrays import Floats, Sparse, ratio, sparse
from agreekit.data.combinatorics import rank, subsets
from agreekit.data.sets import set_visits, shared_subjects, sum_by_row, sum_by_set, sum_over_rated_sets
from agreekit.data.store import Store
from agreekit.data.sums import count_matrix
from agreekit.estimators.base import subject_disagreement
from agreekit.estimators.many import ManyObserved
from agreekit.inference.from_sums import MOST_TERMS, FromSums, side_by_side, sums_of, together
from agreekit.kernels.base import Kernel
from agreekit.kernels.losses import Quadratic


def pooled_resamples(
    store: Store, kernel: Kernel, subject_weights: Floats, rating_weights: Floats | None = None
) -> FromSums[ManyObserved]:
    """`base.pooled` in each resample."""
    margins = count_matrix(store) @ read_from_codes(kernel)
    if rating_weights is not None:
        margins = margins.multiply(rating_weights[:, None])
    pools = FromSums(side_by_side(margins), np.asarray)
    return together(mean_disagreement(store, kernel, subject_weights), pools).then(lambda both: ManyObserved(*both))


def mean_disagreement(store: Store, kernel: Kernel, subject_weights: Floats) -> FromSums[Floats]:
    """D (resamples,), as the weighted mean of the subjects' own disagreements."""
    sums = sums_of(subject_disagreement(store, kernel) * subject_weights, subject_weights)
    return sums.then(lambda found: ratio(found[0], found[1], np.nan))


def mean_over_sets(store: Store, kernel: Kernel) -> FromSums[Floats]:
    """D (resamples,) under ipw. Each set of g raters has two sums: of its kernel, and of its subjects."""
    if store.complete:
        return mean_disagreement(store, kernel, np.ones(store.rows))
    if kernel.g * set_visits(store, kernel.g) > MOST_TERMS:
        return _without_one_subject(store, kernel)
    raters, numbers, found = len(store.names), np.arange(store.rows), []
    for block in store.blocks:
        slots, rated = subsets(block.slots, kernel.g), block.codes < store.categories
        chosen, row = np.nonzero(rated[slots].all(axis=0))
        members = slots[:, chosen], row
        who = np.broadcast_to(block.raters, rated.shape)[members]
        found.append((kernel.of(block.codes[members]), numbers[block.rows][row], rank(who, raters)))
    values, row, number = (np.concatenate(part) for part in zip(*found, strict=True))
    sets = math.comb(raters, kernel.g)
    by_set = (sparse(row, number, (store.rows, sets), terms) for terms in (values, None))
    return FromSums(side_by_side(*by_set), lambda sums: ratio(sums[:, :sets], sums[:, sets:], np.nan).mean(axis=1))


def _without_one_subject(store: Store, kernel: Kernel) -> FromSums[Floats]:
    """The same for the jackknife only, with no term for each set.

    Leaving out a subject moves the mean of each of its sets by (mean - kernel) / (n_S - 1). If n_S is 1, D is NaN.
    """
    g, shared = kernel.g, shared_subjects(store, kernel.g)
    means, weights = sum_by_set(store, g, kernel.of) / shared, ratio(1 / len(shared), shared - 1)
    change = sum_over_rated_sets(store, g, means * weights) - sum_by_row(store, g, kernel.of, weights)
    is_needed = sum_over_rated_sets(store, g, (shared < 2).astype(float)) > 0.5

    def disagreement(sums: Floats) -> Floats:
        return np.where(store.total(is_needed) - sums[1] > 0.5, np.nan, means.mean() + store.total(change) - sums[0])

    return replace(sums_of(change, is_needed.astype(float)).then(disagreement), suits_any_resample=False)


def observed_by_rater(
    kernel: Kernel, disagreement: FromSums[Floats], margins: FromSums[Floats]
) -> FromSums[ManyObserved]:
    both = together(disagreement, margins)
    return both.then(lambda found: ManyObserved(found[0], found[1].sum(axis=1), kernel.for_each_panel(found[1])))


def raters_margins(store: Store, kernel: Kernel) -> FromSums[Floats]:
    """Each rater's shares of their own ratings."""
    return raters_totals(store, kernel).then(lambda totals: totals / (totals @ kernel.mass())[:, :, None])


def raters_totals(store: Store, kernel: Kernel) -> FromSums[Floats]:
    """`base.margin_totals` in each resample, (resamples, raters, categories or 3)."""
    (row, rater, code), raters = store.entries(), len(store.names)
    read = read_from_codes(kernel)[code].tocoo()
    column = rater[read.row].astype(np.int64) * read.shape[1] + read.col
    terms = sparse(row[read.row], column, (store.rows, raters * read.shape[1]), read.data)
    return FromSums(terms, lambda sums: sums.reshape(len(sums), raters, -1))


def read_from_codes(kernel: Kernel) -> Sparse:
    """What a rating adds to a margin, (categories, categories or 3): its category, or its score's powers."""
    if isinstance(kernel, Quadratic) and kernel.on_moments:
        return side_by_side(np.vander(kernel.scores, 3, increasing=True))
    codes = np.arange(kernel.categories)
    return sparse(codes, codes, (len(codes), len(codes)))
