"""What an estimator would have observed without each rater, from one pass over the pairs of ratings."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from agreekit import limits
from agreekit.arrays import Floats, Ints, ratio, spans
from agreekit.data.store import Store
from agreekit.kernels.base import Loss
from agreekit.kernels.losses import Quadratic

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# From each row's number of ratings to its weight.
BySize = Callable[[Ints], Floats]


@dataclass(frozen=True)
class ManyObserved:
    """One entry, or one row, for each resample or each rater who is left out."""

    disagreement: Floats
    # The raters' margins, pooled. They need not sum to one.
    pools: Floats
    # Conger's chance disagreement, where the estimator has one.
    between_raters: Floats | None = None


def read_from_codes(loss: Loss) -> "csr_array":
    """What the loss reads from each code: its category, or the powers of its score."""
    from scipy.sparse import csr_array

    if isinstance(loss, Quadratic) and loss.on_moments:
        return csr_array(np.vander(loss.scores, 3, increasing=True))
    return csr_array((np.ones(loss.categories), (np.arange(loss.categories),) * 2))


def pooled_deletions(store: Store, loss: Loss, subject_weight: BySize, rating_weight: BySize) -> ManyObserved:
    """For the estimators that pool subjects and ratings with weights that follow a subject's number of ratings."""
    from scipy.sparse import csr_array

    row, rater, code = store.entries()
    raters, sizes, frequency = len(store.names), store.sizes, store.frequency
    reads = read_from_codes(loss)
    width = reads.shape[1]
    limits.require(raters * width, limits.MARGIN_CELLS, "combinations of a rater and a distinct rating")
    limits.require(20 * store.rows * width, limits.STEPS, "steps to leave out each rater", "Round the scores.")
    given = csr_array((np.ones(len(row)), (row, code)), shape=(store.rows, store.categories)) @ reads
    order = np.argsort(row, kind="stable")
    row, rater, code = row[order], rater[order], code[order]
    starts, against = np.concatenate([[0], np.cumsum(sizes)]), np.empty(len(row))
    for rows in spans(store.rows, width, 1 << 20):
        cells = slice(starts[rows.start], starts[rows.stop])
        applied, own = loss.apply(given[rows].toarray()), reads[code[cells]].tocoo()
        against[cells] = np.bincount(own.row, own.data * applied[row[cells][own.row] - rows.start, own.col])

    def by_rater(values: Floats) -> Floats:
        return np.bincount(rater, values, raters).astype(float)

    summed = np.bincount(row, against, store.rows)
    weights, fewer_weights = frequency * subject_weight(sizes), frequency * subject_weight(sizes - 1)
    shares = weights * ratio(summed, sizes * (sizes - 1.0))
    fewer_shares = ratio(fewer_weights, (sizes - 1.0) * (sizes - 2))[row] * (summed[row] - 2 * against)
    left = weights.sum() + by_rater((fewer_weights - weights)[row])
    disagreement = (shares.sum() + by_rater(fewer_shares - shares[row])) / np.where(left > 1e-9, left, np.nan)
    each, fewer_each = frequency * rating_weight(sizes), frequency * rating_weight(sizes - 1)
    reweighted = csr_array(((fewer_each - each)[row], (rater, row)), shape=(raters, store.rows)) @ given
    removed = csr_array((fewer_each[row], (rater, code)), shape=(raters, store.categories)) @ reads
    return ManyObserved(disagreement, each @ given + (reweighted - removed).toarray())
