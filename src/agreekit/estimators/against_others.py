"""Each rater against the other raters of the same subjects, for all raters at once."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from agreekit import limits
from agreekit.arrays import Floats, Ints, ratio, spans
from agreekit.data.store import Store
from agreekit.data.sums import count_matrix, tally
from agreekit.kernels.base import Loss

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True)
class AgainstOthers:
    """A subject counts once for each of its raters, however many others there are."""

    # One entry per rating of a subject with two or more.
    row: Ints
    rater: Ints
    # The rating's mean loss against the subject's other ratings, and its expected loss summed over both margins.
    losses: Floats
    chance_terms: Floats
    # One entry per rater.
    subjects: Floats
    own_shares: Floats
    other_shares: Floats
    observed: Floats
    expected: Floats

    def influences(self) -> tuple[Floats, Floats]:
        """Each rating's influence on its rater's observed and chance disagreement."""
        return self.losses - self.observed[self.rater], self.chance_terms - 2 * self.expected[self.rater]

    def expected_under(self, loss: Loss) -> Floats:
        expected: Floats = np.einsum("rc,rc->r", self.own_shares, loss.apply(self.other_shares))
        return expected


def against_others(store: Store, loss: Loss) -> AgainstOthers:
    from scipy.sparse import csr_array

    raters, others = len(store.names), np.maximum(store.sizes - 1, 1)
    weights = store.frequency * (store.sizes > 1)
    own = tally(store, weights, by_rater=True)
    counts = count_matrix(store)
    steps = 10 * int(store.sizes @ np.diff(counts.indptr))
    limits.require(
        steps,
        limits.STEPS,
        "steps to compare each rater with the others",
        "Round the scores, or pick `raters`.",
    )
    row, rater, code = store.entries()
    paired = store.sizes[row] > 1
    row, rater, code = row[paired], rater[paired], code[paired]
    spread = csr_array(((weights / others)[row], (rater, row)), shape=(raters, store.rows))
    subjects = own.sum(axis=1)
    other_shares = ratio((spread @ counts).toarray() - tally(store, weights / others, by_rater=True), subjects[:, None])
    own_shares = ratio(own, subjects[:, None])
    against_own, against_other = loss.apply(own_shares), loss.apply(other_shares)
    losses, beside = _sums_over_row(counts, row, rater, code, loss, against_own)
    losses /= others[row]
    chance_terms = against_other[rater, code] + (beside - against_own[rater, code]) / others[row]
    observed = ratio(np.bincount(rater, weights[row] * losses, raters), subjects)
    expected = np.einsum("rc,rc->r", own_shares, against_other)
    return AgainstOthers(row, rater, losses, chance_terms, subjects, own_shares, other_shares, observed, expected)


def _sums_over_row(
    counts: "csr_array", row: Ints, rater: Ints, code: Ints, loss: Loss, table: Floats
) -> tuple[Floats, Floats]:
    """For each rating, sum over its subject's ratings the loss against it, and its rater's row in `table`."""
    losses, looked_up = np.empty((2, len(row)))
    for span in spans(len(row), int(np.diff(counts.indptr).max()), 1 << 20):
        part = counts[row[span]].tocoo()
        pairs = np.stack([code[span][part.row], part.col])
        losses[span] = np.bincount(part.row, part.data * loss.of(pairs))
        looked_up[span] = np.bincount(part.row, part.data * table[rater[span][part.row], part.col])
    return losses, looked_up
