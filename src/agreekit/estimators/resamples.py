"""What an estimator would observe in each of many resamples, from sums over the rows."""

from typing import TYPE_CHECKING

import numpy as np

from agreekit.arrays import Floats, ratio
from agreekit.chance import for_each_panel
from agreekit.data.combinatorics import rank
from agreekit.data.store import Store
from agreekit.data.sums import count_matrix, from_counts_of_rows
from agreekit.estimators.deletions import ManyObserved, read_from_codes
from agreekit.inference.from_sums import MOST_TERMS, FromSums, side_by_side
from agreekit.kernels.base import Loss

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def pooled_resamples(
    store: Store, loss: Loss, subject_weights: Floats, rating_weights: Floats | None = None, by_rater: bool = False
) -> FromSums[ManyObserved]:
    """As `pooled` does for one sample."""
    own = from_counts_of_rows(store, 2, loss.within, loss.needs_counts)
    margins = _by_rater(store, loss) if by_rater else count_matrix(store) @ read_from_codes(loss)
    if rating_weights is not None:
        margins = margins.multiply(rating_weights[:, None])

    def observed(sums: Floats) -> ManyObserved:
        disagreement = ratio(sums[:, 0], sums[:, 1], np.nan)
        if not by_rater:
            return ManyObserved(disagreement, sums[:, 2:])
        return _of_raters(loss, disagreement, sums[:, 2:].reshape(len(sums), len(store.names), -1))

    return FromSums(side_by_side(np.stack([own * subject_weights, subject_weights], axis=1), margins), observed)


def pair_resamples(store: Store, loss: Loss) -> FromSums[ManyObserved] | None:
    """Every pair of raters counts alike, and so does every rater's margin."""
    from scipy.sparse import csr_array

    if store.complete:
        return pooled_resamples(store, loss, np.ones(store.rows), by_rater=True)
    if sum(block.length * block.slots**2 for block in store.blocks) > MOST_TERMS:
        return None
    raters, numbers, found = len(store.names), np.arange(store.rows), []
    for block in store.blocks:
        slots, rated = np.array(np.triu_indices(block.slots, 1)), block.codes < store.categories
        pair, row = np.nonzero(rated[slots].all(axis=0))
        members = slots[:, pair], row
        who = np.broadcast_to(block.raters, rated.shape)[members]
        found.append((loss.of(block.codes[members]), numbers[block.rows][row], rank(who, raters)))
    losses, row, pair = (np.concatenate(part) for part in zip(*found, strict=True))
    pairs = raters * (raters - 1) // 2

    def observed(sums: Floats) -> ManyObserved:
        summed, shared, totals = np.split(sums, [pairs, 2 * pairs], axis=1)
        totals = totals.reshape(len(sums), raters, -1)
        return _of_raters(loss, ratio(summed, shared, np.nan).mean(axis=1), totals / (totals @ loss.mass())[:, :, None])

    by_pair = (csr_array((values, (row, pair)), shape=(store.rows, pairs)) for values in (losses, np.ones(len(row))))
    return FromSums(side_by_side(*by_pair, _by_rater(store, loss)), observed)


def _by_rater(store: Store, loss: Loss) -> "csr_array":
    """Each row's part in the raters' margins, which stand side by side."""
    from scipy.sparse import csr_array

    row, rater, code = store.entries()
    read = read_from_codes(loss)[code].tocoo()
    column = rater[read.row].astype(np.int64) * read.shape[1] + read.col
    return csr_array((read.data, (row[read.row], column)), shape=(store.rows, len(store.names) * read.shape[1]))


def _of_raters(loss: Loss, disagreement: Floats, margins: Floats) -> ManyObserved:
    return ManyObserved(disagreement, margins.sum(axis=1), for_each_panel(loss, margins))
